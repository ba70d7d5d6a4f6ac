"""The flaws that are planted in the generated web, and how each looks."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.images import Array

KINDS = ("mispick", "hole", "stain")
PICK_PX = 7  # from one weft yarn to the next
_MARGIN_PX = 24
_HOLE_LEVEL = 22


@dataclass(frozen=True)
class PlantedFlaw:
    """A box in web pixels. The cloth's drift moves what is drawn by up to 3 more."""

    kind: str
    x: int
    y: int
    width: int
    height: int

    @classmethod
    def within(cls, kind: str, random: np.random.Generator, web_width: int, start: int, end: int) -> "PlantedFlaw":
        """Of a usual size, somewhere between y = `start` and `end`, clear of the edges where there is room."""
        if kind == "mispick":
            width, height = round(web_width * random.uniform(0.4, 0.85)), PICK_PX
        else:
            width, height = random.integers(*{"hole": (16, 30), "stain": (36, 72)}[kind], size=2).tolist()
        x, y = _place(random, 0, web_width - width), _place(random, start, end - height)
        return cls(kind, x, y - y % PICK_PX if kind == "mispick" else y, width, height)


def draw_flaw(flaw: PlantedFlaw, cloth: Array, warp: Array, top: int) -> None:
    """Into `cloth`, whose first row is the web's row `top`. `warp` is the same stretch without its weft."""
    window, cover = outline(flaw, cloth, top)
    sound: Array = cloth[window].astype(np.float32)
    if flaw.kind == "mispick":  # the pick broke off, and bare warp spans its place
        flawed = 0.8 * warp[window]
    elif flaw.kind == "hole":  # yarns are torn away first where they lie low, which leaves stubs
        flawed, cover = np.full_like(sound, _HOLE_LEVEL), np.clip(cover * (3.4 - sound / 80), 0, 1)
    else:
        flawed = 0.62 * sound
    cloth[window] = sound + cover * (flawed - sound)


def outline(flaw: PlantedFlaw, image: Array, top: int) -> tuple[tuple[slice, slice], Array]:
    """The part of `image` that the flaw's box covers, and how fully (0 to 1) the flaw takes each pixel there."""
    rows, columns = (
        np.clip([flaw.y - top, flaw.y - top + flaw.height], 0, len(image)),
        np.clip([flaw.x, flaw.x + flaw.width], 0, image.shape[1]),
    )
    down, right = np.arange(*rows) - (flaw.y - top), np.arange(*columns) - flaw.x
    return (slice(*rows), slice(*columns)), _cover(flaw)[np.ix_(down, right)]


def _cover(flaw: PlantedFlaw) -> Array:
    if flaw.kind == "mispick":
        return np.ones((flaw.height, flaw.width), np.float32)
    random = np.random.default_rng([flaw.x % 2**32, flaw.y % 2**32])
    ragged = cv2.resize(random.random((6, 6), np.float32), (flaw.width, flaw.height), interpolation=cv2.INTER_CUBIC)
    radius = np.hypot(np.linspace(-1, 1, flaw.width), np.linspace(-1, 1, flaw.height)[:, None])
    cover: Array = np.clip(3.5 * (1 - radius * (0.95 + 0.6 * ragged)), 0, 1)
    return cover


def _place(random: np.random.Generator, first: int, last: int) -> int:
    margin = min(_MARGIN_PX, (last - first) // 2)
    return int(random.integers(first + margin, last - margin + 1))
