"""Keeps the controller's loop on time: a real-time priority, and threads for whatever might have to wait."""

import gc
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

PRIORITY = 40


def _ask_for_priority(flags: int = 0) -> bool:
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_FIFO | flags, os.sched_param(PRIORITY))
        return True
    return False


@contextmanager
def real_time() -> Iterator[bool]:
    """Yields whether the priority was granted.

    Threads started meanwhile inherit it. They must: one that held Python's lock while a worker pushed it aside
    would hold up the loop.
    """
    policy, parameters, interval = os.sched_getscheduler(0), os.sched_getparam(0), sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    gc.freeze()  # a full collection then has almost nothing to look at
    try:
        yield _ask_for_priority()
    finally:
        gc.unfreeze()
        sys.setswitchinterval(interval)
        with suppress(OSError):  # where it was never granted
            os.sched_setscheduler(0, policy, parameters)


def wall_offset() -> float:
    """What to add to a monotonic time to label it with the time of day."""
    return time.time() - time.monotonic()


def go_first() -> None:
    """For capture and workers: ahead of ordinary programs, where that is allowed.

    Not real time, because the kernel answers a core full of real-time work by pausing all of it, the controller too.
    """
    with suppress(OSError):
        for thread in threading.enumerate():  # on Linux each has its own
            os.setpriority(os.PRIO_PROCESS, thread.native_id or 0, -10)


class TaskThread:
    """Does things in order on a thread of its own. Past `most` waiting (0: no limit), new ones are `lost`."""

    def __init__(self, most: int = 0) -> None:
        self.lost = 0
        self._waiting: queue.Queue[Callable[[], object] | None] = queue.Queue()
        self._most = most
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def do(self, task: Callable[[], object]) -> None:
        if self._most and self._waiting.qsize() >= self._most:
            self.lost += 1
        else:
            self._waiting.put(task)

    def finish(self, timeout: float) -> None:
        self._waiting.put(None)
        self._thread.join(timeout)

    def _work(self) -> None:
        _ask_for_priority(os.SCHED_RESET_ON_FORK)  # processes started from here are ordinary ones
        while task := self._waiting.get():
            try:
                task()
            except OSError:
                self.lost += 1
