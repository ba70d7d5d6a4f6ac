"""What a trainer learns from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.images import Array
from edge.scene import Scene

_CLEARANCE = np.ones((17, 17), np.uint8)  # around a mask, since filters feel a defect beyond its edge


@dataclass(frozen=True)
class Example:
    """A scene with a defect. `mask` is uint8, 255 on the defect, in the scene's pixels."""

    scene: Scene
    kind: str
    mask: Array | None


def without_defect(scene: Scene, mask: Array) -> Scene:
    """The scene with a marked defect cut out of `valid`."""
    rest = cv2.bitwise_not(cv2.dilate(mask, _CLEARANCE))
    return replace(scene, valid=rest if scene.valid is None else cv2.bitwise_and(rest, scene.valid))


@dataclass(frozen=True)
class Lesson:
    """Scenes prepared exactly as the unit prepares them.

    `good` is never empty: where the user gave no good frames, it holds the faulty ones with their defects
    cut out of `valid`. `faulty` may be empty. `registered` says that every scene shows a part in the same pose.
    """

    good: Sequence[Scene]
    faulty: Sequence[Example] = ()
    accept: tuple[str, ...] = ()
    registered: bool = False
