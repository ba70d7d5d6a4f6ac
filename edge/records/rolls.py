"""Rolls and batches as an operator handles them: start one, end it, read its report."""

import math
import sqlite3
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import msgspec

from edge.config.schema import Config, GradingConfig
from edge.errors import PickglassError
from edge.line.messages import Note, Place, Reply, RollChange
from edge.records.database import HistoryFolder, visit
from edge.records.grade import ScoredFlaw, grade, rated, rules_behind, score_flaws
from edge.records.history import upto
from edge.records.rows import Correction, Flaw, PartBox, Roll, Stretch

STARTED, ENDED = "roll started", "roll ended"
LONGEST_NAME = 100
WIDTHS_MM = (10.0, 20_000.0)
PATIENCE_S = 10.0

Send = Callable[[Note], Reply]

_ROLL = msgspec.json.Decoder(Roll)
_PART_BOX = msgspec.json.Decoder(PartBox)


@dataclass(frozen=True)
class RollReport:
    """The data of a defect map, in order along the roll. `scored` has the same defects, if the grade has rules."""

    roll: Roll
    flaws: list[Flaw]
    stretches: list[Stretch]

    @property
    def scored(self) -> list[ScoredFlaw] | None:
        return score_flaws(self.flaws, self.roll.rules) if self.roll.grade and self.roll.rules else None


class Rolls:
    """Starts and ends go through the unit, which puts them in their exact place among the outcomes."""

    def __init__(self, config: Config) -> None:
        self._folder = HistoryFolder(config.data)
        self._rules, self._is_recording = config.grading, config.records.enabled
        self._changing = threading.Lock()

    def start(self, send: Send, name: str, width_mm: float | None = None, ends: int = 0) -> Roll:
        """`send` is `UnitClient.send`, `width_mm` is that of this roll's cloth, and `ends` is the open roll's id."""
        name = check_roll(name, width_mm)
        with self._changing:
            self.check_open(ends)
            newest = max((roll.id for roll in self.page(limit=1)), default=0)
            note = Note(STARTED, name, RollChange(ends, name, width_mm))
            return self._announce(send, note, lambda roll: roll.id > newest and roll.name == name)

    def end(self, send: Send, number: int) -> Roll:
        with self._changing:
            running = self.check_open(number)
            if running is None:
                raise PickglassError("no roll or batch is open", "start one first")
            note = Note(ENDED, running.name, RollChange(number))
            return self._announce(send, note, lambda roll: roll.id == number and bool(roll.ended))

    def correct(self, number: int, name: str, width_mm: float | None, by: str, known: int) -> Roll:
        """The report lists each correction. `known` is how many of them the caller has seen."""
        name = check_roll(name, width_mm)
        with visit(self._folder, write=True) as db:
            roll = _read_roll(db, number)
            if roll is None:
                raise PickglassError(f"there is no roll or batch {number}", "choose another")
            if len(roll.corrections) != known:
                raise PickglassError("somebody has corrected it since this page was opened", "load the page again")
            changes = [f'name corrected from "{roll.name}" to "{name}"'] if name != roll.name else []
            old_name, roll.name = roll.name, name
            if width_mm != roll.width_mm:
                changes.append(_correct_width(roll, width_mm))
            if not changes:
                raise PickglassError("that is what it already has", "change the name or the width first")
            roll.corrections.append(Correction(time.time(), by, "; ".join(changes), old_name))
            save_roll(db, roll)
        return roll

    def check_open(self, number: int) -> Roll | None:
        """The open roll, provided that it is the one that the caller means. 0 means none."""
        running = self.current()
        if number != (running.id if running else 0):
            now = f"{running.name} is open now" if running else "it has already ended"
            raise PickglassError(f"this page was out of date: {now}", "nothing was changed")
        return running

    def current(self) -> Roll | None:
        with visit(self._folder) as db:
            return open_roll(db)

    def page(
        self, before: int | None = None, limit: int = 50, name: str = "", since: float = 0, until: float = math.inf
    ) -> list[Roll]:
        """Newest first: those whose name, now or before a correction, holds `name`, and that ran between the times."""
        query = """SELECT summary FROM rolls WHERE id < :before AND json_extract(summary, '$.started') < :until
            AND coalesce(json_extract(summary, '$.ended'), :now) >= :since
            AND (is_wanted(json_extract(summary, '$.name')) OR EXISTS (
                SELECT 1 FROM json_each(summary, '$.corrections') WHERE is_wanted(json_extract(value, '$.old_name'))))
            ORDER BY id DESC LIMIT :limit"""
        values = {"before": upto(before), "limit": limit, "since": since, "until": until, "now": time.time()}
        wanted = " ".join(name.casefold().split())
        with visit(self._folder) as db:
            db.create_function("is_wanted", 1, lambda own: wanted in own.casefold())
            return [_ROLL.decode(summary) for (summary,) in db.execute(query, values)]

    def report(self, number: int) -> RollReport | None:
        """An open roll is graded as it stands."""
        with visit(self._folder) as db:
            if (roll := _read_roll(db, number)) is None:
                return None
            flaws = read_flaws(db, number)
            rows = db.execute("SELECT start_mm, end_mm, reason FROM stretches WHERE roll = ? ORDER BY rowid", (number,))
            stretches = [Stretch(*row) for row in rows]
        if roll.length_mm:
            flaws.sort(key=lambda flaw: (flaw.place.along_mm, flaw.place.across_mm) if flaw.place else (0, 0))
        if roll.ended is None:
            roll.rules, roll.grade = self._rules, grade(roll, flaws, self._rules)
        return RollReport(roll, flaws, stretches)

    def picture(self, number: int, digest: str) -> bytes | None:
        """One of a batch's `pictures`, as a JPEG file."""
        with visit(self._folder) as db:
            row = db.execute("SELECT jpeg FROM pictures WHERE (roll, digest) = (?, ?)", (number, digest)).fetchone()
        return row[0] if row else None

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


def check_roll(name: str, width_mm: float | None) -> str:
    """The name as it is kept."""
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise PickglassError(f"a roll or batch needs a name of 1 to {LONGEST_NAME} characters", "type one")
    if width_mm is not None and not WIDTHS_MM[0] <= width_mm <= WIDTHS_MM[1]:
        raise PickglassError(f"{width_mm:g} mm is not a possible width for a roll", "type it like 1500, 1.5 m or 60 in")
    return name


def _correct_width(roll: Roll, width_mm: float | None) -> str:
    """Grades an ended roll again, on the points and the limit that it had. Returns the words for the report."""
    old, new = (f"{mm:g} mm" if mm else "none" for mm in (roll.width_mm, width_mm))
    text, result = f"width corrected from {old} to {new}", roll.result
    if roll.grade and not roll.seen_mm:
        if width_mm is None:
            raise PickglassError("this report has no other width to be graded on", "type one")
        roll.was_widened |= width_mm > (roll.width_mm or 0)
    roll.width_mm = width_mm
    if roll.grade:
        text += f'; it read "{result}" with {roll.grade.per_100_square_yards:.1f} points per 100 yd² before'
        roll.grade = rated(roll.grade.points, roll, roll.grade.max_points)
    return text


def freeze_old_reports(db: sqlite3.Connection, present: GradingConfig) -> None:
    """Give rolls that were graded under schema 1 their rules."""
    query = """SELECT summary FROM rolls
        WHERE json_extract(summary, '$.grade') NOT NULL AND json_type(summary, '$.rules') IS NULL"""
    for roll in [_ROLL.decode(summary) for (summary,) in db.execute(query)]:
        assert roll.grade
        roll.rules = rules_behind(roll.grade.points, read_flaws(db, roll.id), present)
        save_roll(db, roll)


def open_roll(db: sqlite3.Connection) -> Roll | None:
    row = db.execute("SELECT summary FROM rolls ORDER BY id DESC").fetchone()
    return roll if row and (roll := _ROLL.decode(row[0])).ended is None else None


def _read_roll(db: sqlite3.Connection, number: int) -> Roll | None:
    row = db.execute("SELECT summary FROM rolls WHERE id = ?", (upto(number),)).fetchone()
    return _ROLL.decode(row[0]) if row else None


def save_roll(db: sqlite3.Connection, roll: Roll) -> None:
    db.execute("REPLACE INTO rolls VALUES (?, ?)", (roll.id, msgspec.json.encode(roll).decode()))


def read_flaws(db: sqlite3.Connection, roll: int) -> list[Flaw]:
    """In the order of their first sighting. A database that is not yet upgraded lacks the last column."""
    query = "SELECT * FROM flaws WHERE roll = ? ORDER BY restart, number"
    flaws = []
    for _, _, _, outcome, part, seen, score, kind, accepted, *rest in db.execute(query, (roll,)):
        place = None if rest[0] is None else Place(*rest[:4])
        on_part = _PART_BOX.decode(rest[4]) if any(rest[4:]) else None
        flaws.append(Flaw(outcome, part, seen, score, kind, bool(accepted), place, on_part))
    return flaws
