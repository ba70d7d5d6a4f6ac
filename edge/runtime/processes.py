"""Starts the unit's other processes and talks to them, without ever waiting for one."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

from edge.config.schema import Config
from edge.line.messages import Message
from edge.runtime import ipc
from edge.runtime.realtime import TaskThread

Listener = Callable[["ProcessHandle", Any], None]

_BURST = 64


class Readable(Protocol):
    def fileno(self) -> int: ...


Readers = dict[Readable, Callable[[], None]]


class Supervisor:
    """All the processes, and what they share. The loop calls a `readers` entry when its key has something to read."""

    def __init__(self, config: Config, readers: Readers) -> None:
        self.config, self.readers = config, readers
        self.ring = os.memfd_create("pickglass-ring")
        self.tasks = TaskThread()
        self.handles: set[ProcessHandle] = set()
        self.processes: list[subprocess.Popen[bytes]] = []

    def close(self, patience_s: float) -> None:
        """Each process ends by itself once its link is closed. One that does not is killed."""
        for handle in list(self.handles):
            handle.hang_up()
        self.tasks.finish(patience_s)
        deadline = time.monotonic() + patience_s
        for process in self.processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(deadline - time.monotonic(), 0))
            process.kill()
            with suppress(subprocess.TimeoutExpired):  # a camera fault can hold a process inside the kernel
                process.wait(1)
        os.close(self.ring)


class ProcessHandle:
    """`listener` gets each message. The last is always a `Failed`, unless the controller ends the process itself."""

    def __init__(self, supervisor: Supervisor, role: str, listener: Listener, *shared: int) -> None:
        self._supervisor, self._role, self._listener = supervisor, role, listener
        self._popen: subprocess.Popen[bytes] | None = None
        self.link, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.link.setblocking(False)
        supervisor.handles.add(self)
        supervisor.readers[self.link] = self.read
        self.send(ipc.Start(supervisor.config, supervisor.ring))
        supervisor.tasks.do(lambda: self._spawn(theirs, shared))

    def send(self, message: Message | bytes) -> bool:
        """False if the process is not keeping up, or has gone."""
        try:
            self.link.send(message if isinstance(message, bytes) else ipc.encode(message))
        except OSError:
            return False
        return True

    def hang_up(self) -> None:
        self._supervisor.handles.discard(self)
        self._supervisor.readers.pop(self.link, None)
        self.link.close()

    def kill(self) -> None:
        self.hang_up()
        self._supervisor.tasks.do(lambda: self._popen.kill() if self._popen else None)

    def _spawn(self, theirs: socket.socket, shared: tuple[int, ...]) -> None:
        supervisor = self._supervisor
        with theirs:
            self._popen = subprocess.Popen(
                [sys.executable, "-P", "-m", "edge.runtime.child", self._role, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=(theirs.fileno(), supervisor.ring, *shared),
                process_group=0,  # Ctrl-C is for the controller, which ends the others in order
            )
        supervisor.processes = [process for process in (*supervisor.processes, self._popen) if process.poll() is None]

    def read(self) -> None:
        for _ in range(_BURST):
            try:
                message = ipc.receive(self.link)
            except BlockingIOError:
                return
            except EOFError:
                message = ipc.Failed(f"the {self._role} process died", "see the log if it happens again")
            if isinstance(message, ipc.Failed):
                self.kill()
            self._listener(self, message)
            if self not in self._supervisor.handles:
                return


class Backoff:
    """Spaces out the restarts of a process that keeps failing."""

    def __init__(self, longest_s: float) -> None:
        self.retry_at = 0.0
        self._longest_s, self._wait_s = longest_s, 0.0

    def failed(self, now: float) -> None:
        if now - self.retry_at > 60:
            self._wait_s = 0.0
        self.retry_at = now + self._wait_s
        self._wait_s = min(2 * self._wait_s or 0.5, self._longest_s)
