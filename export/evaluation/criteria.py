"""What a recipe must achieve to be accepted."""

from collections.abc import Sequence
from dataclasses import dataclass

from export.evaluation.outcomes import FrameResult, FrameResults
from export.evaluation.rates import Rate, percent
from export.evaluation.summary import counted


@dataclass(frozen=True)
class CriterionResult:
    criterion: str
    required: str
    measured: str
    met: bool


@dataclass(frozen=True)
class Criteria:
    """In percent. If `confident`, the whole 95% interval must meet them, and not only the share that was measured."""

    min_caught: float | None = None
    max_false_rejects: float | None = None
    confident: bool = False

    def check(self, outcomes: FrameResults) -> list[CriterionResult]:
        """Nothing, if no criterion is stated. A test with frames missing is not passed."""
        results = []
        if self.min_caught is not None:
            results.append(self._check("Caught", outcomes.faulty, self.min_caught, is_least=True))
        if self.max_false_rejects is not None:
            results.append(self._check("Falsely rejected", outcomes.good, self.max_false_rejects, is_least=False))
        if results and (faults := len(outcomes.unusable) + len(outcomes.bad_masks)):
            results.append(CriterionResult("Frames or masks that cannot be used", "none", str(faults), False))
        return results

    def _check(self, name: str, frames: Sequence[FrameResult], limit: float, is_least: bool) -> CriterionResult:
        required, rate = f"at {'least' if is_least else 'most'} {limit:g}%", Rate.of(each.rejected for each in frames)
        if not frames:
            return CriterionResult(name, required, f"no {'faulty' if is_least else 'good'} frames", False)
        share, measured = rate.share, counted(rate)
        if self.confident:
            share = rate.interval[0 if is_least else 1]
            measured = f"{'down' if is_least else 'up'} to {percent(share)} ({rate.count} of {rate.total})"
        excess = round(100 * share - limit, 9)  # or 7 of 100 would be more than 7%
        return CriterionResult(name, required, measured, excess >= 0 if is_least else excess <= 0)
