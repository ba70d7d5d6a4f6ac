"""The shapes that labels mark defects with, and how they are drawn as a mask."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import cv2
import numpy as np

from edge import MAX_IMAGE_PIXELS
from edge.images import Array

_LINE_PX = 10  # as LabelMe draws lines and points
_FRACTION_BITS = 4
_FARTHEST = 1e6


@dataclass(frozen=True, eq=False)
class PointShape:
    """`points` are rows of x and y: in pixels, or if `relative` in shares of the picture's width and height."""

    points: Array
    form: Literal["area", "line", "dots"] = "area"
    relative: bool = False

    def __post_init__(self) -> None:
        if not (len(self.points) and np.abs(self.points).max() < _FARTHEST):
            raise ValueError("a shape has no points, or one that is not a usual number")

    def draw(self, mask: Array) -> None:
        points = self.points * mask.shape[::-1] if self.relative else self.points
        low, high = points.min(axis=0), points.max(axis=0)
        if self.form == "area" and len(points) > 2:  # corners lie between pixels, and OpenCV fills its outline too
            points = np.clip(points - 0.5, low, np.maximum(high - 1, low))
        fixed = (np.clip(points, -_FARTHEST, _FARTHEST) * 2**_FRACTION_BITS).round().astype(np.int32)
        if self.form == "area" and len(points) > 2:
            cv2.fillPoly(mask, [fixed], 255, shift=_FRACTION_BITS)
        else:
            strokes = [np.array([dot, dot]) for dot in fixed] if self.form == "dots" or len(fixed) == 1 else [fixed]
            cv2.polylines(mask, strokes, False, 255, _LINE_PX, shift=_FRACTION_BITS)


@dataclass(frozen=True, eq=False)
class PixelShape:
    """COCO's run lengths, which go down the columns. `size` is width and height, or None for the whole picture."""

    counts: str | Sequence[int]
    size: tuple[int, int] | None = None
    corner: tuple[int, int] = (0, 0)
    along_rows: bool = False

    def draw(self, mask: Array) -> None:
        width, height = self.size or mask.shape[::-1]
        if not 0 < width * height <= MAX_IMAGE_PIXELS:
            raise ValueError(f"a mask is {width}x{height}")
        pixels = self._pixels(width, height) if not self.along_rows else self._pixels(height, width).T
        shift = np.array([[1, 0, self.corner[0]], [0, 1, self.corner[1]]], np.float32)
        mask[cv2.warpAffine(pixels, shift, mask.shape[::-1], flags=cv2.INTER_NEAREST) > 0] = 255

    def _pixels(self, width: int, height: int) -> Array:
        if isinstance(self.counts, str):
            from pycocotools.mask import decode

            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of its own use of NumPy
                return np.asarray(decode({"size": [height, width], "counts": self.counts}), np.uint8)
        rest = width * height - sum(self.counts)
        if rest < 0 or min(self.counts, default=0) < 0:
            raise ValueError("a mask's run lengths do not fit its size")
        runs = np.repeat((np.arange(len(self.counts)) % 2).astype(np.uint8), self.counts)
        return np.pad(runs, (0, rest)).reshape(width, height).T


Shape = PointShape | PixelShape


def points_of(numbers: Any) -> Array:
    """From x, y, x, y... or from pairs."""
    return np.asarray(numbers, float).reshape(-1, 2)


def box(left: float, top: float, right: float, bottom: float, relative: bool = False) -> PointShape:
    return PointShape(points_of([left, top, right, top, right, bottom, left, bottom]), relative=relative)


def centred_box(x: float, y: float, width: float, height: float, relative: bool = False) -> PointShape:
    return box(x - width / 2, y - height / 2, x + width / 2, y + height / 2, relative)


def ellipse(x: float, y: float, across: float, down: float) -> PointShape:
    """`across` and `down` are its radii."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    return PointShape(np.column_stack([x + across * np.cos(angles), y + down * np.sin(angles)]))


def turned(shape: PointShape, degrees: float, about: Array | None = None) -> PointShape:
    """Clockwise, about its middle unless another point is given."""
    if not degrees:
        return shape
    about = shape.points.mean(axis=0) if about is None else about
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return PointShape((shape.points - about) @ [[cos, sin], [-sin, cos]] + about, shape.form)
