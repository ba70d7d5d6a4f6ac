"""What the pages show of the running unit. Each thing is made once for all viewers, and only when one asks."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.inspection.verdict import Reason
from edge.line.messages import FrameRef, Status
from edge.line.problems import ProblemKind
from edge.panel.catalogue import Catalogue
from edge.panel.charts import score_chart
from edge.panel.focus_exposure import FocusExposure, measure
from edge.panel.headline import Headline, headline, shown_outcome
from edge.panel.pictures import jpeg, verdict_of
from edge.panel.rendering import render_part
from edge.records.history import Filter, History
from edge.records.rolls import Rolls
from edge.records.rows import Totals
from edge.runtime.client import UnitClient

TREND_LENGTH = 200
_PARTS = "live_parts.html"

Value = TypeVar("Value")


class Shared(Generic[Value]):
    """Calls `make` at most once in `seconds`, however many ask."""

    def __init__(self, make: Callable[[], Value], seconds: float) -> None:
        self._make, self._seconds = make, seconds
        self._lock = threading.Lock()
        self._expires = -math.inf

    def get(self) -> Value:
        with self._lock:
            if time.monotonic() >= self._expires:
                self._value = self._make()
                self._expires = time.monotonic() + self._seconds
            return self._value


@dataclass(frozen=True)
class LiveFrame:
    frame: FrameRef
    is_marked: bool
    content: bytes


class LiveView:
    """`now` and `lately` are the Live page's parts as HTML by name. `picture` goes with `now`."""

    def __init__(self, config: Config, unit: UnitClient, history: History, rolls: Rolls, catalogue: Catalogue) -> None:
        self._unit, self._history, self._rolls, self._catalogue = unit, history, rolls, catalogue
        self._config = config
        self._measured: FocusExposure | None = None
        self.picture: LiveFrame | None = None
        self.now = Shared(self._now, 0.2)
        self.lately = Shared(self._lately, 1.0)
        self.focus_exposure = Shared(self._measure, 0.25)

    def _now(self) -> dict[str, str]:
        try:
            status = self._unit.status()
        except PickglassError as error:
            self.picture = None
            return {"state": render_part(_PARTS, "state", Headline("fault", "Stopped", error.cause, error.cure))}
        self._update_picture(status)
        totals = Totals(status.counts.passed, status.counts.rejected)
        return {
            "state": render_part(_PARTS, "state", headline(status)),
            "warnings": render_part(_PARTS, "warnings", status),
            "recipe": render_part(_PARTS, "recipe", status.recipe),
            "counts": render_part(_PARTS, "counts", totals, status.position_mm),
            "budget": render_part(_PARTS, "budget", status.latency),
        }

    def _update_picture(self, status: Status) -> None:
        """The headline's frame with its marks; or, if there is none or it is gone, whatever the camera sees."""
        outcome = shown_outcome(status)
        judged = [(outcome.frame, verdict_of(outcome))] if outcome else []
        for ref, verdict in [*judged, (status.newest_frame, None)]:
            if self.picture and (self.picture.frame, self.picture.is_marked) == (ref, bool(verdict)):
                return
            if ref and (frame := self._unit.frame(ref)) is not None:
                self.picture = LiveFrame(ref, bool(verdict), jpeg(frame, verdict))
                return

    def _lately(self) -> dict[str, str]:
        with suppress(PickglassError):  # the recorder's own warning names the trouble
            entries = self._history.page(limit=TREND_LENGTH)
            rejects = self._history.page(Filter(reason=Reason.DEFECT, saved=True), limit=4)
            return {
                "trend": render_part(_PARTS, "trend", score_chart(entries), self._config.records.enabled),
                "rejects": render_part(_PARTS, "rejects", [entry for entry in rejects if entry.frame]),
                "roll": render_part(_PARTS, "roll", self._rolls.current()),
            }
        return dict.fromkeys(("trend", "rejects", "roll"), "")

    def _measure(self) -> FocusExposure | None:
        status = self._unit.status()
        if any(fault.kind is ProblemKind.CAMERA for fault in status.faults):
            self._measured = None  # nobody should focus on an old picture
        elif status.newest_frame and (frame := self._unit.frame(status.newest_frame)) is not None:
            self._measured = measure(frame, self._catalogue.manifest(status.recipe.digest) if status.recipe else None)
        return self._measured
