"""Which teaching frames are fitted on, and which are held out."""

import numpy as np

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
