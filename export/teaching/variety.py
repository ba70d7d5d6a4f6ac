"""How the good frames differ, before any detector is fitted: repeats of one picture, and strays of another product."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from edge.images import Array, resize, size_of, to_grey
from edge.inspection.prepare import PreparedFrame

LEAST_TO_COMPARE = 8  # among fewer, the odd one out is more often the only one to show part of the pattern
_SHAKE_PX = 2.0  # of a thumbnail; a part that is put down anew lies further off
_LEAST_CHANGE, _MOST_CHANGE = 0.08, 0.3  # of a picture's strong edges; two parts in a tight fixture differ by more
_NOISE_GAIN = 0.5  # the strongest edges that noise of deviation 1 makes
_STRAY_SHARE = 1 / 8  # more frames than this that are alike are a variant of the product
_FEW = 3  # and so many are always too few, if there are four times as many in all
FAR, APART = 0.15, 0.02  # the distance of another product, and the least at which a group may be one
_FARTHER = 5  # than the usual distance between frames
_RIM_PX, _WEAVE_PX = 4, 16


def repeats(images: Sequence[Array]) -> list[int]:
    """The frames that show what the one before shows. They differ from it only by noise, flicker and shake."""
    found, kept = [], _thumbnail(images[0], 256)
    for index, image in enumerate(images[1:], 1):
        new = _thumbnail(image, 256)
        change = _steadied(new, kept) - kept
        edges, noise = _strongest_edges(kept), 1.5 * float(np.median(np.abs(change)))
        if _strongest_edges(change) < min(_LEAST_CHANGE * edges + _NOISE_GAIN * noise, _MOST_CHANGE * edges):
            found.append(index)
        else:
            kept = new
    return found


def strays(frames: Sequence[PreparedFrame], registered: bool, least: float) -> list[int]:
    """The few frames that are like each other, and `least` or more from the rest in shape, or in weave or hue.

    In cross-validation they would vouch for each other. A lone stray cannot, and is left to the detectors.
    """
    if len(frames) < LEAST_TO_COMPARE:
        return []
    if registered:
        far = _far([_shape(frame) for frame in frames], "correlation", least)
    else:
        far = _far([_weave(frame) for frame in frames], "correlation", least) | _far(
            list(map(_hue, frames)), "euclidean", least
        )
    return np.flatnonzero(far).tolist()


def _far(looks: Sequence[Array], metric: str, least: float) -> Array:
    """Marks the small groups that no chain of like frames joins to the rest. Drift makes such a chain."""
    distances = np.nan_to_num(cdist(looks, looks, metric), nan=1)
    few = max(int(_STRAY_SHARE * len(looks)), _FEW if len(looks) >= 4 * _FEW else 2)
    usual = np.median(np.sort(distances, axis=1)[:, few])
    groups = connected_components(distances < max(least, _FARTHER * usual), directed=False)[1]
    sizes = np.bincount(groups)[groups]
    return np.asarray((sizes > 1) & (sizes <= few))


def _thumbnail(image: Array, side_px: int) -> Array:
    """Grey, with a mean of about 1."""
    width, height = size_of(image)
    scale = min(side_px / math.sqrt(width * height), 1)
    grey = resize(to_grey(image), (max(round(scale * width), 1), max(round(scale * height), 1)))
    return np.asarray(grey / (grey.mean() + 1), np.float32)


def _steadied(grey: Array, like: Array) -> Array:
    """Moved back onto `like`, if it has only shaken."""
    matrix: Array = np.eye(2, 3, dtype=np.float32)
    try:
        matrix = cv2.findTransformECC(like, grey, matrix, cv2.MOTION_TRANSLATION, (cv2.TERM_CRITERIA_COUNT, 5, 0))[1]
    except cv2.error:  # they have nothing in common
        return grey
    if math.hypot(*matrix[:, 2]) > _SHAKE_PX:
        return grey
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grey, matrix, size_of(grey), like.copy(), flags, cv2.BORDER_TRANSPARENT)


def _strongest_edges(grey: Array) -> float:
    """Away from the rim, where shake brings new things into view."""
    inner = grey[_RIM_PX:-_RIM_PX, _RIM_PX:-_RIM_PX] if min(grey.shape) > 2 * _RIM_PX else grey
    return float(np.quantile(np.abs(cv2.GaussianBlur(inner, (0, 0), 2) - cv2.GaussianBlur(inner, (0, 0), 6)), 0.999))


def _shape(frame: PreparedFrame) -> Array:
    grey = _thumbnail(frame.image, 64)
    return cv2.GaussianBlur(np.sqrt(np.hypot(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))), (0, 0), 1).ravel()


def _weave(frame: PreparedFrame) -> Array:
    """The logarithm of a coarse spectrum. Its shape hardly changes with light, focus and stretch."""
    step = max(math.isqrt(frame.grey.size // 1000), 1)
    patches = sliding_window_view(frame.grey, (_WEAVE_PX, _WEAVE_PX))[::step, ::step]
    judged: Array = np.ones(patches.shape[:2], bool)
    if frame.valid is not None:
        inside = np.asarray(sliding_window_view(frame.valid, (_WEAVE_PX, _WEAVE_PX))[::step, ::step].all(axis=(2, 3)))
        judged = inside if inside.any() else judged
    levels = patches[judged] - patches[judged].mean(axis=(1, 2), keepdims=True)
    power = np.abs(np.fft.fft2(levels * np.outer(np.hanning(_WEAVE_PX), np.hanning(_WEAVE_PX)))) ** 2
    return np.asarray(np.log1p(power.mean(axis=0)).ravel())


def _hue(frame: PreparedFrame) -> Array:
    levels = np.log(np.add(cv2.mean(frame.image, frame.valid)[: 3 if frame.image.ndim == 3 else 1], 10))
    return np.asarray(levels - levels.mean())
