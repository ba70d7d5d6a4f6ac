"""The tables of the history, and the statements that keep them consistent.

Outcomes have no index but their id. They are cut into spans, runs of at most SPAN_SIZE with one recipe and roll, and
each span has tallies of its outcomes by every column that can be filtered. A query reads the tallies, and opens only
the spans that it must. So it stays quick over millions of outcomes, whatever the wall clock has done.
"""

import sqlite3
from collections.abc import Mapping
from typing import Literal

import msgspec

from edge.records.rows import Entry

SPAN_SIZE = 1000
KIND_EDGE = "\x1f"  # stands on both sides of each name in a `kinds` column

# Step n takes a database from version n to n + 1. Add steps; never edit one that was released.
STEPS = (
    """
    CREATE TABLE outcomes (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, at REAL NOT NULL, part INTEGER NOT NULL, lane INTEGER NOT NULL,
        reason TEXT, score REAL NOT NULL, latency_ms REAL, start_mm REAL, end_mm REAL, source TEXT,
        trial INTEGER NOT NULL, findings TEXT, mark TEXT, kinds TEXT, saved INTEGER NOT NULL
    );
    CREATE TABLE spans (
        first INTEGER PRIMARY KEY, last INTEGER NOT NULL, digest TEXT, recipe TEXT, revision INTEGER, roll INTEGER,
        earliest REAL, latest REAL, pruned INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE tallies (
        span INTEGER NOT NULL, reason TEXT, mark TEXT, kinds TEXT, saved INTEGER NOT NULL,
        count INTEGER NOT NULL, score REAL NOT NULL
    );
    CREATE INDEX tallies_by_span ON tallies (span);
    CREATE TABLE events (
        id INTEGER PRIMARY KEY, time REAL NOT NULL, kind TEXT NOT NULL, level TEXT NOT NULL, text TEXT NOT NULL
    );
    CREATE TABLE rolls (id INTEGER PRIMARY KEY AUTOINCREMENT, summary TEXT NOT NULL);
    CREATE TABLE flaws (
        roll INTEGER NOT NULL, restart INTEGER NOT NULL, number INTEGER NOT NULL,
        outcome INTEGER NOT NULL, part INTEGER NOT NULL, time REAL NOT NULL, score REAL NOT NULL, kind TEXT,
        accepted INTEGER NOT NULL, along_mm REAL, across_mm REAL, length_mm REAL, width_mm REAL,
        PRIMARY KEY (roll, restart, number)
    ) WITHOUT ROWID;
    CREATE TABLE stretches (roll INTEGER NOT NULL, start_mm REAL NOT NULL, end_mm REAL NOT NULL, reason TEXT NOT NULL);
    CREATE INDEX stretches_by_roll ON stretches (roll);
    """,
    """
    ALTER TABLE flaws ADD COLUMN on_part TEXT;
    CREATE TABLE pictures (roll INTEGER NOT NULL, digest TEXT NOT NULL, jpeg BLOB NOT NULL, PRIMARY KEY (roll, digest));
    """,
)
VERSION = len(STEPS)

# An Entry begins with these columns of `outcomes`, and goes on with these of `spans`.
COLUMNS = Entry.__struct_fields__[: Entry.__struct_fields__.index("digest")]
SHARED = "digest, recipe, revision, roll"


def insert_entries(db: sqlite3.Connection, entries: list[Entry]) -> None:
    """Append entries whose ids rise above all others."""
    db.executemany(f"INSERT INTO outcomes VALUES ({'?, ' * len(COLUMNS)}?, FALSE)", map(_row, entries))
    newest = db.execute(f"SELECT first, last, {SHARED} FROM spans WHERE NOT pruned ORDER BY first DESC").fetchone()
    first, last, *shared = newest or (0, -1)
    spans = {}
    for entry in entries:
        own = [entry.digest, entry.recipe, entry.revision, entry.roll]
        if entry.id != last + 1 or entry.id - first >= SPAN_SIZE or own != shared:
            first, shared = entry.id, own
        last = entry.id
        spans[first] = (first, last, *shared)
    db.executemany(f"REPLACE INTO spans (first, last, {SHARED}) VALUES (?, ?, ?, ?, ?, ?)", spans.values())
    for first in spans:
        tally(db, first)


def _row(entry: Entry) -> tuple[object, ...]:
    *plain, findings, mark = msgspec.structs.astuple(entry)[: len(COLUMNS)]
    if not findings:
        return (*plain, None, mark, None)
    return (*plain, msgspec.json.encode(findings).decode(), mark, KIND_EDGE.join(["", *entry.kinds, ""]))


def set_column(db: sqlite3.Connection, column: Literal["mark", "saved"], changes: Mapping[int, object]) -> None:
    """Change outcomes, by id, and their tallies with them."""
    db.executemany(f"UPDATE outcomes SET {column} = ? WHERE id = ?", [(value, key) for key, value in changes.items()])
    query = "SELECT max(first) FROM spans WHERE first <= ?"
    for span in {db.execute(query, (outcome,)).fetchone()[0] for outcome in changes}:
        tally(db, span)


def tally(db: sqlite3.Connection, span: int) -> None:
    """Count a span afresh. Call it after any change to its outcomes."""
    inside = "FROM outcomes WHERE id BETWEEN :span AND (SELECT last FROM spans WHERE first = :span)"
    for statement in (
        "DELETE FROM tallies WHERE span = :span",
        f"""INSERT INTO tallies SELECT :span, reason, mark, kinds, saved, count(*), max(score) {inside}
            GROUP BY reason, mark, kinds, saved""",
        f"UPDATE spans SET (earliest, latest) = (SELECT min(time), max(time) {inside}) WHERE first = :span",
        "DELETE FROM spans WHERE first = :span AND earliest IS NULL",
    ):
        db.execute(statement, {"span": span})
