"""The recorder-and-links process. Its main thread hands each report on at once; other threads do all the waiting."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.line.messages import Note, Outcome, Report, SetWarning, Status
from edge.line.problems import Problem, ProblemKind
from edge.links.link_manager import LinkManager
from edge.links.live import Live
from edge.records.recorder import KIND, Recorder
from edge.runtime.client import UnitClient

WATCH_S = 0.5
JUMP_S = 5.0
CLOSE_S = 2.0


def serve(config: Config, reports: Iterator[Report], unit: UnitClient) -> None:
    """`reports` begins with a status, and ends when the unit stops."""
    first = next(reports, None)
    if not isinstance(first, Status):
        return
    live = Live(config, first)
    recorder = Recorder(config, unit.frame) if config.records.enabled else None
    links = LinkManager(config, live, unit.send)
    watch = _WarningReporter(unit, live, recorder, links)
    try:
        for report in reports:
            if isinstance(report, Status):
                live.update(report)
                if recorder:
                    recorder.check()
                continue
            wall_time = report.at + _wall_offset()
            if recorder:
                recipe = live.recipe_of(report) if isinstance(report, Outcome) else None
                recorder.record(report, wall_time, live.status.run, recipe)
            links.tell(report, wall_time)
    finally:
        watch.ended.set()
        closing = threading.Thread(target=links.close, daemon=True)
        closing.start()
        if recorder:
            recorder.close()
        closing.join(CLOSE_S)


def _wall_offset() -> float:
    return time.time() - time.monotonic()


class _WarningReporter:
    """Tells the unit, and through it the operator, what is wrong in this process."""

    def __init__(self, unit: UnitClient, live: Live, recorder: Recorder | None, links: LinkManager) -> None:
        self.ended = threading.Event()
        self._unit, self._live, self._recorder, self._links = unit, live, recorder, links
        self._shown: dict[ProblemKind, Problem | None] = {}
        self._offset = _wall_offset()
        threading.Thread(target=self._run, name="watch", daemon=True).start()

    def _run(self) -> None:
        while not self.ended.wait(WATCH_S):
            problems = self._links.problems()
            if self._recorder:
                problems[KIND] = self._recorder.problem()
                self._live.losses.update(self._recorder.losses)
            with suppress(PickglassError):  # the unit is stopping, or will hear it next time
                for kind, problem in problems.items():
                    self._show(kind, problem)
                self._note_clock()

    def _show(self, kind: ProblemKind, problem: Problem | None) -> None:
        if kind not in self._shown or problem != self._shown[kind]:
            self._unit.send(SetWarning(kind, problem))
            self._shown[kind] = problem

    def _note_clock(self) -> None:
        offset = _wall_offset()
        if abs(offset - self._offset) > JUMP_S:
            self._unit.send(Note("clock", f"the wall clock jumped by {offset - self._offset:+.0f} s"))
        self._offset = offset
