"""Troubles that only show over many frames."""

from collections import deque

from edge.config import Config, LineStopConfig
from edge.line.logic.health import DEAD_ENCODER, DEAD_TRIGGER, Health
from edge.line.messages import Outcome, Problem
from edge.line.wire import Shot
from edge.verdict import Reason, Verdict

_ENCODER_TIMEOUT_S = 1.0
_DRIFT_FRAMES = 100
_UNJUDGED_S, _UNJUDGED_OUTCOMES = 2.0, 5
_CURES = {
    Reason.BLACK: "check the light and the lens cap",
    Reason.SATURATED: "lower the light or the exposure",
    Reason.BLURRED: "clean and focus the lens",
    Reason.FROZEN: "check the camera's cable",
    Reason.LIGHT_DRIFT: "clean or adjust the light, or teach again",
    Reason.WRONG_SIZE: "set the camera to the recipe's size, or teach again",
    Reason.NOT_A_NUMBER: "teach the recipe again",
    Reason.LATE: "run `pickglass bench`, then slow the line or raise budget_ms",
    Reason.DROPPED: "check camera.fps against the camera and the triggers",
    Reason.UNREADABLE: "check the files",
}


class MotionWatch:
    """Tells a dead encoder or trigger from a stopped line: the picture moves, or the running input is on."""

    def __init__(self, config: Config, health: Health) -> None:
        self._health = health
        self._limits = {DEAD_ENCODER: _ENCODER_TIMEOUT_S} if config.encoder else {}
        if config.trigger.source in ("pin", "software"):
            self._limits[DEAD_TRIGGER] = config.trigger.timeout_s
        self._moved_s = dict.fromkeys(self._limits, 0.0)

    def moved(self, seconds: float) -> None:
        for problem, limit in self._limits.items():
            self._moved_s[problem] += seconds
            if self._moved_s[problem] > limit:
                self._health.fail(problem)

    def rested(self, seconds: float) -> None:
        """A hand or a shadow now and then must not add up to a fault."""
        for problem, moved in self._moved_s.items():
            self._moved_s[problem] = max(moved - seconds / 10, 0.0)

    def heard(self, *problems: Problem) -> None:
        for problem in problems:
            self._moved_s[problem] = 0.0


class PictureWatch:
    """Frozen frames, slow drift of the light, and a long run of frames that could not be judged."""

    def __init__(self, max_drift: float, health: Health) -> None:
        self._max_drift, self._health = max_drift, health
        self._light = 1.0
        self._unjudged, self._unjudged_since = 0, 0.0

    def start_again(self) -> None:
        self._light = 1.0

    def review(self, verdict: Verdict, shot: Shot, taught_brightness: float) -> Verdict:
        """A frame that already has a better reason, such as black, keeps it."""
        if verdict.reason not in (None, Reason.DEFECT):
            return Verdict.unjudged(Reason.FROZEN) if shot.frozen and verdict.reason is Reason.NO_MATERIAL else verdict
        if shot.frozen:
            return Verdict.unjudged(Reason.FROZEN)
        self._light += ((shot.brightness + 1) / (taught_brightness + 1) - self._light) / _DRIFT_FRAMES
        drift = abs(self._light - 1) / self._max_drift
        if drift > 0.5:
            cause = f"the picture is at {self._light:.0%} of the taught brightness"
            self._health.warn(Problem("light", cause, _CURES[Reason.LIGHT_DRIFT]))
        elif drift < 0.4:
            self._health.warnings.pop("light", None)
        return Verdict.unjudged(Reason.LIGHT_DRIFT) if drift > 1 else verdict

    def count(self, outcome: Outcome) -> None:
        if outcome.reason is Reason.UNINSPECTED:
            return
        if outcome.reason is None or outcome.reason not in _CURES:
            self._unjudged = 0
            self._health.recover("picture")
            return
        self._unjudged += 1
        if self._unjudged == 1:
            self._unjudged_since = outcome.at
        if self._unjudged >= _UNJUDGED_OUTCOMES and outcome.at - self._unjudged_since >= _UNJUDGED_S:
            self._health.fail(Problem("picture", f"no frame can be judged ({outcome.reason})", _CURES[outcome.reason]))

    def forgive(self) -> None:
        """A line that stopped for the fault sends no frame that could clear it."""
        self._unjudged = 0
        self._health.recover("picture")


class LineStop:
    def __init__(self, config: LineStopConfig | None, health: Health) -> None:
        self._config, self._health = config, health
        self._rejects: deque[int] = deque()

    def count(self, outcome: Outcome) -> None:
        if self._config is None or outcome.trial or not outcome.rejected:
            return
        self._rejects.append(outcome.part)
        while self._rejects[0] <= outcome.part - self._config.within:
            self._rejects.popleft()
        if len(self._rejects) >= self._config.rejects:
            cause = f"{self._config.rejects} of the last {self._config.within} were rejected"
            self._health.fail(Problem("line stop", cause, "find the cause, then reset"))

    def reset(self) -> None:
        self._rejects.clear()
