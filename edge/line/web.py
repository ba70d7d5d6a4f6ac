"""A web: frames claim stretches of it, end to end, and what no frame claims is uninspected."""

import math

from edge.config.schema import Config, GateConfig
from edge.inspection.verdict import Reason, Verdict
from edge.line.flow import Flow, Workpiece
from edge.line.gates import Gate
from edge.line.messages import Finding, Outcome, Place
from edge.line.position import Position
from edge.runtime.ipc import CapturedFrame

_SAME_DEFECT_PX = 4  # boxes this close are one defect; it allows for error in position and scale
_IN_TRANSIT_S = 1.0  # the longest that an exposed frame is waited for
_PROBE_S = 0.5


class WebFlow(Flow):
    """A point's coordinate is the line's position at which it passed the picture's centre."""

    def __init__(self, config: Config, position: Position) -> None:
        super().__init__(config, position)
        self._claimed: float | None = None
        self._known: list[Finding] = []
        self._next_exposure_mm = self._last_exposure = -math.inf

    def _make_gate(self, config: GateConfig) -> Gate:
        return Gate(config, self.position, self.config.distance_mm(config))

    def take(self, captured: CapturedFrame) -> Workpiece | None:
        if self.recipe is None:
            return None
        field, centre = self.recipe.field, self.position.at(captured.exposed_at)
        start, end = centre + field.downstream_mm, centre + field.upstream_mm
        if self._claimed is None:
            self._claimed = min(start, 0.0) if self.is_live else start
        picks = not self.config.camera_is_triggered and self.config.trigger.every_mm
        if end - self._claimed < min(picks or field.mm_per_pixel, end - start) - 1e-6:
            return None  # the web stands still, or runs back over what has been inspected
        if start - self._claimed > field.mm_per_pixel / 2:
            self._give_up(start, captured.exposed_at)
        workpiece = self._claim(end, captured.exposed_at)
        # The verdict must come before the gate reaches anything that the frame shows, overlap included.
        workpiece.centre_mm, workpiece.marks = centre, tuple(min(start, mark) for mark in workpiece.marks)
        return workpiece

    def cover_silence(self, now: float, camera_is_up: bool) -> float:
        look_again = self._expose(now) if self.config.camera_is_triggered and camera_is_up else math.inf
        if self.has_ended or (self._claimed is None and not self.is_live):
            return look_again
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

    def conclude(self, workpiece: Workpiece, verdict: Verdict, trial: bool) -> list[Outcome]:
        assert workpiece.stretch
        reason, score, findings = verdict.reason, verdict.score, self._findings(workpiece, verdict)
        counted = [(finding, finding.place) for finding in findings if finding.place and not finding.defect.accepted]
        for finding, place in counted:
            for gate in {gate for lane in finding.lanes for gate in self._gates_for(lane, finding.defect.kind)}:
                gate.reject_span(place.along_mm, _end(place))
        if counted and all(finding.repeat and _end(place) <= workpiece.stretch[0] for finding, place in counted):
            reason, score = None, 1.0  # an earlier outcome has answered for all of them
        elif not counted and reason not in (None, Reason.NO_MATERIAL):
            for lane in range(1, self.config.line.lanes + 1):
                for gate in self._gates_for(lane, None):
                    gate.reject_span(*workpiece.stretch)
        return [self._outcome(workpiece, reason, score, findings, trial)]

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
        probe_at = self._last_exposure + _PROBE_S if self.config.signals.camera_trigger is not None else math.inf
        due = max(min(self.position.when(self._next_exposure_mm), probe_at), self._last_exposure + self._period)
        if due > now:
            return due
        self.exposures.append(now)
        self._last_exposure = now
        self._next_exposure_mm = self.position.at(now) + (self.config.trigger.every_mm or math.inf)
        return self._expose(now)

    def _findings(self, workpiece: Workpiece, verdict: Verdict) -> list[Finding]:
        if workpiece.recipe is None:
            return []
        field = workpiece.recipe.field
        margin = _SAME_DEFECT_PX * field.mm_per_pixel
        in_view = workpiece.centre_mm + field.downstream_mm - margin
        self._known = [known for known in self._known if known.place and _end(known.place) >= in_view]
        findings = []
        for defect in verdict.defects:
            place = field.place(defect, workpiece.centre_mm)
            for known in self._known:
                if known.place and known.defect.accepted == defect.accepted and _touch(known.place, place, margin):
                    self._known.remove(known)
                    finding = Finding(known.number, defect, field.lanes(place), _union(known.place, place), True)
                    break
            else:
                self._defects += 1
                finding = Finding(self._defects, defect, field.lanes(place), place)
            self._known.append(finding)
            findings.append(finding)
        return findings


def _end(place: Place) -> float:
    return place.along_mm + place.length_mm


def _union(one: Place, other: Place) -> Place:
    along, across = min(one.along_mm, other.along_mm), min(one.across_mm, other.across_mm)
    far_side = max(one.across_mm + one.width_mm, other.across_mm + other.width_mm)
    return Place(along, across, max(_end(one), _end(other)) - along, far_side - across)


def _touch(one: Place, other: Place, margin: float) -> bool:
    both = _union(one, other)
    return (
        both.length_mm <= one.length_mm + other.length_mm + margin
        and both.width_mm <= one.width_mm + other.width_mm + margin
    )
