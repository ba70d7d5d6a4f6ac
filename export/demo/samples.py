"""Frames of the generated web, and teaching folders made of them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge.cameras.flaws import PlantedFlaw
from edge.cameras.weave import Weave
from edge.images import Array, write_image

Size = tuple[int, int]
SIZE = (320, 240)


def good_frames(count: int, size: Size = SIZE, seed: int = 0) -> list[Array]:
    weave = Weave(size, seed)
    return [weave.frame(number * size[1]) for number in range(count)]


def flawed_frames(kind: str, count: int, size: Size = SIZE, seed: int = 0) -> list[tuple[Array, Array]]:
    """(frame, mask) pairs with one whole flaw each, on other cloth than `good_frames` shows."""
    weave, random = Weave(size, seed), np.random.default_rng([seed, *kind.encode()])
    pairs = []
    for y in random.integers(10**7, 10**8, count).tolist():
        flaws = [PlantedFlaw.within(kind, random, size[0], y, y + size[1])]
        pairs.append((weave.frame(y, flaws), weave.mask(y, flaws)))
    return pairs


def write_frames(
    folder: Path, good: int = 24, kinds: Sequence[str] = (), each: int = 4, size: Size = SIZE, seed: int = 0
) -> Path:
    """Writes good/, and for each kind <kind>/ and ground_truth/<kind>/. Returns `folder`."""
    for number, frame in enumerate(good_frames(good, size, seed)):
        write_image(folder / "good" / f"{number:03}.png", frame)
    for kind in kinds:
        for number, (frame, mask) in enumerate(flawed_frames(kind, each, size, seed)):
            write_image(folder / kind / f"{number:03}.png", frame)
            write_image(folder / "ground_truth" / kind / f"{number:03}_mask.png", mask)
    return folder
