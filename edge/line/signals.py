"""The outputs that tell a PLC what the unit is doing."""

import math

from edge.config.schema import SignalsConfig
from edge.line.health import Health
from edge.line.problems import ProblemKind


class Signals:
    def __init__(self, config: SignalsConfig, health: Health) -> None:
        self.beats = 0
        self._config, self._health = config, health
        self._until = {"pass": -math.inf, "reject": -math.inf, "camera trigger": -math.inf}
        self._next_beat = -math.inf

    def pulse(self, name: str, now: float, width_ms: float | None = None) -> None:
        self._until[name] = now + (width_ms or self._config.pulse_ms) / 1e3

    def advance(self, now: float, levels: dict[str, bool]) -> float:
        """Fill in `levels`, and return when they next change."""
        health, until = self._health, self._until
        state, is_answering = health.state, health.is_answering
        if is_answering and now >= self._next_beat:
            self.beats += 1
            self._next_beat = now + self._config.heartbeat_ms / 1e3
        levels["heartbeat"] = is_answering and self.beats % 2 == 1
        levels["ready"] = state == "ready"
        levels["fault"] = state in ("fault", "no recipe")
        levels["line stop"] = health.has_fault(ProblemKind.LINE_STOP)
        levels["camera trigger"] = now < until["camera trigger"]
        levels["reject"] = now < until["reject"]
        levels["pass"] = until["reject"] <= now < until["pass"]
        return min((moment for moment in (self._next_beat, *until.values()) if moment > now), default=math.inf)
