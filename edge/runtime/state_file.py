"""Keeps what was latched or asked for in the data folder, so that a restart clears nothing."""

import math
from functools import partial

import msgspec

from edge.errors import PickglassError
from edge.files import write_whole
from edge.line.health import Cleared, Raised
from edge.line.machine import Machine
from edge.line.messages import SavedState
from edge.line.problems import Problem, ProblemKind
from edge.runtime.realtime import TaskThread

_RETRY_S = 1.0


class StateFile:
    """The loop never waits for it."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._path = machine, machine.config.data / "state.json"
        self._writer = TaskThread()
        self._saved = self._offered = self._read()
        self._offered_at = -math.inf
        self._is_writing = False
        self._error: PickglassError | None = None
        machine.restore(self._saved)

    def tend(self, now: float) -> None:
        if self._is_writing:
            return
        state = self._machine.saved_state()
        if state == self._saved:
            self._error = None
        elif state != self._offered or now >= self._offered_at + _RETRY_S:
            self._offered, self._offered_at, self._is_writing = state, now, True
            self._writer.do(partial(self._write, state))
        kind, error = ProblemKind.UNSAVED_STATE, self._error
        context = "a restart would forget a fault or a request: "
        self._machine.report(Raised(Problem.of(kind, error, context)) if error else Cleared(kind))

    def close(self) -> None:
        if (state := self._machine.saved_state()) != self._saved or self._is_writing:
            self._writer.do(partial(self._write, state))
        self._writer.finish(2.0)

    def _read(self) -> SavedState:
        try:
            fields = msgspec.json.decode(self._path.read_bytes(), type=dict)
            return msgspec.convert({"faults": None} | fields, SavedState)  # a file with no faults key is damaged
        except (FileNotFoundError, NotADirectoryError):
            return SavedState()
        except (OSError, UnicodeDecodeError, msgspec.MsgspecError):
            cause = f"{self._path} is damaged, so a line stop or a request for a recipe may be forgotten"
            return SavedState((Problem(ProblemKind.SAVED_STATE, cause, "check the line and the recipe, then reset"),))

    def _write(self, state: SavedState) -> None:
        try:
            write_whole(self._path, msgspec.json.encode(state))
            self._saved, self._error = state, None
        except PickglassError as error:
            self._error = error
        self._is_writing = False
