"""What the pages show of the running unit. Each thing is made once for all viewers, and only when one asks."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, TypeVar

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.inspection.verdict import Reason, Verdict
from edge.line.messages import GetStatus, Status
from edge.line.problems import ProblemKind
from edge.panel.catalogue import Catalogue
from edge.panel.charts import score_chart
from edge.panel.focus_exposure import FocusExposure, measure
from edge.panel.headline import faults_in_order, headline, shown_outcome
from edge.panel.pictures import annotated, verdict_of
from edge.panel.rendering import render_part
from edge.recipe.manifest import Manifest
from edge.records.frame_file import Snapshot
from edge.records.history import Filter, History
from edge.records.rolls import Rolls
from edge.records.rows import Totals
from edge.runtime.client import UnitClient
from edge.runtime.ring import map_of

TREND_LENGTH = 200
_PATIENCE_S = 1.0  # well within the time after which a page says that it has no contact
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
    """`name` changes whenever the picture does."""

    name: str
    snapshot: Snapshot
    verdict: Verdict | None
    manifest: Manifest | None

    @cached_property
    def with_map(self) -> bytes:
        return annotated(self.snapshot, self.verdict, self.manifest)

    @cached_property
    def without_map(self) -> bytes:
        return annotated(replace(self.snapshot, anomaly_map=None), self.verdict, self.manifest)


class LiveView:
    """`now` and `lately` are the Live page's parts as HTML by name. `picture` goes with `now`.

    `status` is None while the controller does not answer.
    """

    def __init__(self, config: Config, unit: UnitClient, history: History, rolls: Rolls, catalogue: Catalogue) -> None:
        self._unit, self._history, self._rolls, self._catalogue = unit, history, rolls, catalogue
        self._config = config
        self._measured: FocusExposure | None = None
        self.picture: LiveFrame | None = None
        self.status = Shared(self._status, 0.1)
        self.now = Shared(self._now, 0.2)
        self.lately = Shared(self._lately, 1.0)
        self.focus_exposure = Shared(self._measure, 0.25)

    def banner(self) -> str:
        """What every other page says while the unit is not sorting."""
        status = self.status.get()
        return render_part(_PARTS, "banner", headline(status), bool(status and status.trial))

    def _status(self) -> Status | None:
        with suppress(PickglassError):
            return self._unit.send(GetStatus(), _PATIENCE_S).status
        return None

    def _now(self) -> dict[str, str]:
        status = self.status.get()
        parts = {"state": render_part(_PARTS, "state", headline(status))}
        if status is None:
            self.picture = None
            return parts | dict.fromkeys(("warnings", "recipe", "counts", "budget"), "")
        self._update_picture(status)
        totals = Totals(status.counts.passed, status.counts.rejected)
        return parts | {
            "warnings": render_part(_PARTS, "warnings", status, faults_in_order(status)[1:]),
            "recipe": render_part(_PARTS, "recipe", status.recipe),
            "counts": render_part(_PARTS, "counts", totals, status.position_mm),
            "budget": render_part(_PARTS, "budget", status.latency),
        }

    def _update_picture(self, status: Status) -> None:
        """The headline's frame with its marks; or, if there is none or it is gone, whatever the camera sees."""
        outcome = shown_outcome(status) if headline(status).tone in ("pass", "reject") else None
        choices = [(outcome.frame, outcome)] if outcome else []
        for ref, judged in [*choices, (status.newest_frame, None)] if _has_camera(status) else ():
            if ref is None:
                continue
            name, recipe = f"{ref.serial}-{judged.part if judged else 0}", judged.recipe if judged else status.recipe
            if self.picture and self.picture.name == name:
                return
            if (frame := self._unit.frame(ref)) is not None:
                snapshot = Snapshot(frame, self._unit.frame(map_of(ref)), judged.pose) if judged else Snapshot(frame)
                manifest = self._catalogue.manifest(recipe.digest if recipe else None)
                self.picture = LiveFrame(name, snapshot, verdict_of(judged) if judged else None, manifest)
                return
        if not _has_camera(status) or (self.picture and self.picture.verdict):
            self.picture = None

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
        status = self.status.get()
        if status is None or not _has_camera(status):
            self._measured = None  # nobody should focus on an old picture
        elif status.newest_frame and (frame := self._unit.frame(status.newest_frame)) is not None:
            self._measured = measure(frame, self._catalogue.manifest(status.recipe.digest) if status.recipe else None)
        return self._measured


def _has_camera(status: Status) -> bool:
    return all(fault.kind is not ProblemKind.CAMERA for fault in status.faults)
