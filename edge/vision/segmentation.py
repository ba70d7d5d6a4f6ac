"""Steps that part a defect from its background, shared by `rbf`, `fmmis` and the classifier."""

import cv2
import numpy as np

from edge.images import Array, resize, size_of

# Differences of these levels are ratios of brightness, so they do not change with the light.
LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 8)
FAINTEST = 0.002
_MAX_ROUNDS = 8


def optimal_threshold(histogram: Array, start: float) -> float:
    """The bin midway between the mean of what lies below it and the mean of the rest (Ridler and Calvard)."""
    counts = histogram.ravel().cumsum(dtype=float)
    sums = (histogram.ravel() * np.arange(histogram.size)).cumsum()
    threshold = start
    for _ in range(_MAX_ROUNDS):
        last = min(int(threshold), histogram.size - 1)
        below, above = counts.item(last), counts.item(-1) - counts.item(last)
        if not below or not above:
            break
        threshold = (sums.item(last) / below + (sums.item(-1) - sums.item(last)) / above) / 2
        if int(threshold) == last:
            break
    return threshold


def geometry(pixels: Array, boundary: Array) -> tuple[Array, Array]:
    """Area (by Pick's theorem) and shape complexity, from the counts of a region's pixels and boundary pixels."""
    area = np.maximum(pixels - boundary / 2 - 1, 0.5)
    return area, np.maximum(boundary, 1) ** 2 / (4 * np.pi * area)


def shrink(image: Array, step: int) -> Array:
    return resize(image, (max(image.shape[1] // step, 1), max(image.shape[0] // step, 1)))


def shrink_valid(valid: Array | None, size: tuple[int, int]) -> Array | None:
    """255 on the cells that are wholly valid."""
    return None if valid is None else cv2.threshold(resize(valid, size), 254, 255, cv2.THRESH_BINARY)[1]


def typical_sizes(maps: list[Array], valid: Array | None) -> Array:
    """Each map's median size, from about a thousand valid cells."""
    cells = np.arange(0, maps[0].size, maps[0].size // 1000 | 1)
    cells = cells if valid is None else cells[valid.take(cells) > 0]
    if not len(cells):
        return np.full(len(maps), 10 * FAINTEST)
    sizes = np.abs([values.take(cells) for values in maps])
    medians: Array = np.partition(sizes, len(cells) // 2)[:, len(cells) // 2]
    return medians + FAINTEST


def background(image: Array, valid: Array | None, step: int, span: int, bounds: tuple[float, float]) -> Array:
    """The median of the valid pixels within a square of `span` cells, each `step` pixels wide.

    Inside a large defect that is the defect's own colour, so it is kept within `bounds` times the frame's mean.
    """
    coarse = shrink(image, step)
    known = shrink_valid(valid, size_of(coarse))
    if known is not None and 0 < cv2.countNonZero(known) < known.size:
        coarse = _filled(coarse, known)
    darkest, brightest = np.outer(bounds, _mean(coarse, known)).clip(0, 255).astype(np.uint8)
    coarse = np.minimum(np.maximum(coarse, darkest), brightest)
    # Mirrored, because the median's own border repeats the last cell, and a defect there would become background.
    reach = span // 2
    median = cv2.medianBlur(cv2.copyMakeBorder(coarse, reach, reach, reach, reach, cv2.BORDER_REFLECT_101), span)
    smooth: Array = cv2.blur(median, (3, 3))[reach:-reach, reach:-reach]
    return cv2.resize(smooth, size_of(image), interpolation=cv2.INTER_LINEAR_EXACT)  # the plain one differs on ARM


def _filled(image: Array, known: Array) -> Array:
    """Unknown cells take the mean of the known ones near them, or else of all."""
    weight = cv2.blur(known.astype(np.float32) / 255, (7, 7))
    weight = weight if image.ndim == 2 else cv2.merge([weight] * 3)
    total = cv2.blur(cv2.copyTo(image, known).astype(np.float32), (7, 7))
    return cv2.copyTo(image, known, cv2.convertScaleAbs((total + 0.01 * _mean(image, known)) / (weight + 0.01)))


def _mean(image: Array, mask: Array | None) -> Array:
    return np.array(cv2.mean(image, mask)[: 1 if image.ndim == 2 else 3], np.float32)
