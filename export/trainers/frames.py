"""Checks and sampling shared by the trainers that work on texture."""

from collections.abc import Sequence
from typing import TypeVar

from edge.errors import PickglassError
from edge.images import size_of
from export.data.training_set import TrainingSet

Item = TypeVar("Item")


def require_size(training_set: TrainingSet, detector: str, side_px: int) -> None:
    width, height = size_of(training_set.good[0].image)
    if min(width, height) < side_px:
        raise PickglassError(
            f"`{detector}` needs at least {side_px}x{side_px} pixels and the inspected region has {width}x{height}; "
            "use larger frames, a larger region or another detector"
        )


def no_material(detector: str) -> PickglassError:
    return PickglassError(f"`{detector}` found too little material; ignore less of the frame or use another detector")


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most `most` items from all over the sequence, so that teaching on many frames stays quick."""
    count = min(len(items), most)
    return [items[index * len(items) // count] for index in range(count)]
