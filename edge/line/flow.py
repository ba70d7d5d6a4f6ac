"""What parts and webs share: material waits in order for its verdict, and never past its deadline or its gate."""

import math
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import dataclass

from edge.config.schema import Config, GateConfig
from edge.inspection.verdict import Reason, Verdict
from edge.line.field import FieldOfView
from edge.line.gates import Gate
from edge.line.health import Reporter
from edge.line.messages import Finding, Outcome
from edge.line.position import Position
from edge.line.standstill import Standstill
from edge.runtime.ipc import CapturedFrame, ProvedRecipe


@dataclass(slots=True)
class ActiveRecipe:
    """A running recipe, and where it looks."""

    proved: ProvedRecipe
    field: FieldOfView


@dataclass(slots=True, eq=False)
class Workpiece:
    """A frame's worth of parts, or a stretch of web. `marks` holds its place on each gate's axis.

    A `recheck` brings no new material: it looks at a line that seems at rest, or at what no trigger announced.
    It is `in_doubt` if the line may have moved uncounted.
    """

    at: float
    deadline: float = math.inf
    marks: tuple[float, ...] = ()
    stretch: tuple[float, float] | None = None
    centre_mm: float = 0.0
    captured: CapturedFrame | None = None
    recipe: ActiveRecipe | None = None
    verdict: Verdict | None = None
    latency_ms: float | None = None
    recheck: bool = False
    in_doubt: bool = False

    def settle(self, verdict: Verdict, now: float) -> None:
        """The first word is the last: a verdict that comes after a rejection for lateness changes nothing."""
        if self.verdict is None:
            self.verdict = verdict
            self.latency_ms = (now - self.captured.arrived_at) * 1e3 if self.captured else None


class Flow(ABC):
    """`is_live` says that material moves whether or not frames come, as it does not in a replay of files."""

    def __init__(self, config: Config, position: Position, report: Reporter) -> None:
        self.config, self.position, self._report = config, position, report
        self.standstill = Standstill(config, self._slip)
        self.gates = [self._make_gate(gate) for gate in config.gates]
        self.pending: deque[Workpiece] = deque()
        self.recipe: ActiveRecipe | None = None
        self.is_live = not config.is_replay
        self.has_ended = False
        self.exposures: deque[float] = deque()
        self._period = 1 / config.camera.fps
        self._outcomes = 0

    @property
    def budget_ms(self) -> float:
        return self.config.budget_for(self.recipe.proved.budget_ms if self.recipe else None)

    @abstractmethod
    def _make_gate(self, config: GateConfig) -> Gate: ...

    @abstractmethod
    def take(self, captured: CapturedFrame) -> Workpiece | None:
        """The workpiece that this frame shows, if it shows one that needs inspecting."""

    @abstractmethod
    def cover_silence(self, now: float, camera_is_up: bool) -> float:
        """Account for material that goes by with no frame. Returns when to look again."""

    @abstractmethod
    def conclude(self, workpiece: Workpiece, verdict: Verdict, trial: bool) -> list[Outcome]:
        """Tell the gates, and give the workpiece's outcomes."""

    @abstractmethod
    def _seen_until(self, gate: Gate, now: float) -> float:
        """The mark up to which material has its outcome, or is waiting for it."""

    @abstractmethod
    def reset(self) -> None:
        """Somebody has acknowledged the faults."""

    def advance_gates(self, now: float) -> float:
        """Returns when a gate may next change."""
        doubt_from = self.standstill.doubt_from
        overrun = (self.standstill.overrun_mm(now), self.standstill.top_speed) if now >= doubt_from else (0.0, 0.0)
        wake = doubt_from if doubt_from > now else math.inf
        unnoticed_mm = self.standstill.unnoticed_mm(now)
        for gate in self.gates:
            if unnoticed_mm and gate.config.action == "pass":  # shutting it costs nothing while nothing moves
                gate.advance(now, unnoticed_mm)
            else:
                gate.advance(now, *(overrun if gate.axis is self.position else ()))
            wake = min(wake, gate.next_change)
        return wake

    def hold(self, now: float, at_once: bool) -> None:
        """Hold the gates on reject: from the first material that was not seen, or for all that is on its way."""
        for gate in self.gates:
            gate.hold(-math.inf if at_once else self._seen_until(gate, now))

    def end_hold(self, now: float) -> None:
        first = next(
            (
                workpiece
                for workpiece in self.pending
                if workpiece.verdict is None and workpiece.marks and not workpiece.recheck
            ),
            None,
        )
        for index, gate in enumerate(self.gates):
            if first:
                gate.end_hold(first.stretch[0] if first.stretch else first.marks[index])
            else:
                gate.end_hold(max(self._seen_until(gate, now), gate.axis.at(now)))

    def last_moment(self, workpiece: Workpiece) -> float:
        """When a workpiece with no verdict becomes a reject."""
        return min([workpiece.deadline, *map(Gate.arrival, self.gates, workpiece.marks)])

    def expire(self, now: float) -> float:
        """Reject what has run out of time. Returns the next moment at which something can."""
        soonest = math.inf
        for workpiece in self.pending:
            if workpiece.verdict is None:
                if (moment := self.last_moment(workpiece)) <= now:
                    workpiece.settle(Verdict.unjudged(Reason.LATE if workpiece.captured else Reason.DROPPED), now)
                else:
                    soonest = min(soonest, moment)
        return soonest

    def _slip(self, mm: float) -> None:
        in_view_mm = self.recipe.field.upstream_mm if self.recipe and self.config.line.kind == "web" else 0.0
        for gate in self.gates:
            if gate.axis is self.position:
                gate.slip(self.position.latest_mm + in_view_mm, mm)

    def _gates_for(self, lane: int, kind: str | None) -> list[Gate]:
        """The gates that throw out this kind in this lane. If none claims it, they all do."""
        serving = [gate for gate in self.gates if lane in gate.config.lanes or not gate.config.lanes]
        return [gate for gate in serving if kind in gate.config.kinds or not gate.config.kinds] or serving

    def _outcome(
        self,
        workpiece: Workpiece,
        reason: Reason | None,
        score: float,
        findings: list[Finding],
        trial: bool,
        lane: int = 1,
        is_gap: bool = False,
    ) -> Outcome:
        self._outcomes += 1
        captured, (start_mm, end_mm) = workpiece.captured, workpiece.stretch or (None, None)
        recipe = workpiece.recipe or self.recipe
        return Outcome(
            part=self._outcomes,
            lane=lane,
            at=workpiece.at,
            reason=reason,
            score=score,
            findings=tuple(findings),
            start_mm=start_mm,
            end_mm=end_mm,
            latency_ms=workpiece.latency_ms,
            recipe=recipe.proved.info if recipe else None,
            frame=captured.frame if captured else None,
            source=captured.source if captured else None,
            trial=trial,
            is_gap=is_gap,
            pose=workpiece.verdict.pose if workpiece.verdict else None,
        )
