"""Where each of the unit's other processes begins: `python -m edge.runtime.child ROLE DESCRIPTOR`."""

import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from edge.errors import PickglassError
from edge.line.messages import Report
from edge.runtime import ipc

_GRACE_S = 10.0


def main(role: str, link: socket.socket) -> None:
    threading.Thread(target=_follow_controller, args=(role, link), daemon=True).start()
    with suppress(EOFError, BrokenPipeError, ConnectionResetError):  # the controller has gone
        start: ipc.Start = ipc.receive(link)
        try:
            if role in ("capture", "worker"):
                import_module(f"edge.runtime.{role}").serve(link, start)
            else:
                _serve_outside_the_loop(role, link, start)
        except PickglassError as error:
            link.send(ipc.encode(ipc.Failed(error.cause, error.cure)))


def _serve_outside_the_loop(role: str, link: socket.socket, start: ipc.Start) -> None:
    if role != "links":  # a PLC's trigger waits for that one
        os.nice(10)
    from edge.runtime.client import UnitClient

    def tell(message: ipc.Alive | ipc.Progress) -> None:
        with suppress(OSError):  # the controller has gone, or is held up
            link.send(ipc.encode(message), socket.MSG_DONTWAIT)

    unit = UnitClient(start.config, start.ring)
    if role == "panel":
        import_module("edge.panel.process").serve(start.config, unit, tell)
    else:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # it ends after the last report, with nothing left undone
        module = "edge.records.process" if role == "recorder" else "edge.links.process"
        import_module(module).serve(start.config, _reports(link), unit, tell)


def _reports(link: socket.socket) -> Iterator[Report | ipc.Earlier]:
    with suppress(EOFError):
        while True:
            yield ipc.receive(link)


def _follow_controller(role: str, link: socket.socket) -> None:
    """No process outlives the controller for long, even one that is stuck."""
    watch = select.poll()
    watch.register(link, select.POLLRDHUP)
    watch.poll()
    if role == "worker":
        os._exit(0)
    if role == "panel":
        os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_GRACE_S if role in ("recorder", "links") else 1.0)
    os._exit(1)


if __name__ == "__main__":
    main(sys.argv[1], socket.socket(fileno=int(sys.argv[2])))
