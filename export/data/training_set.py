"""What a trainer learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.prepare import PreparedFrame

_CLEARANCE = np.ones((17, 17), np.uint8)  # around a mask, since filters feel a defect beyond its edge


@dataclass(frozen=True)
class Example:
    """A frame with a defect. `mask` is uint8, 255 on the defect, in the frame's pixels."""

    prepared: PreparedFrame
    kind: str
    mask: Array | None


def without_defect(prepared: PreparedFrame, mask: Array) -> PreparedFrame:
    """The frame with a marked defect cut out of `valid`."""
    rest = cv2.bitwise_not(cv2.dilate(mask, _CLEARANCE))
    return replace(prepared, valid=rest if prepared.valid is None else cv2.bitwise_and(rest, prepared.valid))


@dataclass(frozen=True)
class TrainingSet:
    """Frames prepared exactly as the unit prepares them.

    `good` is never empty: where the user gave no good frames, it holds the faulty ones with their defects
    cut out of `valid`. `faulty` may be empty. `registered` says that every frame shows a part in the same pose.
    """

    good: Sequence[PreparedFrame]
    faulty: Sequence[Example] = ()
    accept: tuple[str, ...] = ()
    registered: bool = False
