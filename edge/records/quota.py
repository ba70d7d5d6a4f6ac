"""How the disk quota is shared out, and the pruning of the database to its share."""

import shutil
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from edge.records.database import HistoryFolder
from edge.records.schema import tally

MARKS_SHARE = 0.5  # of the quota; marked frames and damaged databases are never removed
LEAST_SHARE = 0.1  # of the quota, which recording goes on with however much those two take
RESERVE_SHARE = 0.05  # of the quota, left free on a disk that is too small for it
DATABASE_SHARE = 0.5  # of what they leave; saved frames have all that the database does not use
# Of the database's share. Rolls and events have their own, so that they outlast the outcomes of a fast line.
ROLLS_SHARE, EVENTS_SHARE = 0.25, 0.05
ROW_BYTES = 150  # a generous event, defect or stretch


def bytes_of(files: Iterable[Path]) -> int:
    """Another process may be removing some of them."""
    total = 0
    for path in files:
        with suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def room(folder: HistoryFolder, quota_bytes: float, used_bytes: float) -> tuple[float, bool]:
    """What the database and the saved frames may take, now that they take `used_bytes`; and if the disk is short."""
    in_quota = quota_bytes - bytes_of([*folder.marked.glob("*"), *folder.damaged.glob("*/*")])
    on_disk = used_bytes + shutil.disk_usage(folder.root).free - RESERVE_SHARE * quota_bytes
    is_short = on_disk < in_quota and on_disk < used_bytes + RESERVE_SHARE * quota_bytes
    return max(min(in_quota, on_disk), LEAST_SHARE * quota_bytes), is_short


def roll_rows(share_bytes: float) -> float:
    """How many defects and stretches all rolls together may have."""
    return ROLLS_SHARE * share_bytes // ROW_BYTES


def prune(db: sqlite3.Connection, share_bytes: float) -> bool:
    """Remove a little of the oldest, if the database is over its share. True if there may be more to do."""
    used = """SELECT (page_count - freelist_count) * page_size
              FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
    if db.execute(used).fetchone()[0] <= share_bytes:
        return False
    most_events = EVENTS_SHARE * share_bytes // ROW_BYTES
    db.execute("DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?", (most_events,))
    return _prune_rolls(db, roll_rows(share_bytes)) or _prune_outcomes(db)


def _prune_rolls(db: sqlite3.Connection, most_rows: float) -> bool:
    """The oldest roll goes whole, so that no report is ever short of defects. The newest always stays."""
    oldest, newest, rows = db.execute(
        """SELECT min(id), max(id), total(length(summary) / :row + json_extract(summary, '$.defects')
           + json_extract(summary, '$.stretches')) + (SELECT total(length(jpeg)) / :row FROM pictures) FROM rolls""",
        {"row": ROW_BYTES},
    ).fetchone()
    if rows <= most_rows or oldest == newest:
        return False
    for table, column in (("flaws", "roll"), ("stretches", "roll"), ("pictures", "roll"), ("rolls", "id")):
        db.execute(f"DELETE FROM {table} WHERE {column} = ?", (oldest,))
    return True


def _prune_outcomes(db: sqlite3.Connection) -> bool:
    """Marked outcomes stay, and so does the newest span."""
    span = db.execute(
        "SELECT first, last FROM spans WHERE NOT pruned AND first < (SELECT max(first) FROM spans) ORDER BY first"
    ).fetchone()
    if span is None:
        return False
    db.execute("DELETE FROM outcomes WHERE id BETWEEN ? AND ? AND mark IS NULL", span)
    db.execute("UPDATE spans SET pruned = 1 WHERE first = ?", span[:1])
    tally(db, span[0])
    return True
