"""Which teaching frames are held out, and how far what they read can be trusted."""

import math

import numpy as np

from edge.images import Array

FOLDS = 4


def folds(count: int, parts: int = FOLDS) -> list[tuple[list[int], list[int]]]:
    """(fitted, held out) indexes. Frames captured in sequence overlap, so an unbroken run is held out each time.

    Where frames can be spared, the two that touch the run are in neither list.
    """
    if count == 1:
        return [([0], [0])]
    gap = 1 if count >= 16 else 0
    runs = [run.tolist() for run in np.array_split(np.arange(count), min(parts, count))]
    return [([index for index in range(count) if not run[0] - gap <= index <= run[-1] + gap], run) for run in runs]


def upper_spread(values: Array, usual: float, weight: float = 6, cap: float = math.inf) -> tuple[float, float]:
    """The median, and the root mean square of what lies above it.

    The `usual` spread counts as `weight` more values. A value more than `cap` spreads out counts as only that far.
    """
    median, spread = float(np.median(values)), math.inf
    for _ in range(30):
        squares = 2 * np.sum(np.clip(values - median, 0, cap * spread) ** 2) + weight * usual**2
        spread = math.sqrt(squares / (len(values) + weight))
    return median, spread
