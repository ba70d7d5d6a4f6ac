"""An operator's word on a saved frame: it was good, or it was faulty.

A mark is a copy of the frame and a JSON file. So it outlives the quota, and the database, which only indexes it.
"""

import sqlite3
from pathlib import Path

import msgspec

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.files import write_whole
from edge.inspection.verdict import Reason
from edge.records.database import HistoryFolder, plain_errors, visit
from edge.records.history import History
from edge.records.quota import MARKS_SHARE, bytes_of
from edge.records.rows import Entry, Mark
from edge.records.schema import insert_entries, set_column

MOST_LANES = 16
# The other reasons say that the picture is at fault, and a black frame of a good part must not be taught as good.
TEACHABLE = (None, Reason.DEFECT, Reason.LATE)


class _Kept(msgspec.Struct, frozen=True):
    """`spoiled`: another lane of the frame was rejected. `by` is the role that marked it."""

    entry: Entry
    spoiled: bool
    format: int = 1
    by: str | None = None


class Marks:
    def __init__(self, config: Config) -> None:
        self._history = History(config.data)
        self._folder = self._history.folder
        self._room = MARKS_SHARE * config.records.quota_mb * 1e6

    def set(self, outcome: int, mark: Mark | None, by: str = "engineer") -> None:
        """None takes the mark away. Only an engineer undoes an engineer's mark."""
        entry = self._history.entry(outcome)
        if entry is None:
            raise PickglassError(f"outcome {outcome} is not in the history", "choose another")
        if by != "engineer" and self.author(outcome) == "engineer":
            raise PickglassError("an engineer has marked this frame", "ask an engineer to change the mark")
        frame = self._folder.marked_frame(outcome)
        with plain_errors(self._folder):
            if mark:
                self._keep(entry, mark, frame, by)
            else:
                _remove(frame)
        with visit(self._folder, write=True) as db:
            set_column(db, "mark", {outcome: mark})

    def author(self, outcome: int) -> str | None:
        """The role that marked it."""
        kept = _read_one(self._folder.marked_frame(outcome).with_suffix(".json"))
        return kept.by if kept else None

    def is_only_copy(self, entry: Entry) -> bool:
        """Whether clearing its mark would remove the frame, since the quota has taken the original."""
        return bool(entry.mark) and not self._folder.frame(entry.id, passed=entry.reason is None).exists()

    def forget(self, recipe: str) -> None:
        """Take away all marks of a product."""
        ids = [entry.id for entry in self.all(recipe)]
        with plain_errors(self._folder):
            for frame in map(self._folder.marked_frame, ids):
                _remove(frame)
        with visit(self._folder, write=True) as db:
            set_column(db, "mark", dict.fromkeys(ids))

    def all(self, recipe: str | None = None, mark: Mark | None = None) -> list[Entry]:
        """Oldest first, over all revisions of the named recipe."""
        return [kept.entry for kept in self._of(recipe) if mark in (None, kept.entry.mark)]

    def teaching_set(self, recipe: str | None = None) -> dict[str, Path]:
        """Frames by their place in a teaching folder: good/ and faulty/. Lanes that share a frame give it once."""
        marks = self._of(recipe)
        good = {kept.entry.at: kept.entry for kept in marks if kept.entry.reason in TEACHABLE and not kept.spoiled}
        faulty = {kept.entry.at: kept.entry for kept in marks if kept.entry.mark == "faulty"}
        chosen = (good | faulty).values()
        return {f"{entry.mark}/marked-{entry.id}.png": self._folder.marked_frame(entry.id) for entry in chosen}

    def _of(self, recipe: str | None) -> list[_Kept]:
        return [kept for kept in _read(self._folder) if recipe in (None, kept.entry.recipe)]

    def _keep(self, entry: Entry, mark: Mark, frame: Path, by: str) -> None:
        if entry.frame is None:
            raise PickglassError(f"the frame of outcome {entry.id} was not kept", "mark one that shows its picture")
        if entry.frame != frame:
            if bytes_of([entry.frame, *self._folder.marked.glob("*")]) > self._room:
                raise PickglassError("marked frames fill their share of the quota", "clear some, or raise quota_mb")
            write_whole(frame, entry.frame.read_bytes())
        near = self._history.page(before=entry.id + MOST_LANES, limit=2 * MOST_LANES)
        spoiled = any(other.at == entry.at and other.id != entry.id and other.reason for other in near)
        alone = msgspec.structs.replace(entry, mark=mark, frame=None, roll=None)
        write_whole(frame.with_suffix(".json"), msgspec.json.encode(_Kept(alone, spoiled, by=by)))


def restore_marks(db: sqlite3.Connection, folder: HistoryFolder) -> None:
    """Put marked outcomes into a database that has replaced a damaged one."""
    insert_entries(db, [kept.entry for kept in _read(folder)])
    db.execute("UPDATE spans SET pruned = TRUE")


def _remove(frame: Path) -> None:
    frame.with_suffix(".json").unlink(missing_ok=True)
    frame.unlink(missing_ok=True)


def _read(folder: HistoryFolder) -> list[_Kept]:
    return sorted(filter(None, map(_read_one, folder.marked.glob("[0-9]*.json"))), key=lambda kept: kept.entry.id)


def _read_one(path: Path) -> _Kept | None:
    try:
        kept = msgspec.json.decode(path.read_bytes(), type=_Kept)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.MsgspecError) as error:
        raise PickglassError(f"cannot read the mark {path} ({error})", "remove it") from error
    return msgspec.structs.replace(kept, entry=msgspec.structs.replace(kept.entry, frame=path.with_suffix(".png")))
