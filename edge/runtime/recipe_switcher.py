"""Which recipe runs. A new one gets a pool of its own, and takes over between two frames once that pool is ready."""

import math
import os
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.inspection.verdict import Reason, Verdict
from edge.line.health import Cleared, Raised
from edge.line.machine import Machine
from edge.line.messages import LoadRecipe, Reply, RollBack
from edge.line.problems import Problem, ProblemKind
from edge.runtime.ipc import ProvedRecipe
from edge.runtime.processes import Supervisor
from edge.runtime.worker_pool import WorkerPool

Answer = Callable[[Reply], None]

_MOST_REQUESTS = 8
_RETRY_S = 30.0
_NO_WORKERS = Problem(ProblemKind.WORKERS, "no worker answers", "wait while they restart, and see the log")


class _Request(NamedTuple):
    """With nothing `wanted`, the recipe to start with. `line_number` is set if the line itself asks."""

    wanted: LoadRecipe | RollBack | None = None
    answer: Answer | None = None
    line_number: int = 0


class RecipeSwitcher:
    """`on_change` gets each recipe as it goes live, or None if there is none to start with."""

    def __init__(
        self, supervisor: Supervisor, machine: Machine, on_change: Callable[[ProvedRecipe | None], None]
    ) -> None:
        self._supervisor, self._machine, self._on_change = supervisor, machine, on_change
        self._requests: deque[_Request] = deque()
        self._running: WorkerPool | None = None
        self._coming: WorkerPool | None = None
        self._leaving: WorkerPool | None = None
        self._leave_at = math.inf
        self._retry_at = 0.0
        self._request: _Request | None = None

    @property
    def workers(self) -> int:
        return self._running.loaded if self._running else 0

    def load(self, wanted: LoadRecipe | RollBack, answer: Answer) -> None:
        if len(self._requests) < _MOST_REQUESTS:
            self._requests.append(_Request(wanted, answer))
        else:
            answer(Reply(False, "the unit is busy with other changes of recipe", "try again shortly"))

    def tend(self, now: float) -> None:
        self._hand_out(now)
        if self._leaving and now > self._leave_at:
            self._leaving.close()
            self._leaving = None
        if not self._coming and not self._leaving and (request := self._next_request(now)):
            self._request = request
            self._coming = WorkerPool(self._supervisor, self._machine, request.wanted, self._refuse)
        if self._coming:
            self._coming.tend(now)
        if self._coming and (self._coming.is_complete or self._coming.has_lost_one):
            self._swap(self._coming, now)
        if self._running:
            self._running.tend(now)
            self._machine.report(Cleared(ProblemKind.WORKERS) if self._running.loaded else Raised(_NO_WORKERS))

    def _next_request(self, now: float) -> _Request | None:
        changeover = self._machine.changeover
        if not self._running and now >= self._retry_at:
            self._retry_at = math.inf
            return _Request()
        if number := changeover.to_load:
            return _Request(LoadRecipe(number=number), line_number=number)
        if self._requests:
            changeover.release()
            return self._requests.popleft()
        return None

    def _hand_out(self, now: float) -> None:
        jobs = self._machine.jobs
        while jobs:
            workpiece = jobs[0]
            assert workpiece.recipe
            proved = workpiece.recipe.proved
            if workpiece.verdict is None:
                pool = next((pool for pool in (self._running, self._leaving) if pool and pool.proved is proved), None)
                if not (pool and pool.idle):
                    return
                # Under overload, starting a frame that cannot finish would make the next one late too.
                if len(jobs) > 1 and now + 2 * pool.recent_s > workpiece.deadline:
                    self._machine.judged(workpiece, Verdict.unjudged(Reason.LATE), now)
                else:
                    pool.give(workpiece, now)
            jobs.popleft()

    def _swap(self, pool: WorkerPool, now: float) -> None:
        assert pool.proved
        machine, proved, info = self._machine, pool.proved, pool.proved.info
        self._leaving, self._running, self._coming = self._running, pool, None
        self._leave_at = now + machine.flow.budget_ms / 1e3  # the old pool still judges the frames that it has
        machine.use(proved)
        self._on_change(proved)
        text = f"running {info.name}, revision {info.revision} ({info.digest}), at {info.measured_ms:.1f} ms a frame"
        machine.note("recipe", text)
        machine.report(Cleared(ProblemKind.RECIPE_CHANGE))
        machine.report(Raised(proved.unsaved) if proved.unsaved else Cleared(ProblemKind.RECIPE_STORE))
        self._finish(Reply(True))

    def _refuse(self, error: PickglassError) -> None:
        assert self._coming and self._request
        self._coming.close()
        self._coming, machine = None, self._machine
        if self._request.line_number:
            machine.changeover.refuse(self._request.line_number, error)
        elif self._request.wanted:
            machine.report(Cleared(ProblemKind.RECIPE_CHANGE))
            machine.report(Raised(Problem.of(ProblemKind.RECIPE_CHANGE, error, "a change of recipe was refused: ")))
        elif machine.config.recipe and not _can_show_faults(machine.config):
            raise error
        else:
            machine.report(Raised(Problem.of(ProblemKind.RECIPE, error)))
            self._retry_at = time.monotonic() + _RETRY_S
            self._on_change(None)
        self._finish(Reply.refusal(error))

    def _finish(self, reply: Reply) -> None:
        if self._request and self._request.answer:
            self._request.answer(reply)


def _can_show_faults(config: Config) -> bool:
    """A bare run at a terminal has only its exit status, and files that play once must end.

    A service that exited would be restarted for ever.
    """
    to_the_plant = () if config.is_replay else (config.modbus, config.mqtt, config.metrics, config.signals.fault)
    shown_by = (config.panel, *to_the_plant)
    return "NOTIFY_SOCKET" in os.environ or any(each is not None for each in shown_by)
