"""What a trainer learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

from edge.images import Array
from edge.scene import Scene


@dataclass(frozen=True)
class Example:
    """A scene with a defect. `mask` is uint8, 255 on the defect, in the scene's pixels."""

    scene: Scene
    kind: str
    mask: Array | None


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
