"""Focus and exposure aids, measured on the part of the frame that is inspected."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.images import Array, size_of, to_colour, to_grey
from edge.inspection.image_quality import BLURRED_BELOW, brightness, sharpness
from edge.inspection.prepare import Preparation
from edge.panel.pictures import LIVE_PIXELS, jpeg, shrink
from edge.recipe.manifest import Manifest

_BINS = 64
_CLIPPED, _CRUSHED = 254, 2
_LOUPE = (120, 160)
_MAGENTA = (200, 0, 255)


@dataclass(frozen=True)
class FocusExposure:
    """`histogram` has heights from 0 to 1. The `taught_` values are None without a recipe for this frame size."""

    size: tuple[int, int]
    picture: bytes
    loupe: bytes
    sharpness: float
    brightness: float
    taught_sharpness: float | None
    taught_brightness: float | None
    clipped_percent: float
    crushed_percent: float
    histogram: list[float]

    @property
    def is_blurred(self) -> bool:
        return self.sharpness < BLURRED_BELOW * (self.taught_sharpness or 0)


def measure(frame: Array, manifest: Manifest | None) -> FocusExposure:
    fitting = manifest if manifest and manifest.view.size == size_of(frame) else None
    grey = Preparation(fitting.view)(frame).grey if fitting else to_grey(frame)
    levels = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel() / grey.size
    bins = levels.reshape(_BINS, -1).sum(axis=1)
    return FocusExposure(
        size=size_of(frame),
        picture=jpeg(_with_glare_painted(frame)),
        loupe=jpeg(_middle(frame)),
        sharpness=sharpness(grey),
        brightness=brightness(frame),
        taught_sharpness=fitting.picture.sharpness if fitting else None,
        taught_brightness=fitting.picture.brightness if fitting else None,
        clipped_percent=100 * float(levels[_CLIPPED:].sum()),
        crushed_percent=100 * float(levels[:_CRUSHED].sum()),
        histogram=(bins / bins.max()).tolist(),
    )


def _with_glare_painted(frame: Array) -> Array:
    small = shrink(frame, LIVE_PIXELS)
    picture = np.array(to_colour(small))
    picture[to_grey(small) >= _CLIPPED] = _MAGENTA
    return picture


def _middle(frame: Array) -> Array:
    top, left = (max((have - want) // 2, 0) for have, want in zip(frame.shape, _LOUPE, strict=False))
    return frame[top : top + _LOUPE[0], left : left + _LOUPE[1]]
