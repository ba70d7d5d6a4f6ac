"""What every reader makes of its format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from edge.files import printable
from export.data.labels.shapes import Shape
from export.data.names import DEFECT


@dataclass(frozen=True)
class Label:
    """With no shapes, it is the class of the whole frame."""

    kind: str
    shapes: Sequence[Shape] = ()


@dataclass(frozen=True)
class LabelledImage:
    """`image` is the name that the file gives, which may be a path on another computer.

    `labels` is empty for a frame without defects, and None for one that nobody has looked at yet.
    `size` is the picture's, as the tool saw it. `frame` is the number of a video's frame.
    """

    image: str
    labels: Sequence[Label] | None
    size: tuple[int, int] | None = None
    split: str | None = None
    frame: int | None = None


@dataclass(frozen=True)
class LabelFile:
    """With `is_for_one`, the file is named after its image. It `has_picture` if it holds a copy of that.

    If it `lists_good` frames by class, it is no sign of a good frame that it leaves one out.
    A table `is_doubtful` if it has neither boxes nor names of image files: it may be about something else.
    """

    format: str
    images: Sequence[LabelledImage]
    is_for_one: bool = False
    has_picture: bool = False
    lists_good: bool = False
    is_doubtful: bool = False


def label(kind: object, *shapes: Shape) -> Label:
    name = printable(" ".join(str("" if kind is None else kind).split()))
    return Label(f"class {name}" if name.isdecimal() else name or DEFECT, shapes)


def stated_size(width: Any, height: Any) -> tuple[int, int] | None:
    """Tools write 0, or nothing, where they did not find out."""
    size = round(float(width or 0)), round(float(height or 0))
    return size if min(size) > 0 else None
