"""Turns a training set's faulty frames into the measured boxes that a classifier is fitted on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.detectors import Detector, load_detector
from edge.inspection.detectors.evidence import Spot, pixels_of
from edge.vision.defect_features import FEATURES, describe
from edge.vision.regions import find_regions
from export.data.training_set import Example, TrainingSet
from export.trainers import finest, method_named
from export.trainers.frames import spread, strongest_spot
from export.trainers.region_network import frames_to_use, marked_share

_PER_FRAME = 3
_RARE = 0.2


@dataclass(frozen=True)
class Measured:
    """One row per box: its features, its kind, and the number of the frame that it came from."""

    features: Array
    kinds: Array
    frames: Array


def measure(training_set: TrainingSet) -> Measured:
    kinds = sorted({example.kind for example in training_set.faulty})
    if not kinds:
        raise PickglassError("there are no defects to name", "add one folder of faulty frames per kind beside good/")
    each = max(2 * frames_to_use(training_set) // len(kinds), 10)
    chosen = [one for kind in kinds for one in spread([e for e in training_set.faulty if e.kind == kind], each)]
    unmasked = any(example.mask is None or not example.mask.any() for example in chosen)
    name = finest("part" if training_set.registered else "web")
    finder = load_detector(name, method_named(name).train(training_set.in_tiles())) if unmasked else None
    random = np.random.default_rng(0)
    rows = []
    for number, example in enumerate(chosen):
        relit = replace(
            example.prepared, image=cv2.convertScaleAbs(example.prepared.image, alpha=random.uniform(0.8, 1.2))
        )
        for spot in _boxes(example, finder, training_set):
            views = [(example.prepared, spot), (relit, _loosened(spot, random))]
            # Rare kinds get more views, so that their spread is not judged from two or three boxes.
            views += [(relit, _loosened(spot, random)) for _ in range(60 // len(chosen))]
            rows += [(describe(prepared, box), example.kind, number) for prepared, box in views]
    if missing := set(kinds) - {kind for _, kind, _ in rows}:
        raise PickglassError(f"nothing stands out in the frames of {min(missing)}/", "add masks that mark the defects")
    features, names, frames = zip(*rows, strict=True)
    return _true_to_kind(Measured(np.array(features, np.float32), np.array(names), np.array(frames)))


def _true_to_kind(measured: Measured) -> Measured:
    """Where a kind is nearly always bright, its few dark boxes lie on shadows. They must not vouch for dark defects."""
    bright = measured.features[:, FEATURES.index("polarity")] > 0.5
    shares = {kind: bright[measured.kinds == kind].mean() for kind in set(measured.kinds)}
    kept = np.abs(bright - np.array([shares[kind] for kind in measured.kinds])) < 1 - _RARE
    return Measured(measured.features[kept], measured.kinds[kept], measured.frames[kept])


def _boxes(example: Example, finder: Detector | None, training_set: TrainingSet) -> Iterator[Spot]:
    """Each detector boxes a defect in its own way, so the classifier is shown several."""
    mask = example.mask
    if finder and (mask is None or not mask.any()):
        mask = np.zeros_like(example.prepared.grey)
        mask[pixels_of(strongest_spot(finder, training_set, example.prepared))] = 255
    assert mask is not None
    stats = cv2.connectedComponentsWithStats(mask)[2][1:]
    for x, y, width, height, _ in stats[np.argsort(-stats[:, 4], kind="stable")[:_PER_FRAME]].tolist():
        yield Spot(x, y, width, height, 0)
    boxes = find_regions(example.prepared).boxes[:8]
    for x, y, width, height in boxes[marked_share(boxes, mask) > 0.35][:_PER_FRAME].tolist():
        yield Spot(x, y, width, height, 0)


def _loosened(spot: Spot, random: np.random.Generator) -> Spot:
    """A box on some part of the same defect, up to a few pixels too wide."""
    width, height = np.multiply((spot.width, spot.height), random.uniform(0.4, 1, 2))
    x, y = spot.x + random.uniform(0, spot.width - width), spot.y + random.uniform(0, spot.height - height)
    slack = random.uniform(0, 8)
    return Spot(x - slack, y - slack, width + 2 * slack, height + 2 * slack, 0)
