"""A product's draft: all that is pending for it. It is kept on disk, and each change touches only its own fields."""

import hashlib
from pathlib import Path
from typing import Literal

import msgspec

from edge.errors import PickglassError
from edge.recipe.manifest import Box, Polygon

DRAFT_FILE = "plan.json"
SETTINGS = ("mm_per_pixel", "sensitivity")  # these go into any recipe with no teaching
NO_DRAWING = {"region": None, "ignore": (), "picture": None}
NO_RECIPE = {"origin": None, "digest": None}

Origin = Literal["uploaded", "taught", "stored"]


class Draft(msgspec.Struct, frozen=True):
    """None leaves a thing as it is. With a `region`, that and `ignore` wait for teaching, as drawn on `picture`.

    `digest` names a recipe that is to take the stored one's place. `taught_at` is when the captured frames were last
    taken for teaching, and `is_teaching` stays set if the unit stops meanwhile.
    """

    name: str
    region: Box | None = None
    ignore: tuple[Polygon, ...] = ()
    picture: int | None = None
    mm_per_pixel: float | None = None
    sensitivity: float | None = None
    origin: Origin | None = None
    digest: str | None = None
    taught_at: float | None = None
    is_teaching: bool = False
    format: int = 1

    @property
    def settings(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in SETTINGS if getattr(self, name) is not None}

    @property
    def is_pending(self) -> bool:
        return bool(self.region or self.settings or self.digest or self.is_teaching)

    @property
    def key(self) -> str:
        """Names this state of it, so that a page can say which one it means."""
        return key_of(self)


def key_of(*things: object) -> str:
    return hashlib.sha256(msgspec.json.encode(things)).hexdigest()[:16]


def read_draft(path: Path) -> Draft:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Draft)
    except (OSError, msgspec.MsgspecError) as error:
        raise PickglassError(f"cannot read {path} ({error})", "remove it") from error
