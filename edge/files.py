"""Names files in messages, and writes them so that a failure or a power cut leaves the old one whole."""

import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.errors import PickglassError


def printable(name: object) -> str:
    """A name on one line, with accents as they are typed, and without what a terminal obeys or UTF-8 cannot hold."""
    letters = unicodedata.normalize("NFC", str(name))
    return "".join("?" if unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") else letter for letter in letters)


def check_writable(path: Path) -> None:
    """Fail now as `replacing` would fail later, so that no long work is lost. Leaves nothing behind."""
    with _writing(path):
        _check_replaceable(path)
        highest_new = next(place for place in (path, *path.parents) if place.parent.exists())
        _scratch(highest_new).touch()
        _scratch(highest_new).unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has filled it without error."""
    with _writing(path):
        _check_replaceable(path)
        scratch = _scratch(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            _sync(scratch)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
        _sync(path.parent)


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise PickglassError(f"cannot write {path}: {error.strerror}", "check the folder and its free space") from error


def _check_replaceable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise PickglassError(f"cannot write {path}: it is a folder or a device", "give the name of a file")


def _scratch(path: Path) -> Path:
    return path.with_name(f".{path.name[:50]}.{os.getpid()}.part")


def _sync(path: Path) -> None:
    if os.name == "nt":  # a workstation; Windows syncs neither a folder nor a file that is open for reading
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
