"""What the controller writes down: the log, the pin trace and its word to systemd. None of it can hold up the loop."""

import logging
import os
import socket
from contextlib import suppress
from pathlib import Path

from edge.errors import PickglassError
from edge.gpio.pins import Edge
from edge.line.messages import Event, Status
from edge.runtime.realtime import TaskThread

_MOST_WAITING = 10_000
_LEVELS = {"info": logging.INFO, "warning": logging.WARNING, "fault": logging.ERROR}

log = logging.getLogger("pickglass")


class _BackgroundHandler(logging.Handler):
    """Writes to standard output from a thread. Unlike a QueueListener's, that thread can be left behind if it hangs."""

    def __init__(self, quiet: bool) -> None:
        super().__init__(logging.CRITICAL if quiet else logging.INFO)
        self.writer = TaskThread(_MOST_WAITING)

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "fault: " if record.levelno >= logging.ERROR else "warning: " if record.levelno > logging.INFO else ""
        line = f"{prefix}{' '.join(self.format(record).split())}\n".encode(errors="replace")
        self.writer.do(lambda: os.write(1, line))


class Journal:
    def __init__(self, trace: Path | None, quiet: bool) -> None:
        self._trace = _start_trace(trace) if trace else None
        self._lines: list[str] = []
        self._handler, self._tracer = _BackgroundHandler(quiet), TaskThread(_MOST_WAITING)
        log.setLevel(logging.INFO)
        log.addHandler(self._handler)
        log.propagate = False  # the root logger's handlers write at once, and so could stall the loop
        self._systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address

    @property
    def lost(self) -> int:
        return self._handler.writer.lost + self._tracer.lost

    def event(self, event: Event) -> None:
        log.log(_LEVELS[event.level], event.text)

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
            why = "".join(f": {fault}" for fault in status.faults[:1])
            with suppress(OSError):
                self._systemd.sendto(f"{words}\nSTATUS={status.state}{why}".encode(), self._address)

    def close(self) -> None:
        self.flush()
        if (trace := self._trace) is not None:
            self._tracer.do(lambda: os.close(trace))
        self._tracer.finish(2.0)
        log.removeHandler(self._handler)
        self._handler.writer.finish(1.0)
        self._systemd.close()


def _start_trace(path: Path) -> int:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
        os.write(descriptor, b"seconds,name,pin,level\n")
    except OSError as error:
        raise PickglassError(f"cannot write the pin trace {path}: {error.strerror}", "check pins.trace") from error
    return descriptor
