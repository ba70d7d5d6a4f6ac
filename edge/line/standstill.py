"""A line that gives no counts may be at rest, or its wire may be broken. Only the picture can tell."""

import math
from collections.abc import Callable

from edge.config.schema import Config
from edge.runtime.ipc import CapturedFrame

LOOK_AGAIN_S = 0.5  # the longest time between two looks at a web that seems at rest
_ACCELERATION_MM_S2 = 5000.0  # beyond this, loose material slides
_LEAST_SILENCE_S, _MOST_SILENCE_S = 0.01, 0.25
_SPEED_WINDOW_S = 0.2


class Standstill:
    """Bounds how far the line may have run on uncounted: its overrun.

    When the doubt ends, `on_slip` gets the part of the overrun that the picture did not rule out. A web is in doubt
    until its picture shows rest. So are parts before a pass gate, unless a second sensor says that they stand. Other
    parts are in doubt only on a sign of movement, or a reject gate would fire all through a stop with nothing in view.
    """

    def __init__(self, config: Config, on_slip: Callable[[float], None]) -> None:
        self.top_speed = config.line.speed_mm_s or 0.0
        self._on_slip, self._slipped_mm = on_slip, 0.0
        self._is_web = config.line.kind == "web"
        has_two_sensors = config.encoder is not None and config.inputs.running is not None
        self._needs_proof = self._is_web or (
            any(gate.action == "pass" for gate in config.gates) and not has_two_sensors
        )
        self._speed = self._speed_from_rest = 0.0 if config.encoder else self.top_speed
        self._rest_lasts_s = LOOK_AGAIN_S + 3 / config.camera.fps
        self._silent_from = self._since = math.inf
        self._counted_at = self._frame_at = self._rest_until = self._window_from = -math.inf
        self._window_mm = 0.0
        self._may_have_moved = self._has_moved = self._should_count = False

    def count(self, at: float, mm: float) -> None:
        self.resume(at, abs(mm))
        interval, self._counted_at = max(at - self._counted_at, 1e-6), at
        self._speed = abs(mm) / interval
        self._since, self._silent_from = at, at + min(max(3 * interval, _LEAST_SILENCE_S), _MOST_SILENCE_S)
        self._window_mm += abs(mm)
        if (seconds := at - self._window_from) >= _SPEED_WINDOW_S:
            self.top_speed = max(self.top_speed, self._window_mm / seconds)
            self._window_from, self._window_mm = at, 0.0

    def expect_counts(self, at: float, running: bool) -> None:
        """The running input of a line that has an encoder too."""
        if at >= self.doubt_from:
            self._has_moved = True
        elif running and self.is_silent(at):
            self._since, self._speed = at, 0.0
        self._should_count = running

    def halt(self, at: float) -> None:
        if self._silent_from == math.inf:
            self._since = self._silent_from = at

    def resume(self, at: float, counted_mm: float = 0.0) -> None:
        self._slip(self.overrun_mm(at) - counted_mm)
        self._silent_from, self._rest_until = math.inf, -math.inf

    def see(self, captured: CapturedFrame, shows_rest: bool) -> None:
        previous, self._frame_at = self._frame_at, captured.exposed_at
        if shows_rest and self._silent_from < math.inf and captured.exposed_at > self._since:
            self._slip(self.overrun_mm(previous) if self._may_have_moved else 0.0)
            self._since, self._speed = captured.exposed_at, self._speed_from_rest
            self._rest_until = captured.exposed_at + self._rest_lasts_s
            return
        self._rest_until = -math.inf
        if self.is_silent(previous):
            self._may_have_moved = True
            self._has_moved |= captured.moved

    def is_silent(self, at: float) -> bool:
        """Whether the line seems at rest."""
        return at >= self._silent_from

    @property
    def doubt_from(self) -> float:
        is_suspect = self._needs_proof or self._has_moved or self._should_count
        return max(self._silent_from, self._rest_until) if is_suspect else math.inf

    def overrun_mm(self, at: float) -> float:
        return self._travel_mm(max(at - self._since, 0.0)) if at >= self.doubt_from else 0.0

    def uncounted_mm(self, at: float) -> float:
        """All the overrun since the start."""
        return self._slipped_mm + self.overrun_mm(at)

    def unnoticed_mm(self, at: float) -> float:
        """How far a web that is shown to be at rest could run before the picture says otherwise."""
        return (
            self._travel_mm(self._rest_lasts_s) if self._is_web and self._silent_from <= at < self._rest_until else 0.0
        )

    def _travel_mm(self, seconds: float) -> float:
        return seconds * min(self._speed + _ACCELERATION_MM_S2 * seconds / 2, self.top_speed)

    def _slip(self, mm: float) -> None:
        self._may_have_moved = self._has_moved = False
        if mm > 0:
            self._slipped_mm += mm
            self._on_slip(mm)
