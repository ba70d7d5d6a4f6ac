"""Makes sense of the edges on the trigger's pin."""

import math

from edge.config.schema import Config


class TriggerInput:
    """The leading edge counts, at its own time. Any edge within the debounce time of the last one is bounce."""

    def __init__(self, config: Config) -> None:
        self._active = config.trigger.edge == "rising"
        self._debounce_s = config.trigger.debounce_ms / 1e3
        self._last_edge = -math.inf

    def fires(self, level: bool, at: float) -> bool:
        was_quiet, self._last_edge = at - self._last_edge >= self._debounce_s, at
        return was_quiet and level == self._active
