"""Tells the records what outcomes cannot: when the unit was not ready, and when material may have gone by unseen."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from edge.inspection.verdict import Reason, Verdict
from edge.line.changeover import Changeover
from edge.line.flow import Flow, Workpiece
from edge.line.health import Health
from edge.line.messages import Coverage, Note
from edge.line.problems import ProblemKind

STATE = "state"  # the kind of its events
NO_FRAMES = "the camera gave no frames"
UNCOUNTED = "the web may have moved uncounted"
UNPROVED_REST = "the picture could not show that the web stood still"
HURRIED = "the search of a frame with defects was cut short, so a faint one may not be listed"
NO_OVERLAP = "two frames overlapped by less than one count of the encoder"
HELD_UP = "the controller was held up"

_STILL_INSPECTS = (ProblemKind.LINE_STOP, ProblemKind.GATE)
_JUDGED = (None, Reason.DEFECT, Reason.NO_MATERIAL)
_LONGEST_WAIT_S = 3.0


@dataclass(slots=True)
class _Boundary:
    """The start or end of a roll. It `is_early` if material has gone by that no workpiece answers for yet."""

    note: Note
    at: float
    is_early: bool
    missed: str | None = None


class CoverageMonitor:
    """Each change becomes an event. A roll's start or end waits until all that went before it has its outcome."""

    def __init__(
        self, flow: Flow, health: Health, changeover: Changeover, announce: Callable[[Note, Coverage], None]
    ) -> None:
        self._flow, self._health, self._changeover, self._announce = flow, health, changeover, announce
        self._is_web = flow.config.line.kind == "web"
        self._number, self._causes = 0, self._causes_now()
        self._boundaries: deque[_Boundary] = deque()
        self._looked_at, self._looked_mm, self._doubt_mm = math.inf, 0.0, 0.0
        self._uncounted_mm, self._told = 0.0, set[str]()

    def ask(self, note: Note, now: float) -> None:
        config = self._flow.config
        if self._is_web:
            is_early = sum(self._travel_mm(now)) > self._view_mm
        else:
            is_early = config.trigger.source == "free" and now > self._looked_at + 1 / config.camera.fps
        self._boundaries.append(_Boundary(note, now, is_early and self._flow.is_live))

    def looked(self, workpiece: Workpiece) -> None:
        """A frame is to be inspected. Outcomes tile the web by its counts, so only uncounted travel matters here."""
        assert workpiece.captured
        flow, captured, at = self._flow, workpiece.captured, workpiece.captured.exposed_at
        counted_mm, uncounted_mm = self._travel_mm(at)
        self._looked_at, self._looked_mm, self._doubt_mm = at, flow.position.at(at), flow.standstill.uncounted_mm(at)
        if self._is_web and flow.is_live and uncounted_mm > 0 and not captured.still:
            self._uncounted_mm += uncounted_mm
            if counted_mm + uncounted_mm > self._view_mm:
                self._miss(UNCOUNTED)
            elif self._uncounted_mm > self._view_mm and workpiece.recheck:
                self._miss(UNCOUNTED) if captured.moved else self._miss(UNPROVED_REST, is_blind=False)
        count_mm = flow.config.encoder.mm_per_count if flow.config.encoder and self._is_web else 0.0
        if counted_mm <= self._view_mm < counted_mm + count_mm:
            self._miss(NO_OVERLAP)
        if not flow.standstill.is_silent(at):
            self._told &= {HURRIED, NO_OVERLAP}  # these are told once in a roll, and the others once in a silence
        if captured.still or not flow.standstill.is_silent(at):
            self._uncounted_mm = 0.0

    def held_up(self) -> None:
        self._told.discard(HELD_UP)
        self._miss(HELD_UP)

    def releasing(self, workpiece: Workpiece, verdict: Verdict) -> None:
        """The workpiece's outcomes come next."""
        if workpiece.in_doubt and verdict.reason not in _JUDGED and workpiece.captured and not workpiece.captured.still:
            self._miss(UNCOUNTED)
        while self._boundaries and self._boundaries[0].at < workpiece.at:
            # Web that is given up as unseen may reach back over the boundary.
            self._settle(NO_FRAMES if self._is_web and workpiece.captured is None else None)
        if verdict.hurried and not workpiece.recheck:
            self._miss(HURRIED, is_blind=False)

    def advance(self, now: float) -> float:
        """Returns when to call again."""
        if (causes := self._causes_now()) != self._causes:
            self._number, self._causes = self._number + 1, causes
            text = f"the unit is not ready: {'; '.join(causes)}" if causes else "the unit is ready"
            self._announce(Note(STATE, text), Coverage(self._number, causes))
        for boundary in self._boundaries if self._is_blind else ():
            boundary.missed = next(filter(causes.get, causes))
        while self._boundaries and not any(each.at <= self._boundaries[0].at for each in self._flow.pending):
            boundary = self._boundaries[0]
            if boundary.is_early and not self._is_blind and now < boundary.at + _LONGEST_WAIT_S:
                return boundary.at + _LONGEST_WAIT_S
            self._settle(NO_FRAMES if boundary.is_early else None)
        return math.inf

    def _causes_now(self) -> dict[str, bool]:
        health, causes = self._health, {}
        if health.has_stopped:
            return {"stopped": True}
        for fault in health.faults:
            name = "line stop" if fault.kind is ProblemKind.LINE_STOP else f"{fault.kind} fault"
            causes[name] = fault.kind not in _STILL_INSPECTS
        if (self._changeover.blocks or not health.is_answering) and not any(causes.values()):
            causes["changing recipe" if self._changeover.blocks else "starting"] = True
        if health.is_trial:
            causes["trial, with the gates idle"] = False
        return causes

    @property
    def _is_blind(self) -> bool:
        return any(self._causes.values())

    @property
    def _view_mm(self) -> float:
        recipe = self._flow.recipe
        return recipe.field.upstream_mm - recipe.field.downstream_mm + recipe.field.mm_per_pixel / 2 if recipe else 0.0

    def _travel_mm(self, at: float) -> tuple[float, float]:
        """Since the last frame that was inspected: by the counts, and at most without any."""
        flow = self._flow
        return max(flow.position.at(at) - self._looked_mm, 0.0), max(
            flow.standstill.uncounted_mm(at) - self._doubt_mm, 0.0
        )

    def _miss(self, cause: str, *, is_blind: bool = True) -> None:
        for boundary in self._boundaries if is_blind else ():
            boundary.missed = cause
        if cause not in self._told and not self._is_blind:
            self._told.add(cause)
            self._number += 1
            self._announce(Note(STATE, cause), Coverage(self._number, self._causes, cause, is_blind))

    def _settle(self, missed: str | None) -> None:
        boundary = self._boundaries.popleft()
        self._number += 1
        self._told.clear()
        missed = None if self._is_blind else boundary.missed or missed
        self._announce(boundary.note, Coverage(self._number, self._causes, missed))
