"""Prometheus metrics, read from the latest status at each scrape."""

from collections import Counter
from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from edge.config.schema import MetricsConfig
from edge.errors import PickglassError
from edge.inspection.verdict import Reason
from edge.links.live import Link, Live
from edge.links.registers import STATES


class MetricsLink(Link):
    def __init__(self, config: MetricsConfig, live: Live) -> None:
        self._live = live
        registry = CollectorRegistry()
        registry.register(self)
        try:
            self._server, _ = start_http_server(config.port, config.host, registry)
        except OSError as error:
            raise PickglassError(
                f"metrics cannot be served on {config.host} port {config.port} ({error.strerror})",
                "give [metrics] an address of this board and a free port",
            ) from error

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def collect(self) -> Iterator[Metric]:
        status, state = self._live.status, self._live.state
        counts, latency, recipe = status.counts, status.latency, status.recipe
        info = GaugeMetricFamily("pickglass_info", "The unit and its recipe", labels=["unit", "recipe", "revision"])
        info.add_metric([self._live.name, *((recipe.name, str(recipe.revision)) if recipe else ("", ""))], 1)
        yield info
        yield _family("state", "1 for the present state", {name: name == state for name in STATES}, "state")
        yield _family("faults", "Present faults", Counter(fault.kind.value for fault in status.faults), "kind")
        yield _family(
            "warnings", "Present warnings", Counter(warning.kind.value for warning in status.warnings), "kind"
        )
        yield _family("line_stop", "1 while the line-stop output is on", status.line_stop)
        yield _family("heartbeat_total", "Counts while camera and workers answer", status.heartbeat)
        yield _family("frames_total", "Frames from the camera", counts.frames)
        yield _family("dropped_frames_total", "Frames that were dropped", counts.dropped_frames)
        yield _family("passed_total", "Parts or stretches that passed", counts.passed)
        rejected = {reason.value: 0 for reason in Reason} | counts.rejected  # a rate needs the zero before the first
        yield _family("rejected_total", "Parts or stretches that were rejected", rejected, "reason")
        yield _family("defects_total", "Defects found", counts.defects)
        yield _family("uninspected_meters_total", "Web that was not inspected", counts.uninspected_mm / 1e3)
        yield _family("missed_pulses_total", "Gate pulses that could not be given", counts.missed_pulses)
        yield _family("restarts_total", "Processes that the unit has replaced", counts.restarts)
        losses = status.losses | {"reports": counts.lost_reports}
        yield _family("lost_total", "What could not be stored or sent", losses, "what")
        recent = {"p50": latency.p50_ms / 1e3, "p99": latency.p99_ms / 1e3, "max": latency.max_ms / 1e3}
        yield _family("latency_seconds", "From arrival to verdict, over recent frames", recent, "statistic")
        yield _family("budget_seconds", "The limit of that latency", latency.budget_ms / 1e3)


def _family(name: str, meaning: str, values: float | Mapping[str, float], label: str = "") -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    if not isinstance(values, Mapping):
        return kind(f"pickglass_{name}", meaning, values)
    family = kind(f"pickglass_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
