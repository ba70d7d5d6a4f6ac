"""Trial mode: from the scores of live frames, the sensitivity that gives a wanted rate of false alarms."""

import math
from collections import Counter

from edge.config.schema import TrialConfig
from edge.inspection.verdict import Reason
from edge.line.messages import Outcome, Proposal

MIN_FRAMES = 1000
_BINS_PER_UNIT = 200
_TOP_SCORE = 10
# The tail is fitted between these shares of the frames. Real defects among the top 1% then do not move it much.
_BODY, _TIP = 0.1, 0.01
# From 10% to 1%, good frames' scores rise about 1.3 times as much as from 50% to 10%.
_HEAVIEST_TAIL = 4.0
_PAUSE_S = 60.0


class Trial:
    def __init__(self, config: TrialConfig) -> None:
        self._config = config
        self._bins: Counter[int] = Counter()
        self._frames = self._alarms = 0
        self._seconds = self._metres = 0.0
        self._last_at: float | None = None

    def count(self, outcome: Outcome) -> None:
        if outcome.reason not in (None, Reason.DEFECT):
            return
        self._bins[math.floor(min(max(outcome.score, 0), _TOP_SCORE) * _BINS_PER_UNIT)] += 1
        self._frames += 1
        self._alarms += outcome.rejected
        self._metres += ((outcome.end_mm or 0) - (outcome.start_mm or 0)) / 1e3
        if self._last_at is not None and outcome.at - self._last_at < _PAUSE_S:
            self._seconds += outcome.at - self._last_at
        self._last_at = outcome.at

    def propose(self, sensitivity: float) -> Proposal:
        """`sensitivity` is the one that the scores were made with."""
        per_100m = self._config.alarms_per_100m
        wanted, per, seen = (
            (per_100m, "per 100 m", self._metres / 100)
            if per_100m
            else (self._config.alarms_per_hour, "per hour", self._seconds / 3600)
        )
        if self._frames < MIN_FRAMES or not seen:
            return Proposal(self._frames, None, f"{self._frames} of the {MIN_FRAMES} frames that a proposal needs")
        middle, body, tip = (self._exceeded_by(share) for share in (0.5, _BODY, _TIP))
        if tip > 1 and tip - body > _HEAVIEST_TAIL * (body - middle):
            text = "over 1% of the frames stand far out, like real defects; run the trial again on good material"
            return Proposal(self._frames, None, text)
        limit = self._limit(min(wanted * seen / self._frames, 0.5))
        proposed = float(f"{sensitivity / limit:.3g}")
        beyond = sum(frames for index, frames in self._bins.items() if index >= limit * _BINS_PER_UNIT)
        text = (
            f"sensitivity {proposed:g} should give {wanted:g} false alarms {per}; "
            f"it would reject {beyond} of these {self._frames} frames, where {sensitivity:g} rejected {self._alarms}"
        )
        return Proposal(self._frames, proposed, text)

    def _limit(self, share: float) -> float:
        """The score that this share of good frames exceeds. A score is a maximum, so its tail is exponential."""
        if share >= _TIP:
            return self._exceeded_by(share)
        body, tip = self._exceeded_by(_BODY), self._exceeded_by(_TIP)
        return tip + (tip - body) * math.log(_TIP / share) / math.log(_BODY / _TIP)

    def _exceeded_by(self, share: float) -> float:
        left = share * self._frames
        for index, frames in sorted(self._bins.items(), reverse=True):
            if frames >= left:
                return (index + 1 - left / frames) / _BINS_PER_UNIT
            left -= frames
        raise AssertionError("the bins hold every frame")
