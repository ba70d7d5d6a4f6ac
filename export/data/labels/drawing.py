"""A frame's labels as a mask. A phone stores its photo sideways, and tools differ in which way up they label it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from edge import MAX_IMAGE_PIXELS
from edge.errors import PickglassError
from edge.images import SIZE_TOLERANCE, Array, read_frame, resize, size_of
from edge.photos import open_photo
from export.data.labels.shapes import PointShape, Shape

Size = tuple[int, int]

_ORIENTATION = 0x0112
_MOST_COMPARED = 12
_CLEARLY = 1.2
_COMPARED_PX = 256


@dataclass(frozen=True)
class ShapeSet:
    """What one label file marks in a frame. `size` is the picture's as the tool saw it, if the file says."""

    source: Path
    shapes: Sequence[Shape]
    size: Size | None


@dataclass(frozen=True, eq=False)
class LabelMask:
    """`turn` is the photo's EXIF orientation. With `as_stored`, shapes that fit either way up ignored that."""

    sets: Sequence[ShapeSet]
    turn: int = 1
    as_stored: bool = False

    def draw(self, size: Size) -> Array:
        """255 on the defects. `size` is the upright frame's."""
        mask = np.zeros(size[::-1], np.uint8)
        for each in self.sets:
            try:
                mask |= self._draw(each, size)
            except ValueError as error:
                raise PickglassError(f"a label in {each.source} {error}", "label this image again") from error
        return mask

    def _draw(self, marks: ShapeSet, size: Size) -> Array:
        ways = [(1, size), (self.turn, size[::-1] if self.turn > 4 else size)][:: -1 if self.as_stored else 1]
        fitting = [(turn, marks.size or canvas) for turn, canvas in ways if _is_like(marks.size or canvas, canvas)]
        if not fitting:
            raise ValueError("was drawn on a picture of {}x{}, but its image is {}x{}".format(*marks.size or (), *size))
        turn, canvas = next((way for way in fitting if _is_within(marks.shapes, way[1])), fitting[0])
        mask = np.zeros(canvas[::-1], np.uint8)
        for shape in marks.shapes:
            if isinstance(shape, PointShape) and not shape.relative and (shape.points.min(axis=0) > canvas).any():
                raise ValueError("lies outside its image of {}x{}".format(*canvas))
            try:
                shape.draw(mask)
            except ValueError as error:
                raise ValueError(f"is damaged ({error})") from error
        upright = _upright(mask, turn)
        if size_of(upright) == size:
            return upright
        return (cv2.resize(upright.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0) * np.uint8(255)


def oriented(masks: Mapping[Path, LabelMask]) -> dict[Path, LabelMask]:
    """Where size does not tell which way up photos were labelled, it is the way in which the marks stand out more."""
    turned = {path: replace(mask, turn=turn) for path, mask in masks.items() if (turn := _turn_of(path)) != 1}
    unsure = [path for path, mask in turned.items() if mask.turn < 5 or any(map(_tells_nothing, mask.sets))]
    gains = []
    for path in unsure[:: len(unsure) // _MOST_COMPARED + 1]:
        with suppress(PickglassError):  # it is named when the frame is used
            frame = read_frame(path)
            ways = [replace(turned[path], as_stored=way).draw(size_of(frame)) for way in (False, True)]
            upright, stored = _standing_out(frame, ways)
            gains.append(np.log(stored / upright))
    as_stored = bool(gains and np.mean(gains) > np.log(_CLEARLY))
    return {**masks, **{path: replace(mask, as_stored=as_stored) for path, mask in turned.items()}}


def _tells_nothing(marks: ShapeSet) -> bool:
    return marks.size is None or _is_like(marks.size, marks.size[::-1])


def _is_like(size: Size, other: Size) -> bool:
    """Images are often made smaller after they were labelled."""
    is_drawable = size[0] * size[1] <= MAX_IMAGE_PIXELS
    return is_drawable and abs(size[0] * other[1] / (size[1] * other[0]) - 1) <= 2 * SIZE_TOLERANCE


def _is_within(shapes: Sequence[Shape], size: Size) -> bool:
    in_pixels = (shape for shape in shapes if isinstance(shape, PointShape) and not shape.relative)
    return all((shape.points <= np.multiply(size, 1 + SIZE_TOLERANCE)).all() for shape in in_pixels)


def _turn_of(path: Path) -> int:
    with suppress(OSError, ValueError, SyntaxError, EOFError), open_photo(path) as photo:  # a video has none
        if photo.format != "PNG" or "exif" in photo.info:  # or Pillow decodes all of it to look further
            turn = photo.info.get("original_orientation") or photo.getexif().get(_ORIENTATION, 1)
            return int(turn) if turn in range(1, 9) else 1
    return 1


def _upright(mask: Array, turn: int) -> Array:
    mask = mask.T if turn > 4 else mask
    return np.ascontiguousarray(mask[:: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1])


def _standing_out(frame: Array, masks: Sequence[Array]) -> list[float]:
    """How much what each mask covers differs from its surroundings."""
    scale = min(_COMPARED_PX / (frame.shape[0] * frame.shape[1]) ** 0.5, 1)
    size = max(round(frame.shape[1] * scale), 1), max(round(frame.shape[0] * scale), 1)
    small = resize(frame, size)
    difference = cv2.absdiff(cv2.GaussianBlur(small, (0, 0), 1.5), cv2.medianBlur(small, 41))
    covers = (cv2.resize(mask.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0 for mask in masks)
    return [float(difference[cover].mean()) + 1 if cover.any() else 1 for cover in covers]
