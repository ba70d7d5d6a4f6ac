"""Recipes that someone has copied onto the card's boot partition."""

import hashlib
import os
from pathlib import Path

from edge.files import write_whole


class DropFolder:
    """The unit cannot delete from the folder. It notes what it took, or each start would undo a change of product."""

    def __init__(self, folder: Path, data: Path) -> None:
        self._folder = folder
        self._notes = data / "taken-recipes.txt"

    def waiting(self) -> list[Path]:
        """Oldest first, so that the newest ends up live."""
        taken = self._taken()
        # A Mac leaves a ._ file beside each one that it copies to a card.
        files = [file for file in self._folder.glob("[!.]*") if file.suffix.lower() == ".recipe" and file.is_file()]
        return sorted((file for file in files if _stamp(file) not in taken), key=lambda file: file.stat().st_mtime)

    def note_taken(self, file: Path) -> None:
        name = _stamp(file).partition(b"/")[0]
        others = [stamp for stamp in self._taken() if stamp.partition(b"/")[0] != name]
        write_whole(self._notes, b"\n".join([*others, _stamp(file)]))

    def _taken(self) -> list[bytes]:
        return self._notes.read_bytes().splitlines() if self._notes.exists() else []


def _stamp(file: Path) -> bytes:
    """Name and content. FAT's file times shift with the time zone, so they cannot tell what is new."""
    with file.open("rb") as content:
        return os.fsencode(f"{file.name}/{hashlib.file_digest(content, 'sha256').hexdigest()}")
