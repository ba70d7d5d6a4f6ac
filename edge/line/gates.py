"""The gate scheduler. A gate acts at fixed times or positions, whatever inference is doing."""

import heapq
import math
from bisect import bisect_left, bisect_right
from collections import deque

from edge.config.schema import GateConfig
from edge.line.position import Position

_MAX_EDGES = 4096
_MAX_SLIPS = 64
_DOUBT_STEP_S = 0.001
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
    """Its axis is the clock or the line's position. A mark is the axis's value when material was at the camera.

    A pass gate opens only for what it was told is good: a part by `expect_part`, or a stretch of web by `clear`.
    A web may come up to `early_mm` before its mark says, or `late_mm` after.
    """

    def __init__(self, config: GateConfig, axis: Position, delay: float, is_web: bool = False) -> None:
        self.config, self._is_web = config, is_web
        self._cleared_from, self._cleared_until = math.inf, -math.inf
        self._slips: deque[tuple[float, float]] = deque()
        self.axis = axis
        self.missed_rejects = self.missed_passes = 0
        self.early_mm = self.late_mm = 0.0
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

    def clear(self, start: float, end: float) -> None:
        """All the web from `start` to `end` has its outcome. What `reject_span` did not name is good."""
        self._cleared_from, self._cleared_until = min(self._cleared_from, start), max(self._cleared_until, end)

    def slip(self, mark: float, mm: float) -> None:
        """All that lies before `mark` may come up to `mm` early."""
        if len(self._slips) == _MAX_SLIPS:
            mm += self._slips.pop()[1]
        self._slips.append((mark, mm))

    def owed_rejects(self, now: float) -> int:
        """The rejects that a reject gate has yet to finish. A pass gate finishes them by falling."""
        if self.config.action == "pass":
            return 0
        spans = (len(self._bad.edges) - bisect_right(self._bad.edges, self._seen) + 1) // 2
        return max(spans + sum(not passed for _, passed in self._parts), now < self._reject_until)

    def hold(self, mark: float) -> None:
        """Reject everything from `mark` on, until `end_hold`."""
        self._held_from = min(self._held_from, mark)

    def end_hold(self, mark: float) -> None:
        if self._held_from <= mark:
            self._bad.add(self._held_from, mark)
        self._held_from = math.inf

    def advance(self, now: float, overrun_mm: float = 0.0, overrun_speed: float = 0.0) -> None:
        """Set `level` and `next_change`. The line may have run on by `overrun_mm`, at up to that speed."""
        is_web, opens = self._is_web, self.config.action == "pass"
        was_letting_by = self.level == opens
        next_part = self._serve_parts(now, was_letting_by)
        in_span, next_edge = self._serve_spans(now, was_letting_by and is_web)
        in_doubt, next_doubt = self._serve_doubt(now, overrun_mm, overrun_speed)
        in_margin, next_margin = self._serve_margins() if self.early_mm or self.late_mm else (False, math.inf)
        is_good, next_good = self._serve_cleared() if is_web and opens else (now < self._pass_until, math.inf)
        rejecting = in_span or in_doubt or in_margin or now < self._reject_until
        self.level = is_good and not rejecting if opens else rejecting
        ends = [end for end in (self._reject_until, self._pass_until) if end > now]
        self.next_change = min(next_part, next_edge, next_doubt, next_margin, next_good, *ends)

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

    def _serve_spans(self, now: float, can_miss: bool) -> tuple[bool, float]:
        here, edges = self.axis.at(now) - self._delay + _HAIR, self._bad.edges
        before, index = bisect_right(edges, self._seen), bisect_right(edges, here)
        self._seen = here
        if self._is_web and before != index:
            # However short a bad stretch is, and whichever way the web runs, the gate gets a whole pulse.
            if abs(index - before) > 1 or index % 2:
                self._reject_until = now + self._pulse_s
            if can_miss and index > before and before % 2 == 0:
                self.missed_rejects += now - self.arrival(edges[before]) >= self._pulse_s
        if here >= self._held_from:
            return True, math.inf
        upcoming = min(edges[index] if index < len(edges) else math.inf, self._held_from)
        return index % 2 == 1, self.arrival(upcoming) if upcoming < math.inf else math.inf

    def _serve_margins(self) -> tuple[bool, float]:
        edges = self._bad.edges
        index = bisect_right(edges, self._seen - self.late_mm) // 2 * 2
        if index == len(edges):
            return False, math.inf
        start, end = edges[index] - self.early_mm, edges[index + 1] + self.late_mm
        return self._seen >= start, self.arrival(end if self._seen >= start else start)

    def _serve_cleared(self) -> tuple[bool, float]:
        if self._seen >= self._cleared_until:
            return False, math.inf
        is_inside = self._seen >= self._cleared_from
        return is_inside, self.arrival(self._cleared_until if is_inside else self._cleared_from)

    def _serve_doubt(self, now: float, overrun_mm: float, speed: float) -> tuple[bool, float]:
        """Reject from the first moment at which something bad could be here."""
        while self._slips and self._slips[0][0] < self._seen:
            self._slips.popleft()
        if not (overrun_mm or speed or self._slips):
            return False, math.inf
        edges = self._bad.edges
        index = bisect_right(edges, self._seen)
        bad = min([self._held_from, *edges[index : index + 1], *(mark for mark, passed in self._parts if not passed)])
        if bad == math.inf:
            return False, math.inf
        earliest = bad - self.early_mm - overrun_mm - sum(mm for mark, mm in self._slips if bad <= mark)
        if earliest <= self._seen:
            return True, math.inf
        by_overrun = now + max((earliest - self._seen) / speed, _DOUBT_STEP_S) if speed else math.inf
        return False, min(by_overrun, self.arrival(earliest))
