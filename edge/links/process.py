"""The links' process. It shares nothing with the recorder, so a slow disk cannot keep a PLC waiting."""

import threading
from collections.abc import Iterator

from edge.config.schema import Config
from edge.line.messages import Outcome, Report, Status
from edge.links.link_manager import LinkManager
from edge.links.live import Live
from edge.runtime import ipc
from edge.runtime.client import UnitClient
from edge.runtime.realtime import wall_offset
from edge.runtime.warning_reporter import WarningReporter

CLOSE_S = 2.0


def serve(config: Config, reports: Iterator[Report | ipc.Earlier], unit: UnitClient, tell: ipc.Tell) -> None:
    """`reports` begins with earlier results and a status, and ends when the unit stops."""
    earlier = []
    while isinstance(first := next(reports, None), ipc.Earlier):
        earlier.append(first.outcome)
    if not isinstance(first, Status):
        return
    live = Live(config, first, earlier)
    links = LinkManager(config, live, unit.send)
    warnings, taken = WarningReporter(unit, links.problems), 0

    def tell_progress() -> None:
        if links.is_answering:
            tell(ipc.Alive(live.losses))
        if not links.has_unsent:
            tell(ipc.Progress(taken, taken))

    try:
        for report in reports:
            if isinstance(report, Status):
                live.update(report)
                tell_progress()
            elif not isinstance(report, ipc.Earlier):
                taken += 1
                if isinstance(report, Outcome):
                    live.add(report)
                links.tell(report, report.at + wall_offset())
    finally:
        warnings.ended.set()
        closing = threading.Thread(target=links.close, daemon=True)
        closing.start()
        closing.join(CLOSE_S)
        tell_progress()
