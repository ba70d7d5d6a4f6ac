"""Adds outcomes to the open roll or batch: its counts, its defect map and its uninspected stretches."""

import math
import sqlite3
from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from edge.config.schema import GradingConfig
from edge.inspection.verdict import Reason
from edge.line.messages import Coverage, Finding, Outcome, Place, RecipeInfo
from edge.records.grade import grade
from edge.records.rolls import read_flaws, save_roll
from edge.records.rows import GAP, Entry, Interruption, PartBox, Roll

NOT_RECORDED, RESTART = "not recorded", "restart"
SLACK_MM = 0.01  # stretches tile the web to within rounding
MOST_INTERRUPTIONS = 100


def start_roll(db: sqlite3.Connection, name: str, time: float, width_mm: float | None, run: str, part: int) -> Roll:
    number = db.execute("INSERT INTO rolls (summary) VALUES ('')").lastrowid
    return Roll(number or 0, name, time, width_mm=width_mm, run=run, last_part=part)


def end_roll(db: sqlite3.Connection, roll: Roll, time: float, at: float, rules: GradingConfig) -> None:
    """Grade and rules are fixed now, so that a later change of the rules leaves the report of a shipped roll alone."""
    _end_interruptions(roll, list(roll.ongoing), at)
    roll.ended, roll.rules, roll.grade = time, rules, grade(roll, read_flaws(db, roll.id), rules)
    save_roll(db, roll)


def follow_run(db: sqlite3.Connection, roll: Roll, run: str, time: float) -> None:
    """Any report of another run shows a restart. Nobody knows how much went by meanwhile."""
    if roll.run == run:
        return
    for index, _ in roll.ongoing.values():
        roll.interruptions[index].seconds = None
    roll.run, roll.origin_mm, roll.last_part, roll.coverage, roll.ongoing = run, None, 0, Coverage(0), {}
    roll.restarts += 1
    _interrupt(roll, RESTART, True, time)
    if roll.length_mm:
        _add_stretch(db, roll, roll.length_mm, RESTART)


def follow_coverage(roll: Roll, coverage: Coverage, time: float, at: float) -> None:
    before, roll.coverage = roll.coverage or Coverage(coverage.number - 1), coverage
    if coverage.number != before.number + 1:
        _interrupt(roll, NOT_RECORDED, True, time)
    if coverage.doubt:
        _interrupt(roll, coverage.doubt, coverage.has_missed, time)
    _end_interruptions(roll, roll.ongoing.keys() - coverage.causes.keys(), at)
    for cause, is_blind in coverage.causes.items():
        if cause not in roll.ongoing:
            roll.ongoing[cause] = _interrupt(roll, cause, is_blind, time), at


def place_on_roll(roll: Roll, outcome: Outcome) -> Outcome:
    """The outcome with its positions counted from the roll's start. What went missing before it is noted."""
    count_missing(roll, outcome.part - 1)
    roll.last_part = outcome.part
    if outcome.start_mm is None or outcome.end_mm is None:
        return outcome
    if roll.origin_mm is None:
        roll.origin_mm = outcome.start_mm - roll.length_mm
    return replace(
        outcome,
        start_mm=outcome.start_mm - roll.origin_mm,
        end_mm=outcome.end_mm - roll.origin_mm,
        findings=tuple(replace(found, place=_moved(found.place, roll.origin_mm)) for found in outcome.findings),
    )


def count_missing(roll: Roll, last_part: int) -> None:
    """Parts are numbered without holes, so the roll should have seen all up to `last_part`."""
    roll.unrecorded += max(last_part - roll.last_part, 0)


def add_to_roll(
    db: sqlite3.Connection, roll: Roll, entry: Entry, recipe: RecipeInfo | None, on_part: dict[int, PartBox]
) -> None:
    """`on_part` goes by the findings' numbers."""
    roll.totals.add(entry.reason)
    if recipe and recipe.label not in roll.recipes:
        roll.recipes.append(recipe.label)
    for finding in entry.findings:
        is_previous_rolls = finding.repeat and finding.place and not finding.place.length_mm
        if not is_previous_rolls:
            _add_flaw(db, roll, entry, finding, on_part.get(finding.number))
    if entry.start_mm is None or entry.end_mm is None:
        return
    if recipe and recipe.width_mm and entry.is_judged:
        seen_mm = recipe.width_mm - recipe.masked_mm
        roll.strips_mm = max(roll.strips_mm, recipe.strips_mm)
        if seen_mm < (roll.seen_mm or math.inf):
            roll.seen_mm, roll.masked_mm = seen_mm, recipe.masked_mm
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
        interruptions=roll.interruptions,
        corrections=roll.corrections,
        coverage=roll.coverage,
        ongoing=roll.ongoing,
    )


def _interrupt(roll: Roll, cause: str, is_blind: bool, time: float) -> int:
    """Returns its index. A fault that comes and goes for days must not fill the disk, so later ones are lumped."""
    if len(roll.interruptions) >= MOST_INTERRUPTIONS:
        for index, earlier in reversed(list(enumerate(roll.interruptions))):
            if (earlier.cause, earlier.is_blind) == (cause, is_blind):
                earlier.times += 1
                return index
    roll.interruptions.append(Interruption(time, roll.length_mm, cause, is_blind))
    return len(roll.interruptions) - 1


def _end_interruptions(roll: Roll, causes: Iterable[str], at: float) -> None:
    for index, since in map(roll.ongoing.pop, causes):
        interruption = roll.interruptions[index]
        interruption.seconds = (interruption.seconds or 0.0) + max(at - since, 0.0)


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


def _add_flaw(db: sqlite3.Connection, roll: Roll, entry: Entry, finding: Finding, on_part: PartBox | None) -> None:
    """A defect seen again keeps its strongest sighting and takes its newest place, which has grown."""
    key, found = (roll.id, roll.restarts, finding.number), finding.defect
    earlier = db.execute(
        "SELECT outcome, part, time, score, kind, accepted FROM flaws WHERE (roll, restart, number) = (?, ?, ?)", key
    ).fetchone()
    roll.defects += earlier is None
    sightings = [(entry.id, entry.part, entry.time, found.score, found.kind, found.accepted), earlier]
    strongest = max(filter(None, sightings), key=lambda sighting: (not sighting[5], sighting[3]))
    place = msgspec.structs.astuple(finding.place) if finding.place else (None,) * 4
    box = msgspec.json.encode(on_part).decode() if on_part else None
    db.execute(f"REPLACE INTO flaws VALUES ({', '.join('?' * 14)})", (*key, *strongest, *place, box))
