"""CSV of a roll's map and of outcomes, as lines of text to send or write in UTF-8."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import zip_longest

from msgspec.structs import asdict

from edge.records.rolls import RollReport
from edge.records.rows import Entry, Roll, Totals

BYTE_ORDER_MARK = "\ufeff"  # without it Excel misreads accents
# Where a formula could begin. A spreadsheet set to another separator starts new cells in the middle of ours.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[-=+@])")
_ROLL = (
    "roll,what,along_mm,across_mm,length_mm,width_mm,kind,score,points,part,outcome,time,yard,points_by_size,seconds,"
    "result,total_points,points_per_100_yd2,limit,inspected_mm,graded_width_mm,passed,defective,not_judged"
)
_OUTCOMES = "outcome,time,part,lane,verdict,reason,score,kinds,start_mm,end_mm,recipe,revision,trial,mark"

Row = dict[str, object]


def roll_csv(report: RollReport) -> Iterator[str]:
    """The column `what` says what each row is. The last is for the whole roll."""
    rows = ({"roll": report.roll.name} | row for row in _roll_rows(report))
    return csv_lines(_ROLL, (list(map(row.get, _ROLL.split(","))) for row in rows))


def outcomes_csv(entries: Iterable[Entry]) -> Iterator[str]:
    return csv_lines(_OUTCOMES, map(_outcome_row, entries))


def _roll_rows(report: RollReport) -> Iterator[Row]:
    roll = report.roll
    for flaw, scored in zip_longest(report.flaws, report.scored or ()):
        row: Row = {"what": "accepted defect" if flaw.accepted else "defect", "kind": flaw.kind, "score": flaw.score}
        row |= {"part": flaw.part, "outcome": flaw.outcome, "time": _when(flaw.time)}
        if scored:
            row |= {"yard": scored.yard, "points": scored.counted, "points_by_size": scored.points}
        yield row | (asdict(flaw.place) if flaw.place else {})
    for gap in report.stretches:
        length_mm = gap.end_mm - gap.start_mm
        yield {"what": "uninspected", "along_mm": gap.start_mm, "length_mm": length_mm, "kind": gap.reason}
    if roll.unseen_width_mm:
        yield {"what": "uninspected width", "width_mm": roll.unseen_width_mm}
    for each in roll.interruptions:
        row = {"what": "uninspected time" if each.is_blind else "note", "kind": each.cause, "seconds": each.seconds}
        yield row | {"time": _when(each.time), "along_mm": each.at_mm if roll.length_mm else None}
    for hour, totals in sorted(roll.hours.items()):
        yield {"what": "hour", "time": _when(hour)} | _counts(totals)
    for kind, parts in roll.kinds.items():
        yield {"what": "kind", "kind": kind, "defective": parts}
    for correction in roll.corrections:
        yield {"what": "correction", "kind": f"{correction.by}: {correction.text}", "time": _when(correction.time)}
    yield _summary(roll)


def _counts(totals: Totals) -> Row:
    return {"passed": totals.passed, "defective": totals.defective, "not_judged": totals.unjudged}


def _summary(roll: Roll) -> Row:
    row: Row = {"what": "summary", "time": _when(roll.ended or roll.started), "result": roll.result}
    row |= _counts(roll.totals)
    if roll.length_mm:
        row |= {"length_mm": roll.length_mm, "width_mm": roll.width_mm or roll.seen_mm}
        row |= {"inspected_mm": roll.inspected_mm, "graded_width_mm": roll.graded_width_mm}
    if grade := roll.grade:
        row |= {"total_points": grade.points, "limit": grade.max_points}
        row |= {"points_per_100_yd2": grade.per_100_square_yards}
    return row


def _outcome_row(entry: Entry) -> Sequence[object]:
    kinds = " / ".join(entry.kinds)
    return (
        *(entry.id, _when(entry.time), entry.part, entry.lane, entry.verdict, entry.reason, entry.own_score, kinds),
        *(entry.start_mm, entry.end_mm, entry.recipe, entry.revision, int(entry.trial), entry.mark),
    )


def csv_lines(header: str, rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """In large pieces, since a web server pays for each."""
    text = io.StringIO()
    text.write(f"{BYTE_ORDER_MARK}{header}\r\n")
    writer = csv.writer(text)
    for row in rows:
        writer.writerow(map(_cell, row))
        if text.tell() > 1 << 16:
            yield text.getvalue()
            text.seek(0)
            text.truncate()
    yield text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA.sub("'", value)
    return round(value, 3) if isinstance(value, float) else value


def _when(time: float) -> str:
    return datetime.fromtimestamp(time).isoformat(" ", "seconds")
