"""Takes the unit's reports and never waits for the disk: chooses frames, bounds the queues, counts what is lost."""

import math
import time
from collections.abc import Callable

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.verdict import Reason
from edge.line.messages import Event, FrameRef, Outcome
from edge.line.problems import Problem, ProblemKind
from edge.records.database import HistoryFolder
from edge.records.database_thread import DatabaseThread
from edge.records.frame_file import Snapshot
from edge.records.frames import FrameSaver
from edge.records.writer import QueuedReport
from edge.runtime import ipc
from edge.runtime.ring import map_of

MOST_OUTCOMES = 20_000  # waiting for the disk
MOST_EVENTS = 2000  # beyond those, so that the end of a roll is not lost among its outcomes
MOST_FRAME_BYTES = 48_000_000
UNJUDGED_EVERY_S = 10.0  # a covered lens must not push real defects off the disk
CLOSE_S = 2.5
STALLED_S = 10.0
SHOWN_S = 600.0
KIND = ProblemKind.RECORDS


class Recorder:
    def __init__(self, config: Config, fetch: Callable[[FrameRef], Array | None], tell: ipc.Tell) -> None:
        self._fetch, self._pass_every_s = fetch, config.records.save_pass_every_s
        folder = HistoryFolder(config.data)
        self._frames = FrameSaver(folder, config.records.quota_mb * 1e6)
        self._database = DatabaseThread(config, self._frames, tell)
        self._saved_at: dict[Reason | None, float] = {}
        self._lost_reports = self._lost_frames = self._taken_bytes = 0
        self._root = folder.root
        self._shown, self._shown_until = 0, -math.inf

    def record(self, report: Outcome | Event, wall_time: float, run: str) -> None:
        is_outcome = isinstance(report, Outcome)
        if len(self._database.waiting) >= MOST_OUTCOMES + (0 if is_outcome else MOST_EVENTS):
            self._lost_reports += 1
        else:
            snapshot = self._frame_of(report) if isinstance(report, Outcome) else None
            self._database.waiting.append(QueuedReport(report, wall_time, run, snapshot, self._database.offered + 1))
        self._database.offered += 1

    @property
    def losses(self) -> dict[str, int]:
        """Since the recorder started."""
        return {
            "records": self._lost_reports,
            "frames": self._lost_frames + self._frames.lost,
            "databases": len(self._database.set_aside),
        }

    def check(self) -> None:
        """Raise if a thread has died, so that the unit starts this process afresh."""
        if not self._database.is_alive or self._frames.has_died:
            raise PickglassError("recording stopped on an unexpected error", "see the unit's log")

    def problem(self) -> Problem | None:
        """What to show now. A loss stays on show for a while after it has stopped."""
        losses, now = self.losses, time.monotonic()
        if sum(losses.values()) != self._shown:
            self._shown, self._shown_until = sum(losses.values()), now + SHOWN_S
        lost = f"{losses['records']} records and {losses['frames']} frames have been lost"
        stalled = PickglassError("the disk does not answer") if now - self._database.active_at > STALLED_S else None
        if trouble := stalled or self._database.trouble or self._frames.trouble:
            cause, cure = (trouble.cause, trouble.cure) if isinstance(trouble, PickglassError) else (trouble, "")
            return Problem(KIND, f"cannot record ({cause}); {lost}", cure or f"check the disk that holds {self._root}")
        if self._frames.disk_is_short:
            return Problem(KIND, "the disk is nearly full, so old records go early", "free space, or lower quota_mb")
        if now > self._shown_until:
            return None
        if self._database.set_aside:
            cause = f"the history was damaged and a new one has begun; {lost}"
            return Problem(KIND, cause, f"check the card; the old database is in {self._database.set_aside[-1]}")
        return Problem(KIND, lost, "check the disk's speed and free space, and why so many frames are rejected")

    def close(self) -> None:
        self._database.close(CLOSE_S)

    def _frame_of(self, outcome: Outcome) -> Snapshot | None:
        if outcome.frame is None or outcome.is_gap or not self._is_due(outcome):
            return None
        has_room = self._taken_bytes - self._frames.handled_bytes < MOST_FRAME_BYTES
        pixels = self._fetch(outcome.frame) if has_room else None
        if pixels is None:
            self._lost_frames += outcome.reason is Reason.DEFECT  # for a sample, the next frame will do
            return None
        self._taken_bytes += pixels.nbytes
        self._saved_at[outcome.reason] = outcome.at
        return Snapshot(pixels, self._fetch(map_of(outcome.frame)), outcome.pose)

    def _is_due(self, outcome: Outcome) -> bool:
        if outcome.reason is Reason.DEFECT:
            return True
        every_s = self._pass_every_s if outcome.passed else UNJUDGED_EVERY_S
        return outcome.at - self._saved_at.get(outcome.reason, -math.inf) >= every_s
