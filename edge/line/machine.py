"""The unit's state machine. Feed it what happened, call `advance`, and carry out what it then asks for."""

import math
from collections import deque

import msgspec

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.inspection.verdict import Reason, Verdict
from edge.line.counters import Counters
from edge.line.field import FieldOfView
from edge.line.flow import ActiveRecipe, Workpiece
from edge.line.health import Acknowledged, Cleared, Health, HealthEvent, Raised, Stopped, TrialSet
from edge.line.inputs import RecipeInput, TriggerInput
from edge.line.messages import Event, Level, Outcome, Proposal, Status
from edge.line.monitors import DEAD_ENCODER, DEAD_TRIGGER, DirectionMonitor, ImageMonitor, LineStop, MotionMonitor
from edge.line.parts import PartsFlow
from edge.line.position import Position
from edge.line.problems import Problem, ProblemKind
from edge.line.signals import Signals
from edge.line.trial import Trial
from edge.line.web import WebFlow
from edge.runtime.ipc import CapturedFrame, ProvedRecipe

MISSED_REJECT = Problem(
    ProblemKind.GATE,
    "the controller was held up and a reject went by its gate",
    "sort the material since then, then reset",
)


class Machine:
    """It asks for: pins at `levels`, `jobs` inspected, `exposures` made, and `reports` published."""

    def __init__(self, config: Config, now: float) -> None:
        self.config, self.now = config, now
        self.levels: dict[str, bool] = {}
        self.jobs: deque[Workpiece] = deque()
        self.exposures: deque[float] = deque()
        self.reports: deque[Outcome | Event] = deque()
        self.health = Health(self.note)
        self.report(TrialSet(config.trial.enabled))
        self.counters = Counters(config.budget_ms)
        self.position = Position(now)
        self.flow = (WebFlow if config.line.kind == "web" else PartsFlow)(config, self.position)
        self.recipe_input = RecipeInput()
        self._trigger_input = TriggerInput(config)
        self._signals = Signals(config.signals, self.health)
        self._motion = MotionMonitor(config, self.report)
        self._image = ImageMonitor(config.line.max_light_drift, self.report)
        self._direction = DirectionMonitor(self.report)
        self._line_stop = LineStop(config.line_stop, self.report)
        self._trial = Trial(config.trial)
        self._newest: CapturedFrame | None = None
        self._has_started = False
        self._is_held = self.flow.is_live
        if self.flow.is_live:  # nobody has inspected what already lies between camera and gate
            self.flow.hold(now, at_once=True)

    # What happened

    def report(self, event: HealthEvent) -> None:
        self.health.handle(event)

    def use(self, proved: ProvedRecipe) -> None:
        """Frames that arrive from now on are judged by this recipe."""
        field = FieldOfView(self.config.line, proved.view, proved.border_px, proved.mm_per_pixel or 1.0)
        self.flow.recipe = ActiveRecipe(proved, field)
        self._image.start_again()
        self._trial = Trial(self.config.trial)
        self.report(Cleared(ProblemKind.RECIPE))

    def frame(self, captured: CapturedFrame) -> None:
        self._start_if_ready(captured.exposed_at)
        if self._newest and self._has_started:
            self._motion.see(captured, self._newest)
        self._newest = captured
        self.counters.counts.frames += 1
        self.counters.counts.dropped_frames += captured.dropped
        if (workpiece := self.flow.take(captured)) is None:
            return
        workpiece.captured, workpiece.recipe, workpiece.deadline = (
            captured,
            self.flow.recipe,
            captured.arrived_at + self.config.budget_ms / 1e3,
        )
        if workpiece.recipe is None or self.health.has_lost_track:
            workpiece.verdict = Verdict.unjudged(Reason.UNINSPECTED)
        elif captured.frame is None:
            workpiece.verdict = Verdict.unjudged(Reason.UNREADABLE)
        else:
            self.jobs.append(workpiece)

    def judged(self, workpiece: Workpiece, verdict: Verdict, now: float) -> None:
        assert workpiece.captured and workpiece.recipe
        if now > self.flow.last_moment(workpiece):
            verdict = Verdict.unjudged(Reason.LATE)
        elif workpiece.verdict is None:
            verdict = self._image.review(verdict, workpiece.captured, workpiece.recipe.proved.brightness)
        workpiece.settle(verdict, now)

    def trigger(self, at: float) -> int:
        """Returns the part's number."""
        if not isinstance(self.flow, PartsFlow) or self.config.trigger.source == "free":
            raise PickglassError("this unit takes no triggers", 'set trigger.source to "software" or "pin"')
        self._motion.heard(DEAD_TRIGGER)
        return self.flow.trigger(at)

    def moved(self, at: float, mm: float) -> None:
        self.position.change(at, mm)
        self._direction.count(mm)
        self._motion.heard(DEAD_ENCODER)

    def input(self, name: str, level: bool, at: float) -> None:
        if name == "trigger" and self._trigger_input.fires(level, at):
            self.trigger(at)
        elif name == "reset" and level:
            self.reset()
        elif name == "running":
            self._motion.running = level
            self._set_speed(at)
        elif name.startswith("recipe bit"):
            self.recipe_input.change(int(name.split()[-1]), level, at)

    def reset(self) -> None:
        self._motion.reset()
        self._line_stop.reset()
        self._image.forgive()
        self.report(Acknowledged())

    def set_trial(self, on: bool) -> None:
        if on == self.health.is_trial:
            return
        if on:
            self._trial = Trial(self.config.trial)
        elif proposal := self._proposal():
            self.note("trial", proposal.text)
        self.report(TrialSet(on))
        self.note("trial", "the trial has begun: gates are idle" if on else "the trial has ended: gates are live")

    def end_input(self) -> None:
        """The files have run out, so nothing more is coming."""
        self.flow.is_live = False
        self.flow.has_ended = True

    def stop(self, now: float) -> None:
        """Give all that still waits its outcome."""
        if isinstance(self.flow, WebFlow) and self.flow.is_live:
            self.flow.finish(now)
        for workpiece in self.flow.pending:
            workpiece.settle(Verdict.unjudged(Reason.UNINSPECTED), now)
        self._release(now)
        self.report(Stopped())
        if self._has_started:
            self.note("unit", "the unit has stopped")

    def note(self, kind: str, text: str, level: Level = "info") -> None:
        part, position_mm = self.counters.counts.outcomes, self._position_mm()
        self.reports.append(Event(at=self.now, kind=kind, text=text, level=level, part=part, position_mm=position_mm))

    # What follows from it

    def advance(self, now: float) -> float:
        """Bring everything up to `now`. Returns when to call again, if nothing happens first."""
        if self._has_started:
            self._motion.wait(now - self.now)
        self.now = now
        self._follow_health(now)
        wake = min(self.flow.cover_silence(now, self.health.is_up(ProblemKind.CAMERA)), self.flow.expire(now))
        self._release(now)
        self._fire_camera(now)
        wake = min(wake, self._advance_gates(now), self._signals.advance(now, self.levels))
        self.levels["busy"] = bool(self.flow.pending)
        return wake

    def is_drained(self) -> bool:
        """Whether the input has ended and its last pulse is over."""
        flow = self.flow
        is_quiet = flow.has_ended and not (flow.pending or self.levels["pass"] or self.levels["reject"])
        return is_quiet and all(gate.next_change == math.inf for gate in flow.gates)

    def status(self, run: str) -> Status:
        health, recipe, counts = self.health, self.flow.recipe, self.counters.counts
        return Status(
            run=run,
            at=self.now,
            state=health.state,
            faults=health.faults,
            warnings=health.warnings,
            recipe=recipe.proved.info if recipe else None,
            counts=msgspec.structs.replace(counts, rejected=dict(counts.rejected)),
            latency=self.counters.latency(),
            heartbeat=self._signals.beats,
            busy=bool(self.flow.pending),
            line_stop=health.has_fault(ProblemKind.LINE_STOP),
            position_mm=self._position_mm(),
            proposal=self._proposal(),
            newest_frame=self._newest.frame if self._newest else None,
            last=self.counters.last,
            last_reject=self.counters.last_reject,
        )

    def _proposal(self) -> Proposal | None:
        recipe = self.flow.recipe
        return self._trial.propose(recipe.proved.info.sensitivity) if recipe and self.health.is_trial else None

    def _position_mm(self) -> float | None:
        return self.position.at(self.now) if self.config.encoder or self.config.line.speed_mm_s else None

    def _start_if_ready(self, at: float) -> None:
        if not self._has_started and self.health.is_answering:
            self._has_started = True
            self._set_speed(at)

    def _set_speed(self, at: float) -> None:
        if self.config.encoder is None and self._has_started:
            runs = self._motion.running or self.config.inputs.running is None
            self.position.change(at, speed=(self.config.line.speed_mm_s or 0.0) * runs)

    def _follow_health(self, now: float) -> None:
        health = self.health
        self._start_if_ready(now)
        is_held = self.flow.is_live and (health.has_lost_track or not health.is_answering)
        if is_held:
            self.flow.hold(now, at_once=health.has_lost_track)
        elif self._is_held:
            self.flow.end_hold(now)
        self._is_held = is_held

    def _release(self, now: float) -> None:
        """Outcomes leave in the order of the material, whichever worker finishes first."""
        pending = self.flow.pending
        while pending and (verdict := pending[0].verdict):
            for outcome in self.flow.conclude(pending.popleft(), verdict, self.health.is_trial):
                self.reports.append(outcome)
                self.counters.count(outcome)
                self._image.count(outcome)
                if self._has_started:
                    self._line_stop.count(outcome)
                if outcome.trial:
                    self._trial.count(outcome)
                elif not outcome.is_gap:
                    self._signals.pulse("pass" if outcome.passed else "reject", now)

    def _fire_camera(self, now: float) -> None:
        while self.flow.exposures:
            self.exposures.append(self.flow.exposures.popleft())
            # A global-shutter sensor exposes for as long as its trigger lasts.
            lock = (self.flow.recipe and self.flow.recipe.proved.camera) or self.config.camera.lock
            self._signals.pulse("camera trigger", now, lock.exposure_us / 1e3 if lock and lock.exposure_us else None)

    def _advance_gates(self, now: float) -> float:
        wake, is_trial = math.inf, self.health.is_trial
        for number, gate in enumerate(self.flow.gates, 1):
            gate.advance(now, isinstance(self.flow, WebFlow))
            self.levels[f"gate {number}"] = gate.level and not is_trial
            wake = min(wake, gate.next_change)
            if not is_trial:
                self.counters.counts.missed_pulses += gate.missed_rejects + gate.missed_passes
                if gate.missed_rejects:
                    self.report(Raised(MISSED_REJECT))
            gate.missed_rejects = gate.missed_passes = 0
        return wake
