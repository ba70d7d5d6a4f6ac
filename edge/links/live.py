"""What all links show: the latest word from the unit."""

import socket
import time
from typing import Protocol

from edge.config.schema import Config
from edge.line.messages import Event, Outcome, RecipeInfo, Status
from edge.line.problems import Problem

SILENT_S = 2.0
SILENT = "not answering"
STATES = (SILENT, "starting", "no recipe", "ready", "trial", "fault", "stopped")  # the order gives the Modbus codes


class Live:
    """One thread writes it; each attribute is replaced whole, so any thread may read."""

    def __init__(self, config: Config, status: Status) -> None:
        self.name = config.name or socket.gethostname()
        self.losses: dict[str, int] = {}
        self._recipes: dict[str | None, RecipeInfo] = {}
        self.update(status)

    def update(self, status: Status) -> None:
        self.status = status
        if status.recipe:
            self._recipes[status.recipe.digest] = status.recipe

    def recipe_of(self, outcome: Outcome) -> RecipeInfo | None:
        """Just after a swap, frames that were in flight still have the old one."""
        return self._recipes.get(outcome.recipe) if outcome.recipe else self.status.recipe

    @property
    def state(self) -> str:
        """A frozen controller must not go on looking ready because this process still answers."""
        status = self.status
        return SILENT if status.state != "stopped" and time.monotonic() - status.at > SILENT_S else status.state


class Link(Protocol):
    """Making one raises PickglassError if it cannot start. Only `close` may wait."""

    def tell(self, report: Outcome | Event, wall_time: float) -> None: ...

    def problem(self) -> Problem | None: ...

    def close(self) -> None: ...
