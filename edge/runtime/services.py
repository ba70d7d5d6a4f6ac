"""The processes outside the loop: recorder, links and panel. Inspection goes on without them."""

import math
import select
import socket
import time
from abc import ABC, abstractmethod
from collections import Counter, deque
from contextlib import suppress
from itertools import islice
from typing import Any

from edge.errors import PickglassError
from edge.line.health import Cleared, Raised
from edge.line.machine import Machine
from edge.line.messages import Outcome, Report, Status
from edge.line.problems import Problem, ProblemKind
from edge.links.live import MQTT_LOSSES
from edge.links.registers import RECENT_PARTS
from edge.runtime import ipc
from edge.runtime.processes import Backoff, ProcessHandle, Supervisor

STARTING_S, HUNG_S = 180.0, 10.0  # at a low priority on a busy board, loading the libraries can take minutes
_MOST_REPORTS, _MOST_BYTES = 10_000, 20 * 2**20
_BURST = 32
_STEADY_S = 10.0


class Service:
    """Keeps one process running, and replaces it if it falls silent."""

    def __init__(self, supervisor: Supervisor, machine: Machine, role: str) -> None:
        self._supervisor, self._machine, self._role = supervisor, machine, role
        self._process: ProcessHandle | None = None
        self._kind = ProblemKind(f"{role} process")
        self._backoff = Backoff(30.0)
        self._steady_at = self._answer_due = math.inf
        self._starting_s, self._has_answered = STARTING_S, False
        self._earlier_losses, self._losses = Counter[str](), dict[str, int]()

    @property
    def losses(self) -> dict[str, int]:
        """Of all its processes so far."""
        return {
            what: self._earlier_losses[what] + self._losses.get(what, 0)
            for what in (*self._earlier_losses, *self._losses)
        }

    def tend(self, now: float) -> None:
        if self._process and now > self._answer_due:
            self._process.read()  # it may be the controller that was held up
        if self._process and now > self._answer_due:
            self._process.kill()
            if not self._has_answered:  # it may only be slow, and would then never get further than this
                self._starting_s *= 2
            self._lose(PickglassError(f"the {self._role} process has hung", "see the log if it happens again"))
        if not self._process and now >= self._backoff.retry_at:
            self._process, self._has_answered = self._start(), False
            self._steady_at, self._answer_due = now + _STEADY_S, now + self._starting_s
        if self._process and now > self._steady_at:
            self._steady_at = math.inf
            self._machine.report(Cleared(self._kind))

    def _start(self) -> ProcessHandle:
        return ProcessHandle(self._supervisor, self._role, self._heard)

    def _heard(self, process: ProcessHandle, message: Any) -> None:
        match message:
            case ipc.Alive(losses):
                self._answer_due, self._losses = time.monotonic() + HUNG_S, losses
                self._has_answered = True
            case ipc.Failed():
                self._lose(message.error)

    def _lose(self, error: PickglassError) -> None:
        self._process = None
        self._earlier_losses.update(self._losses)
        self._losses = {}
        if not self._machine.health.has_stopped:
            self._backoff.failed(time.monotonic())
            self._machine.counters.counts.restarts += 1
            self._machine.report(Raised(Problem.of(self._kind, error)))


class FedService(Service, ABC):
    """Also feeds its process the reports. What one process left unsettled goes to the next, or is counted as lost."""

    def __init__(self, supervisor: Supervisor, machine: Machine, role: str, status: Status) -> None:
        super().__init__(supervisor, machine, role)
        self._status = status
        self._backlog: deque[tuple[bytes, bool]] = deque()  # each message, and whether it must be settled
        self._unsettled: deque[bytes] = deque(maxlen=_MOST_REPORTS)
        self._bytes = self._sent = self._settled = self._risked = self._fruitless_starts = 0

    @abstractmethod
    def _count_lost(self, reports: int) -> None: ...

    def publish(self, report: Report) -> None:
        if isinstance(report, Status):
            before, self._status = self._status, report
            if self._backlog and before.state == report.state and report.state != "stopped":
                return  # it would be stale by the time that it was read
        is_full = len(self._backlog) >= _MOST_REPORTS or self._bytes >= _MOST_BYTES
        if not is_full or self._machine.health.has_stopped:
            self._backlog.append((ipc.encode(report), not isinstance(report, Status)))
            self._bytes += len(self._backlog[-1][0])
        elif not isinstance(report, Status):
            self._count_lost(1)

    def tend(self, now: float) -> None:
        super().tend(now)
        self._send()

    def finish(self, patience_s: float) -> None:
        """Hand over the rest, and count what is not settled. The pins are down, so the controller may wait."""
        deadline = time.monotonic() + patience_s
        while self._process and (left := deadline - time.monotonic()) > 0:
            link = self._process.link
            if not self._backlog:
                with suppress(OSError):
                    link.shutdown(socket.SHUT_WR)
            select.select([link], [link] if self._backlog else [], [], left)
            self._send()
            self._process.read()
        if self._process:
            self._process.kill()
        if lost := self._sent - self._settled + sum(must_settle for _, must_settle in self._backlog):
            self._count_lost(lost)

    def _start(self) -> ProcessHandle:
        self._put_first([ipc.encode(self._status)], must_settle=False)
        return super()._start()

    def _heard(self, process: ProcessHandle, message: Any) -> None:
        if isinstance(message, ipc.Progress):
            self._settled, self._risked = message.settled, message.risked
            while len(self._unsettled) > self._sent - self._settled:
                self._unsettled.popleft()
        super()._heard(process, message)

    def _lose(self, error: PickglassError) -> None:
        super()._lose(error)
        self._fruitless_starts = 0 if self._settled else self._fruitless_starts + 1
        # One of the reports may be what kills the process.
        again = min(self._sent - self._risked, len(self._unsettled)) if self._fruitless_starts < 3 else 0
        if lost := self._sent - self._settled - again:
            self._count_lost(lost)
        self._put_first(list(islice(self._unsettled, len(self._unsettled) - again, None)), must_settle=True)
        self._unsettled.clear()
        self._sent = self._settled = self._risked = 0

    def _put_first(self, messages: list[bytes], must_settle: bool) -> None:
        self._backlog.extendleft((content, must_settle) for content in reversed(messages))
        self._bytes += sum(map(len, messages))

    def _send(self) -> None:
        for _ in range(_BURST):
            if not (self._process and self._backlog and self._process.send(self._backlog[0][0])):
                return
            content, must_settle = self._backlog.popleft()
            self._bytes -= len(content)
            if must_settle:
                self._sent += 1
                self._unsettled.append(content)


class RecorderService(FedService):
    def __init__(self, supervisor: Supervisor, machine: Machine, status: Status) -> None:
        super().__init__(supervisor, machine, "recorder", status)

    def _count_lost(self, reports: int) -> None:
        counts = self._machine.counters.counts
        counts.lost_reports += reports
        cause = f"{counts.lost_reports} outcomes and events could not be recorded"
        self._machine.report(Raised(Problem(ProblemKind.LOST_REPORTS, cause, "check the disk")))


class LinksService(FedService):
    """A new process gets the last results again, for the Modbus table."""

    def __init__(self, supervisor: Supervisor, machine: Machine, status: Status) -> None:
        super().__init__(supervisor, machine, "links", status)
        self._recent: deque[Outcome] = deque(maxlen=RECENT_PARTS)

    def publish(self, report: Report) -> None:
        if isinstance(report, Outcome):
            self._recent.append(report)
        super().publish(report)

    def _start(self) -> ProcessHandle:
        process = super()._start()
        self._put_first([ipc.encode(ipc.Earlier(outcome)) for outcome in self._recent], must_settle=False)
        return process

    def _count_lost(self, reports: int) -> None:
        if self._machine.config.mqtt:
            self._earlier_losses[MQTT_LOSSES] += reports
