"""The unit's products. Each is a name, with its recipe if it has one yet, and the frames to teach it from."""

import hashlib
import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import msgspec

from edge.cameras.settings_file import CAMERA_FILE
from edge.errors import PickglassError
from edge.files import write_whole
from edge.images import list_images
from edge.recipe.manifest import Box, Manifest, Polygon
from edge.recipe.store import RecipeStore, Stored, check_name
from edge.records.marks import Marks

_PLAN_FILE = "plan.json"


class Drawing(msgspec.Struct, frozen=True):
    """What Set-up has asked of the next teaching. With no `region`, region and mask stay as they are."""

    name: str
    region: Box | None = None
    ignore: tuple[Polygon, ...] = ()
    mm_per_pixel: float | None = None
    format: int = 1


@dataclass(frozen=True)
class Product:
    """`stored` is the revision that a switch to this name would load."""

    plan: Drawing
    folder: Path
    stored: Stored | None

    @property
    def name(self) -> str:
        return self.plan.name

    @property
    def good(self) -> Path:
        return self.folder / "good"

    def captured(self) -> list[Path]:
        return list_images(self.good)

    def replan(self, **changes: object) -> None:
        write_whole(self.folder / _PLAN_FILE, msgspec.json.encode(msgspec.structs.replace(self.plan, **changes)))

    def clear_captured(self) -> None:
        shutil.rmtree(self.good, ignore_errors=True)

    def teach_options(self) -> list[str]:
        plan, options = self.plan, []
        if plan.region:
            options += ["--region", ",".join(map(str, msgspec.structs.astuple(plan.region)))]
            for polygon in [",".join(f"{x},{y}" for x, y in corners) for corners in plan.ignore] or ["none"]:
                options += ["--ignore", polygon]
        if plan.mm_per_pixel and not self.stored:
            options += ["--mm-per-pixel", str(plan.mm_per_pixel)]
        return options


class Catalogue:
    def __init__(self, data: Path, store: RecipeStore, marks: Marks) -> None:
        self._folder = data / "teaching"
        self._store, self._marks = store, marks
        self._read_manifest = lru_cache(maxsize=16)(lambda digest: store.load(store.find(digest=digest)).manifest)

    def names(self) -> list[str]:
        planned = {_read_plan(path).name for path in self._folder.glob(f"*/{_PLAN_FILE}")}
        return sorted(planned | {stored.name for stored in self._store.all()}, key=str.casefold)

    def product(self, name: str) -> Product:
        name = check_name(name)
        folder = self._folder / hashlib.sha256(name.encode()).hexdigest()[:16]  # a name is never a path
        plan = _read_plan(folder / _PLAN_FILE) if (folder / _PLAN_FILE).exists() else Drawing(name)
        is_stored = any(stored.name == name for stored in self._store.all())
        return Product(plan, folder, self._store.find(name=name) if is_stored else None)

    def teaching_set(self, product: Product) -> dict[str, Path]:
        """Captured and marked frames, by their place in a folder that `pickglass teach` reads."""
        captured = [*product.captured(), *product.good.glob(CAMERA_FILE)]
        return {f"good/{path.name}": path for path in captured} | self._marks.teaching_set(product.name)

    def remove(self, product: Product) -> None:
        self._store.remove(product.name)
        shutil.rmtree(product.folder, ignore_errors=True)

    def manifest(self, digest: str) -> Manifest | None:
        try:
            return self._read_manifest(digest)
        except PickglassError:
            return None


def _read_plan(path: Path) -> Drawing:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Drawing)
    except (OSError, msgspec.MsgspecError) as error:
        raise PickglassError(f"cannot read {path} ({error})", "remove it") from error
