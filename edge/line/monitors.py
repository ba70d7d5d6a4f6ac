"""Troubles that only show over many frames."""

from collections import deque

from edge.config.schema import Config, LineStopConfig
from edge.inspection.verdict import Reason, Verdict
from edge.line.health import Cleared, Raised, Reporter
from edge.line.messages import Outcome
from edge.line.problems import Problem, ProblemKind
from edge.runtime.ipc import CapturedFrame

DEAD_ENCODER = Problem(
    ProblemKind.ENCODER, "the line moves but the encoder gives no counts", "check its wheel and wires, then reset"
)
DEAD_TRIGGER = Problem(
    ProblemKind.TRIGGER, "the line moves but no trigger comes", "check the sensor and its wires, then reset"
)
DEAD_RUNNING = Problem(
    ProblemKind.RUNNING_INPUT, "the picture moves but the running input is off", "check its wires, then reset"
)

_POSITION_TIMEOUT_S = 1.0
_LONGEST_STEP_S = 0.5
_FAR_BACK_MM = 1000.0
_RUNS_BACK = Problem(
    ProblemKind.DIRECTION, "the line has run back by over 1 m", "if it runs forwards, change encoder.reverse"
)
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


class MotionMonitor:
    """Tells a dead sensor from a stopped line: the picture moves, or the running input is on, yet it says nothing."""

    def __init__(self, config: Config, report: Reporter) -> None:
        self.running = False
        self._report = report
        self._limits: dict[Problem, float] = {}
        if config.encoder:
            self._limits[DEAD_ENCODER] = _POSITION_TIMEOUT_S
        elif config.line.speed_mm_s and config.inputs.running is not None:
            self._limits[DEAD_RUNNING] = _POSITION_TIMEOUT_S
        if config.trigger.source in ("pin", "software"):
            self._limits[DEAD_TRIGGER] = config.trigger.timeout_s
        self._moved_s = dict.fromkeys(self._limits, 0.0)

    def wait(self, seconds: float) -> None:
        if self.running:
            self.heard(DEAD_RUNNING)
            self._add(min(seconds, _LONGEST_STEP_S))

    def see(self, captured: CapturedFrame, previous: CapturedFrame) -> None:
        """Rest counts against movement, so that a hand or a shadow now and then does not add up to a fault."""
        if not self.running:
            self._add(min(captured.exposed_at - previous.exposed_at, _LONGEST_STEP_S) * (1 if captured.moved else -0.1))

    def heard(self, problem: Problem) -> None:
        self._moved_s[problem] = 0.0

    def reset(self) -> None:
        self._moved_s = dict.fromkeys(self._limits, 0.0)

    def _add(self, seconds: float) -> None:
        for problem, limit in self._limits.items():
            self._moved_s[problem] = max(self._moved_s[problem] + seconds, 0.0)
            if self._moved_s[problem] > limit:
                self._report(Raised(problem))


class DirectionMonitor:
    """An encoder wired the wrong way round looks like a line that runs back for ever, with nothing new to inspect."""

    def __init__(self, report: Reporter) -> None:
        self._report, self._behind_mm = report, 0.0

    def count(self, mm: float) -> None:
        self._behind_mm = max(self._behind_mm - mm, 0.0)
        if self._behind_mm > _FAR_BACK_MM:
            self._report(Raised(_RUNS_BACK))
        elif not self._behind_mm:
            self._report(Cleared(_RUNS_BACK.kind))


class ImageMonitor:
    """Frozen frames, slow drift of the light, and a long run of frames that could not be judged."""

    def __init__(self, max_drift: float, report: Reporter) -> None:
        self._max_drift, self._report = max_drift, report
        self._light = 1.0
        self._unjudged, self._unjudged_since = 0, 0.0

    def start_again(self) -> None:
        self._light = 1.0

    def review(self, verdict: Verdict, captured: CapturedFrame, taught_brightness: float) -> Verdict:
        """A frame that already has a better reason, such as black, keeps it."""
        if verdict.reason not in (None, Reason.DEFECT):
            return (
                Verdict.unjudged(Reason.FROZEN) if captured.frozen and verdict.reason is Reason.NO_MATERIAL else verdict
            )
        if captured.frozen:
            return Verdict.unjudged(Reason.FROZEN)
        light = (captured.brightness + 1) / (taught_brightness + 1)
        self._light += (light - self._light) / _DRIFT_FRAMES
        drift = abs(self._light - 1) / self._max_drift
        if drift > 0.5:
            cause = f"the picture is at {self._light:.0%} of the taught brightness"
            self._report(Raised(Problem(ProblemKind.LIGHT, cause, _CURES[Reason.LIGHT_DRIFT])))
        elif drift < 0.4:
            self._report(Cleared(ProblemKind.LIGHT))
        # The frame's own light counts too, so that frames pass again as soon as the lamp is mended.
        return Verdict.unjudged(Reason.LIGHT_DRIFT) if drift > 1 and abs(light - 1) > self._max_drift else verdict

    def count(self, outcome: Outcome) -> None:
        if outcome.reason is Reason.UNINSPECTED:
            return
        if outcome.reason is None or outcome.reason not in _CURES:
            self._unjudged = 0
            self._report(Cleared(ProblemKind.PICTURE))
            return
        self._unjudged += 1
        if self._unjudged == 1:
            self._unjudged_since = outcome.at
        if self._unjudged >= _UNJUDGED_OUTCOMES and outcome.at - self._unjudged_since >= _UNJUDGED_S:
            self._report(
                Raised(
                    Problem(ProblemKind.PICTURE, f"no frame can be judged ({outcome.reason})", _CURES[outcome.reason])
                )
            )

    def forgive(self) -> None:
        """A line that stopped for the fault sends no frame that could clear it."""
        self._unjudged = 0
        self._report(Cleared(ProblemKind.PICTURE))


class LineStop:
    def __init__(self, config: LineStopConfig | None, report: Reporter) -> None:
        self._config, self._report = config, report
        self._rejects: deque[int] = deque()

    def count(self, outcome: Outcome) -> None:
        if self._config is None or outcome.trial or not outcome.rejected:
            return
        self._rejects.append(outcome.part)
        while self._rejects[0] <= outcome.part - self._config.within:
            self._rejects.popleft()
        if len(self._rejects) >= self._config.rejects:
            cause = f"{self._config.rejects} of the last {self._config.within} were rejected"
            self._report(Raised(Problem(ProblemKind.LINE_STOP, cause, "find the cause, then reset")))

    def reset(self) -> None:
        self._rejects.clear()
