"""Holds the line's sensors against the picture: a dead or wrong one must not look like a line that behaves."""

import math

from edge.config.schema import Config
from edge.inspection.verdict import Reason
from edge.line.health import Cleared, Raised, Reporter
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
UNTRIGGERED_PART = Problem(ProblemKind.TRIGGER, "a part went by with no trigger", DEAD_TRIGGER.cure)
TOO_SLOW = Problem(
    ProblemKind.SPEED,
    "each frame shows new material, though the set speed says that the web barely moves",
    "correct line.speed_mm_s, which is in mm a second, then reset",
)
STALLED = Problem(
    ProblemKind.SPEED,
    "the picture stands still, but the encoder or the set speed says that the line moves",
    "check the drive, the running input and the encoder's wheel, then reset",
)

_POSITION_TIMEOUT_S = 1.0
_LONGEST_STEP_S = 0.5
_FAR_BACK_MM = 1000.0
_RUNS_BACK = Problem(
    ProblemKind.DIRECTION, "the line has run back by over 1 m", "if it runs forwards, change encoder.reverse"
)
_TRIGGER_GRACE_S = 0.5
_NO_PART = (Reason.ABSENT, Reason.UNREGISTERED, Reason.NO_MATERIAL, Reason.BLACK, Reason.SATURATED, Reason.BLURRED)
_LEAST_STEPS, _REMEMBERED_STEPS = 8, 30  # each of a quarter of the view or more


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


class TriggerMonitor:
    """Follows parts through the frames that no trigger asked for. Each must meet a trigger on its way."""

    def __init__(self, timeout_s: float, report: Reporter) -> None:
        self._report, self._longest_s = report, timeout_s / 5
        self._triggered_at = self._looked_at = -math.inf
        self.reset()

    def reset(self) -> None:
        self._entered_at = -math.inf  # what is in view now may have had its trigger
        self._fault_at = math.inf
        self._empty_frames, self._moved_s = 0, 0.0

    def triggered(self, exposure: float) -> None:
        self._triggered_at, self._fault_at, self._moved_s = exposure, math.inf, 0.0

    def see(self, reason: Reason | None, captured: CapturedFrame, is_for_parts: bool) -> None:
        """Only a recipe for parts tells a faulty part from whatever else may be in view."""
        at = captured.exposed_at
        step_s, self._looked_at = min(at - self._looked_at, _LONGEST_STEP_S), at
        if reason in _NO_PART:
            self._empty_frames += 1
            if self._empty_frames == 2 and self._triggered_at < self._entered_at - _TRIGGER_GRACE_S:
                self._fault_at = min(self._fault_at, at + _TRIGGER_GRACE_S)
        elif reason is None or (reason is Reason.DEFECT and is_for_parts):
            if self._empty_frames >= 2:
                self._entered_at = at
            self._empty_frames = 0
            self._moved_s += step_s * (captured.moved and is_for_parts and reason is None)
            if self._moved_s > self._longest_s:  # parts that follow each other with no empty frame between
                self._fault_at = at

    def advance(self, now: float) -> float:
        if now >= self._fault_at:
            self._report(Raised(UNTRIGGERED_PART))
            self.reset()
        return self._fault_at


class WebMotionMonitor:
    """Whether a web's picture moves as its position does."""

    def __init__(self, config: Config, report: Reporter) -> None:
        self._report, self._has_set_speed = report, config.encoder is None
        self._moving_share, self._steps = 0.0, 0
        self._step_from_mm = self._last_mm = self._last_at = math.nan
        self._has_moved, self._still_steps, self._too_slow_s = False, 0, 0.0

    @property
    def shows_motion(self) -> bool:
        """If not, a still picture proves nothing: its detail may be a fixture behind plain or clear material."""
        return self._steps >= _LEAST_STEPS and self._moving_share > 0.5

    def reset(self) -> None:
        self._still_steps, self._too_slow_s = 0, 0.0

    def see(self, captured: CapturedFrame, mm: float, view_mm: float, mm_per_pixel: float) -> None:
        travel, step_s = mm - self._last_mm, captured.exposed_at - self._last_at
        self._last_mm, self._last_at = mm, captured.exposed_at
        is_too_slow = self._has_set_speed and captured.jumped and 0 < travel < mm_per_pixel / 2
        self._too_slow_s = self._too_slow_s + min(step_s, _LONGEST_STEP_S) if is_too_slow else 0.0
        if self._too_slow_s > _POSITION_TIMEOUT_S:
            self._report(Raised(TOO_SLOW))
        self._has_moved |= captured.moved
        if abs(mm - self._step_from_mm) < view_mm / 4:
            return
        is_stalled = captured.still and not self._has_moved and self.shows_motion and self._moving_share > 0.9
        self._still_steps = self._still_steps + 1 if is_stalled else 0
        if not (is_stalled or math.isnan(self._step_from_mm)):
            self._steps = min(self._steps + 1, _REMEMBERED_STEPS)
            self._moving_share += (self._has_moved - self._moving_share) / self._steps
        self._step_from_mm, self._has_moved = mm, False

    def judged(self, shows_material: bool) -> None:
        """Empty belt may look the same in every frame. Material that used to change may not."""
        if not shows_material:
            self._still_steps = 0
        elif self._still_steps >= 2:
            self._report(Raised(STALLED))
