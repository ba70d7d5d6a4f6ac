"""Checks on one frame as a picture, before any detector trusts it."""

import cv2
import numpy as np

from edge.images import Array, to_grey
from edge.manifest import Picture
from edge.verdict import CannotJudge, Reason

BLURRED_BELOW = 0.5
_SAMPLES = 64


def sample(frame: Array) -> Array:
    """An even 64x64 grid of the frame's grey levels."""
    return to_grey(cv2.resize(frame, (_SAMPLES, _SAMPLES), interpolation=cv2.INTER_NEAREST))


def brightness(frame: Array) -> float:
    return float(cv2.mean(sample(frame))[0])


def sharpness(grey: Array) -> float:
    """Fine detail over coarser detail, along the worse axis. Light and contrast cancel out."""
    rows = grey[:: max(len(grey) // 32, 1)]
    columns = np.ascontiguousarray(grey[:, :: max(grey.shape[1] // 32, 1)].T)
    return min(
        cv2.norm(lines[:, 1:], lines[:, :-1], cv2.NORM_L1) / (cv2.norm(lines[:, 4:], lines[:, :-4], cv2.NORM_L1) + 1)
        for lines in (rows, columns)
    )


def check_exposure(frame: Array, taught: Picture) -> None:
    levels = sample(frame)
    if levels.max() <= min(8, taught.brightness / 4):
        raise CannotJudge(Reason.BLACK)
    # A part on a white ground is mostly white anyway; with no part there, it is absent rather than saturated.
    if taught.brightness < 200 and np.count_nonzero(levels >= 250) > 0.9 * levels.size:
        raise CannotJudge(Reason.SATURATED)


def check_focus(grey: Array, taught: Picture) -> None:
    if sharpness(grey) < BLURRED_BELOW * taught.sharpness:
        raise CannotJudge(Reason.BLURRED)
