"""Counts of outcomes, and the latency of recent frames."""

from collections import deque

from edge.inspection.verdict import Reason
from edge.line.messages import Counts, Latency, Outcome

_RECENT_FRAMES = 500


class Counters:
    def __init__(self) -> None:
        self.counts = Counts()
        self.last: Outcome | None = None
        self.last_reject: Outcome | None = None
        self._latencies: deque[float] = deque(maxlen=_RECENT_FRAMES)

    def count(self, outcome: Outcome) -> None:
        counts, self.last = self.counts, outcome
        counts.outcomes += 1
        counts.passed += outcome.passed
        counts.gaps += outcome.is_gap
        for finding in outcome.findings:
            is_new = not finding.repeat and (outcome.end_mm is not None or finding.lanes[0] == outcome.lane)
            counts.defects += is_new and not finding.defect.accepted
        if outcome.reason and outcome.rejected:
            self.last_reject = outcome
            counts.rejected[outcome.reason.value] = counts.rejected.get(outcome.reason, 0) + 1
            if outcome.reason is not Reason.DEFECT:
                counts.uninspected_mm += (outcome.end_mm or 0) - (outcome.start_mm or 0)
        if outcome.latency_ms is not None:
            self._latencies.append(outcome.latency_ms)

    def latency(self, budget_ms: float) -> Latency:
        ranked = sorted(self._latencies) or [0.0]
        return Latency(budget_ms, ranked[len(ranked) // 2], ranked[len(ranked) * 99 // 100], ranked[-1])
