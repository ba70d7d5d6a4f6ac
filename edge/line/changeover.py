"""A change of recipe that the line itself asks for, by pins or by Modbus. Nothing passes until that recipe runs."""

import math

from edge.errors import PickglassError
from edge.line.health import Awaited, Cleared, Raised, Reporter
from edge.line.problems import Problem, ProblemKind

_SETTLE_S = 0.1


class Changeover:
    """`asked` is the number of the recipe that must run, or 0 if any may.

    The pins give a binary number, lowest bit first, that counts once it has stood still. 0 asks for nothing.
    """

    def __init__(self, report: Reporter) -> None:
        self.asked = self.running = 0
        self._report = report
        self._kind = ProblemKind.RECIPE_REQUEST
        self._was_refused = False
        self._pins = 0
        self._pins_settle_at = math.inf

    @property
    def is_pending(self) -> bool:
        return self.asked not in (0, self.running)

    @property
    def blocks(self) -> bool:
        """Pins block from their first edge, since a part may follow at once."""
        return self.is_pending or (self._pins_settle_at < math.inf and self._pins not in (0, self.running))

    @property
    def to_load(self) -> int:
        return self.asked if self.is_pending and not self._was_refused else 0

    def ask(self, number: int, kind: ProblemKind = ProblemKind.RECIPE_REQUEST) -> None:
        self._report(Cleared(self._kind))
        self.asked, self._kind, self._was_refused = number, kind, False
        self._update()

    def pin(self, bit: int, level: bool, at: float) -> None:
        self._pins = self._pins & ~(1 << bit) | level << bit
        self._pins_settle_at = at + _SETTLE_S
        self._update()

    def advance(self, now: float) -> float:
        if now >= self._pins_settle_at:
            self._pins_settle_at = math.inf
            if self._pins:
                self.ask(self._pins, ProblemKind.RECIPE_PINS)
            self._update()
        return self._pins_settle_at

    def runs(self, number: int) -> None:
        self.running = number
        self._update()

    def refuse(self, number: int, error: PickglassError) -> None:
        if number == self.to_load:
            self._was_refused = True
            cause = f"the line has asked for recipe number {number}, but {error.cause}"
            cure = f"have the PLC or the pins ask for another; or {error.cure or 'mend that'}, then reset"
            self._report(Raised(Problem(self._kind, cause, cure)))

    def retry(self) -> None:
        self._was_refused = False

    def release(self) -> None:
        """Somebody wants another recipe. A request that was met, and that no pins hold, stands in nobody's way."""
        if not self.is_pending and self._pins != self.asked:
            self.asked = 0

    def _update(self) -> None:
        if not self.is_pending:
            self._report(Cleared(self._kind))
        self._report((Awaited if self.blocks else Cleared)(ProblemKind.CHANGEOVER))
