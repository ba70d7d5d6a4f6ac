"""The workers of one recipe: hands them frames, and replaces any that hangs or dies."""

import os
import time
from collections.abc import Callable
from typing import Any

from edge.line import wire
from edge.line.logic.flow import Item
from edge.line.logic.machine import Machine
from edge.line.messages import LoadRecipe, RollBack
from edge.line.processes import Backoff, Child, Family

_LOADING_S = 100.0


class Team:
    """The first worker finds the recipe and proves it. `on_refusal` gets the reason if it cannot."""

    def __init__(
        self, family: Family, machine: Machine, wanted: LoadRecipe | RollBack | None, on_refusal: Callable[[str], None]
    ) -> None:
        self.product: wire.Product | None = None
        self.idle: list[Child] = []
        self.has_lost_one = False
        self.recent_s = 0.0  # what frames really take now, on a board that may be hot or busy
        self._family, self._machine, self._on_refusal = family, machine, on_refusal
        self._size = family.config.worker_count
        self._hung_s = max(1.0, 3 * family.config.budget_ms / 1e3)
        self._busy: dict[Child, Item] = {}
        self._due: dict[Child, float] = {}
        self._backoff = Backoff(10.0)
        # The recipe is kept in memory, so that a replacement needs no disk to load it from.
        self._shelf = os.memfd_create("pickglass-recipe")
        self._hire(wire.Prove(wanted, self._shelf), time.monotonic())

    @property
    def loaded(self) -> int:
        return len(self.idle) + len(self._busy)

    @property
    def is_complete(self) -> bool:
        return self.loaded == self._size

    def give(self, item: Item, now: float) -> None:
        assert item.shot and item.shot.frame
        worker = self.idle.pop(0)  # in turn, so that a worker that has hung while idle is found out
        self._busy[worker], self._due[worker] = item, now + self._hung_s
        worker.send(wire.Job(item.shot.frame, item.deadline))

    def tend(self, now: float) -> None:
        for worker in [worker for worker, due in self._due.items() if now > due]:
            worker.kill()
            self._lose(worker, "a worker has hung; see the log if it happens again")
        # One loads at a time, to leave the cores to those that inspect.
        is_loading = len(self._due) > len(self._busy)
        if self.product and not is_loading and not self.is_complete and now >= self._backoff.retry_at:
            self._hire(wire.Join(self._shelf), now)

    def dismiss(self) -> None:
        for worker in (*self.idle, *self._due):
            worker.kill()
        self._family.chores.do(lambda: os.close(self._shelf))

    def _hire(self, order: wire.Prove | wire.Join, now: float) -> None:
        worker = Child(self._family, "worker", self._heard, self._shelf)
        worker.send(order)
        self._due[worker] = now + _LOADING_S

    def _lose(self, worker: Child, why: str) -> None:
        self._due.pop(worker, None)
        self._busy.pop(worker, None)  # its frame runs into the deadline, and so is rejected as late
        self.idle = [other for other in self.idle if other is not worker]
        if self.product is None:
            self._on_refusal(why)
            return
        self.has_lost_one = True
        self._backoff.failed(time.monotonic())
        self._machine.tally.counts.restarts += 1
        self._machine.note("workers", why, "warning")

    def _heard(self, worker: Child, message: Any) -> None:
        match message:
            case wire.Judged(verdict):
                now, given_at = time.monotonic(), self._due.pop(worker) - self._hung_s
                self.recent_s += (now - given_at - self.recent_s) / 8
                self.idle.append(worker)
                self._machine.judged(self._busy.pop(worker), verdict, now)
            case wire.Loaded():
                del self._due[worker]
                self.idle.append(worker)
            case wire.Product():
                self.product = message
            case wire.Failed(text):
                self._lose(worker, text)
