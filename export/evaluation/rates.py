"""Shares with their confidence intervals, and the ROC curve."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from edge.images import Array


@dataclass(frozen=True)
class Rate:
    count: int
    total: int

    @classmethod
    def of(cls, events: Iterable[bool]) -> "Rate":
        happened = list(events)
        return cls(sum(happened), len(happened))

    def __str__(self) -> str:
        return f"{self.count}/{self.total}"

    @property
    def share(self) -> float:
        return self.count / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's, at 95%: it holds for few frames, and for none or all of them."""
        others = self.total - self.count
        low = betaincinv(self.count, others + 1, 0.025) if self.count else 0
        high = betaincinv(self.count + 1, others, 0.975) if others else 1
        return float(low), float(high)


def percent(share: float) -> str:
    """With enough digits that one miss in thousands never reads as 100%, nor one false reject as 0%."""
    digits = 1
    while 0 < share < 1 and round(100 * share, digits) in (0, 100):
        digits += 1
    return f"{share:.{digits}%}"


def roc_curve(good: Sequence[float], faulty: Sequence[float]) -> tuple[Array, Array]:
    """The shares of good and of faulty frames rejected, as the limit falls past every score."""
    limits = np.r_[np.inf, np.unique([*good, *faulty])[::-1]]
    shares = 1 - np.array([np.searchsorted(np.sort(scores), limits) / len(scores) for scores in (good, faulty)])
    return shares[0], shares[1]


def auroc(good: Sequence[float], faulty: Sequence[float]) -> float:
    rejected, caught = roc_curve(good, faulty)
    return float(np.diff(rejected) @ (caught[1:] + caught[:-1]) / 2)
