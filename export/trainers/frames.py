"""Checks and sampling shared by the trainers that work on texture."""

from collections.abc import Sequence
from typing import TypeVar

from edge.errors import PickglassError
from edge.images import size_of
from edge.inspection.anomaly_map import AnomalyMap, Layer
from edge.inspection.detectors import Detector
from edge.inspection.detectors.evidence import Spot
from edge.inspection.prepare import PreparedFrame
from edge.inspection.regions import read_hills
from edge.recipe.manifest import Limit
from export.data.training_set import TrainingSet

Item = TypeVar("Item")


def require_size(training_set: TrainingSet, detector: str, side_px: int) -> None:
    width, height = size_of(training_set.good[0].image)
    if min(width, height) < side_px:
        raise PickglassError(
            f"`{detector}` needs at least {side_px}x{side_px} pixels and the inspected region has {width}x{height}",
            "use larger frames, a larger region or another detector",
        )


def no_material(detector: str) -> PickglassError:
    return PickglassError(f"`{detector}` found too little material", "ignore less of the frame or use another detector")


def strongest_spot(detector: Detector, training_set: TrainingSet, prepared: PreparedFrame) -> Spot:
    """The box of the highest hill that a detector sees in a frame, whatever the limit will be."""
    cut = training_set.cut(prepared) if detector.takes_tiles else [prepared]
    seen = [(tile, detector.detect(tile)) for tile in cut if tile.is_judged]
    half = max(max(evidence.peak for _, evidence in seen), 1e-6) / 2
    layers = [Layer(Limit("", half / 2, half), 1.0, tile, evidence) for tile, evidence in seen]
    regions = read_hills(AnomalyMap(prepared, layers), 1.0, None, [])
    left, top, right, bottom = regions[0].box if regions else (0, 0, *prepared.size)
    return Spot(left, top, right - left, bottom - top, 2 * half)


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` items from all over the sequence, so that teaching on many frames stays quick."""
    count = min(len(items), most)
    return [items[index * len(items) // count] for index in range(count)]
