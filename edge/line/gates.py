"""The gate scheduler. A gate acts at fixed times or positions, whatever inference is doing."""

import heapq
import math
from bisect import bisect_left, bisect_right
from collections import deque

from edge.config.schema import GateConfig
from edge.line.position import Position

_MAX_EDGES = 4096
_HAIR = 1e-7  # keeps rounding from leaving the line just short of an edge that it has reached


class Spans:
    """Stretches of one axis, merged into a sorted list of edges: start, end, start, end."""

    def __init__(self) -> None:
        self.edges: list[float] = []

    def add(self, start: float, end: float) -> None:
        first, last = bisect_left(self.edges, start), bisect_right(self.edges, end)
        self.edges[first:last] = [start][first % 2 :] + [end][last % 2 :]
        if len(self.edges) > _MAX_EDGES:  # what is forgotten counts as bad, should the line run back that far
            self.edges[:3] = [-math.inf]


class Gate:
    """Its axis is the clock or the line's position. A mark is the axis's value when material was at the camera."""

    def __init__(self, config: GateConfig, axis: Position, delay: float) -> None:
        self.config = config
        self.axis = axis
        self.missed_rejects = self.missed_passes = 0
        self.level = False
        self.next_change = math.inf
        self._delay, self._pulse_s = delay, config.pulse_ms / 1e3
        self._parts: list[tuple[float, bool]] = []
        self._latest: deque[tuple[float, bool]] = deque(maxlen=2)
        self._bad = Spans()
        self._held_from = math.inf
        self._seen = -math.inf
        self._reject_until = self._pass_until = -math.inf

    def arrival(self, mark: float) -> float:
        return self.axis.when(mark + self._delay)

    def expect_part(self, mark: float, passed: bool) -> None:
        if (mark, passed) not in self._latest:  # frames of a line at rest must not pile up
            self._latest.append((mark, passed))
            heapq.heappush(self._parts, (mark, passed))

    def reject_span(self, start: float, end: float) -> None:
        self._bad.add(start, end)

    def hold(self, mark: float) -> None:
        """Reject everything from `mark` on, until `end_hold`."""
        self._held_from = min(self._held_from, mark)

    def end_hold(self, mark: float) -> None:
        if self._held_from <= mark:
            self._bad.add(self._held_from, mark)
        self._held_from = math.inf

    def advance(self, now: float, is_web: bool) -> None:
        """Set `level` and `next_change`. A pass gate stays open on good web, and opens once for each good part."""
        was_letting_by = self.level == (self.config.action == "pass")
        next_part = self._serve_parts(now, was_letting_by)
        in_span, next_edge = self._serve_spans(now, was_letting_by and is_web, is_web)
        rejecting = in_span or now < self._reject_until
        passing = not rejecting and (is_web or now < self._pass_until)
        self.level = passing if self.config.action == "pass" else rejecting
        ends = [end for end in (self._reject_until, self._pass_until) if end > now]
        self.next_change = min(next_part, next_edge, *ends)

    def _serve_parts(self, now: float, was_letting_by: bool) -> float:
        while self._parts:
            start = self.arrival(self._parts[0][0])
            if start > now:
                return start
            # The end is fixed too. A pulse that starts late is cut short, and never lands on the next part.
            end, passed = start + self._pulse_s, heapq.heappop(self._parts)[1]
            if not passed:
                self._reject_until = max(self._reject_until, end)
                self.missed_rejects += end <= now and was_letting_by
            elif self.config.action == "pass":
                self._pass_until = max(self._pass_until, end)
                self.missed_passes += end <= now
        return math.inf

    def _serve_spans(self, now: float, can_miss: bool, is_web: bool) -> tuple[bool, float]:
        here, edges = self.axis.at(now) - self._delay + _HAIR, self._bad.edges
        before, index = bisect_right(edges, self._seen), bisect_right(edges, here)
        self._seen = here
        if is_web and before != index:
            # However short a bad stretch is, and whichever way the web runs, the gate gets a whole pulse.
            if abs(index - before) > 1 or index % 2:
                self._reject_until = now + self._pulse_s
            if can_miss and index > before and before % 2 == 0:
                self.missed_rejects += now - self.arrival(edges[before]) >= self._pulse_s
        if here >= self._held_from:
            return True, math.inf
        upcoming = min(edges[index] if index < len(edges) else math.inf, self._held_from)
        return index % 2 == 1, self.arrival(upcoming) if upcoming < math.inf else math.inf
