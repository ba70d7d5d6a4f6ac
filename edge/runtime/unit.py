"""Runs a whole unit: the controller here, and its other processes beside it."""

import math
import platform
import signal
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass, field

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.gpio.pins import Edge
from edge.line.health import Raised
from edge.line.messages import Event, Outcome, Report, Status
from edge.line.problems import Problem, ProblemKind
from edge.runtime import ipc
from edge.runtime.command_server import listen
from edge.runtime.controller import Controller, Observer
from edge.runtime.journal import Journal
from edge.runtime.realtime import real_time

_NO_PRIORITY = Problem(
    ProblemKind.PRIORITY,
    "the controller has no real-time priority, so gates may be late",
    "run it as pickglass.service",
)


@dataclass
class RunResult:
    status: Status
    outcomes: list[Outcome] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    trace: list[Edge] = field(default_factory=list)


def run_unit(
    config: Config,
    seconds: float | None = None,
    *,
    keep: bool = True,
    quiet: bool = True,
    stop: threading.Event | None = None,
    observer: Observer | None = None,
) -> RunResult:
    """Run until the input ends, `seconds` after start-up is over, `stop` is set, or SIGTERM or SIGINT arrives.

    `keep` collects all outcomes, events and pin edges for the result. `observer` sees each as it happens; it runs
    inside the loop, so it must not wait.
    """
    if platform.system() != "Linux":
        raise PickglassError("the unit runs on Linux only", "use a Pi, a Linux machine or a container")
    kept: list[Report | Edge] = []

    def observe(report: Report | Edge) -> None:
        if keep and not isinstance(report, Status):
            kept.append(report)
        if observer:
            observer(report)

    stop, end = stop or threading.Event(), math.inf
    with ExitStack() as cleanup:
        _stop_on_signals(stop, cleanup)
        listener = cleanup.enter_context(listen(ipc.address(config)))
        has_priority = cleanup.enter_context(real_time())
        journal = Journal(config.pins.trace, quiet)
        cleanup.callback(journal.close)
        controller = Controller(config, listener, journal, observe, cleanup)
        machine = controller.machine
        if not has_priority and config.pins.driver != "mock":
            machine.report(Raised(_NO_PRIORITY))
        while not (stop.is_set() or machine.is_drained() or machine.now >= end):
            controller.turn()
            if seconds is not None and end == math.inf and machine.health.state != "starting":
                end = time.monotonic() + seconds
        controller.stop()
    return RunResult(
        controller.status(),
        [report for report in kept if isinstance(report, Outcome)],
        [report for report in kept if isinstance(report, Event)],
        [report for report in kept if isinstance(report, Edge)],
    )


def _stop_on_signals(stop: threading.Event, cleanup: ExitStack) -> None:
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                cleanup.callback(signal.signal, number, signal.signal(number, lambda *_: stop.set()))
