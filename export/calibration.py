"""Sets one limit for the whole recipe from held-out good frames.

Each detector's peaks become steps: how many of its own spreads a peak lies above its median. A frame's step is the
highest of any detector. Being a maximum over many places, it has a Gumbel tail, which is fitted and extrapolated.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.images import Array
from edge.manifest import Limit
from export.audition import Audition
from export.trainers import trainer

USUAL_SPREAD = 0.06  # of the root of a peak, as a share of its median; assumed until frames say otherwise
USUAL_WEIGHT = 6  # an assumption counts as this many frames
_GUMBEL_SCALE = 0.62  # the scale of a Gumbel distribution whose upper half has a root mean square of 1


@dataclass(frozen=True)
class Calibration:
    """`faulty` and `painted` are scores, 1.0 at the limit, with NaN where a scene was not held out."""

    limits: tuple[Limit, ...]
    good: Array
    faulty: Array
    painted: Array
    lowered: bool = False


def upper_spread(values: Array, usual: float) -> tuple[float, float]:
    """The median, and the root mean square of what lies above it, drawn towards `usual` where values are few."""
    median = float(np.median(values))
    squares = 2 * np.sum(np.maximum(values - median, 0) ** 2) + USUAL_WEIGHT * usual**2
    return median, math.sqrt(squares / (len(values) + USUAL_WEIGHT))


def tail_limit(steps: Array, rate: float) -> float:
    """The step that a share `rate` of good frames is expected to exceed."""
    median, spread = upper_spread(steps, 1.0)
    return median + spread * _GUMBEL_SCALE * (math.log(math.log(2)) - math.log(-math.log1p(-rate)))


def calibrate(auditions: Sequence[Audition], rate: float, must_catch: Array | None = None) -> Calibration:
    """`must_catch` marks faulty scenes. Give it where the good scenes are only their unmasked parts."""
    scales = [_scale(audition.good) for audition in auditions]

    def steps(group: str) -> Array:
        roots = [np.sqrt(np.maximum(getattr(audition, group), 0)) for audition in auditions]
        highest: Array = np.max([(root - at) / by for root, (at, by) in zip(roots, scales, strict=True)], axis=0)
        return highest

    good = steps("good")
    good = good[~np.isnan(good)]
    step = fitted = tail_limit(good, rate)
    if must_catch is not None and not np.isnan(steps("faulty")[must_catch]).all():
        # Nobody vouched for the unmasked parts, and unmarked flaws there would lift the limit past marked ones.
        marked = np.nanquantile(steps("faulty")[must_catch], 0.02)
        step = min(fitted, max(float(marked), float(np.quantile(good, 0.85)), 0.5))
    limits = tuple(
        Limit(audition.name, at**2, max((at + step * by) ** 2, getattr(trainer(audition.name), "LEAST_LIMIT", 0)))
        for audition, (at, by) in zip(auditions, scales, strict=True)
    )

    def scores(group: str) -> Array:
        each = [limit.score(getattr(audition, group)) for limit, audition in zip(limits, auditions, strict=True)]
        highest: Array = np.max(each, axis=0)
        return highest

    return Calibration(limits, scores("good"), scores("faulty"), scores("painted"), step < fitted)


def odd_frames(peaks: Array) -> list[int]:
    """The few held-out frames that stand so far from the others that they can hardly be good."""
    order = np.argsort(peaks)
    for count in range(max(len(peaks) // 10, 1) if len(peaks) >= 4 else 0, 0, -1):
        others = peaks[order[:-count]]
        at, by = _scale(others)
        bar = tail_limit((np.sqrt(others) - at) / by, 0.02 / len(peaks) if len(peaks) >= 10 else 1e-5)
        if (math.sqrt(peaks[order[-count]]) - at) / by > bar:
            return sorted(order[-count:].tolist())
    return []


def _scale(peaks: Array) -> tuple[float, float]:
    roots = np.sqrt(np.maximum(peaks[~np.isnan(peaks)], 0))
    return upper_spread(roots, max(USUAL_SPREAD * float(np.median(roots)), 1e-3))
