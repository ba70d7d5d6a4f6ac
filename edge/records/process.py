"""The recorder's process. Its main thread hands each report on at once; other threads do all the waiting."""

from collections.abc import Iterator

from edge.config.schema import Config
from edge.line.messages import Note, Report, Status
from edge.records.recorder import KIND, Recorder
from edge.runtime import ipc
from edge.runtime.client import UnitClient
from edge.runtime.realtime import wall_offset
from edge.runtime.warning_reporter import Problems, WarningReporter

JUMP_S = 5.0


def serve(config: Config, reports: Iterator[Report], unit: UnitClient, tell: ipc.Tell) -> None:
    """`reports` begins with a status, and ends when the unit stops."""
    first = next(reports, None)
    if not isinstance(first, Status):
        return
    recorder, offset = Recorder(config, unit.frame, tell), wall_offset()

    def look() -> Problems:
        nonlocal offset
        if abs(jump := wall_offset() - offset) > JUMP_S:
            unit.send(Note("clock", f"the wall clock jumped by {jump:+.0f} s"))
        offset += jump
        return {KIND: recorder.problem()}

    warnings = WarningReporter(unit, look)
    try:
        for report in reports:
            if isinstance(report, Status):
                recorder.check()
                tell(ipc.Alive(recorder.losses))
            else:
                recorder.record(report, report.at + wall_offset(), first.run)
    finally:
        warnings.ended.set()
        recorder.close()
        tell(ipc.Alive(recorder.losses))
