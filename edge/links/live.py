"""What all links show: the latest word from the unit."""

import socket
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable

from edge.config.schema import Config
from edge.line.messages import Event, Outcome, Status
from edge.line.problems import Problem
from edge.links import registers

SILENT_S = 2.0
MQTT_LOSSES = "mqtt messages"


class Live:
    """Each attribute and each result is replaced whole, so any thread may read."""

    def __init__(self, config: Config, status: Status, earlier: Iterable[Outcome] = ()) -> None:
        self.name = config.name or socket.gethostname()
        self.status = status
        self.losses: dict[str, int] = {}
        self.results: dict[int, list[int]] = {}
        self._updating = threading.Lock()
        for outcome in earlier:
            self.add(outcome)

    def update(self, status: Status) -> None:
        """The reply to a request may overtake the statuses that are on their way."""
        with self._updating:
            if status.serial >= self.status.serial:
                self.status = status

    def add(self, outcome: Outcome) -> None:
        self.results.update(registers.result_words(outcome))

    @property
    def state(self) -> str:
        """A frozen controller must not go on looking ready because this process still answers."""
        status = self.status
        return (
            registers.SILENT if status.state != "stopped" and time.monotonic() - status.at > SILENT_S else status.state
        )


class Link(ABC):
    """Making one raises PickglassError if it cannot start. Only `close` may wait."""

    @property
    def is_answering(self) -> bool:
        return True

    @property
    def has_unsent(self) -> bool:
        return False

    def tell(self, report: Outcome | Event, wall_time: float) -> None:
        """For a link that sends each report."""
        return

    def problem(self) -> Problem | None:
        return None

    @abstractmethod
    def close(self) -> None: ...
