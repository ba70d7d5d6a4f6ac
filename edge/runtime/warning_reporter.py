"""Tells the unit, and through it the operator, what is wrong in a process outside the loop."""

import threading
from collections.abc import Callable
from contextlib import suppress

from edge.errors import PickglassError
from edge.line.messages import SetWarning
from edge.line.problems import Problem, ProblemKind
from edge.runtime.client import UnitClient

Problems = dict[ProblemKind, Problem | None]

EVERY_S = 0.5


class WarningReporter:
    """Calls `look` on a thread of its own, until `ended` is set."""

    def __init__(self, unit: UnitClient, look: Callable[[], Problems]) -> None:
        self.ended = threading.Event()
        self._unit, self._look = unit, look
        self._shown: Problems = {}
        threading.Thread(target=self._run, name="warnings", daemon=True).start()

    def _run(self) -> None:
        while not self.ended.wait(EVERY_S):
            with suppress(PickglassError):  # the unit is stopping, or will hear it next time
                for kind, problem in self._look().items():
                    if kind not in self._shown or problem != self._shown[kind]:
                        self._unit.send(SetWarning(kind, problem))
                        self._shown[kind] = problem
