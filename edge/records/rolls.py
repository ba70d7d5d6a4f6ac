"""Rolls and batches as an operator handles them: start one, end it, read its report."""

import sqlite3
import time
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.line.messages import Note, Place, Reply
from edge.records.database import HistoryFolder, visit
from edge.records.grade import grade
from edge.records.history import upto
from edge.records.rows import Flaw, Roll, Stretch

STARTED, ENDED = "roll started", "roll ended"
LONGEST_NAME = 100
PATIENCE_S = 10.0

Send = Callable[[Note], Reply]


@dataclass(frozen=True)
class RollReport:
    """The data of a defect map, in order along the roll."""

    roll: Roll
    flaws: list[Flaw]
    stretches: list[Stretch]


class Rolls:
    """Starts and ends go through the unit, which puts them in their exact place among the outcomes."""

    def __init__(self, config: Config) -> None:
        self._folder = HistoryFolder(config.data)
        self._rules, self._is_recording = config.grading, config.records.enabled

    def start(self, send: Send, name: str, width_mm: float | None = None) -> Roll:
        """Ends the open one. `send` is `UnitClient.send`, and `width_mm` is that of this roll's cloth."""
        name = " ".join(name.split())
        if not 0 < len(name) <= LONGEST_NAME:
            raise PickglassError(f"a roll or batch needs a name of 1 to {LONGEST_NAME} characters", "type one")
        if width_mm is not None and not 1 <= width_mm <= 1e5:
            raise PickglassError(f"{width_mm} is no width of a roll", "give it in mm, or leave it empty")
        newest = max((roll.id for roll in self.page(limit=1)), default=0)
        started = self._announce(send, Note(STARTED, name), lambda roll: roll.id > newest and roll.name == name)
        if width_mm is not None:
            with visit(self._folder, write=True) as db:
                started = read_rolls(db, started.id + 1, 1)[0]
                started.width_mm = width_mm
                save_roll(db, started)
        return started

    def end(self, send: Send) -> Roll:
        running = self.current()
        if running is None:
            raise PickglassError("no roll or batch is open", "start one first")
        return self._announce(send, Note(ENDED, running.name), lambda roll: roll.id == running.id and bool(roll.ended))

    def current(self) -> Roll | None:
        with visit(self._folder) as db:
            return open_roll(db)

    def page(self, before: int | None = None, limit: int = 50) -> list[Roll]:
        """Newest first. A roll has its grade from when it ends."""
        with visit(self._folder) as db:
            return read_rolls(db, before, limit)

    def report(self, number: int) -> RollReport | None:
        """An open roll is graded as it stands."""
        with visit(self._folder) as db:
            roll = next((roll for roll in read_rolls(db, number + 1, 1) if roll.id == number), None)
            if roll is None:
                return None
            flaws = read_flaws(db, number)
            rows = db.execute("SELECT start_mm, end_mm, reason FROM stretches WHERE roll = ? ORDER BY rowid", (number,))
            stretches = [Stretch(*row) for row in rows]
        if roll.ended is None:
            roll.grade = grade(roll, flaws, self._rules)
        return RollReport(roll, flaws, stretches)

    def _announce(self, send: Send, note: Note, is_done: Callable[[Roll], bool]) -> Roll:
        if not self._is_recording:
            raise PickglassError("rolls and batches need records", "set `enabled = true` in [records]")
        send(note).check()
        deadline = time.monotonic() + PATIENCE_S
        while time.monotonic() < deadline:
            for roll in filter(is_done, self.page(limit=5)):
                return roll
            time.sleep(0.02)
        raise PickglassError("the unit has not yet recorded this", "see its warnings")


def read_rolls(db: sqlite3.Connection, before: int | None, limit: int) -> list[Roll]:
    rows = db.execute("SELECT summary FROM rolls WHERE id < ? ORDER BY id DESC LIMIT ?", (upto(before), limit))
    return [msgspec.json.decode(summary, type=Roll) for (summary,) in rows]


def open_roll(db: sqlite3.Connection) -> Roll | None:
    return next((roll for roll in read_rolls(db, None, 1) if roll.ended is None), None)


def save_roll(db: sqlite3.Connection, roll: Roll) -> None:
    db.execute("REPLACE INTO rolls VALUES (?, ?)", (roll.id, msgspec.json.encode(roll).decode()))


def read_flaws(db: sqlite3.Connection, roll: int) -> list[Flaw]:
    rows = db.execute(
        """SELECT outcome, part, time, score, kind, accepted, along_mm, across_mm, length_mm, width_mm
           FROM flaws WHERE roll = ? ORDER BY restart, number""",
        (roll,),
    )
    return [
        Flaw(outcome, part, seen, score, kind, bool(accepted), None if place[0] is None else Place(*place))
        for outcome, part, seen, score, kind, accepted, *place in rows
    ]
