"""The history's folder and the database in it: opening, upgrading, and setting a damaged one aside."""

import itertools
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import msgspec

from edge.errors import PickglassError
from edge.records.schema import STEPS, VERSION

WAL_BYTES = 1 << 20


class HistoryFolder:
    """Where each part of the history lies within a unit's data folder."""

    def __init__(self, data: Path) -> None:
        self.root = data.absolute() / "history"
        self.database = self.root / "history.db"
        self.suspect = self.root / "suspect"  # left by a reader that met damage, for the recorder to look into
        self.passes = self.root / "passes"
        self.rejects = self.root / "rejects"
        self.marked = self.root / "marked"
        self.damaged = self.root / "damaged"

    @property
    def database_files(self) -> list[Path]:
        return [Path(f"{self.database}{suffix}") for suffix in ("-wal", "-shm", "")]

    def frame(self, outcome: int, *, passed: bool) -> Path:
        return (self.passes if passed else self.rejects) / f"{outcome}.png"

    def saved_frames(self) -> list[Path]:
        """Oldest first."""
        found = [path for home in (self.passes, self.rejects) for path in home.glob("*.png") if path.stem.isdecimal()]
        return sorted(found, key=lambda path: int(path.stem))

    def marked_frame(self, outcome: int) -> Path:
        return self.marked / f"{outcome}.png"


def open_for_recording(folder: HistoryFolder) -> sqlite3.Connection:
    """Create the database or bring it up to date. Every commit is on the disk before it returns."""
    folder.root.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(folder.database)
    try:
        version = _version(db, folder)
        db.executescript(
            "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            f"PRAGMA wal_autocheckpoint = {WAL_BYTES // 4096}; PRAGMA journal_size_limit = {WAL_BYTES};"
        )
        if version < VERSION:
            db.executescript(f"BEGIN; {''.join(STEPS[version:])} PRAGMA user_version = {VERSION}; COMMIT;")
    except BaseException:
        db.close()
        raise
    return db


@contextmanager
def visit(folder: HistoryFolder, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One short transaction, for any process but the recorder. A history that has not begun reads as empty."""
    with plain_errors(folder), closing(_open_for_visit(folder, "rw" if write else "ro")) as db, db:
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield db


@contextmanager
def plain_errors(folder: HistoryFolder) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, msgspec.DecodeError, OSError) as error:
        if is_damage(error):
            with suppress(OSError):
                folder.suspect.touch()
            raise PickglassError("the history is damaged", "the unit will set it aside and begin anew") from error
        raise PickglassError(f"cannot use {folder.root} ({error})", "check the disk and its free space") from error


def _open_for_visit(folder: HistoryFolder, mode: str) -> sqlite3.Connection:
    if folder.database.exists():
        db = sqlite3.connect(f"{folder.database.as_uri()}?mode={mode}", uri=True)
        try:
            if _version(db, folder):
                return db
        except BaseException:
            db.close()
            raise
        db.close()
    db = sqlite3.connect(":memory:")
    db.executescript("".join(STEPS))
    return db


def _version(db: sqlite3.Connection, folder: HistoryFolder) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise PickglassError(
            f"{folder.database} has version {version}, and this pickglass reads up to {VERSION}",
            f"upgrade pickglass, or move {folder.root} away to begin a new history",
        )
    return version


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or isinstance(error, msgspec.DecodeError)


def set_aside(folder: HistoryFolder) -> Path:
    """Move the database's files to a folder of their own. Saved frames and marks stay."""
    home = next(path for number in itertools.count(1) if not (path := folder.damaged / str(number)).exists())
    home.mkdir(parents=True)
    for path in folder.database_files:
        with suppress(FileNotFoundError):
            path.rename(home / path.name)
    folder.suspect.unlink(missing_ok=True)
    return home
