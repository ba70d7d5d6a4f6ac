"""A web: frames claim stretches of it, end to end, and what no frame claims is uninspected."""

import math
from collections.abc import Sequence
from dataclasses import replace

from edge.config.schema import Config, GateConfig
from edge.inspection.verdict import UNJUDGED_SCORE, Defect, Reason, Verdict
from edge.line.defect_tracker import DefectTracker
from edge.line.field import FieldOfView
from edge.line.flow import Flow, Workpiece
from edge.line.gaps import GapMonitor, GapRuling, GapSighting, Span
from edge.line.gates import Gate
from edge.line.health import Cleared, Raised, Reporter
from edge.line.messages import Finding, Outcome, Place
from edge.line.monitors import light_share
from edge.line.motion import DEAD_ENCODER, DEAD_RUNNING, WebMotionMonitor
from edge.line.position import Position
from edge.line.problems import Problem, ProblemKind
from edge.line.shade import ShadeMonitor, ShadeSighting, shade_tolerance
from edge.line.standstill import LOOK_AGAIN_S
from edge.line.travel import TravelMonitor, TravelReading
from edge.runtime.ipc import CapturedFrame, ProvedRecipe

_IN_TRANSIT_S = 1.0  # the longest that an exposed frame is waited for
_SEAM_STEP_S = 0.002
_PLAIN_SCORE = 1.5  # noise alone takes a good frame over 1 now and then, but not this far
_WIDE = 0.7  # of the material's width
_BREAK = Problem(
    ProblemKind.MATERIAL,
    "there is no material in view",
    "mend the break, or check the light and the lens; for material in pieces, teach with --material pieces",
)
_LONG_GAP = Problem(
    ProblemKind.MATERIAL,
    "the belt has been empty for more than line.max_gap_mm",
    "check the feed, the light and the lens, or raise line.max_gap_mm",
)


class WebFlow(Flow):
    """A point's coordinate is the line's position at which it passed the picture's centre."""

    def __init__(self, config: Config, position: Position, report: Reporter) -> None:
        super().__init__(config, position, report)
        self._gaps = GapMonitor(config.line.max_gap_mm, config.encoder.mm_per_count if config.encoder else 0.0)
        self._motion = WebMotionMonitor(config, report)
        self._travel = TravelMonitor(config, report)
        self._shade = ShadeMonitor(math.inf, report)
        self._shade_recipe: ProvedRecipe | None = None
        self._picks_every_mm = None if config.camera_is_triggered else config.trigger.every_mm
        self._last_look: TravelReading | None = None
        self._seam_mm = math.nan
        self._defects_at_rest = 0
        self._claimed: float | None = None
        self._tracker = DefectTracker()
        self._next_exposure_mm = self._last_exposure = -math.inf

    def _make_gate(self, config: GateConfig) -> Gate:
        return Gate(config, self.position, self.config.distance_mm(config), is_web=True)

    def take(self, captured: CapturedFrame) -> Workpiece | None:
        if self.recipe is None:
            return None
        field, centre = self.recipe.field, self.position.at(captured.exposed_at)
        start, end = centre + field.downstream_mm, centre + field.upstream_mm
        self._motion.see(captured, centre, end - start, field.mm_per_pixel)
        # What the line may have run since the last look, before this frame says whether it now stands.
        overrun_mm = self._overrun_mm(captured.exposed_at)
        self._doubt_seam(captured.exposed_at, end - start)
        self.standstill.see(captured, captured.still and self._motion.shows_motion)
        self._check_travel(captured, field)
        if self._claimed is None:
            self._claimed = min(start, 0.0) if self.is_live else start
        if end - self._claimed < min(self._picks_every_mm or field.mm_per_pixel, end - start) - 1e-6:
            return self._recheck(captured.exposed_at, (start, end), overrun_mm)
        self._look(captured.exposed_at)
        self._defects_at_rest = 0
        if self._travel.is_in_doubt:
            self._give_up(end, captured.exposed_at)
            return None
        seen_from = end - (end - start) / (1 + self._travel.excess)
        if seen_from - self._claimed > field.mm_per_pixel / 2:
            self._give_up(seen_from, captured.exposed_at)
        workpiece = self._claim(end, captured.exposed_at)
        # The verdict must come before the gate reaches anything that the frame shows, overlap included.
        workpiece.centre_mm, workpiece.marks = centre, tuple(min(start, mark) for mark in workpiece.marks)
        return workpiece

    def cover_silence(self, now: float, camera_is_up: bool) -> float:
        look_again = self._expose(now) if self.config.camera_is_triggered and camera_is_up else math.inf
        if self.has_ended or (self._claimed is None and not self.is_live):
            return look_again
        if self.recipe:  # a frame may be on its way, so this waits as long as the nearest gate allows
            field = self.recipe.field
            reaches = [field.upstream_mm + self.config.distance_mm(gate) for gate in self.config.gates]
            look_again = min(
                look_again, self._doubt_seam(now, min([3 * (field.upstream_mm - field.downstream_mm), *reaches]))
            )
        claimed = self._claimed or 0.0
        out_of_view = self.recipe.field.downstream_mm if self.recipe else 0.0
        hopeless = min(
            [self.position.when(claimed - out_of_view) + _IN_TRANSIT_S, *(gate.arrival(claimed) for gate in self.gates)]
        )
        if hopeless > now:
            return min(hopeless, look_again)
        if (end := self.position.at(now) + out_of_view) > claimed:
            self._give_up(end, now)
            return self.cover_silence(now, camera_is_up)
        return look_again

    def finish(self, now: float) -> None:
        """Record what has left the view unseen, as the run ends."""
        end = self.position.at(now) + (self.recipe.field.downstream_mm if self.recipe else 0.0)
        if end > (self._claimed or 0.0):
            self._give_up(end, now)

    def check_overlap(self) -> None:
        """Say so if the settings leave web between two frames, all of which will be rejected."""
        assert self.recipe
        config, view_mm = self.config, self.recipe.field.upstream_mm - self.recipe.field.downstream_mm
        step_mm = max(config.trigger.every_mm or 0.0, (config.line.speed_mm_s or 0.0) / config.camera.fps)
        cause = f"frames are {step_mm:.4g} mm apart but the recipe sees {view_mm:.4g} mm, so they do not overlap"
        problem = Problem(ProblemKind.OVERLAP, cause, "raise camera.fps, lower trigger.every_mm, or slow the line")
        self._report(
            Raised(problem) if step_mm > view_mm + self.recipe.field.mm_per_pixel / 2 else Cleared(problem.kind)
        )

    def accept_shade(self) -> None:
        self._shade.accept()

    def reset(self) -> None:
        self._gaps.forgive()
        self._motion.reset()
        self._travel.reset()
        self._defects_at_rest = 0

    def conclude(self, workpiece: Workpiece, verdict: Verdict, trial: bool) -> list[Outcome]:
        assert workpiece.stretch
        start, end = workpiece.stretch
        verdict, is_gap = self._review_material(workpiece, verdict)
        verdict = self._review_shade(workpiece, verdict)
        if workpiece.recheck:
            return self._conclude_recheck(workpiece, verdict, trial)
        reason, score, findings = verdict.reason, verdict.score, self._findings(workpiece, verdict.defects)
        counted = [(finding, finding.place) for finding in findings if finding.place and not finding.defect.accepted]
        for finding, place in counted:
            self._reject_defect(finding.defect, place, finding.lanes)
        is_placed = reason is Reason.DEFECT and counted and not verdict.hurried
        if is_placed and (verdict.gaps or self._is_lit_as_taught(workpiece, verdict)):
            if all(finding.repeat and place.end_mm <= start for finding, place in counted):
                reason, score = None, 1.0  # an earlier outcome has answered for all of them
        elif reason is not None and not is_gap:
            self._reject(start, end)
        for gate in self.gates:
            gate.clear(start, min(end, self._gaps.unproved_from))
        return [self._outcome(workpiece, reason, score, findings, trial, is_gap=is_gap)]

    def _is_lit_as_taught(self, workpiece: Workpiece, verdict: Verdict) -> bool:
        """If not, the boxes may mark only the edges of what is wrong."""
        assert workpiece.captured and workpiece.recipe
        light = light_share(verdict, workpiece.captured, workpiece.recipe.proved)
        return abs(light - 1) <= self.config.line.max_light_drift

    def _look(self, at: float) -> None:
        self._last_look = self._reading(at)

    def _reading(self, at: float) -> TravelReading:
        return TravelReading(at, self.position.at(at), self.standstill.uncounted_mm(at))

    def _check_travel(self, captured: CapturedFrame, field: FieldOfView) -> None:
        """While the position is in doubt, so is the place of every defect that is on its way to a gate."""
        if captured.shifts is None:
            return
        reading = self._reading(captured.exposed_at)
        self._travel.see(captured.shifts, reading, field, self.standstill.is_silent(reading.at))
        for gate in self.gates:
            distance_mm = self.config.distance_mm(gate.config) + field.upstream_mm  # from where a defect first shows
            if captured.shifts.is_reference:
                gate.early_mm, gate.late_mm = self._travel.margins(distance_mm)
            if self._travel.is_in_doubt:
                gate.reject_span(reading.mm + field.downstream_mm - distance_mm, reading.mm + field.upstream_mm)

    def _overrun_mm(self, at: float) -> float:
        """How far the line may have run uncounted since the last look."""
        return max(self.standstill.uncounted_mm(at) - self._last_look.uncounted_mm, 0.0) if self._last_look else 0.0

    def _doubt_seam(self, at: float, most_mm: float) -> float:
        """Web that went by both uncounted and unseen lies just before the next stretch. Returns when to look again."""
        if not (self._last_look and self.recipe) or self._claimed in (None, self._seam_mm):
            return math.inf
        overrun_mm, top_speed = self._overrun_mm(at), self.standstill.top_speed
        if not top_speed or not (overrun_mm or at >= self.standstill.doubt_from):
            return math.inf
        left_mm = most_mm - overrun_mm - (self.position.at(at) - self._last_look.mm)
        if left_mm > -self.recipe.field.mm_per_pixel / 2:
            return at + max(left_mm / top_speed, _SEAM_STEP_S)
        self._seam_mm = self._claimed or 0.0
        self._reject(self._seam_mm - self.recipe.field.mm_per_pixel, self._seam_mm)  # the gates add the overrun
        self._give_up(self._seam_mm, at)
        return math.inf

    def _recheck(self, at: float, view: Span, overrun_mm: float) -> Workpiece | None:
        """A web that runs back shows only what has been inspected. One that seems at rest may not be."""
        assert self.recipe and self._claimed is not None
        looked_at = self._last_look.at if self._last_look else -math.inf
        is_due = overrun_mm > (self._picks_every_mm or 0.0) or at >= looked_at + 0.9 * LOOK_AGAIN_S
        if not (is_due and self.standstill.is_silent(at)):
            return None
        in_doubt = at >= self.standstill.doubt_from
        self._look(at)
        centre_mm, stretch = view[0] - self.recipe.field.downstream_mm, (self._claimed, self._claimed)
        self.pending.append(Workpiece(at, stretch=stretch, centre_mm=centre_mm, recheck=True, in_doubt=in_doubt))
        return self.pending[-1]

    def _conclude_recheck(self, workpiece: Workpiece, verdict: Verdict, trial: bool) -> list[Outcome]:
        """It has an outcome only if it plainly shows something new. If that happens twice, the web is moving."""
        assert workpiece.recipe
        field, defects = workpiece.recipe.field, [defect for defect in verdict.defects if not defect.accepted]
        if not workpiece.in_doubt:
            return []
        plain = []
        for defect in defects:
            place = field.place(defect, workpiece.centre_mm)
            self._reject_defect(defect, place, field.lanes(place))
            if defect.score > _PLAIN_SCORE and place.end_mm >= self._tracker.known_from_mm:
                plain.append(defect)
        if not defects and verdict.reason not in (None, Reason.NO_MATERIAL):
            self._reject(*_view(workpiece))
        findings = self._findings(workpiece, plain)
        if all(finding.repeat for finding in findings):
            return []
        self._defects_at_rest += 1
        if self._defects_at_rest > 1:
            self._report(Raised(DEAD_ENCODER if self.config.encoder else DEAD_RUNNING))
        return [self._outcome(workpiece, Reason.DEFECT, verdict.score, findings, trial)]

    def _review_material(self, workpiece: Workpiece, verdict: Verdict) -> tuple[Verdict, bool]:
        """Shut the gates over belt that is not known to be a gap. Returns the verdict, and whether it is of a gap."""
        assert workpiece.stretch
        unproved_from, is_empty = self._gaps.unproved_from, verdict.reason is Reason.NO_MATERIAL
        if not workpiece.recipe or verdict.reason not in (None, Reason.DEFECT, Reason.NO_MATERIAL):
            self._reject(unproved_from, workpiece.stretch[1])
            self._gaps.lose_track()
            return verdict, False
        view = _view(workpiece)
        places = [workpiece.recipe.field.place(gap, workpiece.centre_mm) for gap in verdict.gaps]
        gaps = [view] if is_empty else [(place.along_mm, place.end_mm) for place in places]
        self._motion.judged(shows_material=self.is_live and not gaps)
        if not workpiece.recipe.proved.has_gaps:
            for gap in (*gaps, (unproved_from, view[0])):
                self._reject(*gap)
            self._gaps.lose_track()
            self._report(Raised(_BREAK) if is_empty else Cleared(ProblemKind.MATERIAL))
            return verdict, False
        ruling = self._gaps.review(GapSighting.of(view, gaps))
        if ruling is GapRuling.DID_NOT_MOVE:
            self._reject(min(unproved_from, self._gaps.unproved_from), view[1])
            return Verdict(Reason.OBSCURED, UNJUDGED_SCORE, verdict.ms, verdict.defects), False
        if ruling is GapRuling.TOO_LONG:
            self._reject(self._gaps.unproved_from, max(end for _, end in gaps))
        is_starved = is_empty and ruling is GapRuling.TOO_LONG
        self._report(Raised(_LONG_GAP) if is_starved else Cleared(ProblemKind.MATERIAL))
        return verdict, is_empty and not is_starved

    def _review_shade(self, workpiece: Workpiece, verdict: Verdict) -> Verdict:
        """Adds a defect over the whole view if that lies in a long stain."""
        if not workpiece.recipe:
            return verdict
        proved, field, before = workpiece.recipe.proved, workpiece.recipe.field, self._shade_recipe
        if not before or _teaching(before) != _teaching(proved):
            tolerance = shade_tolerance(proved.shade_spread, proved.has_gaps)
            self._shade, self._shade_recipe = ShadeMonitor(tolerance, self._report), proved
        if proved.has_gaps and (verdict.gaps or verdict.reason is Reason.NO_MATERIAL):
            self._shade.piece_ended()
        if not verdict.shades:
            return verdict
        along, across = field.along_and_across(verdict.shades)
        wide_mm = _WIDE * field.width_mm * sum(map(bool, across)) / len(across)
        is_wide = any(field.place(defect).width_mm >= wide_mm for defect in verdict.defects)
        place = workpiece.centre_mm / (field.upstream_mm - field.downstream_mm)
        score = self._shade.review(ShadeSighting(workpiece.at, place, along, not verdict.defects, is_wide))
        if score <= 1:
            return verdict
        region = proved.view.region
        stain = Defect(region.x, region.y, region.width, region.height, score, "shade")
        return replace(
            verdict, reason=Reason.DEFECT, score=max(score, verdict.score), defects=(*verdict.defects, stain)
        )

    def _reject(self, start: float, end: float) -> None:
        """Across the whole width."""
        for lane in range(1, self.config.line.lanes + 1) if start < end else ():
            for gate in self._gates_for(lane, None):
                gate.reject_span(start, end)

    def _reject_defect(self, defect: Defect, place: Place, lanes: tuple[int, ...]) -> None:
        for gate in {gate for lane in lanes for gate in self._gates_for(lane, defect.kind)}:
            gate.reject_span(place.along_mm, place.end_mm)

    def _seen_until(self, gate: Gate, now: float) -> float:
        return self._claimed or 0.0

    def _claim(self, end: float, at: float) -> Workpiece:
        start, self._claimed = self._claimed or 0.0, end
        self.pending.append(Workpiece(at, marks=(start,) * len(self.gates), stretch=(start, end)))
        return self.pending[-1]

    def _give_up(self, end: float, at: float) -> None:
        self._claim(end, at).verdict = Verdict.unjudged(Reason.UNINSPECTED)

    def _expose(self, now: float) -> float:
        """Fire the camera by distance. A wired one is also fired at rest, so that a dead encoder shows."""
        probe_s, every_mm = LOOK_AGAIN_S, self.config.trigger.every_mm or math.inf
        if self.standstill.doubt_from <= now and self.standstill.top_speed:
            probe_s = min(probe_s, every_mm / self.standstill.top_speed)
        probe_at = self._last_exposure + probe_s if self.config.signals.camera_trigger is not None else math.inf
        due = max(min(self.position.when(self._next_exposure_mm), probe_at), self._last_exposure + self._period)
        if due > now:
            return due
        self.exposures.append(now)
        self._last_exposure = now
        self._next_exposure_mm = self.position.at(now) + every_mm
        return self._expose(now)

    def _findings(self, workpiece: Workpiece, defects: Sequence[Defect]) -> list[Finding]:
        return self._tracker.findings(defects, workpiece.recipe.field, workpiece.centre_mm) if workpiece.recipe else []


def _view(workpiece: Workpiece) -> Span:
    assert workpiece.recipe
    field = workpiece.recipe.field
    return workpiece.centre_mm + field.downstream_mm, workpiece.centre_mm + field.upstream_mm


def _teaching(recipe: ProvedRecipe) -> tuple[object, ...]:
    """What a mere change of sensitivity keeps."""
    return recipe.view, recipe.brightness, recipe.shade_spread, recipe.has_gaps
