"""Checks on one frame as a picture, before any detector trusts it."""

import math

import cv2
import numpy as np

from edge.images import Array, to_grey
from edge.inspection.verdict import CannotJudge, Reason
from edge.recipe.manifest import ImageQuality

BLURRED_BELOW = 0.45
_SAMPLES = 64


def sample(frame: Array) -> Array:
    """An even 64x64 grid of the frame's grey levels."""
    return to_grey(cv2.resize(frame, (_SAMPLES, _SAMPLES), interpolation=cv2.INTER_NEAREST))


def brightness(frame: Array) -> float:
    return float(cv2.mean(sample(frame))[0])


def sharpness(grey: Array) -> float:
    """The root mean square of the step between pixels two apart, as a share of the mean level, along both axes."""
    rows = grey[:: max(len(grey) // 32, 1)]
    columns = np.ascontiguousarray(grey[:, :: max(grey.shape[1] // 32, 1)].T)
    across, down = (cv2.norm(lines[:, 2:], lines[:, :-2]) / math.sqrt(lines.size) for lines in (rows, columns))
    return math.sqrt(across * down) / (cv2.mean(rows)[0] + 1)


def check_exposure(frame: Array, taught: ImageQuality) -> None:
    levels = sample(frame)
    if levels.max() <= min(8, taught.brightness / 4):
        raise CannotJudge(Reason.BLACK)
    # A part on a white ground is mostly white anyway; with no part there, it is absent rather than saturated.
    if taught.brightness < 200 and np.count_nonzero(levels >= 250) > 0.9 * levels.size:
        raise CannotJudge(Reason.SATURATED)


def check_light(frame: Array, taught: ImageQuality) -> None:
    """For a frame that shows the product: an empty belt may well be this dark. Most detectors ignore the light."""
    if sample(frame).max() <= taught.brightness / 4:
        raise CannotJudge(Reason.BLACK)


def check_focus(grey: Array, taught: ImageQuality) -> None:
    if sharpness(grey) < BLURRED_BELOW * taught.sharpness:
        raise CannotJudge(Reason.BLURRED)
