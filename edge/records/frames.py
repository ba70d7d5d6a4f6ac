"""Saved frames, as lossless PNG files. They have a thread of their own, so that outcomes never wait behind them."""

import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from edge.errors import PickglassError
from edge.records import quota
from edge.records.database import WAL_BYTES, HistoryFolder
from edge.records.frame_file import Snapshot, write_snapshot

PASSES_SHARE = 0.25  # of the frames' room, when rejects want the rest
LEAST_FILE_BYTES = 16_384  # what a file is charged at least, which bounds their number
HEADROOM_BYTES = 2 * WAL_BYTES  # for the database to grow between two looks at it
SURVEY_S = 2.0


class _Shelf:
    """The files of one folder, oldest first."""

    def __init__(self) -> None:
        self.files: deque[tuple[int, int]] = deque()
        self.bytes = 0

    def add(self, path: Path) -> None:
        size = max(quota.bytes_of([path]), LEAST_FILE_BYTES)
        self.files.append((int(path.stem), size))
        self.bytes += size


class FrameSaver:
    """`changes` tells the database which outcomes gained (True) or lost their frame."""

    def __init__(self, folder: HistoryFolder, quota_bytes: float) -> None:
        self.changes: deque[tuple[int, bool]] = deque()
        self.room = quota_bytes
        self.disk_is_short = False
        self.trouble: Exception | None = None
        self.lost = 0
        self.handled_bytes = 0
        self._folder, self._quota_bytes = folder, quota_bytes
        self._passes, self._rejects = _Shelf(), _Shelf()
        self._waiting: SimpleQueue[tuple[int, bool, Snapshot] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="frames", daemon=True)

    @property
    def has_died(self) -> bool:
        return self._thread.ident is not None and not self._thread.is_alive()

    def start(self) -> None:
        """Only once the database is known to be ours: a newer release's frames are not ours to remove."""
        if self._thread.ident is None:
            self._thread.start()

    def save(self, outcome: int, passed: bool, snapshot: Snapshot) -> None:
        self._waiting.put((outcome, passed, snapshot))

    def close(self, timeout: float) -> None:
        self._waiting.put(None)
        if self._thread.ident is not None:
            self._thread.join(timeout)

    def _run(self) -> None:
        with suppress(OSError):
            for unfinished in [*self._folder.passes.glob(".*.part"), *self._folder.rejects.glob(".*.part")]:
                unfinished.unlink()
        for path in self._folder.saved_frames():
            (self._passes if path.parent == self._folder.passes else self._rejects).add(path)
        survey_at = 0.0
        while True:
            if time.monotonic() >= survey_at:
                self._survey()
                survey_at = time.monotonic() + SURVEY_S
            try:
                job = self._waiting.get(timeout=SURVEY_S)
            except Empty:
                continue
            if job is None:
                return
            self._write(*job)

    def _survey(self) -> None:
        with suppress(OSError):  # whatever is wrong with the disk shows at the next write
            used = self._passes.bytes + self._rejects.bytes + quota.bytes_of(self._folder.database_files)
            self.room, self.disk_is_short = quota.room(self._folder, self._quota_bytes, used)
            self._make_room(0)

    def _write(self, outcome: int, passed: bool, snapshot: Snapshot) -> None:
        path = self._folder.frame(outcome, passed=passed)
        try:
            if not self._make_room(snapshot.pixels.nbytes):
                raise PickglassError("a frame is larger than the quota leaves room for", "raise quota_mb")
            write_snapshot(path, snapshot)
            (self._passes if passed else self._rejects).add(path)
            self.changes.append((outcome, True))
            self.trouble = None
        except (PickglassError, OSError) as error:
            self.lost += 1
            self.trouble = error.with_traceback(None)
        self.handled_bytes += snapshot.pixels.nbytes

    def _make_room(self, size: int) -> bool:
        room = self.room - quota.bytes_of(self._folder.database_files) - HEADROOM_BYTES - size
        if room < 0 < size:
            return False
        while self._passes.bytes + self._rejects.bytes > max(room, 0):
            passed = self._passes.bytes > PASSES_SHARE * max(room, 0) or not self._rejects.files
            kept = self._passes if passed else self._rejects
            outcome, freed = kept.files[0]
            self._folder.frame(outcome, passed=passed).unlink(missing_ok=True)
            kept.files.popleft()
            kept.bytes -= freed
            self.changes.append((outcome, False))
        return True
