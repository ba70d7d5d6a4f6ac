"""The workers of one recipe: hands them frames, and replaces any that hangs or dies."""

import os
import time
from collections.abc import Callable
from typing import Any

from edge.errors import PickglassError
from edge.line.flow import Workpiece
from edge.line.machine import Machine
from edge.line.messages import LoadRecipe, RollBack
from edge.line.problems import ProblemKind
from edge.runtime import ipc
from edge.runtime.processes import Backoff, ProcessHandle, Supervisor

_LOADING_S = 100.0
_ROLL_CALL_S = 2.0


class WorkerPool:
    """The first worker finds the recipe and proves it. `on_refusal` gets the reason if it cannot."""

    def __init__(
        self,
        supervisor: Supervisor,
        machine: Machine,
        wanted: LoadRecipe | RollBack | None,
        on_refusal: Callable[[PickglassError], None],
    ) -> None:
        self.proved: ipc.ProvedRecipe | None = None
        self.idle: list[ProcessHandle] = []
        self.has_lost_one = False
        self.recent_s = 0.0  # what frames really take now, on a board that may be hot or busy
        self._supervisor, self._machine, self._on_refusal = supervisor, machine, on_refusal
        self._size = supervisor.config.worker_count
        self._busy: dict[ProcessHandle, Workpiece] = {}
        self._due: dict[ProcessHandle, float] = {}
        self._asked: set[ProcessHandle] = set()
        self._roll_call_at = 0.0
        self._backoff = Backoff(10.0)
        # The recipe is kept in memory, so that a replacement needs no disk to load it from.
        self._recipe_file = os.memfd_create("pickglass-recipe")
        self._start_worker(ipc.Prove(wanted, self._recipe_file, machine.changeover.asked), time.monotonic())

    @property
    def _hung_s(self) -> float:
        return max(1.0, 3 * self._supervisor.config.budget_for(self.proved.budget_ms if self.proved else None) / 1e3)

    @property
    def loaded(self) -> int:
        return len(self.idle) + len(self._busy)

    @property
    def is_complete(self) -> bool:
        return self.loaded == self._size

    def give(self, workpiece: Workpiece, now: float) -> None:
        assert workpiece.captured and workpiece.captured.frame
        worker = self.idle.pop(0)  # in turn, so that a worker that has hung while idle is found out
        self._busy[worker], self._due[worker] = workpiece, now + self._hung_s
        worker.send(ipc.Job(workpiece.captured.frame, workpiece.deadline))

    def tend(self, now: float) -> None:
        overdue = {worker for worker, due in self._due.items() if now > due}
        for worker in overdue | (self._call_roll(now) if now >= self._roll_call_at else set()):
            worker.kill()
            self._lose(worker, PickglassError("a worker has hung", "see the log if it happens again"))
        # One loads at a time, to leave the cores to those that inspect.
        is_loading = len(self._due) > len(self._busy)
        if self.proved and not is_loading and not self.is_complete and now >= self._backoff.retry_at:
            self._start_worker(ipc.Join(self._recipe_file), now)

    def close(self) -> None:
        for worker in (*self.idle, *self._due):
            worker.kill()
        self._supervisor.tasks.do(lambda: os.close(self._recipe_file))

    def _call_roll(self, now: float) -> set[ProcessHandle]:
        """Returns those that have not answered the last one. A line may wait for hours for its next part."""
        for worker in self._asked.intersection(self.idle):
            worker.read()  # it may be the controller that was held up
        silent = self._asked.intersection(self.idle)
        self._asked, self._roll_call_at = set(self.idle) - silent, now + _ROLL_CALL_S
        for worker in self._asked:
            worker.send(ipc.Idle())
        return silent

    def _start_worker(self, order: ipc.Prove | ipc.Join, now: float) -> None:
        worker = ProcessHandle(self._supervisor, "worker", self._heard, self._recipe_file)
        worker.send(order)
        self._due[worker] = now + _LOADING_S

    def _lose(self, worker: ProcessHandle, error: PickglassError) -> None:
        self._due.pop(worker, None)
        self._busy.pop(worker, None)  # its frame runs into the deadline, and so is rejected as late
        self.idle = [other for other in self.idle if other is not worker]
        if self.proved is None:
            self._on_refusal(error)
            return
        self.has_lost_one = True
        self._backoff.failed(time.monotonic())
        self._machine.counters.counts.restarts += 1
        self._machine.note(ProblemKind.WORKERS.value, str(error), "warning")

    def _heard(self, worker: ProcessHandle, message: Any) -> None:
        match message:
            case ipc.Judged(verdict):
                now, given_at = time.monotonic(), self._due.pop(worker) - self._hung_s
                self.recent_s += (now - given_at - self.recent_s) / 8
                self.idle.append(worker)
                self._machine.judged(self._busy.pop(worker), verdict, now)
            case ipc.Idle():
                self._asked.discard(worker)
            case ipc.Loaded():
                del self._due[worker]
                self.idle.append(worker)
            case ipc.ProvedRecipe():
                self.proved = message
            case ipc.Failed():
                self._lose(worker, message.error)
