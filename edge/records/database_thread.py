"""The thread that owns the database. It commits what has queued up, prunes, and outlasts what befalls the disk."""

import math
import sqlite3
import threading
import time
from collections import deque
from pathlib import Path
from typing import TypeVar

import msgspec

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.records import quota
from edge.records.database import HistoryFolder, is_damage, open_for_recording, set_aside
from edge.records.frames import FrameSaver
from edge.records.schema import set_column
from edge.records.writer import QueuedReport, Writer
from edge.runtime import ipc

COMMIT_S = 0.3  # leaves most of a second for the commit itself
MOST_PER_COMMIT = 2000
PRUNE_S = 0.05
FRAMES_CLOSE_S = 1.5
REPLACE_S = 600.0  # a dying card damages each new database too, and must not fill up with them

T = TypeVar("T")


class DatabaseThread:
    """`trouble` says why nothing can be written, while that lasts. Reports stay in `waiting` until it ends.

    `offered` counts the reports that have come. The controller hears how many of them are settled.
    """

    def __init__(self, config: Config, frames: FrameSaver, tell: ipc.Tell) -> None:
        self.waiting: deque[QueuedReport] = deque()
        self.offered = 0
        self._tell, self._told = tell, ipc.Progress(0, 0)
        self.trouble: Exception | None = None
        self.set_aside: list[Path] = []
        self.active_at = time.monotonic()
        self._folder, self._frames = HistoryFolder(config.data), frames
        self._writer = Writer(config)
        self._db: sqlite3.Connection | None = None
        self._replaced_at = -math.inf
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="database", daemon=True)
        self._thread.start()

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def close(self, timeout: float) -> None:
        self._closing.set()
        self._thread.join(timeout)

    def _run(self) -> None:
        self._attempt()
        while not self._closing.wait(COMMIT_S):
            self._attempt()
        self._attempt()
        self._frames.close(FRAMES_CLOSE_S)
        self._attempt()
        self._disconnect()

    def _attempt(self) -> None:
        try:
            try:
                self._store(self._connection())
            except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
                if not is_damage(error) or time.monotonic() < self._replaced_at + REPLACE_S:
                    raise
                self._replace_database()
            self.trouble = None
        except (sqlite3.Error, msgspec.DecodeError, OSError, PickglassError) as error:
            self._disconnect()
            self.trouble = error.with_traceback(None)
        self.active_at = time.monotonic()
        self._tell_progress()

    def _tell_progress(self, risked: int = 0) -> None:
        offered = self.offered  # read first, since another thread appends meanwhile
        settled = self.waiting[0].serial - 1 if self.waiting else offered
        if (progress := ipc.Progress(settled, max(risked, settled))) != self._told:
            self._tell(progress)
            self._told = progress

    def _connection(self) -> sqlite3.Connection:
        if not self._folder.database.exists():  # somebody has removed it
            self._disconnect()
        if self._db is None:
            self._db = open_for_recording(self._folder)
            self._writer.begin(self._db)
            self._frames.start()
        if self._folder.suspect.exists():
            self._folder.suspect.unlink()
            if self._db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                self._replace_database()
                return self._connection()
        return self._db

    def _replace_database(self) -> None:
        self._disconnect()
        self.set_aside.append(set_aside(self._folder))
        self._replaced_at = time.monotonic()

    def _disconnect(self) -> None:
        if self._db is not None:
            self._db.close()
            self._db = None

    def _store(self, db: sqlite3.Connection) -> None:
        share = quota.DATABASE_SHARE * self._frames.room
        while self.waiting:
            batch = _first(self.waiting)
            self._tell_progress(risked=batch[-1].serial)
            for entry, snapshot in self._writer.write(db, batch, quota.roll_rows(share)):
                self._frames.save(entry.id, entry.reason is None, snapshot)
            _drop(self.waiting, len(batch))
            self._tell_progress()
            if len(batch) < MOST_PER_COMMIT:
                break
        changes = _first(self._frames.changes)
        until = time.monotonic() + PRUNE_S
        with db:
            set_column(db, "saved", dict(changes))
            while quota.prune(db, share) and time.monotonic() < until:
                pass
        _drop(self._frames.changes, len(changes))


def _first(queue: deque[T]) -> list[T]:
    """By index, because another thread appends meanwhile."""
    return [queue[index] for index in range(min(len(queue), MOST_PER_COMMIT))]


def _drop(queue: deque[T], count: int) -> None:
    for _ in range(count):
        queue.popleft()
