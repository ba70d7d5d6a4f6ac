"""Puts the unit's reports into the database, a transaction at a time."""

import math
import socket
import sqlite3
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.inspection.verdict import UNJUDGED_SCORE
from edge.line.messages import Event, Outcome
from edge.records import batch_writer, roll_writer
from edge.records.database import HistoryFolder
from edge.records.frame_file import Snapshot
from edge.records.marks import restore_marks
from edge.records.rolls import freeze_old_reports, open_roll, save_roll
from edge.records.rows import GAP, Entry, Roll
from edge.records.schema import insert_entries

MOST_ROLL_ROWS = 100_000  # defects and stretches; a roll that nobody ends goes on as a new one
MOST_HOURS = 31 * 24  # and so does a batch
CONTINUED = " (continued)"


@dataclass(frozen=True, slots=True)
class QueuedReport:
    """A report, with what was known when it came."""

    report: Outcome | Event
    time: float
    run: str
    snapshot: Snapshot | None = None
    serial: int = 0


class Writer:
    """Outlives any one database, so that ids and the open roll carry on when a damaged one is replaced."""

    def __init__(self, config: Config) -> None:
        self._folder, self._rules = HistoryFolder(config.data), config.grading
        self._unit = config.name or socket.gethostname()
        self._last_id = 0
        self._roll: Roll | None = None

    def begin(self, db: sqlite3.Connection) -> None:
        """Take up a database that was just opened."""
        with db:
            if db.execute("SELECT 1 FROM outcomes UNION ALL SELECT 1 FROM rolls").fetchone() is None:
                with suppress(PickglassError):  # whoever lists the marks is told which file is damaged
                    restore_marks(db, self._folder)
                if self._roll:
                    save_roll(db, roll_writer.without_its_past(self._roll))
            freeze_old_reports(db, self._rules)
        # Frames are named by id, so no id may come twice, whatever became of the database.
        frames = [*self._folder.saved_frames()[-1:], *self._folder.marked.glob("*.png")]
        stored = db.execute("SELECT coalesce(max(last), 0) FROM spans").fetchone()[0]
        self._last_id = max(self._last_id, stored, *(int(path.stem) for path in frames if path.stem.isdecimal()))
        self._roll = open_roll(db)

    def write(
        self, db: sqlite3.Connection, batch: list[QueuedReport], most_roll_rows: float
    ) -> list[tuple[Entry, Snapshot]]:
        """Store the whole batch or none. Returns the frames to save."""
        entries: list[Entry] = []
        frames = []
        with db:
            db.execute("BEGIN IMMEDIATE")
            roll = open_roll(db)
            for queued in batch:
                if roll:
                    roll_writer.follow_run(db, roll, queued.run, queued.time)
                if isinstance(queued.report, Event):
                    roll = self._log(db, roll, queued.report, queued)
                    continue
                rows = roll.defects + roll.stretches if roll else 0
                if roll and (rows >= min(most_roll_rows, MOST_ROLL_ROWS) or len(roll.hours) > MOST_HOURS):
                    roll = self._continue(db, roll, queued)
                entries.append(_enter(db, roll, queued.report, queued, self._last_id + len(entries) + 1))
                if queued.snapshot:
                    frames.append((entries[-1], queued.snapshot))
            insert_entries(db, entries)
            if roll:
                save_roll(db, roll)
        self._last_id, self._roll = self._last_id + len(entries), roll
        return frames

    def _log(self, db: sqlite3.Connection, roll: Roll | None, event: Event, queued: QueuedReport) -> Roll | None:
        """Returns the roll that is open after the event."""
        change, text = event.roll, event.text
        if change and change.ends != (roll.id if roll else 0):
            change, text = None, f"{text}: not done, since another roll or batch was open by then"
        db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", (queued.time, event.kind, event.level, text))
        if roll and event.coverage:
            roll_writer.follow_coverage(roll, event.coverage, queued.time, event.at)
        if change is None:
            return roll
        if roll:
            roll_writer.count_missing(roll, event.part)
            self._end(db, roll, queued)
        if change.starts is None:
            return None
        width_mm = change.width_mm or self._rules.width_mm
        roll = roll_writer.start_roll(db, change.starts, queued.time, width_mm, queued.run, event.part)
        if event.coverage:
            roll_writer.follow_coverage(roll, event.coverage, queued.time, event.at)
        return roll

    def _continue(self, db: sqlite3.Connection, full: Roll, queued: QueuedReport) -> Roll:
        self._end(db, full, queued)
        name = full.name.removesuffix(CONTINUED) + CONTINUED
        roll = roll_writer.start_roll(db, name, queued.time, full.width_mm, queued.run, full.last_part)
        if full.coverage:
            roll_writer.follow_coverage(roll, replace(full.coverage, doubt=None), queued.time, queued.report.at)
        return roll

    def _end(self, db: sqlite3.Connection, roll: Roll, queued: QueuedReport) -> None:
        roll.unit = self._unit
        roll_writer.end_roll(db, roll, queued.time, queued.report.at, self._rules)


def _enter(db: sqlite3.Connection, roll: Roll | None, outcome: Outcome, queued: QueuedReport, number: int) -> Entry:
    if roll:
        outcome = roll_writer.place_on_roll(roll, outcome)
    recipe = outcome.recipe
    entry = Entry(
        id=number,
        time=queued.time,
        at=outcome.at,
        part=outcome.part,
        lane=outcome.lane,
        reason=GAP if outcome.is_gap else outcome.reason and outcome.reason.value,
        score=outcome.score if math.isfinite(outcome.score) else UNJUDGED_SCORE,
        latency_ms=outcome.latency_ms,
        start_mm=outcome.start_mm,
        end_mm=outcome.end_mm,
        source=outcome.source,
        trial=outcome.trial,
        findings=outcome.findings,
        digest=recipe.digest if recipe else None,
        recipe=recipe.name if recipe else None,
        revision=recipe.revision if recipe else None,
        roll=roll.id if roll else None,
    )
    if roll:
        is_part = outcome.end_mm is None
        on_part = batch_writer.boxes_on_part(outcome, queued.snapshot) if is_part else {}
        roll_writer.add_to_roll(db, roll, entry, recipe, on_part)
        if is_part:
            batch_writer.add_to_batch(db, roll, entry, recipe, queued.snapshot)
    return entry
