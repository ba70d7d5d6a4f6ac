"""Puts the unit's reports into the database, a transaction at a time."""

import math
import sqlite3
from contextlib import suppress
from dataclasses import dataclass

from edge.config.schema import GradingConfig
from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.verdict import UNJUDGED_SCORE
from edge.line.messages import Event, Outcome
from edge.records import roll_writer
from edge.records.database import HistoryFolder
from edge.records.marks import restore_marks
from edge.records.rolls import ENDED, STARTED, open_roll, save_roll
from edge.records.rows import GAP, Entry, Roll
from edge.records.schema import insert_entries

MOST_ROLL_ROWS = 100_000  # defects and stretches; a roll that nobody ends goes on as a new one
CONTINUED = " (continued)"


@dataclass(frozen=True, slots=True)
class QueuedReport:
    """A report, with what was known when it came."""

    report: Outcome | Event
    time: float
    run: str
    pixels: Array | None = None
    serial: int = 0


class Writer:
    """Outlives any one database, so that ids and the open roll carry on when a damaged one is replaced."""

    def __init__(self, folder: HistoryFolder, rules: GradingConfig) -> None:
        self._folder, self._rules = folder, rules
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
        # Frames are named by id, so no id may come twice, whatever became of the database.
        frames = [*self._folder.saved_frames()[-1:], *self._folder.marked.glob("*.png")]
        stored = db.execute("SELECT coalesce(max(last), 0) FROM spans").fetchone()[0]
        self._last_id = max(self._last_id, stored, *(int(path.stem) for path in frames if path.stem.isdecimal()))
        self._roll = open_roll(db)

    def write(
        self, db: sqlite3.Connection, batch: list[QueuedReport], most_roll_rows: float
    ) -> list[tuple[Entry, Array]]:
        """Store the whole batch or none. Returns the frames to save."""
        entries: list[Entry] = []
        frames = []
        with db:
            db.execute("BEGIN IMMEDIATE")
            roll = open_roll(db)
            for queued in batch:
                if isinstance(queued.report, Event):
                    roll = self._log(db, roll, queued.report, queued)
                    continue
                if roll and roll.defects + roll.stretches >= min(most_roll_rows, MOST_ROLL_ROWS):
                    roll_writer.end_roll(db, roll, queued.time, self._rules)
                    name = roll.name.removesuffix(CONTINUED) + CONTINUED
                    roll = roll_writer.start_roll(db, name, queued.time, roll.width_mm, queued.report.part - 1)
                entries.append(_enter(db, roll, queued.report, queued, self._last_id + len(entries) + 1))
                if queued.pixels is not None:
                    frames.append((entries[-1], queued.pixels))
            insert_entries(db, entries)
            if roll:
                save_roll(db, roll)
        self._last_id, self._roll = self._last_id + len(entries), roll
        return frames

    def _log(self, db: sqlite3.Connection, roll: Roll | None, event: Event, queued: QueuedReport) -> Roll | None:
        """Returns the roll that is open after the event."""
        db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", (queued.time, event.kind, event.level, event.text))
        if event.kind not in (STARTED, ENDED):
            return roll
        if roll:
            roll_writer.count_missing(roll, event.part, queued.run)
            roll_writer.end_roll(db, roll, queued.time, self._rules)
        if event.kind == ENDED:
            return None
        return roll_writer.start_roll(db, event.text, queued.time, self._rules.width_mm, event.part)


def _enter(db: sqlite3.Connection, roll: Roll | None, outcome: Outcome, queued: QueuedReport, number: int) -> Entry:
    if roll:
        outcome = roll_writer.place_on_roll(db, roll, outcome, queued.run)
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
        roll_writer.add_to_roll(db, roll, entry, recipe)
    return entry
