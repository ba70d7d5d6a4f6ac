"""Opens the links that unit.toml asks for. One that cannot start is shown and tried again, and harms no other."""

from collections.abc import Callable

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.line.messages import Command, Event, Outcome, Reply
from edge.line.problems import Problem, ProblemKind
from edge.links.live import Link, Live


class LinkManager:
    def __init__(self, config: Config, live: Live, send: Callable[[Command], Reply]) -> None:
        self._config, self._live, self._send = config, live, send
        self._links: dict[ProblemKind, Link] = {}
        self.problems()

    @property
    def is_answering(self) -> bool:
        return all(link.is_answering for link in self._links.values())

    @property
    def has_unsent(self) -> bool:
        return any(link.has_unsent for link in self._links.values())

    def tell(self, report: Outcome | Event, wall_time: float) -> None:
        for link in self._links.values():
            link.tell(report, wall_time)

    def problems(self) -> dict[ProblemKind, Problem | None]:
        """Of each link, after another try at those that have not started."""
        found: dict[ProblemKind, Problem | None] = {}
        for kind in (ProblemKind.MODBUS, ProblemKind.MQTT, ProblemKind.METRICS):
            try:
                if kind not in self._links and (link := self._open(kind)):
                    self._links = self._links | {kind: link}  # `tell` may be going through the old one
                if kind in self._links:
                    found[kind] = self._links[kind].problem()
            except PickglassError as error:
                found[kind] = Problem.of(kind, error)
        return found

    def close(self) -> None:
        for link in self._links.values():
            link.close()

    def _open(self, kind: ProblemKind) -> Link | None:
        """Each library is loaded only if its link is on."""
        config = self._config
        if kind is ProblemKind.MODBUS and config.modbus:
            from edge.links.modbus import ModbusLink

            return ModbusLink(config.modbus, self._live, self._send)
        if kind is ProblemKind.MQTT and config.mqtt:
            from edge.links.mqtt import MqttLink

            return MqttLink(config.mqtt, self._live)
        if kind is ProblemKind.METRICS and config.metrics:
            from edge.links.metrics import MetricsLink

            return MetricsLink(config.metrics, self._live)
        return None
