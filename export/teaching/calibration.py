"""Sets one limit for the whole recipe from held-out good frames.

Each detector's peaks become steps: how many of its own spreads a peak lies above its median. A frame's step is the
highest of any detector, each lessened by its say. The limit is Student's prediction bound for the step of a new frame,
so it is wide while frames are few. Rarer steps than a few dozen frames can show get the tail of a maximum.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from edge.images import Array
from edge.recipe.manifest import Limit
from export.teaching.cross_validation import Validation
from export.teaching.holdout import upper_spread
from export.trainers import method_named
from export.trainers.method import USUAL_WORTH

_CAP = 2.0  # spreads; one dirty teaching frame must not lift the limit for good
_GUMBEL_SCALE = 0.72  # the scale of a Gumbel distribution whose upper half, so capped, has a spread of 1
_LONG_TAIL = 1.2  # a frame that the user calls good gets the benefit of the doubt
_SHOWN_RATE = 0.01
_HANDICAP = 1.5  # steps, for a detector with no say: its usual noise must not outrank what the others see
_MOST_LOPSIDED = 2.0


@dataclass(frozen=True)
class Calibration:
    """`good`, `faulty` and `trial` are scores, 1.0 at the limit, with NaN where a frame was not held out."""

    limits: tuple[Limit, ...]
    good: Array
    faulty: Array
    trial: Array
    lowered: bool = False


@dataclass(frozen=True)
class _Scale:
    """Square roots tame the long tail of peaks and, unlike logarithms, allow a peak of zero."""

    median: float
    spread: float

    @classmethod
    def of(cls, name: str, peaks: Array, say: float = 1.0) -> "_Scale":
        roots = np.sqrt(np.maximum(peaks[~np.isnan(peaks)], 0))
        method = method_named(name)
        median, spread = _spread(roots, max(method.usual_spread * float(np.median(roots)), 1e-3), method.usual_worth)
        spread = max(spread, method.least_spread * median) / float(say)
        return cls(median + _HANDICAP * (1 - float(say)) * spread, spread)

    def steps(self, peaks: Array) -> Array:
        return np.asarray((np.sqrt(np.maximum(peaks, 0)) - self.median) / self.spread)

    def limit(self, name: str, step: float) -> Limit:
        return Limit(name, self.median**2, max((self.median + step * self.spread) ** 2, method_named(name).least_limit))


def calibrate(
    validations: Sequence[Validation],
    rate: float,
    says: Mapping[str, float] | None = None,
    must_catch: Array | None = None,
) -> Calibration:
    """`must_catch` marks faulty frames. Give it where the good frames are only their unmasked parts."""
    weights = np.array([says[each.name] if says else 1.0 for each in validations])
    scales = [_Scale.of(each.name, each.good, say) for each, say in zip(validations, weights, strict=True)]
    tail = float(np.average([method_named(each.name).tail for each in validations], weights=weights**2))
    good = np.max([scale.steps(each.good) for scale, each in zip(scales, validations, strict=True)], axis=0)
    faulty = np.max([scale.steps(each.faulty) for scale, each in zip(scales, validations, strict=True)], axis=0)
    good = good[~np.isnan(good)]
    step = fitted = _bound(good, rate, tail)
    if must_catch is not None and not np.isnan(faulty[must_catch]).all():
        # Nobody vouched for the unmasked parts, and unmarked flaws there would lift the limit past marked ones.
        step = min(fitted, max(np.nanquantile(faulty[must_catch], 0.02), np.quantile(good, 0.82), 0.5))
    limits = tuple(scale.limit(each.name, float(step)) for scale, each in zip(scales, validations, strict=True))
    scores = [
        [limit.score(peaks) for peaks in (each.good, each.faulty, each.trial)]
        for limit, each in zip(limits, validations, strict=True)
    ]
    good, faulty, trial = (np.max(group, axis=0) for group in zip(*scores, strict=True))
    return Calibration(limits, good, faulty, trial, bool(step < fitted))


def oddness(judge: Validation, peaks: Array) -> Array:
    """Each peak's step, as a share of one that hardly any good frame reaches."""
    scale = _Scale.of(judge.name, judge.good)
    steps = scale.steps(judge.good[~np.isnan(judge.good)])
    return scale.steps(peaks) / _bound(steps, min(0.1 / len(steps), 1e-3), _LONG_TAIL)


def _bound(steps: Array, rate: float, tail: float) -> float:
    """The step that a share `rate` of good frames is expected to exceed."""
    shown = stdtrit(len(steps) + USUAL_WORTH, 1 - max(rate, _SHOWN_RATE)) * math.sqrt(1 + 1 / len(steps))
    return float(max(np.median(steps), 0) + tail * shown + _GUMBEL_SCALE * max(math.log(_SHOWN_RATE / rate), 0))


def _spread(values: Array, usual: float, worth: float) -> tuple[float, float]:
    """The median and the spread above it.

    A run that is held out may hold a whole lot, which then looks strange though the recipe will know it. The spread
    below the median is free of that, and so bounds the one above.
    """
    (median, above), (_, below) = (upper_spread(side, usual, worth, _CAP) for side in (values, -values))
    return median, min(above, _MOST_LOPSIDED * below)
