"""Region and mask. A recipe holds a part's mask in the taught pose; a draft holds it as it was drawn on one frame."""

import threading
from functools import lru_cache
from pathlib import Path

import numpy as np

from edge.errors import PickglassError
from edge.images import Array, read_frame, size_of
from edge.inspection.posing import as_polygon, in_frame, on_part
from edge.inspection.prepare import Preparation
from edge.inspection.verdict import CannotJudge, FramePose
from edge.panel.catalogue import Product, manifest_of
from edge.recipe.archive import load_recipe
from edge.recipe.manifest import Polygon

_SAME_PX = 2
_MOST_STILLS, _MOST_STILL_BYTES = 32, 64_000_000

Mask = tuple[Polygon, ...]


class Stills:
    """The frames that open Set-up pages show for drawing. One goes to the disk once something is drawn on it."""

    def __init__(self) -> None:
        self._frames: dict[int, Array] = {}
        self._lock = threading.Lock()

    def add(self, number: int, frame: Array) -> None:
        with self._lock:
            self._frames[number] = frame
            most = max(min(_MOST_STILLS, _MOST_STILL_BYTES // frame.nbytes), 2)
            self._frames = dict(list(self._frames.items())[-most:])

    def get(self, product: Product, number: int) -> Array | None:
        if (frame := self._frames.get(number)) is None and product.picture_file(number).exists():
            return read_frame(product.picture_file(number))
        return frame


def pose_in(frame: Array, recipe: Path | None) -> FramePose | None:
    """None unless the recipe is for parts, and finds one in the frame."""
    manifest = manifest_of(recipe)
    if not (recipe and manifest and "registration" in manifest.models and manifest.view.size == size_of(frame)):
        return None
    try:
        return _preparation(recipe)(frame).pose
    except (CannotJudge, PickglassError, ValueError, KeyError):  # Review says what is wrong with a broken recipe
        return None


def carried(mask: Mask, source: FramePose | None, target: FramePose | None) -> Mask:
    """From one pose of the part to another. None is the taught pose."""
    return tuple(as_polygon(in_frame(on_part(polygon, source).tolist(), target)) for polygon in mask)


def has_drawing(product: Product, recipe: Path | None) -> bool:
    """Whether the recipe was taught with the draft's region and mask, here or on a workstation."""
    draft, manifest = product.draft, manifest_of(recipe)
    if not (recipe and manifest) or (manifest.view.region, len(manifest.view.ignore)) != (
        draft.region,
        len(draft.ignore),
    ):
        return False
    drawn = carried(draft.ignore, _pose_in_file(product.picture, recipe) if product.picture else None, None)
    return all(
        len(one) == len(other) and np.abs(np.subtract(one, other)).max() <= _SAME_PX
        for one, other in zip(drawn, manifest.view.ignore, strict=True)
    )


def drawing_waits(product: Product) -> bool:
    return product.draft.region is not None and not has_drawing(product, product.base)


def teach_options(product: Product, picture: str) -> list[str]:
    """`picture` is where the command will find the frame that was drawn on."""
    draft, options = product.draft, []
    if region := draft.region:
        options += ["--region", f"{region.x},{region.y},{region.width},{region.height}"]
        for polygon in [",".join(f"{x},{y}" for x, y in corners) for corners in draft.ignore] or ["none"]:
            options += ["--ignore", polygon]
        options += ["--ignore-on", picture] if draft.ignore and draft.picture else []
    return options + (["--mm-per-pixel", str(draft.mm_per_pixel)] if draft.mm_per_pixel else [])


@lru_cache(maxsize=16)
def _pose_in_file(picture: Path, recipe: Path) -> FramePose | None:
    return pose_in(read_frame(picture), recipe)


@lru_cache(maxsize=2)
def _preparation(path: Path) -> Preparation:
    recipe = load_recipe(path)
    return Preparation(recipe.manifest.view, recipe.model("registration"))
