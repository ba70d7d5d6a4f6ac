"""What is wrong with the unit, and so what state it is in."""

from collections.abc import Callable
from typing import Literal

from edge.line.messages import Problem

State = Literal["starting", "no recipe", "ready", "trial", "fault", "stopped"]
Level = Literal["info", "warning", "fault"]

DEAD_ENCODER = Problem(
    "encoder", "the line moves but the encoder gives no counts", "check its wheel and wires, then reset"
)
DEAD_TRIGGER = Problem("trigger", "the line moves but no trigger comes", "check the sensor and its wires, then reset")
DEAD_RUNNING = Problem("running input", "the picture moves but the running input is off", "check its wires, then reset")
MISSED_REJECT = Problem(
    "gate", "the controller was held up and a reject went by its gate", "sort the material since then, then reset"
)

RECIPE_PINS = "recipe pins"

# These say that something is known to have gone wrong, so a person must acknowledge them.
_LATCHED = ("encoder", "trigger", "running input", "gate", "line stop", RECIPE_PINS)
_LOST_TRACK = ("encoder", "trigger", "running input", "encoder device")


class Health:
    """`awaited` names what the unit waits for before it is ready: its processes, or a recipe chosen by pins."""

    def __init__(self, announce: Callable[[str, str, Level], None]) -> None:
        self.faults: dict[str, Problem] = {}
        self.warnings: dict[str, Problem] = {}
        self.awaited = {"camera", "workers"}
        self.trial = self.stopped = False
        self._announce = announce

    @property
    def state(self) -> State:
        if self.stopped:
            return "stopped"
        if self.faults:
            return "no recipe" if self.faults.keys() == {"recipe"} else "fault"
        return "starting" if self.awaited else "trial" if self.trial else "ready"

    def is_up(self, process: str) -> bool:
        return process not in self.awaited and process not in self.faults

    @property
    def is_answering(self) -> bool:
        return self.is_up("camera") and self.is_up("workers")

    @property
    def has_lost_track(self) -> bool:
        """Material has moved unseen, so nobody knows what lies at the gates."""
        return not self.faults.keys().isdisjoint(_LOST_TRACK)

    def fail(self, problem: Problem) -> None:
        """The first cause stands until the fault is cleared."""
        if problem.kind not in self.faults:
            self.faults[problem.kind] = problem
            self._announce(problem.kind, f"{problem.cause}; {problem.cure}", "fault")

    def recover(self, kind: str) -> None:
        self.awaited.discard(kind)
        if self.faults.pop(kind, None):
            self._announce(kind, f"the {kind} fault has cleared", "info")

    def reset(self) -> None:
        for kind in _LATCHED:
            if kind in self.faults:
                self.recover(kind)

    def warn(self, problem: Problem) -> None:
        """A problem with no cause clears the warning of its kind."""
        if not problem.cause:
            self.warnings.pop(problem.kind, None)
            return
        is_new = problem.kind not in self.warnings
        self.warnings[problem.kind] = problem
        if is_new:
            self._announce(problem.kind, f"{problem.cause}; {problem.cure}", "warning")


def problem_from(kind: str, message: str) -> Problem:
    """From the one line of a PickglassError."""
    cause, _, cure = message.partition("; ")
    return Problem(kind, cause, cure or "see the log")
