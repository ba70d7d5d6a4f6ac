"""CSV of a roll's map and of outcomes, as lines of text to send or write in UTF-8."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from edge.config.schema import GradingConfig
from edge.records.grade import points
from edge.records.rolls import RollReport
from edge.records.rows import Entry

BYTE_ORDER_MARK = "\ufeff"  # without it Excel misreads accents
# Where a formula could begin. A spreadsheet set to another separator starts new cells in the middle of ours.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[-=+@])")
_ROLL = "roll,what,along_mm,across_mm,length_mm,width_mm,kind,score,points,part,outcome,time"
_OUTCOMES = "outcome,time,part,lane,verdict,reason,score,kinds,start_mm,end_mm,recipe,revision,trial,mark"


def roll_csv(report: RollReport, rules: GradingConfig) -> Iterator[str]:
    """A row for each defect, then one for each uninspected stretch, with its reason as the kind."""
    return _lines(_ROLL, _roll_rows(report, rules))


def outcomes_csv(entries: Iterable[Entry]) -> Iterator[str]:
    return _lines(_OUTCOMES, map(_outcome_row, entries))


def _roll_rows(report: RollReport, rules: GradingConfig) -> Iterator[Sequence[object]]:
    roll = report.roll
    for flaw in report.flaws:
        at = flaw.place
        place = (at.along_mm, at.across_mm, at.length_mm, at.width_mm) if at else (None,) * 4
        what, scored = "accepted defect" if flaw.accepted else "defect", points(flaw, rules) if roll.grade else None
        yield roll.name, what, *place, flaw.kind, flaw.score, scored, flaw.part, flaw.outcome, _when(flaw.time)
    for gap in report.stretches:
        yield roll.name, "uninspected", gap.start_mm, None, gap.end_mm - gap.start_mm, None, gap.reason, *(None,) * 5


def _outcome_row(entry: Entry) -> Sequence[object]:
    kinds = " / ".join(entry.kinds)
    return (
        *(entry.id, _when(entry.time), entry.part, entry.lane, entry.verdict, entry.reason, entry.score, kinds),
        *(entry.start_mm, entry.end_mm, entry.recipe, entry.revision, int(entry.trial), entry.mark),
    )


def _lines(header: str, rows: Iterable[Sequence[object]]) -> Iterator[str]:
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
