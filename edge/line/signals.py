"""The outputs that tell a PLC what the unit is doing."""

import math
from collections import deque

from edge.config.schema import Config
from edge.line.health import Health
from edge.line.problems import ProblemKind

_MOST_WAITING = 256
_PAUSE = 0.5  # of a pulse's width


class Signals:
    """Each part gets a PASS or REJECT pulse of its own, in order. A web's pulses run together, and reject wins."""

    def __init__(self, config: Config, health: Health) -> None:
        self.beats = 0
        self._config, self._health = config.signals, health
        self._until = {"pass": -math.inf, "reject": -math.inf, "camera trigger": -math.inf}
        self._next_beat = self._next_pulse = -math.inf
        self._takes_turns = config.line.kind == "parts" and not config.outputs.keys().isdisjoint(("pass", "reject"))
        self._waiting: deque[str] = deque()
        self._is_pulsing = False
        self._width_s = config.signals.pulse_ms / 1e3
        if self._takes_turns and config.trigger.source == "free":  # pulses must come faster than parts do
            self._width_s = min(self._width_s, 0.6 / config.camera.fps / config.line.lanes)

    @property
    def is_idle(self) -> bool:
        return not (self._waiting or self._is_pulsing)

    def verdict(self, passed: bool, now: float) -> bool:
        """False if too many pulses wait, so that this one is lost."""
        name = "pass" if passed else "reject"
        if not self._takes_turns:
            self._until[name] = now + self._width_s
        elif len(self._waiting) < _MOST_WAITING:
            self._waiting.append(name)
        else:
            return False
        return True

    def fire_camera(self, now: float, width_ms: float | None) -> None:
        self._until["camera trigger"] = now + (width_ms or self._config.pulse_ms) / 1e3

    def advance(self, now: float, levels: dict[str, bool]) -> float:
        """Fill in `levels`, and return when they next change."""
        health, until = self._health, self._until
        state, is_answering = health.state, health.is_answering and not health.has_stopped
        if is_answering and now >= self._next_beat:
            self.beats += 1
            self._next_beat = now + self._config.heartbeat_ms / 1e3
        if self._is_pulsing and now >= max(until["pass"], until["reject"]):
            self._next_pulse = now + _PAUSE * self._width_s  # from the real fall, which may be late
        elif self._waiting and not self._is_pulsing and now >= self._next_pulse:
            until[self._waiting.popleft()] = now + self._width_s
        levels["heartbeat"] = is_answering and self.beats % 2 == 1
        levels["ready"] = state == "ready"
        levels["fault"] = state in ("fault", "no recipe")
        levels["line stop"] = health.has_fault(ProblemKind.LINE_STOP)
        levels["camera trigger"] = now < until["camera trigger"]
        levels["reject"] = now < until["reject"]
        levels["pass"] = until["reject"] <= now < until["pass"]
        self._is_pulsing = levels["pass"] or levels["reject"]
        moments = (self._next_beat, self._next_pulse if self._waiting else now, *until.values())
        return min((moment for moment in moments if moment > now), default=math.inf)
