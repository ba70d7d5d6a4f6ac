"""The unit's state machine. Feed it what happened, call `advance`, and carry out what it then asks for."""

import math
from collections import deque

import msgspec

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.inspection.verdict import Reason, Verdict
from edge.line.changeover import Changeover
from edge.line.counters import Counters
from edge.line.coverage import CoverageMonitor
from edge.line.field import FieldOfView
from edge.line.flow import ActiveRecipe, Workpiece
from edge.line.health import Acknowledged, Cleared, Health, HealthEvent, Raised, Stopped, TrialSet
from edge.line.inputs import TriggerInput
from edge.line.messages import Coverage, Event, Level, Note, Outcome, Proposal, SavedState, Status
from edge.line.monitors import ImageMonitor, LineStop
from edge.line.motion import DEAD_ENCODER, DEAD_TRIGGER, DirectionMonitor, MotionMonitor
from edge.line.parts import PartsFlow
from edge.line.position import Position
from edge.line.problems import LATCHED, Problem, ProblemKind
from edge.line.requests import PlcRequests
from edge.line.signals import Signals
from edge.line.trial import Trial
from edge.line.web import WebFlow
from edge.runtime.ipc import CapturedFrame, ProvedRecipe

_HELD_UP_S = 1.0
MISSED_REJECT = Problem(
    ProblemKind.GATE,
    "the controller was delayed and a reject went by its gate",
    "sort the material since then, then reset",
)
MISSED_SIGNAL = Problem(
    ProblemKind.GATE,
    "parts come faster than their PASS and REJECT pulses, and some pulses were lost",
    "lower signals.pulse_ms, sort the material since then, and reset",
)
COUNTS_LOST = Problem(ProblemKind.ENCODER, "encoder counts were lost", "use a coarser encoder, then reset")
NO_GATE = Problem(
    ProblemKind.NO_GATE,
    "unit.toml has no gate, so the unit sorts nothing out",
    "add a [[gate]], or give a PLC the verdicts by [signals] or [modbus]",
)


class Machine:
    """It asks for: pins at `levels`, `jobs` inspected, `exposures` made, `reports` published, and
    the recipe `changeover.to_load` loaded.
    """

    def __init__(self, config: Config, now: float) -> None:
        self.config, self.now = config, now
        self.levels: dict[str, bool] = {}
        self.jobs: deque[Workpiece] = deque()
        self.exposures: deque[float] = deque()
        self.reports: deque[Outcome | Event] = deque()
        self.health = Health(self.note)
        self.report(TrialSet(config.trial.enabled))
        self.counters = Counters()
        self.position = Position(now)
        self.flow = (WebFlow if config.line.kind == "web" else PartsFlow)(config, self.position, self.report)
        self.changeover = Changeover(self.report)
        self.requests = PlcRequests(self.changeover, self.trigger, lambda: self.reset("Modbus"))
        self.coverage = CoverageMonitor(self.flow, self.health, self.changeover, self._announce)
        self._trigger_input = TriggerInput(config)
        self._signals = Signals(config, self.health)
        self._motion = MotionMonitor(config, self.report)
        self._image = ImageMonitor(config.line.max_light_drift, self.report)
        self._direction = DirectionMonitor(self.report)
        self._line_stop = LineStop(config.line_stop, self.report)
        self._trial = Trial(config.trial)
        self._proposed: Proposal | None = None  # by the last trial of this recipe
        self._newest: CapturedFrame | None = None
        self._wake = math.inf
        self._has_started = self._trial_was_asked = False
        self._is_held = self.flow.is_live
        if self.flow.is_live:  # nobody has inspected what already lies between camera and gate
            self.flow.hold(now, at_once=True)
        if not config.gates and (config.modbus or not config.outputs.keys().isdisjoint(("pass", "reject"))):
            self.note(NO_GATE.kind.value, "unit.toml has no gate, so only a PLC can sort the material")
        elif not config.gates:
            self.report(Raised(NO_GATE))

    def restore(self, saved: SavedState) -> None:
        """Take up what an earlier run left. A request lapses if the line can no longer make another."""
        config = self.config
        for fault in saved.faults:
            self.report(Raised(fault))
        if saved.trial:
            self.set_trial(True)
        if config.inputs.recipe or (config.modbus and config.modbus.control):
            self.changeover.ask(saved.asked_recipe)
            self.requests.values[:] = saved.requests
            self.requests.may_be_held = saved.trigger_is_unknown

    # What happened

    def report(self, event: HealthEvent) -> None:
        self.health.handle(event)

    def use(self, proved: ProvedRecipe) -> None:
        """Frames that arrive from now on are judged by this recipe."""
        field = FieldOfView(self.config.line, proved.view, proved.border_px, proved.mm_per_pixel or 1.0)
        self.flow.recipe = ActiveRecipe(proved, field)
        self._image.start_again()
        self._trial, self._proposed = Trial(self.config.trial), None
        self.report(Cleared(ProblemKind.RECIPE))
        self.changeover.runs(proved.info.number)
        if isinstance(self.flow, WebFlow):
            self.flow.check_overlap()

    def frame(self, captured: CapturedFrame) -> None:
        if self.health.has_stopped:
            return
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
            captured.arrived_at + self.flow.budget_ms / 1e3,
        )
        self.coverage.looked(workpiece)
        if workpiece.recipe is None or self.health.has_lost_track or self.changeover.blocks:
            workpiece.verdict = Verdict.unjudged(Reason.UNINSPECTED)
        elif captured.frame is None:
            workpiece.verdict = Verdict.unjudged(Reason.UNREADABLE)
        else:
            self.jobs.append(workpiece)

    def judged(self, workpiece: Workpiece, verdict: Verdict, now: float) -> None:
        assert workpiece.captured and workpiece.recipe
        if now > self.flow.last_moment(workpiece):
            verdict = Verdict.unjudged(Reason.LATE)
        elif workpiece.verdict is None and (workpiece.stretch or not workpiece.recheck):
            verdict = self._image.review(verdict, workpiece.captured, workpiece.recipe.proved)
        workpiece.settle(verdict, now)

    def trigger(self, at: float) -> int:
        """Returns the part's number."""
        if not isinstance(self.flow, PartsFlow) or self.config.trigger.source == "free":
            raise PickglassError("this unit takes no triggers", 'set trigger.source to "software" or "pin"')
        if self.health.has_stopped:
            raise PickglassError("the unit is stopping", "wait until it is ready again")
        self._motion.heard(DEAD_TRIGGER)
        return self.flow.trigger(at)

    def moved(self, at: float, mm: float) -> None:
        self.flow.standstill.count(at, mm)
        self.position.change(at, mm)
        self._direction.count(mm)
        self._motion.heard(DEAD_ENCODER)

    def counts_lost(self) -> None:
        """Before the start it does not matter: the gates reject all that has gone by."""
        if self._has_started:
            self.report(Raised(COUNTS_LOST))

    def input(self, name: str, level: bool, at: float) -> None:
        if name == "trigger" and self._trigger_input.fires(level, at) and not self.health.has_stopped:
            self.trigger(at)
        elif name == "reset" and level:
            self.reset("the reset input")
        elif name == "running":
            self._motion.running = level
            self._set_speed(at)
            if self.config.encoder:
                self.flow.standstill.expect_counts(at, level)
        elif name.startswith("recipe bit"):
            self.changeover.pin(int(name.split()[-1]), level, at)

    def reset(self, by: str = "a command") -> None:
        standing = ", ".join(fault.kind for fault in self.health.faults)
        self.note("reset", f"reset by {by}, during these faults: {standing}" if standing else f"reset by {by}")
        # A reset that only restarts a stopped line must not pass the rest of the stain that stopped it.
        if isinstance(self.flow, WebFlow) and not self.health.faults:
            self.flow.accept_shade()
        self._motion.reset()
        self._line_stop.reset()
        self._image.forgive()
        self.flow.reset()
        self.changeover.retry()
        self.report(Acknowledged())

    def set_trial(self, on: bool) -> None:
        self._trial_was_asked = on
        if on == self.health.is_trial:
            return
        if on:
            self._trial = Trial(self.config.trial)
        elif proposal := self._proposal():
            self._proposed = proposal
            self.note("trial", proposal.text)
        self.report(TrialSet(on))
        self.note("trial", "the trial has begun: gates are idle" if on else "the trial has ended: gates are live")

    def end_input(self) -> None:
        """The files have run out, so nothing more is coming."""
        self.flow.is_live = False
        self.flow.has_ended = True

    def stop(self, now: float) -> None:
        """Take no more material, and give all that still waits its outcome. Reject gates go on with what they owe."""
        if self.health.has_stopped:
            return
        if isinstance(self.flow, WebFlow) and self.flow.is_live:
            self.flow.finish(now)
        for workpiece in self.flow.pending:
            workpiece.settle(Verdict.unjudged(Reason.UNINSPECTED), now)
        self.end_input()
        self.report(Stopped())
        self._release(now)
        self.coverage.advance(now)

    def finish(self) -> None:
        """The outputs have fallen."""
        self.stop(self.now)
        if owed := self._owed_rejects():
            self.counters.counts.missed_pulses += owed
            text = f"the unit stopped with {owed} reject(s) on the way to a gate; sort that material by hand"
            self.note(ProblemKind.GATE.value, text, "fault")
        if self._has_started:
            self.note("unit", "the unit has stopped")

    def note(self, kind: str, text: str, level: Level = "info") -> None:
        part, position_mm = self.counters.counts.outcomes, self._position_mm()
        self.reports.append(Event(at=self.now, kind=kind, text=text, level=level, part=part, position_mm=position_mm))

    def _announce(self, note: Note, coverage: Coverage) -> None:
        self.note(note.kind, note.text)
        self.reports[-1] = msgspec.structs.replace(self.reports[-1], coverage=coverage, roll=note.roll)

    # What follows from it

    def advance(self, now: float) -> float:
        """Bring everything up to `now`. Returns when to call again, if nothing happens first."""
        if self._has_started:
            self._motion.wait(now - self.now)
        was_held_up, self.now = now - self._wake > _HELD_UP_S, now
        if was_held_up and self._has_started:
            self._image.excuse(now)
            self.coverage.held_up()
        self._follow_health(now)
        wake = min(
            self.changeover.advance(now),
            self.flow.cover_silence(now, self.health.is_up(ProblemKind.CAMERA)),
            self.flow.expire(now),
        )
        self._release(now)
        self._follow_health(now)  # an outcome may have raised a fault
        self._fire_camera(now)
        wake = min(wake, self.coverage.advance(now), self._advance_gates(now), self._signals.advance(now, self.levels))
        self.levels["busy"] = self._is_busy()
        self._wake = wake
        return wake

    def is_drained(self) -> bool:
        """Whether the input has ended and its last pulse is over."""
        flow = self.flow
        is_quiet = flow.has_ended and not flow.pending and self._signals.is_idle
        return is_quiet and all(gate.next_change == math.inf for gate in flow.gates)

    def has_rejects_due(self, by: float) -> bool:
        """Whether it is worth keeping the outputs alive after `stop`."""
        may_count = self.config.encoder is not None and not self.flow.standstill.is_silent(self.now - 1.0)
        is_coming = may_count or any(gate.next_change < by for gate in self.flow.gates)
        return self.now < by and (not self._signals.is_idle or (is_coming and self._owed_rejects() > 0))

    def saved_state(self) -> SavedState:
        requests, (trigger, reset, recipe) = self.requests, self.requests.values
        is_unknown = requests.may_be_held or (requests.has_triggered and not self.health.has_stopped)
        return SavedState(
            tuple(fault for fault in self.health.faults if fault.kind in LATCHED),
            recipe if recipe == self.changeover.asked else self._asked_recipe(),
            self._trial_was_asked,
            (0 if is_unknown else trigger, reset, recipe),
            is_unknown,
        )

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
            latency=self.counters.latency(self.flow.budget_ms),
            heartbeat=self._signals.beats,
            busy=self._is_busy(),
            trial=health.is_trial,
            line_stop=health.has_fault(ProblemKind.LINE_STOP),
            position_mm=self._position_mm(),
            proposal=self._proposal(),
            newest_frame=self._newest.frame if self._newest else None,
            last=self.counters.last,
            last_reject=self.counters.last_reject,
            asked_recipe=self._asked_recipe(),
            requests=self.requests.snapshot(),
        )

    def _asked_recipe(self) -> int:
        return self.changeover.asked if self.changeover.is_pending else 0

    def _is_busy(self) -> bool:
        return any(not workpiece.recheck for workpiece in self.flow.pending)

    def _owed_rejects(self) -> int:
        return 0 if self.health.is_trial else sum(gate.owed_rejects(self.now) for gate in self.flow.gates)

    def _proposal(self) -> Proposal | None:
        recipe = self.flow.recipe
        return (
            self._trial.propose(recipe.proved.info.sensitivity) if recipe and self.health.is_trial else self._proposed
        )

    def _position_mm(self) -> float | None:
        return self.position.at(self.now) if self.config.encoder or self.config.line.speed_mm_s else None

    def _start_if_ready(self, at: float) -> None:
        if not self._has_started and self.health.is_answering:
            self._has_started = True
            if self.config.encoder:
                self.flow.standstill.halt(at)
            self._set_speed(at)

    def _set_speed(self, at: float) -> None:
        if self.config.encoder is None and self._has_started:
            runs = self._motion.running or self.config.inputs.running is None
            self.position.change(at, speed=(self.config.line.speed_mm_s or 0.0) * runs)
            self.flow.standstill.resume(at) if runs else self.flow.standstill.halt(at)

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
            workpiece = pending.popleft()
            self.coverage.releasing(workpiece, verdict)
            for outcome in self.flow.conclude(workpiece, verdict, self.health.is_trial):
                self._publish(outcome, now)
            if workpiece.recheck and verdict.reason is not Reason.FROZEN:
                self._image.count(verdict.reason, workpiece.at)

    def _publish(self, outcome: Outcome, now: float) -> None:
        self.reports.append(outcome)
        self.counters.count(outcome)
        self._image.count(outcome.reason, outcome.at)
        is_excused = outcome.reason is Reason.UNINSPECTED and (self.changeover.blocks or self.health.has_stopped)
        if self._has_started and not is_excused:
            self._line_stop.count(outcome)
        if outcome.trial:
            self._trial.count(outcome)
        elif not outcome.is_gap and not self._signals.verdict(outcome.passed, now):
            self.counters.counts.missed_pulses += 1
            self.report(Raised(MISSED_SIGNAL))

    def _fire_camera(self, now: float) -> None:
        while self.flow.exposures:
            self.exposures.append(self.flow.exposures.popleft())
            # A global-shutter sensor exposes for as long as its trigger lasts.
            lock = (self.flow.recipe and self.flow.recipe.proved.camera) or self.config.camera.lock
            self._signals.fire_camera(now, lock.exposure_us / 1e3 if lock and lock.exposure_us else None)

    def _advance_gates(self, now: float) -> float:
        wake, is_trial = self.flow.advance_gates(now), self.health.is_trial
        for number, gate in enumerate(self.flow.gates, 1):
            is_idle = is_trial or (self.health.has_stopped and gate.config.action == "pass")
            self.levels[f"gate {number}"] = gate.level and not is_idle
            if not is_trial:
                self.counters.counts.missed_pulses += gate.missed_rejects + gate.missed_passes
                if gate.missed_rejects:
                    self.report(Raised(MISSED_REJECT))
            gate.missed_rejects = gate.missed_passes = 0
        return wake
