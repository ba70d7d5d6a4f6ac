"""What is wrong with the unit, and so what state it is in. Only `Health.handle` changes that."""

from collections.abc import Callable
from dataclasses import dataclass

from edge.line.messages import Level, State
from edge.line.problems import FAULTS, LATCHED, LOST_TRACK, Problem, ProblemKind

_MUST_ANSWER = frozenset((ProblemKind.CAMERA, ProblemKind.WORKERS))


@dataclass(frozen=True, slots=True)
class Raised:
    problem: Problem


@dataclass(frozen=True, slots=True)
class Cleared:
    """There is no problem of this kind, and the unit does not wait for it."""

    kind: ProblemKind


@dataclass(frozen=True, slots=True)
class Awaited:
    """The unit is not ready until this kind is cleared, though nothing is wrong."""

    kind: ProblemKind


@dataclass(frozen=True, slots=True)
class Acknowledged:
    """Somebody has pressed reset."""


@dataclass(frozen=True, slots=True)
class TrialSet:
    on: bool


@dataclass(frozen=True, slots=True)
class Stopped:
    pass


HealthEvent = Raised | Cleared | Awaited | Acknowledged | TrialSet | Stopped
Reporter = Callable[[HealthEvent], None]


class Health:
    """`announce(kind, text, level)` hears of each problem that comes, and each fault that goes."""

    def __init__(self, announce: Callable[[str, str, Level], None]) -> None:
        self._faults: dict[ProblemKind, Problem] = {}
        self._warnings: dict[ProblemKind, Problem] = {}
        self._awaited = set(_MUST_ANSWER)
        self._is_trial = self._has_stopped = False
        self._announce = announce

    def handle(self, event: HealthEvent) -> None:
        match event:
            case Cleared(kind):
                self._clear(kind)
            case Raised(problem) if problem.kind in FAULTS:
                if problem.kind not in self._faults:  # the first cause stands until the fault is cleared
                    self._faults[problem.kind] = problem
                    self._announce(problem.kind.value, str(problem), "fault")
            case Raised(problem):
                if problem.kind not in self._warnings:
                    self._announce(problem.kind.value, str(problem), "warning")
                self._warnings[problem.kind] = problem
            case Awaited(kind):
                self._awaited.add(kind)
            case Acknowledged():
                for kind in [kind for kind in self._faults if kind in LATCHED]:
                    self._clear(kind)
            case TrialSet(on):
                self._is_trial = on
            case Stopped():
                self._has_stopped = True

    @property
    def state(self) -> State:
        if self._has_stopped:
            return "stopped"
        if self._faults:
            return "no recipe" if self._faults.keys() == {ProblemKind.RECIPE} else "fault"
        return "starting" if self._awaited else "trial" if self._is_trial else "ready"

    @property
    def faults(self) -> tuple[Problem, ...]:
        """First cause first."""
        return tuple(self._faults.values())

    @property
    def warnings(self) -> tuple[Problem, ...]:
        return tuple(self._warnings.values())

    @property
    def is_trial(self) -> bool:
        return self._is_trial

    @property
    def is_answering(self) -> bool:
        return _MUST_ANSWER.isdisjoint(self._awaited) and _MUST_ANSWER.isdisjoint(self._faults)

    @property
    def has_lost_track(self) -> bool:
        return not LOST_TRACK.isdisjoint(self._faults)

    @property
    def has_stopped(self) -> bool:
        return self._has_stopped

    def has_fault(self, kind: ProblemKind) -> bool:
        return kind in self._faults

    def is_up(self, kind: ProblemKind) -> bool:
        return kind not in self._awaited and kind not in self._faults

    def _clear(self, kind: ProblemKind) -> None:
        self._awaited.discard(kind)
        self._warnings.pop(kind, None)
        if self._faults.pop(kind, None):
            self._announce(kind.value, f"the {kind} fault has cleared", "info")
