"""Preparation: from a camera frame to the frame that every detector looks at."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge.errors import PickglassError
from edge.images import Array, resize, size_of, to_colour, to_grey
from edge.inspection.material import MaterialFinder
from edge.inspection.registration import Registration
from edge.inspection.verdict import FramePose
from edge.recipe.archive import Model
from edge.recipe.manifest import Box, View


@dataclass(frozen=True)
class PreparedFrame:
    """The inspected region at working size, registered if the recipe is for parts; or one tile of that.

    `valid` is uint8, 255 where there is something to judge and 0 on belt and ignored areas; None means everywhere.
    `to_frame` is the 2x3 matrix that takes its coordinates to the frame's, both measured from the top-left corner of
    the first pixel. A tile has its number in `tile`, the whole frame's `shade` in `frame_shade`,
    and in `own` the rows and columns that it answers for. A part keeps the region as the camera saw it in `unmoved`.
    A frame that shows only the end of a piece has the share of it that the piece fills in `filled`.
    """

    image: Array
    valid: Array | None
    to_frame: Array
    tile: int = 0
    frame_shade: float | None = None
    unmoved: "PreparedFrame | None" = None
    gaps: tuple[Box, ...] = ()
    own: tuple[slice, slice] | None = None
    filled: float = 1.0

    @cached_property
    def shade(self) -> float:
        """The mean grey level of all that is judged."""
        return self.frame_shade or max(cv2.mean(self.grey, self.valid)[0], 1.0)

    @cached_property
    def grey(self) -> Array:
        return to_grey(self.image)

    @classmethod
    def whole(cls, image: Array) -> "PreparedFrame":
        return cls(image, None, np.eye(2, 3))

    @property
    def size(self) -> tuple[int, int]:
        return size_of(self.image)

    @property
    def is_judged(self) -> bool:
        return self.valid is None or bool(self.valid.any())

    @property
    def pose(self) -> FramePose | None:
        if self.unmoved is None:
            return None
        return tuple((self.to_frame @ np.vstack([self.unmoved.from_frame(), (0, 0, 1)])).ravel().tolist())

    def from_frame(self) -> Array:
        return cv2.invertAffineTransform(self.to_frame)

    def matrix_to(self, other: "PreparedFrame") -> Array:
        """The 2x3 matrix that takes its coordinates to those of another view of the same frame."""
        matrix: Array = other.from_frame() @ np.vstack([self.to_frame, (0, 0, 1)])
        return matrix

    def between_centres(self) -> Array:
        """`to_frame` as OpenCV's warps want it, from pixel centre to pixel centre."""
        matrix = self.to_frame.copy()
        matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5
        return matrix


class Preparation:
    """Crop, scale, register, find the material. Raises CannotJudge when there is nothing to look at."""

    def __init__(self, view: View, registration: Model | None = None, material: Model | None = None) -> None:
        self._view = view
        self._registration = Registration(registration) if registration else None
        self._material = MaterialFinder(material) if material else None
        region, (width, height) = view.region, view.working_size
        self._to_frame = np.array([[region.width / width, 0, region.x], [0, region.height / height, region.y]])
        self._valid: Array | None = None
        if view.ignore:
            self._valid = np.full((height, width), 255, np.uint8)
            for polygon in view.ignore:
                corners = (np.array(polygon) - self._to_frame[:, 2]) / self._to_frame.diagonal()
                cv2.fillPoly(self._valid, [corners.round().astype(np.int32)], (0,))
            if not self._valid.any():
                raise PickglassError("the ignored areas cover the whole region", "ignore less of it")

    def __call__(self, frame: Array) -> PreparedFrame:
        stretch = np.array(size_of(frame)) / self._view.size
        return self.align(self.crop(frame), stretch[:, None] * self._to_frame)

    def unseen_shares(self, border_px: int, *, of_columns: bool) -> tuple[float, float]:
        """Of the region's columns, or rows: all that the border and the masks hide, and those between seen ones."""
        axis = 0 if of_columns else 1
        count, border = self._view.working_size[axis], round(border_px / self._to_frame[axis, axis])
        is_seen = np.ones(count, bool) if self._valid is None else np.ravel(self._valid.any(axis=axis))
        seen = np.flatnonzero(is_seen[border : count - border]).tolist()
        return 1 - len(seen) / count, (seen[-1] + 1 - seen[0] - len(seen)) / count if seen else 0.0

    def crop(self, frame: Array) -> Array:
        """The region at working size, in the recipe's colours."""
        view, region = self._view, self._view.region
        image = resize(frame, view.size)[region.y : region.y + region.height, region.x : region.x + region.width]
        if view.colour:
            return to_colour(resize(image, view.working_size))
        return resize(to_grey(image), view.working_size)

    def align(self, image: Array, to_frame: Array | None = None) -> PreparedFrame:
        """The frame of a cropped image."""
        to_frame, valid = self._to_frame if to_frame is None else to_frame, self._valid
        unmoved = None
        if self._registration:
            unmoved = PreparedFrame(image, None, to_frame)
            image, to_unregistered = self._registration(image)
            to_frame = to_frame @ np.vstack([to_unregistered, (0, 0, 1)])
        gaps: tuple[Box, ...] = ()
        filled = 1.0
        if self._material:
            found, gaps = self._material.find(image)
            valid = found if valid is None else valid if found is None else cv2.bitwise_and(valid, found)
            if len(gaps) == 1 and self._material.in_pieces:
                filled -= gaps[0].width * gaps[0].height / math.prod(size_of(image))
        return PreparedFrame(np.ascontiguousarray(image), valid, to_frame, unmoved=unmoved, gaps=gaps, filled=filled)
