"""How far the line has moved, now and in the recent past."""

import math
from collections import deque

REMEMBERED_S = 10.0


class Position:
    """A chain of (time, mm, mm per second). An encoder adds steps that stand still; a set speed adds slopes."""

    def __init__(self, at: float, mm: float = 0.0, speed: float = 0.0) -> None:
        self._chain = deque([(at, mm, speed)])

    @classmethod
    def clock(cls) -> "Position":
        """Time itself as a position, so that a delay in ms is scheduled just as one in mm is."""
        return cls(0.0, 0.0, 1.0)

    @property
    def latest_mm(self) -> float:
        """At the last count or change of speed."""
        return self._chain[-1][1]

    def change(self, at: float, step_mm: float = 0.0, speed: float = 0.0) -> None:
        at = max(at, self._chain[-1][0])
        self._chain.append((at, self.at(at) + step_mm, speed))
        while self._chain[1][0] < at - REMEMBERED_S:
            self._chain.popleft()

    def at(self, moment: float) -> float:
        for since, mm, speed in reversed(self._chain):
            if since <= moment:
                return mm + speed * (moment - since)
        return self._chain[0][1]

    def when(self, target_mm: float) -> float:
        """When the line last came up to `target_mm`, or will at its set speed; inf if nobody can know yet."""
        reached = math.inf
        for since, mm, speed in reversed(self._chain):
            if mm < target_mm:
                return min(since + (target_mm - mm) / speed, reached) if speed else reached
            reached = since
        return reached
