"""Joins the state machine to the pins and the encoder."""

import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack

from edge.errors import PickglassError
from edge.gpio.encoder import Encoder
from edge.gpio.pins import Edge, Pins
from edge.line.health import Raised
from edge.line.machine import Machine
from edge.line.problems import Problem, ProblemKind
from edge.runtime.processes import Readers


class GpioBridge:
    """All outputs fall when `cleanup` unwinds."""

    def __init__(self, machine: Machine, readers: Readers, on_edge: Callable[[Edge], None], cleanup: ExitStack) -> None:
        config = machine.config
        self._machine, self._readers, self._on_edge = machine, readers, on_edge
        self._levels = dict.fromkeys(config.outputs, False)
        self._edges: deque[tuple[str, bool, float]] = deque()
        self._bell = os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        cleanup.callback(os.close, self._bell)
        readers[self] = self._read_inputs
        self._pins = cleanup.enter_context(Pins(config, self._ring_bell))
        cleanup.callback(self.write, dict(self._levels))
        if config.encoder:  # last, since the kernel holds only a few dozen counts until the loop reads them
            encoder = Encoder(config.encoder)
            cleanup.callback(encoder.close)
            readers[encoder] = lambda: self._read_encoder(encoder)
        for name in config.input_pins.keys() - {"trigger", "reset"}:
            machine.input(name, self._pins.read(name), time.monotonic())

    def fileno(self) -> int:
        return self._bell

    def write(self, levels: dict[str, bool]) -> None:
        """Gates come first in `Config.outputs`, and so are written first."""
        for name, level in self._levels.items():
            if levels[name] != level:
                self._levels[name] = not level
                self._on_edge(self._pins.set(name, not level))

    def drive(self, pin: int, level: bool) -> None:
        config = self._machine.config
        name = next((name for name, number in config.input_pins.items() if number == pin), None)
        if config.pins.driver != "mock" or name is None:
            raise PickglassError(f"pin {pin} is not a mock input", "only those can be driven")
        self._pins.drive(name, level)

    def _ring_bell(self, name: str, level: bool, at: float) -> None:
        """Runs on the pin driver's thread."""
        self._edges.append((name, level, at))
        os.eventfd_write(self._bell, 1)

    def _read_inputs(self) -> None:
        os.eventfd_read(self._bell)
        while self._edges:
            self._machine.input(*self._edges.popleft())

    def _read_encoder(self, encoder: Encoder) -> None:
        try:
            steps = encoder.read()
        except PickglassError as error:
            del self._readers[encoder]
            self._machine.report(Raised(Problem.of(ProblemKind.ENCODER_DEVICE, error)))
            return
        for at, mm in steps:
            if mm is None:
                self._machine.counts_lost()
            else:
                self._machine.moved(at, mm)
