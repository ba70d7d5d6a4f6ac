"""Counts of outcomes, and the latency of recent frames."""

from collections import deque

import msgspec

from edge.line.messages import Counts, Latency, Outcome
from edge.verdict import Reason

_RECENT_FRAMES = 500


class Tally:
    def __init__(self, budget_ms: float) -> None:
        self.counts = Counts()
        self.last: Outcome | None = None
        self._budget_ms = budget_ms
        self._latencies: deque[float] = deque(maxlen=_RECENT_FRAMES)

    def count(self, outcome: Outcome) -> None:
        counts, self.last = self.counts, _worst(self.last, outcome) if self.last and outcome.lane > 1 else outcome
        counts.outcomes += 1
        counts.passed += outcome.passed
        counts.gaps += outcome.is_gap
        for finding in outcome.findings:
            is_first_sight = not finding.repeat and (outcome.end_mm is not None or finding.lanes[0] == outcome.lane)
            counts.defects += is_first_sight and not finding.defect.accepted
        if outcome.reason and outcome.rejected:
            counts.rejected[outcome.reason.value] = counts.rejected.get(outcome.reason, 0) + 1
            if outcome.reason is not Reason.DEFECT:
                counts.uninspected_mm += (outcome.end_mm or 0) - (outcome.start_mm or 0)
        if outcome.latency_ms is not None:
            self._latencies.append(outcome.latency_ms)

    def latency(self) -> Latency:
        ranked = sorted(self._latencies) or [0.0]
        return Latency(self._budget_ms, ranked[len(ranked) // 2], ranked[len(ranked) * 99 // 100], ranked[-1])


def _worst(one: Outcome, other: Outcome) -> Outcome:
    """The worse of two lanes of one frame, with the findings of both."""
    findings = tuple({finding.number: finding for finding in one.findings + other.findings}.values())
    worse = max(one, other, key=lambda outcome: (outcome.rejected, outcome.score))
    return msgspec.structs.replace(worse, findings=findings)
