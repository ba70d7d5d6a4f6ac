"""The registers that a PLC sets to ask for something. They are kept here, so that they outlast the link's process."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from edge.errors import PickglassError
from edge.line.changeover import Changeover
from edge.line.messages import Requests

TRIGGER, RESET, RECIPE = range(3)
IDLE, WORKING, DONE, REFUSED = range(4)


class PlcRequests:
    """Only a change asks for something, since a PLC writes its outputs again in every cycle.

    After a crash the trigger `may_be_held` from before it, so it is refused until the PLC has written 0.
    """

    def __init__(self, changeover: Changeover, trigger: Callable[[float], int], reset: Callable[[], None]) -> None:
        self.values = [0, 0, 0]
        self.may_be_held = self.has_triggered = False
        self._changeover, self._trigger, self._reset = changeover, trigger, reset
        self._part = 0

    def write(self, first: int, values: Sequence[int], at: float) -> None:
        """A recipe goes before a trigger that is written with it."""
        changed = {index: value for index, value in enumerate(values, first) if value != self.values[index]}
        if changed.get(RECIPE) and self._changeover.to_load:
            raise PickglassError("the last change of recipe is still working", "wait for its answer")
        self.values[first : first + len(values)] = values
        if changed.get(RECIPE):
            self._changeover.ask(changed[RECIPE])
        if changed.get(RESET):
            self._reset()
        if changed.get(TRIGGER):
            self._part, self.has_triggered = 0, True
            with suppress(PickglassError):
                self._part = 0 if self.may_be_held else self._trigger(at)
        self.may_be_held &= first != TRIGGER

    def snapshot(self) -> Requests:
        changeover, number = self._changeover, self.values[RECIPE]
        is_running = number == changeover.running and not changeover.is_pending
        recipe = WORKING if number == changeover.to_load else DONE if is_running else REFUSED
        answers = zip(self.values, (DONE if self._part else REFUSED, DONE, recipe), strict=True)
        return Requests(tuple(self.values), tuple(answer if value else IDLE for value, answer in answers), self._part)
