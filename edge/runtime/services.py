"""The processes outside the loop: the recorder with the links, and the panel. Inspection goes on without them."""

import math
import select
import time
from collections import deque
from typing import Any

from edge.line.health import Cleared, Raised
from edge.line.machine import Machine
from edge.line.messages import Report, Status
from edge.line.problems import Problem, ProblemKind
from edge.runtime import ipc
from edge.runtime.processes import Backoff, ProcessHandle, Supervisor

_MOST_REPORTS, _MOST_BYTES = 10_000, 20 * 2**20
_BURST = 32
_STEADY_S = 10.0


class Service:
    """Keeps one process running."""

    def __init__(self, supervisor: Supervisor, machine: Machine, role: str) -> None:
        self._supervisor, self._machine, self._role = supervisor, machine, role
        self._process: ProcessHandle | None = None
        self._kind = ProblemKind(f"{role} process")
        self._backoff = Backoff(30.0)
        self._steady_at = math.inf

    def tend(self, now: float) -> None:
        if not self._process and now >= self._backoff.retry_at:
            self._process = self._start()
            self._steady_at = now + _STEADY_S
        if self._process and now > self._steady_at:
            self._steady_at = math.inf
            self._machine.report(Cleared(self._kind))

    def _start(self) -> ProcessHandle:
        return ProcessHandle(self._supervisor, self._role, self._heard)

    def _heard(self, process: ProcessHandle, message: Any) -> None:
        self._process = None
        self._backoff.failed(time.monotonic())
        self._machine.counters.counts.restarts += 1
        self._machine.report(Raised(Problem.of(self._kind, message.error)))


class RecorderService(Service):
    """Also feeds its process the reports, through a bounded backlog."""

    def __init__(self, supervisor: Supervisor, machine: Machine, status: Status) -> None:
        super().__init__(supervisor, machine, "recorder")
        self._status = status
        self._backlog: deque[bytes] = deque()
        self._bytes = 0

    def publish(self, report: Report) -> None:
        if isinstance(report, Status):
            before, self._status = self._status, report
            if self._backlog and before.state == report.state:
                return  # it would be stale by the time that it was read
        is_last = self._status.state == "stopped"
        if not is_last and (len(self._backlog) >= _MOST_REPORTS or self._bytes >= _MOST_BYTES):
            counts = self._machine.counters.counts
            counts.lost_reports += 1
            cause = f"the recorder fell behind, and {counts.lost_reports} reports were lost"
            self._machine.report(Raised(Problem(ProblemKind.LOST_REPORTS, cause, "check the disk")))
            return
        self._backlog.append(ipc.encode(report))
        self._bytes += len(self._backlog[-1])

    def tend(self, now: float) -> None:
        super().tend(now)
        self._send()

    def finish(self, patience_s: float) -> None:
        """Hand over the rest. Only now that the pins are down may the controller wait."""
        deadline = time.monotonic() + patience_s
        while self._process and self._backlog and (left := deadline - time.monotonic()) > 0:
            select.select([], [self._process.link], [], left)
            if not self._send():
                return

    def _start(self) -> ProcessHandle:
        process = super()._start()
        process.send(self._status)
        return process

    def _send(self) -> int:
        sent = 0
        while sent < _BURST and self._process and self._backlog and self._process.send(self._backlog[0]):
            self._bytes -= len(self._backlog.popleft())
            sent += 1
        return sent
