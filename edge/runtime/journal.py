"""What the controller writes down: the log, the pin trace and its word to systemd. None of it can hold up the loop."""

import os
import socket
from contextlib import suppress
from pathlib import Path

from edge.errors import PickglassError
from edge.gpio.pins import Edge
from edge.line.messages import Event, Status
from edge.runtime.realtime import TaskThread

_MOST_WAITING = 10_000


class Journal:
    def __init__(self, trace: Path | None, quiet: bool) -> None:
        self._quiet = quiet
        self._trace = _start_trace(trace) if trace else None
        self._lines: list[str] = []
        self._log, self._tracer = TaskThread(_MOST_WAITING), TaskThread(_MOST_WAITING)
        self._systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address

    @property
    def lost(self) -> int:
        return self._log.lost + self._tracer.lost

    def event(self, event: Event) -> None:
        if not self._quiet:
            line = event.text if event.level == "info" else f"{event.level}: {event.text}"
            self._log.do(lambda: os.write(1, f"{' '.join(line.split())}\n".encode()))

    def edge(self, edge: Edge) -> None:
        if self._trace is not None:
            self._lines.append(f"{edge.at:.6f},{edge.name},{edge.pin},{edge.level:d}\n")

    def flush(self) -> None:
        if self._lines and (trace := self._trace) is not None:
            content, self._lines = "".join(self._lines).encode(), []
            self._tracer.do(lambda: os.write(trace, content))

    def status(self, status: Status) -> None:
        """systemd hears that the loop turns. Whether the unit can inspect is for the pins to say."""
        if self._address:
            words = "STOPPING=1" if status.state == "stopped" else "READY=1\nWATCHDOG=1"
            why = "".join(f": {fault.cause}; {fault.cure}" for fault in status.faults[:1])
            with suppress(OSError):
                self._systemd.sendto(f"{words}\nSTATUS={status.state}{why}".encode(), self._address)

    def close(self) -> None:
        self.flush()
        if (trace := self._trace) is not None:
            self._tracer.do(lambda: os.close(trace))
        self._tracer.finish(2.0)
        self._log.finish(1.0)
        self._systemd.close()


def _start_trace(path: Path) -> int:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
        os.write(descriptor, b"seconds,name,pin,level\n")
    except OSError as error:
        raise PickglassError(f"cannot write the pin trace {path}: {error.strerror}; check pins.trace") from error
    return descriptor
