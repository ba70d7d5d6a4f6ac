"""The unit's products. Each is a name, with its recipe if it has one yet, its draft, and frames to teach it from."""

import hashlib
import shutil
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import msgspec

from edge.cameras.settings_file import CAMERA_FILE
from edge.errors import PickglassError
from edge.files import write_whole
from edge.images import list_images
from edge.panel.drafts import DRAFT_FILE, Draft, Origin, key_of, read_draft
from edge.recipe.archive import Recipe, load_recipe
from edge.recipe.manifest import Manifest
from edge.recipe.store import RecipeStore, Stored, check_name
from edge.records.marks import Marks


@dataclass(frozen=True)
class Product:
    """`stored` is the revision that a switch to this name would load, and `stored_file` holds it."""

    draft: Draft
    folder: Path
    stored: Stored | None
    stored_file: Path | None

    @property
    def name(self) -> str:
        return self.draft.name

    @property
    def key(self) -> str:
        return key_of(self.draft, self.stored)

    @property
    def good(self) -> Path:
        return self.folder / "good"

    @property
    def base(self) -> Path | None:
        """The recipe that the draft builds on: the one that it holds, or else the stored one."""
        return self.folder / f"{self.draft.digest}.recipe" if self.draft.digest else self.stored_file

    @property
    def picture(self) -> Path | None:
        """The frame on which the draft's region and mask were drawn."""
        return self.picture_file(self.draft.picture) if self.draft.picture else None

    def picture_file(self, number: int) -> Path:
        return self.folder / f"drawn-{number}.png"

    def captured(self) -> list[Path]:
        return list_images(self.good)

    def untaught_frames(self) -> int:
        since = self.draft.taught_at or (self.stored.added if self.stored else 0)
        return sum(path.stat().st_mtime > since for path in self.captured())

    def clear_captured(self) -> None:
        shutil.rmtree(self.good, ignore_errors=True)


class Catalogue:
    """Whoever reads a draft in order to change it holds `lock`."""

    def __init__(self, data: Path, store: RecipeStore, marks: Marks) -> None:
        self._folder = data / "teaching"
        self._store, self._marks = store, marks
        self.lock = threading.RLock()

    def names(self) -> list[str]:
        drafted = {read_draft(path).name for path in self._folder.glob(f"*/{DRAFT_FILE}")}
        return sorted(drafted | {stored.name for stored in self._store.all()}, key=str.casefold)

    def product(self, name: str) -> Product:
        name = check_name(name)
        folder = self._folder / hashlib.sha256(name.encode()).hexdigest()[:16]  # a name is never a path
        draft = read_draft(folder / DRAFT_FILE) if (folder / DRAFT_FILE).exists() else Draft(name)
        stored = self._store.find(name=name) if any(each.name == name for each in self._store.all()) else None
        return Product(draft, folder, stored, self._store.path(stored) if stored else None)

    def as_seen(self, name: str, key: str) -> Product:
        """The product, provided that its draft and revision are still those that a page showed."""
        if (product := self.product(name)).key != key:
            raise PickglassError(
                f"{product.name} has changed since this page showed it", "look again; nothing was done"
            )
        return product

    def change(self, name: str, **fields: object) -> Product:
        """Set these fields of the draft, and remove the files that it no longer names."""
        with self.lock:
            product = self.product(name)
            write_whole(
                product.folder / DRAFT_FILE, msgspec.json.encode(msgspec.structs.replace(product.draft, **fields))
            )
            product = self.product(name)
            for path in {*product.folder.glob("*.recipe"), *product.folder.glob("*.png")} - {
                product.base,
                product.picture,
            }:
                path.unlink()
        return product

    def propose(self, name: str, recipe: Recipe, origin: Origin) -> None:
        with self.lock:
            recipe.save(self.product(name).folder / f"{recipe.digest}.recipe")
            self.change(name, origin=origin, digest=recipe.digest, is_teaching=False)

    def teaching_set(self, product: Product) -> dict[str, Path]:
        """Captured and marked frames, by their place in a folder that `pickglass teach` reads."""
        captured = [*product.captured(), *product.good.glob(CAMERA_FILE)]
        return {f"good/{path.name}": path for path in captured} | self._marks.teaching_set(product.name)

    def remove(self, product: Product) -> None:
        self._store.remove(product.name)
        self._marks.forget(product.name)
        shutil.rmtree(product.folder, ignore_errors=True)

    def manifest(self, digest: str | None) -> Manifest | None:
        """Of a stored revision."""
        return manifest_of(self._store.file_of(digest)) if digest else None


def manifest_of(path: Path | None) -> Manifest | None:
    """None if there is no such recipe, or it is damaged."""
    try:
        return _read_manifest(path) if path else None
    except PickglassError:
        return None


@lru_cache(maxsize=16)
def _read_manifest(path: Path) -> Manifest:
    """Files are named by their digest, so they never change."""
    return load_recipe(path).manifest
