"""Questions to the history. Any process or thread may ask; each call is one short transaction."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec

from edge.inspection.verdict import Reason
from edge.line.messages import Finding
from edge.line.problems import ProblemKind
from edge.records.database import HistoryFolder, visit
from edge.records.rows import GAP, Entry, LogLine, Mark, Totals
from edge.records.schema import COLUMNS, KIND_EDGE, SHARED, SPAN_SIZE

LAST_ID = 2**63 - 1


@dataclass(frozen=True)
class Filter:
    """None lets everything through. `recipe` is a name, `saved` asks for a frame, and `until` is exclusive."""

    verdict: Literal["pass", "reject"] | None = None
    reason: str | None = None
    kind: str | None = None
    mark: Mark | Literal["any"] | None = None
    saved: bool | None = None
    recipe: str | None = None
    roll: int | None = None
    since: float | None = None
    until: float | None = None


@dataclass
class Bucket:
    """A run of outcomes on a trend. `score` is the highest that was judged."""

    time: float
    totals: Totals = field(default_factory=Totals)
    score: float | None = None


EVERYTHING = Filter()

# `s` is a span. `x` is an outcome or a tally: both have the columns that _ROW names.
_SPAN = """s.latest >= :since AND s.earliest < :until AND (:roll IS NULL OR s.roll = :roll)
    AND (:recipe IS NULL OR s.recipe = :recipe)"""
_ROW = f"""(:verdict IS NULL OR iif(:verdict = 'pass', x.reason IS NULL, x.reason != '{GAP}'))
    AND (:reason IS NULL OR x.reason = :reason) AND (:kind IS NULL OR instr(x.kinds, :kind))
    AND (:mark IS NULL OR x.mark = :mark OR :mark = 'any' AND x.mark NOT NULL)
    AND (:saved IS NULL OR :saved = (x.saved OR x.mark NOT NULL))"""
_OUTCOMES = f"""spans s CROSS JOIN outcomes x ON x.id BETWEEN s.first AND min(s.last, :before - 1)
    WHERE s.first < :before AND {_SPAN} AND EXISTS (SELECT 1 FROM tallies x WHERE x.span = s.first AND {_ROW})
    AND {_ROW} AND x.time >= :since AND x.time < :until"""
_WHOLE_SPAN = "(:by_span AND s.earliest >= :since AND s.latest < :until)"
_COUNTED = f"""SELECT s.first AS id, s.earliest AS time, x.reason, x.count, x.score
    FROM spans s CROSS JOIN tallies x ON x.span = s.first WHERE {_SPAN} AND {_WHOLE_SPAN} AND {_ROW}
    UNION ALL SELECT x.id, x.time, x.reason, 1, x.score FROM {_OUTCOMES} AND NOT {_WHOLE_SPAN}"""
_ENTRY = f"SELECT {', '.join(f'x.{name}' for name in COLUMNS)}, {SHARED}"
_FINDINGS = msgspec.json.Decoder(tuple[Finding, ...])


class History:
    def __init__(self, data: Path) -> None:
        self.folder = HistoryFolder(data)

    def page(self, wanted: Filter = EVERYTHING, before: int | None = None, limit: int = 50) -> list[Entry]:
        """Newest first. For the next page, pass the last id as `before`."""
        query = f"{_ENTRY} FROM {_OUTCOMES} ORDER BY s.first DESC, x.id DESC LIMIT :limit"
        with visit(self.folder) as db:
            return [self._entry(*row) for row in db.execute(query, _values(wanted, before) | {"limit": limit})]

    def entries(self, wanted: Filter = EVERYTHING) -> Iterator[Entry]:
        """All of them, newest first, without holding the database meanwhile."""
        before = None
        while page := self.page(wanted, before, SPAN_SIZE):
            yield from page
            before = page[-1].id

    def entry(self, outcome: int) -> Entry | None:
        return next((entry for entry in self.page(before=outcome + 1, limit=1) if entry.id == outcome), None)

    def totals(self, wanted: Filter = EVERYTHING) -> Totals:
        totals = Totals()
        with visit(self.folder) as db:
            for reason, count in db.execute(f"SELECT reason, sum(count) FROM ({_COUNTED}) GROUP BY 1", _values(wanted)):
                totals.add(reason, count)
        return totals

    def trend(self, wanted: Filter = EVERYTHING, points: int = 40) -> list[Bucket]:
        """At most `points` buckets over equal runs of outcomes, oldest first."""
        with visit(self.folder) as db:
            values = _values(wanted)
            # Marked outcomes from long ago join the first bucket, or they would squeeze all else into the last.
            reach = "coalesce(min(first) FILTER (WHERE NOT pruned), min(first)), max(last)"
            first, last = db.execute(f"SELECT {reach} FROM spans s WHERE {_SPAN}", values).fetchone()
            if first is None:
                return []
            step = (last - first) // points + 1
            rows = db.execute(
                f"""SELECT max(id - :first, 0) / :step, reason, sum(count), min(time), max(score) FROM ({_COUNTED})
                    GROUP BY 1, 2""",
                values | {"first": first, "step": step, "by_span": step >= SPAN_SIZE},
            ).fetchall()
        buckets: dict[int, Bucket] = {}
        for number, reason, count, earliest, score in rows:
            bucket = buckets.setdefault(number, Bucket(earliest))
            bucket.totals.add(reason, count)
            bucket.time = min(bucket.time, earliest)
            if reason in (None, Reason.DEFECT):
                bucket.score = score if bucket.score is None else max(bucket.score, score)
        return list(buckets.values())

    def choices(self) -> dict[str, list[str]]:
        """The values of `reason`, `kind` and `recipe` that a filter can find."""
        with visit(self.folder) as db:
            tallied = db.execute("SELECT DISTINCT reason, kinds FROM tallies").fetchall()
            recipes = db.execute("SELECT DISTINCT recipe FROM spans WHERE recipe NOT NULL ORDER BY 1").fetchall()
        return {
            "reason": sorted({reason for reason, _ in tallied if reason}),
            "kind": sorted({kind for _, kinds in tallied if kinds for kind in kinds.split(KIND_EDGE) if kind}),
            "recipe": [name for (name,) in recipes],
        }

    def events(self, before: int | None = None, limit: int = 50) -> list[LogLine]:
        """Newest first."""
        with visit(self.folder) as db:
            rows = db.execute("SELECT * FROM events WHERE id < ? ORDER BY id DESC LIMIT ?", (upto(before), limit))
            return [LogLine(*row) for row in rows]

    def add_event(self, kind: str, text: str) -> None:
        """Only while no unit runs. A running one takes a `Note`, and keeps the order."""
        with visit(self.folder, write=True) as db:
            db.execute("INSERT INTO events VALUES (NULL, ?, ?, 'info', ?)", (time.time(), kind, text))

    def line_stopped_at(self) -> float | None:
        """When the latest line stop began. A restart tells of it again, so that is its first mention since a reset."""
        query = """SELECT time FROM events WHERE kind = :kind AND level = 'fault' AND id > (
            SELECT coalesce(max(id), 0) FROM events WHERE kind = :kind AND level = 'info' AND id < (
            SELECT max(id) FROM events WHERE kind = :kind AND level = 'fault')) ORDER BY id"""
        with visit(self.folder) as db:
            row = db.execute(query, {"kind": ProblemKind.LINE_STOP}).fetchone()
        return row[0] if row else None

    def _entry(self, *row: Any) -> Entry:
        entry = Entry(*row)
        kept = self.folder.frame(entry.id, passed=entry.reason is None)
        frame = self.folder.marked_frame(entry.id) if entry.mark else kept
        findings = row[COLUMNS.index("findings")]
        return msgspec.structs.replace(
            entry,
            trial=bool(entry.trial),
            findings=_FINDINGS.decode(findings) if findings else (),
            frame=frame if frame.exists() else None,
        )


def upto(number: int | None) -> int:
    """An id from a web address may be past what SQLite can hold."""
    return LAST_ID if number is None else min(max(number, 0), LAST_ID)


def _values(wanted: Filter, before: int | None = None) -> dict[str, Any]:
    return vars(wanted) | {
        "kind": None if wanted.kind is None else f"{KIND_EDGE}{wanted.kind}{KIND_EDGE}",
        "roll": None if wanted.roll is None else upto(wanted.roll),
        "since": -math.inf if wanted.since is None else wanted.since,
        "until": math.inf if wanted.until is None else wanted.until,
        "before": upto(before),
        "by_span": True,
    }
