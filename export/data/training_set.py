"""What a trainer learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edge.images import Array
from edge.inspection import tiles
from edge.inspection.prepare import PreparedFrame

_CLEARANCE = np.ones((17, 17), np.uint8)  # around a mask, since filters feel a defect beyond its edge
_SKEW_DEGREES, _SKEWED_FRAMES = 2.0, 4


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


def _turned(prepared: PreparedFrame, degrees: float) -> PreparedFrame:
    size = prepared.size
    matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), degrees, 1)
    image = cv2.warpAffine(prepared.image, matrix, size, borderMode=cv2.BORDER_REFLECT)
    if prepared.valid is None:
        return replace(prepared, image=image)
    valid = cv2.warpAffine(prepared.valid, matrix, size, borderMode=cv2.BORDER_REFLECT)
    return replace(prepared, image=image, valid=(valid == 255) * np.uint8(255))


@dataclass(frozen=True)
class TrainingSet:
    """Frames prepared exactly as the unit prepares them.

    `good` is never empty: where the user gave no good frames, it holds the faulty ones with their defects
    cut out of `valid`. `faulty` may be empty. `registered` says that every frame shows a part in the same pose.
    `models` is the user's folder of pretrained weights. In `cache`, a trainer may keep costly work for other shares
    of the same frames.
    """

    good: Sequence[PreparedFrame]
    faulty: Sequence[Example] = ()
    accept: tuple[str, ...] = ()
    registered: bool = False
    tile_size: tiles.Size | None = None
    models: Path | None = None
    cache: dict[Any, Any] = field(default_factory=dict, compare=False, repr=False)

    def cut(self, prepared: PreparedFrame) -> list[PreparedFrame]:
        return tiles.cut(prepared, self.tile_size or prepared.size)

    def in_tiles(self) -> "TrainingSet":
        """As a detector that takes tiles sees it. A part keeps every tile of every frame, in order."""
        if self.tile_size in (None, self.good[0].size):
            return self
        good = [tile for frame in self.good for tile in self.cut(frame) if self.registered or tile.is_judged]
        return replace(self, good=good, faulty=[each for one in self.faulty for each in self._marked_tiles(one)])

    def with_skew(self) -> "TrainingSet":
        """A few good frames of a web are each followed by a turned copy: no web runs quite straight."""
        if self.registered:
            return self
        good, step = [], -(-len(self.good) // _SKEWED_FRAMES)
        for index, frame in enumerate(self.good):
            good += [frame] if index % step else [frame, _turned(frame, _SKEW_DEGREES * (-1) ** (index // step))]
        return replace(self, good=good)

    def _marked_tiles(self, example: Example) -> Iterator[Example]:
        """Without a mask, any tile may hold the defect."""
        for tile in self.cut(example.prepared):
            corner = tiles.corners(example.prepared.size, tile.size)[tile.tile]
            mask = None if example.mask is None else example.mask[tiles.window(corner, tile.size)]
            if tile.is_judged and (mask is None or mask.any()):
                yield Example(tile, example.kind, mask)
