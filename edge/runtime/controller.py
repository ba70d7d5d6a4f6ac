"""The controller's loop: wait for the next deadline or message, advance the state machine, write the pins."""

import select
import socket
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack

import msgspec

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.gpio.bridge import GpioBridge
from edge.gpio.pins import Edge
from edge.line import messages
from edge.line.health import Cleared, Raised
from edge.line.machine import Machine
from edge.line.messages import Event, Message, Reply, Report, Status
from edge.line.problems import FAULTS, Problem, ProblemKind
from edge.runtime.camera_supervisor import CameraSupervisor
from edge.runtime.command_server import CommandServer
from edge.runtime.ipc import ProvedRecipe
from edge.runtime.journal import Journal
from edge.runtime.processes import Readers, Supervisor
from edge.runtime.recipe_switcher import Answer, RecipeSwitcher
from edge.runtime.services import FedService, LinksService, RecorderService, Service
from edge.runtime.state_file import StateFile

Observer = Callable[[Report | Edge], None]

_LONGEST_WAIT_S = 0.02
_GUARD_S = 0.0004  # so near a deadline, the loop starts nothing else
_STATUS_S = 0.2
_HELD_UP_S = 0.5
_PATIENCE_S = 6.0
_DRAIN_S = 8.0
_MOST_TEXT = 2000


class Controller:
    """When `cleanup` unwinds the pins fall first, and only then are the records finished and the processes ended."""

    def __init__(
        self, config: Config, listener: socket.socket, journal: Journal, observer: Observer, cleanup: ExitStack
    ) -> None:
        self.machine = machine = Machine(config, time.monotonic())
        self._config, self._journal, self._observer = config, journal, observer
        self._run = uuid.uuid4().hex
        self._readers: Readers = {}
        self._serial = 0
        self._services: list[Service] = []
        state_file = StateFile(machine)
        cleanup.callback(state_file.close)
        supervisor = Supervisor(config, self._readers)
        cleanup.callback(supervisor.close, _PATIENCE_S)
        self._commands = CommandServer(listener, self._readers, supervisor.ring, self._obey)
        self._camera = CameraSupervisor(supervisor, machine)
        self._switcher = RecipeSwitcher(supervisor, machine, self._recipe_changed)
        self._last_status = self.status()
        self._fed: list[FedService] = []
        if config.records.enabled:
            self._fed.append(RecorderService(supervisor, machine, self._last_status))
        if config.modbus or config.mqtt or config.metrics:
            self._fed.append(LinksService(supervisor, machine, self._last_status))
        self._services = [*self._fed, *([Service(supervisor, machine, "panel")] if config.panel else [])]
        self._tenders = [each.tend for each in (self._camera, self._switcher, state_file)]
        self._tenders += [service.tend for service in self._services]
        cleanup.callback(self._finish)
        self._gpio = GpioBridge(machine, self._readers, self._record_edge, cleanup)

    def turn(self) -> None:
        machine, now = self.machine, time.monotonic()
        # After a hold-up the other processes' answers must be read first, or they would all seem to have hung.
        was_held_up = now - machine.now > _HELD_UP_S
        wake = machine.advance(now)
        self._gpio.write(machine.levels)
        is_due = wake - time.monotonic() > _GUARD_S or now - self._last_status.at > 2 * _STATUS_S or machine.jobs
        if is_due and not was_held_up:
            self._tend(now)
        wait = min(wake - time.monotonic(), _LONGEST_WAIT_S)
        # Unlike epoll and poll, select takes its time-out in microseconds.
        for source in select.select(self._readers, (), (), max(wait, 0))[0]:
            if 0 <= wake - time.monotonic() < _GUARD_S / 2:
                time.sleep(max(wake - time.monotonic(), 0))
                break
            if read := self._readers.get(source):
                read()

    def stop(self) -> None:
        """READY falls and pass gates shut at once. Reject gates first fire for the material that is on its way."""
        self.machine.stop(time.monotonic())
        by = time.monotonic() + _DRAIN_S
        self.turn()
        while self.machine.has_rejects_due(by):
            self.turn()

    def status(self) -> Status:
        self._serial += 1
        return msgspec.structs.replace(
            self.machine.status(self._run),
            workers=self._switcher.workers,
            camera=self._camera.locked,
            serial=self._serial,
            losses={what: count for service in self._services for what, count in service.losses.items()},
        )

    def _tend(self, now: float) -> None:
        machine = self.machine
        self._publish_reports()
        if now - self._last_status.at >= _STATUS_S or machine.health.state != self._last_status.state:
            self._publish_status()
        for tend in self._tenders:
            tend(now)
        self._journal.flush()

    def _publish_reports(self) -> None:
        while self.machine.reports:
            report = self.machine.reports.popleft()
            if isinstance(report, Event):
                self._journal.event(report)
            self._publish(report)

    def _publish_status(self) -> None:
        if lost := self._journal.lost:
            cause = f"{lost} writes to log or pin trace were lost"
            self.machine.report(Raised(Problem(ProblemKind.LOG, cause, "check the disk")))
        self._last_status = self.status()
        self._journal.status(self._last_status)
        self._publish(self._last_status)

    def _publish(self, report: Report) -> None:
        self._observer(report)
        for service in self._fed:
            service.publish(report)

    def _recipe_changed(self, proved: ProvedRecipe | None) -> None:
        self._camera.suit(proved)
        self._publish_status()

    def _record_edge(self, edge: Edge) -> None:
        self._journal.edge(edge)
        self._observer(edge)

    def _obey(self, command: Message, answer: Answer) -> None:
        if isinstance(command, messages.LoadRecipe | messages.RollBack):
            self._switcher.load(command, answer)
            return
        try:
            answer(self._carry_out(command))
        except PickglassError as error:
            answer(Reply.refusal(error))

    def _carry_out(self, command: Message) -> Reply:
        machine = self.machine
        match command:
            case messages.GetStatus():
                return Reply(True, status=self.status())
            case messages.Trigger():
                return Reply(True, part=machine.trigger(time.monotonic()))
            case messages.WriteRequests(first, values):
                machine.requests.write(first, values, time.monotonic())
                return Reply(True, status=self.status())
            case messages.Reset(by):
                machine.reset(by[:_MOST_TEXT])
            case messages.SetTrial(on):
                machine.set_trial(on)
            case messages.Note(roll=messages.RollChange()):
                machine.coverage.ask(command, time.monotonic())
            case messages.Note(kind, text):
                machine.note(kind[:_MOST_TEXT], text[:_MOST_TEXT])
            case messages.SetWarning(kind, problem) if kind not in FAULTS:
                machine.report(Raised(problem) if problem else Cleared(kind))
            case messages.SetInput(pin, level):
                self._gpio.drive(pin, level)
            case _:
                raise PickglassError("that is not a command", "use the same version of pickglass")
        return Reply(True)

    def _finish(self) -> None:
        self._commands.close()
        self.machine.finish()
        while self._fed:  # the recorder first, so that the links can tell what it lost
            self._publish_reports()
            self._publish_status()
            self._fed.pop(0).finish(_PATIENCE_S)
        self._publish_reports()
        self._publish_status()
