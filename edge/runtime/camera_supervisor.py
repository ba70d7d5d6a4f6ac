"""The controller's side of capture: passes frames on, and replaces a camera process that hangs or dies."""

import math
import time
from typing import Any

import msgspec

from edge.config.schema import STARTING_PULSES, CameraConfig, Config
from edge.errors import PickglassError
from edge.line.health import Awaited, Cleared, Raised
from edge.line.machine import Machine
from edge.line.problems import Problem, ProblemKind
from edge.recipe.manifest import CameraSettings
from edge.runtime import ipc
from edge.runtime.processes import Backoff, ProcessHandle, Supervisor

_OPENING_S = 30.0
_SPARE_PULSE_S = 0.2


class CameraSupervisor:
    def __init__(self, supervisor: Supervisor, machine: Machine) -> None:
        self.locked: CameraSettings | None = None
        self._supervisor, self._machine, self._config = supervisor, machine, supervisor.config
        self._timeout_s = max(self._config.camera.timeout_ms / 1e3, 3 / self._config.camera.fps)
        self._settings: CameraConfig | None = None
        self._process: ProcessHandle | None = ProcessHandle(
            supervisor, "capture", self._heard
        )  # it loads its libraries meanwhile
        self._needs = ipc.Needs(self._config.budget_for(None))
        self._backoff = Backoff(5.0)
        self._has_opened = False
        self._pulses_to_spare = 0
        self._answer_due = self._frame_due = self._spare_pulse_at = math.inf

    def suit(self, proved: ipc.ProvedRecipe | None) -> None:
        """Open the camera as this recipe needs it. With no recipe it streams for aiming, but files are kept back."""
        settings = self._config.camera
        if settings.kind in ("folder", "video"):
            if not (proved or settings.loop):
                return
            if proved and settings.kind == "folder":
                settings = msgspec.structs.replace(settings, bits=proved.view.bits or settings.bits)
        elif proved:
            view, lock = proved.view, proved.camera.as_recorded() if proved.camera else settings.lock
            settings = msgspec.structs.replace(settings, size=view.size, colour=view.colour, lock=lock)
        if proved:
            settings, self._needs = _follow_the_web(settings, self._config, proved), _needs(self._config, proved)
        if settings == self._settings:
            if self._process:
                self._process.send(self._needs)
            return
        if self._settings and self._process:
            self._process.kill()
            self._process = None
        self._settings, self.locked = settings, None
        self._machine.report(Awaited(ProblemKind.CAMERA))
        self._open(time.monotonic())

    def tend(self, now: float) -> None:
        machine = self._machine
        if self._process and now >= self._spare_pulse_at:
            self._spare_pulse_at = now + max(_SPARE_PULSE_S, 2 / self._config.camera.fps)
            machine.flow.exposures.append(now)
        while machine.exposures:
            at = machine.exposures.popleft()
            if self._process and (machine.health.is_up(ProblemKind.CAMERA) or self._spare_pulse_at < math.inf):
                if self._pulses_to_spare:
                    self._pulses_to_spare -= 1
                else:
                    self._frame_due = min(self._frame_due, now + self._timeout_s)
                if self._config.camera_is_on_demand:
                    self._process.send(ipc.Expose(at))
        if self._process and now > min(self._answer_due, self._frame_due):
            self._process.kill()
            self._lose(PickglassError("the camera gives no frames", "check its cable"), now)
        if not self._process and self._settings and now >= self._backoff.retry_at and not machine.flow.has_ended:
            machine.counters.counts.restarts += 1
            self._open(now)

    def _open(self, now: float) -> None:
        assert self._settings
        self._process = self._process or ProcessHandle(self._supervisor, "capture", self._heard)
        # After a fault the camera goes back to its old lock, and does not settle on whatever lies under it now.
        lock = self.locked.as_recorded() if self.locked else self._settings.lock
        self._process.send(ipc.Open(msgspec.structs.replace(self._settings, lock=lock), self._needs))
        self._answer_due, self._frame_due, self._spare_pulse_at = now + _OPENING_S, math.inf, math.inf

    def _await_first_frame(self, now: float) -> None:
        """A restart would only lose the first pulses again. If the unit fires them, it does so before it is ready."""
        is_sensor = not self._config.camera_is_on_demand
        self._pulses_to_spare = STARTING_PULSES if is_sensor else 0
        if is_sensor and self._config.signals.camera_trigger is not None:
            self._spare_pulse_at = now
        else:
            self._machine.report(Cleared(ProblemKind.CAMERA))

    def _lose(self, error: PickglassError, now: float) -> None:
        self._process = None
        self._backoff.failed(now)
        self._machine.report(Raised(Problem.of(ProblemKind.CAMERA, error)))

    def _heard(self, process: ProcessHandle, message: Any) -> None:
        machine, now = self._machine, time.monotonic()
        self._answer_due = now + self._timeout_s
        match message:
            case ipc.CapturedFrame():
                self._frame_due = self._spare_pulse_at = math.inf
                self._pulses_to_spare = 0
                machine.report(Cleared(ProblemKind.CAMERA))
                machine.frame(message)
            case ipc.Opened(locked):
                self.locked, self._has_opened = locked, True
                self._answer_due += 2.0  # a sensor's first frame takes longer
                if self._config.camera_is_triggered:
                    self._await_first_frame(now)
            case ipc.Ended():
                process.hang_up()
                self._process = None
                machine.end_input()
            case ipc.Failed():
                if not self._has_opened and self._config.camera.kind not in ("picamera2", "usb"):
                    raise message.error  # files do not mend themselves, as a loose cable may
                self._lose(message.error, now)


def _needs(config: Config, proved: ipc.ProvedRecipe) -> ipc.Needs:
    line = config.line
    web = ipc.WebView(proved.view.region, line.travel) if line.kind == "web" and line.check_travel else None
    return ipc.Needs(config.budget_for(proved.budget_ms), web)


def _follow_the_web(settings: CameraConfig, config: Config, proved: ipc.ProvedRecipe) -> CameraConfig:
    """A simulated web moves as the line is set to, unless its scene says otherwise."""
    line = config.line
    step_mm = config.trigger.every_mm if config.camera_is_triggered else (line.speed_mm_s or 0) / settings.fps
    if settings.kind != "simulated" or line.kind != "web" or not (step_mm and proved.mm_per_pixel):
        return settings
    scene = {"step_px": step_mm / proved.mm_per_pixel, "travel": "up" if line.travel == "up" else "down"}
    return msgspec.structs.replace(settings, scene=scene | settings.scene)
