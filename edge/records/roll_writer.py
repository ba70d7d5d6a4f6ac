"""Adds outcomes to the open roll or batch: its counts, its defect map and its uninspected stretches."""

import sqlite3

import msgspec
from msgspec.structs import replace

from edge.config.schema import GradingConfig
from edge.inspection.verdict import Reason
from edge.line.messages import Finding, Outcome, Place, RecipeInfo
from edge.records.grade import grade
from edge.records.rolls import read_flaws, save_roll
from edge.records.rows import GAP, Entry, Roll

NOT_RECORDED, RESTART = "not recorded", "restart"
SLACK_MM = 0.01  # stretches tile the web to within rounding


def start_roll(db: sqlite3.Connection, name: str, time: float, width_mm: float | None, last_part: int) -> Roll:
    number = db.execute("INSERT INTO rolls (summary) VALUES ('')").lastrowid
    return Roll(number or 0, name, time, width_mm=width_mm, last_part=last_part)


def end_roll(db: sqlite3.Connection, roll: Roll, time: float, rules: GradingConfig) -> None:
    """The grade is fixed now, so that a later change of the rules leaves the report of a shipped roll alone."""
    roll.ended, roll.grade = time, grade(roll, read_flaws(db, roll.id), rules)
    save_roll(db, roll)


def place_on_roll(db: sqlite3.Connection, roll: Roll, outcome: Outcome, run: str) -> Outcome:
    """The outcome with its positions counted from the roll's start. What went missing before it is noted."""
    count_missing(roll, outcome.part - 1, run)
    if roll.run != run:
        if roll.run is not None:
            roll.restarts += 1
            if outcome.start_mm is not None:  # nobody knows how much web went by meanwhile
                _add_stretch(db, roll, roll.length_mm, RESTART)
        roll.run, roll.origin_mm = run, (outcome.start_mm or 0) - roll.length_mm
    roll.last_part = outcome.part
    if outcome.start_mm is None or outcome.end_mm is None:
        return outcome
    return replace(
        outcome,
        start_mm=outcome.start_mm - roll.origin_mm,
        end_mm=outcome.end_mm - roll.origin_mm,
        findings=tuple(replace(found, place=_moved(found.place, roll.origin_mm)) for found in outcome.findings),
    )


def count_missing(roll: Roll, last_part: int, run: str) -> None:
    """Parts are numbered without holes, so the roll should have seen all up to `last_part`."""
    if roll.run in (None, run):
        roll.unrecorded += max(last_part - roll.last_part, 0)


def add_to_roll(db: sqlite3.Connection, roll: Roll, entry: Entry, recipe: RecipeInfo | None) -> None:
    roll.totals.add(entry.reason)
    if recipe:
        roll.width_mm = roll.width_mm or recipe.width_mm
        if (label := f"{recipe.name} r{recipe.revision}") not in roll.recipes:
            roll.recipes.append(label)
    for finding in entry.findings:
        is_previous_rolls = finding.repeat and finding.place and not finding.place.length_mm
        if not is_previous_rolls:
            _add_flaw(db, roll, entry, finding)
    if entry.start_mm is None or entry.end_mm is None:
        return
    if entry.start_mm > roll.length_mm + SLACK_MM:
        _add_stretch(db, roll, entry.start_mm, NOT_RECORDED)
    end_mm = max(entry.end_mm, roll.length_mm)
    if entry.reason == GAP:
        roll.gap_mm += end_mm - roll.length_mm
    elif entry.reason and entry.reason != Reason.DEFECT and end_mm > roll.length_mm:
        _add_stretch(db, roll, end_mm, entry.reason)
    roll.length_mm = end_mm


def without_its_past(roll: Roll) -> Roll:
    """An open roll whose map was lost with a damaged database. Its length so far will show as not recorded."""
    return Roll(
        roll.id,
        roll.name,
        roll.started,
        width_mm=roll.width_mm,
        unrecorded=roll.unrecorded + roll.totals.total + roll.totals.gaps,
        run=roll.run,
        origin_mm=roll.origin_mm,
        last_part=roll.last_part,
    )


def _moved(place: Place | None, origin_mm: float) -> Place | None:
    """A defect that runs in from the previous roll is cut at this one's start."""
    if place is None:
        return None
    along_mm = place.along_mm - origin_mm
    return replace(place, along_mm=max(along_mm, 0.0), length_mm=max(place.length_mm + min(along_mm, 0.0), 0.0))


def _add_stretch(db: sqlite3.Connection, roll: Roll, end_mm: float, reason: str) -> None:
    """From the roll's present end. It joins the previous stretch if that has the same reason and ends there."""
    values = {"roll": roll.id, "start": roll.length_mm, "end": end_mm, "reason": reason}
    joined = db.execute(
        """UPDATE stretches SET end_mm = :end WHERE rowid = (SELECT max(rowid) FROM stretches WHERE roll = :roll)
           AND end_mm = :start AND reason = :reason""",
        values,
    )
    if not joined.rowcount:
        db.execute("INSERT INTO stretches VALUES (:roll, :start, :end, :reason)", values)
        roll.stretches += 1
    roll.uninspected_mm += end_mm - roll.length_mm
    roll.length_mm = end_mm


def _add_flaw(db: sqlite3.Connection, roll: Roll, entry: Entry, finding: Finding) -> None:
    """A defect seen again keeps its strongest sighting and takes its newest place, which has grown."""
    key, found = (roll.id, roll.restarts, finding.number), finding.defect
    earlier = db.execute(
        "SELECT outcome, part, time, score, kind, accepted FROM flaws WHERE (roll, restart, number) = (?, ?, ?)", key
    ).fetchone()
    roll.defects += earlier is None
    sightings = [(entry.id, entry.part, entry.time, found.score, found.kind, found.accepted), earlier]
    strongest = max(filter(None, sightings), key=lambda sighting: (not sighting[5], sighting[3]))
    place = msgspec.structs.astuple(finding.place) if finding.place else (None,) * 4
    db.execute(f"REPLACE INTO flaws VALUES ({', '.join('?' * 13)})", (*key, *strongest, *place))
