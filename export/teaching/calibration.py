"""Sets one limit for the whole recipe from held-out good frames.

Each detector's peaks become steps: how many of its own spreads a peak lies above its median. A frame's step is the
highest of any detector. Being a maximum over many places, it has a Gumbel tail, which is fitted and extrapolated.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.images import Array
from edge.recipe.manifest import Limit
from export.teaching.cross_validation import Validation
from export.teaching.holdout import upper_spread
from export.trainers import method_named

_CAP = 2.0  # spreads; one dirty teaching frame must not lift the limit for good
_GUMBEL_SCALE = 0.72  # the scale of a Gumbel distribution whose upper half, so capped, has a spread of 1
_BACKSTOP_SAY = 0.25  # a backstop's share in the limit, beside a finer detector


@dataclass(frozen=True)
class Calibration:
    """`good`, `faulty` and `painted` are scores, 1.0 at the limit, with NaN where a frame was not held out."""

    limits: tuple[Limit, ...]
    good: Array
    faulty: Array
    painted: Array
    lowered: bool = False


@dataclass(frozen=True)
class _Scale:
    """Square roots tame the long tail of peaks and, unlike logarithms, allow a peak of zero."""

    median: float
    spread: float

    @classmethod
    def of(cls, name: str, peaks: Array, say: float = 1.0) -> "_Scale":
        roots = np.sqrt(np.maximum(peaks[~np.isnan(peaks)], 0))
        share, weight = method_named(name).usual_spread
        median, spread = upper_spread(roots, max(share * float(np.median(roots)), 1e-3), weight, _CAP)
        return cls(median, spread / say)

    def steps(self, peaks: Array) -> Array:
        return np.asarray((np.sqrt(np.maximum(peaks, 0)) - self.median) / self.spread)

    def limit(self, name: str, step: float) -> Limit:
        return Limit(name, self.median**2, max((self.median + step * self.spread) ** 2, method_named(name).least_limit))


def calibrate(validations: Sequence[Validation], rate: float, must_catch: Array | None = None) -> Calibration:
    """`must_catch` marks faulty frames. Give it where the good frames are only their unmasked parts."""
    backstop = _BACKSTOP_SAY if len(validations) > 1 else 1.0
    scales = [
        _Scale.of(each.name, each.good, backstop if method_named(each.name).backstop else 1.0) for each in validations
    ]
    good = np.max([scale.steps(each.good) for scale, each in zip(scales, validations, strict=True)], axis=0)
    faulty = np.max([scale.steps(each.faulty) for scale, each in zip(scales, validations, strict=True)], axis=0)
    good = good[~np.isnan(good)]
    step = fitted = _tail(good, rate)
    if must_catch is not None and not np.isnan(faulty[must_catch]).all():
        # Nobody vouched for the unmasked parts, and unmarked flaws there would lift the limit past marked ones.
        step = min(fitted, max(np.nanquantile(faulty[must_catch], 0.02), np.quantile(good, 0.82), 0.5))
    limits = tuple(scale.limit(each.name, float(step)) for scale, each in zip(scales, validations, strict=True))
    scores = [
        [limit.score(peaks) for peaks in (each.good, each.faulty, each.painted)]
        for limit, each in zip(limits, validations, strict=True)
    ]
    good, faulty, painted = (np.max(group, axis=0) for group in zip(*scores, strict=True))
    return Calibration(limits, good, faulty, painted, bool(step < fitted))


def oddness(screening: Validation) -> Array:
    """For each good frame, its step as a share of one that hardly any good frame reaches."""
    steps = _Scale.of(screening.name, screening.good).steps(screening.good)
    return steps / _tail(steps, min(0.1 / len(steps), 1e-3))


def _tail(steps: Array, rate: float) -> float:
    """The step that a share `rate` of good frames is expected to exceed."""
    median, spread = upper_spread(steps, 1.0, 150, _CAP)
    return max(median, 0) + spread * _GUMBEL_SCALE * (math.log(math.log(2)) - math.log(-math.log1p(-rate)))
