"""Separate parts: one frame for each trigger, or one part in every frame."""

import math

from edge.config.schema import Config, GateConfig
from edge.inspection.verdict import Reason, Verdict
from edge.line.flow import Flow, Workpiece
from edge.line.gates import Gate
from edge.line.health import Reporter
from edge.line.messages import Finding, Outcome
from edge.line.motion import TriggerMonitor
from edge.line.position import Position
from edge.recipe.manifest import Box
from edge.runtime.ipc import CapturedFrame

_EARLY_S = 0.002  # a triggered sensor's timestamp and the trigger's may disagree by this much
_MAX_MISSING = 1000
_GAP_SLACK = 0.1  # of the frame
_RECHECKS_AFTER_MOVEMENT = 3


class PartsFlow(Flow):
    def __init__(self, config: Config, position: Position, report: Reporter) -> None:
        super().__init__(config, position, report)
        self._triggers = TriggerMonitor(config.trigger.timeout_s, report)
        self._recheck: Workpiece | None = None
        self._rechecks_due = self._defects = 0
        self._is_free = config.trigger.source == "free"
        self._early = _EARLY_S if config.camera_is_triggered and not config.camera_is_on_demand else 0.0
        self._last_exposure: float | None = None
        self._gaps: tuple[Box, ...] = ()
        self._to_expose: list[Workpiece] = []

    def _make_gate(self, config: GateConfig) -> Gate:
        if config.delay_mm:
            return Gate(config, self.position, config.delay_mm)
        return Gate(config, Position.clock(), (config.delay_ms or 0) / 1e3)

    def trigger(self, at: float) -> int:
        """Returns the part's number."""
        exposure = at + self.config.trigger.delay_ms / 1e3
        number = self._outcomes + len(self.pending) * self.config.line.lanes + 1
        # The frame may wait for the camera, and then takes up to a period each to expose and to read out.
        workpiece = Workpiece(exposure, exposure + 3 * self._period + self.budget_ms / 1e3)
        self.pending.append(workpiece)
        self._to_expose.append(workpiece)
        self._triggers.triggered(exposure)
        return number

    def take(self, captured: CapturedFrame) -> Workpiece | None:
        self.standstill.see(captured, captured.still)
        if self._is_free:
            return self._next_in_stream(captured)
        return self._match_trigger(captured) or self._look_for_untriggered_part(captured)

    def reset(self) -> None:
        self._triggers.reset()

    def cover_silence(self, now: float, camera_is_up: bool) -> float:
        if not self._is_free:
            self._conclude_recheck(now)
            return min(self._expose(now), self._triggers.advance(now))
        if not camera_is_up:
            self._last_exposure = None
        while self._last_exposure is not None and self.is_live:
            missing = self._part(self._last_exposure + self._period)
            if (moment := self.last_moment(missing)) > now:
                return moment
            self._drop(missing)
        return math.inf

    def conclude(self, workpiece: Workpiece, verdict: Verdict, trial: bool) -> list[Outcome]:
        verdict = self._review_gaps(workpiece, verdict)
        findings = self._findings(workpiece, verdict)
        outcomes, rejecting = [], set()
        for lane in range(1, self.config.line.lanes + 1):
            own = [finding for finding in findings if lane in finding.lanes]
            counted = [finding.defect for finding in own if not finding.defect.accepted]
            reason, score = verdict.reason, verdict.score
            if reason is Reason.DEFECT and any(not finding.defect.accepted for finding in findings):
                reason, score = (reason, max(defect.score for defect in counted)) if counted else (None, 1.0)
            if reason is None and verdict.lane_scores:
                score = min(verdict.lane_scores[lane - 1], 1.0)
            if reason is not None:
                for kind in {defect.kind for defect in counted} or {None}:
                    rejecting.update(self._gates_for(lane, kind))
            outcomes.append(self._outcome(workpiece, reason, score, own, trial, lane))
        for gate, mark in zip(self.gates, workpiece.marks or self._marks(workpiece.at), strict=True):
            gate.expect_part(mark, gate not in rejecting)
        return outcomes

    def _review_gaps(self, workpiece: Workpiece, verdict: Verdict) -> Verdict:
        """Belt across the frame may be a cover on the lens. A triggered part's gaps are as taught; others move."""
        before, self._gaps = self._gaps, verdict.gaps
        if not (verdict.gaps and workpiece.recipe and workpiece.captured):
            return verdict
        proved, region = workpiece.recipe.proved, workpiece.recipe.proved.view.region
        if not proved.has_gaps:
            is_hidden = verdict.passed
        elif self._is_free:
            is_hidden = workpiece.captured.moved and not set(before).isdisjoint(verdict.gaps)
        else:
            share = sum(gap.width * gap.height for gap in verdict.gaps) / (region.width * region.height)
            is_hidden = share > proved.widest_gap + _GAP_SLACK
        return Verdict.unjudged(Reason.OBSCURED, verdict.ms) if is_hidden else verdict

    def _seen_until(self, gate: Gate, now: float) -> float:
        return gate.axis.at(now if self._last_exposure is None else self._last_exposure + self._period)

    def _findings(self, workpiece: Workpiece, verdict: Verdict) -> list[Finding]:
        findings = []
        for defect in verdict.defects:
            assert workpiece.recipe
            field, has_scale = workpiece.recipe.field, workpiece.recipe.proved.mm_per_pixel is not None
            place = field.place(defect, -field.downstream_mm)
            self._defects += 1
            findings.append(Finding(self._defects, defect, field.lanes(place), place if has_scale else None))
        return findings

    def _marks(self, at: float) -> tuple[float, ...]:
        return tuple(gate.axis.at(at) for gate in self.gates)

    def _part(self, at: float) -> Workpiece:
        return Workpiece(at, marks=self._marks(at))

    def _drop(self, workpiece: Workpiece) -> None:
        workpiece.verdict = Verdict.unjudged(Reason.DROPPED)
        self.pending.append(workpiece)
        self._last_exposure = workpiece.at

    def _expose(self, now: float) -> float:
        """A part's position is known only once its trigger delay has run out."""
        while self._to_expose and self._to_expose[0].at <= now:
            workpiece = self._to_expose.pop(0)
            workpiece.marks = self._marks(workpiece.at)
            self.exposures.append(workpiece.at)
        return self._to_expose[0].at if self._to_expose else math.inf

    def _next_in_stream(self, captured: CapturedFrame) -> Workpiece | None:
        if self.recipe is None:
            return None
        if (last := self._last_exposure) is not None:
            gap = captured.exposed_at - last
            if gap < self._period / 2 and self._was_given_up(captured):
                return None
            missing = int(gap / self._period - 0.75) if self.is_live else captured.dropped
            for index in range(1, min(missing, _MAX_MISSING) + 1):
                self._drop(self._part(last + gap * index / (missing + 1)))
        self._last_exposure = captured.exposed_at
        self.pending.append(self._part(captured.exposed_at))
        return self.pending[-1]

    def _look_for_untriggered_part(self, captured: CapturedFrame) -> Workpiece | None:
        """Only while the picture changes, and only if a part that came meanwhile would still be in time."""
        self._rechecks_due = _RECHECKS_AFTER_MOVEMENT if captured.moved else self._rechecks_due
        if self.pending or self._recheck or not (self.recipe and self._rechecks_due) or self.config.camera_is_triggered:
            return None
        if self.config.worker_count == 1 and 3 * self.recipe.proved.info.measured_ms > self.budget_ms:
            return None
        self._rechecks_due -= 1
        self._recheck = Workpiece(captured.exposed_at, recheck=True)
        return self._recheck

    def _conclude_recheck(self, now: float) -> None:
        recheck = self._recheck
        if recheck and (recheck.verdict or now > recheck.deadline):
            self._recheck = None
            if recheck.verdict and recheck.captured and recheck.recipe:
                self._triggers.see(recheck.verdict.reason, recheck.captured, recheck.recipe.proved.is_for_parts)

    def _was_given_up(self, captured: CapturedFrame) -> bool:
        """Whether the frame comes after its part has reached a gate, and so has had its outcome."""
        return self.is_live and self.last_moment(self._part(self._last_exposure or 0)) <= captured.arrived_at

    def _match_trigger(self, captured: CapturedFrame) -> Workpiece | None:
        """A frame belongs to the last trigger before it, if that was recent. Earlier triggers have lost theirs."""
        before = [workpiece for workpiece in self.pending if workpiece.at <= captured.exposed_at + self._early]
        if not before:
            return None
        recent = captured.exposed_at - before[-1].at <= 1.25 * self._period
        match = before[-1] if recent and before[-1].captured is None and before[-1].verdict is None else None
        for workpiece in before:
            if workpiece is not match and workpiece.captured is None:
                workpiece.settle(Verdict.unjudged(Reason.DROPPED), captured.arrived_at)
        return match
