"""Makes sense of the edges on the input pins."""

import math

from edge.config.schema import Config

_SETTLE_S = 0.1


class TriggerInput:
    """The leading edge counts, at its own time. Any edge within the debounce time of the last one is bounce."""

    def __init__(self, config: Config) -> None:
        self._active = config.trigger.edge == "rising"
        self._debounce_s = config.trigger.debounce_ms / 1e3
        self._last_edge = -math.inf

    def fires(self, level: bool, at: float) -> bool:
        was_quiet, self._last_edge = at - self._last_edge >= self._debounce_s, at
        return was_quiet and level == self._active


class RecipeInput:
    """A binary number, lowest bit first, that counts once it has stood still. 0 asks for nothing."""

    def __init__(self) -> None:
        self._number = 0
        self._settles = math.inf

    def change(self, bit: int, level: bool, at: float) -> None:
        self._number = self._number & ~(1 << bit) | level << bit
        self._settles = at + _SETTLE_S

    def settle(self) -> None:
        """What the pins say at the start counts at once, so that the unit never begins on another recipe."""
        self._settles = -math.inf

    def take(self, now: float) -> int:
        """The number, once, after each change. Otherwise 0."""
        if now < self._settles:
            return 0
        self._settles = math.inf
        return self._number
