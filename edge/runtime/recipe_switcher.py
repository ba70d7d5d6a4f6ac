"""Which recipe runs. A new one gets a pool of its own, and takes over between two frames once that pool is ready."""

import math
import time
from collections import deque
from collections.abc import Callable

from edge.errors import PickglassError
from edge.inspection.verdict import Reason, Verdict
from edge.line.health import Awaited, Cleared, Raised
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


class RecipeSwitcher:
    """`on_change` gets each recipe as it goes live, or None if there is none to start with."""

    def __init__(
        self, supervisor: Supervisor, machine: Machine, on_change: Callable[[ProvedRecipe | None], None]
    ) -> None:
        self._supervisor, self._machine, self._on_change = supervisor, machine, on_change
        self._requests: deque[tuple[LoadRecipe | RollBack | None, Answer | None]] = deque()
        self._running: WorkerPool | None = None
        self._coming: WorkerPool | None = None
        self._leaving: WorkerPool | None = None
        self._leave_at = math.inf
        self._retry_at = 0.0
        self._selected = 0

    @property
    def workers(self) -> int:
        return self._running.loaded if self._running else 0

    def load(self, wanted: LoadRecipe | RollBack, answer: Answer) -> None:
        if len(self._requests) < _MOST_REQUESTS:
            self._requests.append((wanted, answer))
        else:
            answer(Reply(False, "the unit is busy with other changes of recipe", "try again shortly"))

    def select(self, number: int) -> None:
        """Pins get no reply, so READY answers for them: it is low until the recipe that they name is running."""
        report, self._selected = self._machine.report, number

        def answer(reply: Reply) -> None:
            if number == self._selected:
                report(Cleared(ProblemKind.RECIPE_PINS))
                if not reply.ok:
                    report(Raised(Problem(ProblemKind.RECIPE_PINS, reply.cause, reply.cure)))

        report(Awaited(ProblemKind.RECIPE_PINS))
        self.load(LoadRecipe(number=number), answer)

    def tend(self, now: float) -> None:
        self._hand_out(now)
        if self._leaving and now > self._leave_at:
            self._leaving.close()
            self._leaving = None
        if not self._running and not self._requests and now >= self._retry_at:
            self._retry_at = math.inf
            self._requests.append((None, None))
        if self._requests and not self._coming and not self._leaving:
            self._coming = WorkerPool(self._supervisor, self._machine, self._requests[0][0], self._refuse)
        if self._coming:
            self._coming.tend(now)
        if self._coming and (self._coming.is_complete or self._coming.has_lost_one):
            self._swap(self._coming, now)
        if self._running:
            self._running.tend(now)
            self._machine.report(Cleared(ProblemKind.WORKERS) if self._running.loaded else Raised(_NO_WORKERS))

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
        self._leave_at = now + machine.config.budget_ms / 1e3  # the old pool still judges the frames that it has
        machine.use(proved)
        self._on_change(proved)
        text = f"running {info.name}, revision {info.revision} ({info.digest}), at {info.measured_ms:.1f} ms a frame"
        machine.note("recipe", text)
        machine.report(Cleared(ProblemKind.RECIPE_CHANGE))
        machine.report(Raised(proved.unsaved) if proved.unsaved else Cleared(ProblemKind.RECIPE_STORE))
        self._finish(Reply(True))

    def _refuse(self, error: PickglassError) -> None:
        assert self._coming
        self._coming.close()
        self._coming, report = None, self._machine.report
        if self._requests[0][0] is not None:
            report(Cleared(ProblemKind.RECIPE_CHANGE))
            report(Raised(Problem.of(ProblemKind.RECIPE_CHANGE, error, "a change of recipe was refused: ")))
        elif self._machine.config.recipe:
            raise error
        elif not self._running:
            report(Raised(Problem.of(ProblemKind.RECIPE, error)))
            self._retry_at = time.monotonic() + _RETRY_S
            self._on_change(None)
        self._finish(Reply.refusal(error))

    def _finish(self, reply: Reply) -> None:
        if answer := self._requests.popleft()[1]:
            answer(reply)
