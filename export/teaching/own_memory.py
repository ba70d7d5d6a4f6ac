"""Finds out whether a network was trained on the very frames that are to set its limit.

It scores those far better than any new frame, so a limit that is set on them would reject all good product.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.prepare import PreparedFrame
from export.trainers.frames import spread

_TRIED_FRAMES = 8
_SPREADS = 3.0
_TIGHT = 0.04  # of anomalib's median score; new frames differ by more
_LEAST_NEW = 4
_NEW_FRAMES = "good frames that it was not trained on"


def as_if_new(
    frames: Sequence[PreparedFrame], score: Callable[[Sequence[PreparedFrame]], Array], threshold: float | None
) -> tuple[Array, list[str]]:
    """Each frame's peak, or NaN where it says nothing about new frames; and notes. `threshold` is anomalib's."""
    peaks = score(frames)
    if not np.isfinite(peaks).all():
        raise PickglassError("the model answers NaN or infinity on good frames", "check --pixels, or train it again")
    median = float(np.median(peaks))
    below = float(np.sqrt(2 * np.mean(np.minimum(peaks - median, 0) ** 2)))
    usual = median + _SPREADS * below
    if _may_be_turned(frames):
        turned = list(map(_turned, frames))
        if np.median(score(spread(turned, _TRIED_FRAMES))) > usual:
            note = (
                "The model scores your good frames better than the same frames turned half round, as if it was trained "
                f"on them. So the limit is set on the turned ones. For a closer limit, teach from {_NEW_FRAMES}."
            )
            return np.fmax(peaks, score(turned)), [note]
    if threshold is not None and below < _TIGHT * median and threshold > usual + 2 * below:
        is_new = peaks > usual + below
        if is_new.sum() >= _LEAST_NEW:
            note = (
                f"The model seems to have been trained on {np.sum(~is_new)} of your good frames, so the limit is set "
                f"on the other {is_new.sum()}. For a closer limit, teach from {_NEW_FRAMES}."
            )
            return np.where(is_new, peaks, np.nan), [note]
        if (
            below < _TIGHT / 2 * median
            and threshold > 1.2 * median
            and _looks_learned(frames, score, usual + 2 * below)
        ):
            cause = "the model was trained on these good frames, so they cannot show how it scores new ones"
            raise PickglassError(cause, f"teach from {_NEW_FRAMES}")
    return peaks, []


def _looks_learned(
    frames: Sequence[PreparedFrame], score: Callable[[Sequence[PreparedFrame]], Array], usual: float
) -> bool:
    """Whether a move of one pixel, which any new part has, makes the frames odd."""
    matrix = np.array([[1.0, 0, 1], [0, 1, 1]])
    moved = [
        replace(each, image=cv2.warpAffine(each.image, matrix, each.size, borderMode=cv2.BORDER_REPLICATE))
        for each in spread(frames, _TRIED_FRAMES)
    ]
    return bool(np.median(score(moved)) > usual)


def _may_be_turned(frames: Sequence[PreparedFrame]) -> bool:
    """Whether a turned frame is as like the others as they are among themselves. Most parts are not."""
    small = np.array([cv2.resize(each.grey, (32, 32), interpolation=cv2.INTER_AREA) for each in frames], float)
    small -= small.mean(axis=(1, 2), keepdims=True)
    others = (small.sum(axis=0) - small) / (len(small) - 1)
    upright, turned = (np.median((each - others).std(axis=(1, 2))) for each in (small, small[:, ::-1, ::-1]))
    return bool(turned < 1.3 * upright + 1.5)


def _turned(prepared: PreparedFrame) -> PreparedFrame:
    valid = None if prepared.valid is None else cv2.flip(prepared.valid, -1)
    return replace(prepared, image=cv2.flip(prepared.image, -1), valid=valid)
