"""Frames and teaching folders of the generated web, for any test."""

import cv2
import numpy as np

from edge.cameras.flaws import Flaw
from edge.cameras.weave import Weave

SIZE = (320, 240)


def good_frames(count, size=SIZE, seed=0):
    weave = Weave(size, seed)
    return [weave.frame(number * size[1]) for number in range(count)]


def flawed_frames(kind, count, size=SIZE, seed=0):
    """(frame, mask) pairs with one whole flaw each, on other cloth than `good_frames` shows."""
    weave, random = Weave(size, seed), np.random.default_rng([seed, *kind.encode()])
    pairs = []
    for y in random.integers(10**7, 10**8, count).tolist():
        flaws = [Flaw.within(kind, random, size[0], y, y + size[1])]
        pairs.append((weave.frame(y, flaws), weave.mask(y, flaws)))
    return pairs


def write_frames(folder, good=24, kinds=(), each=4, size=SIZE, seed=0):
    """Writes good/, and for each kind <kind>/ and ground_truth/<kind>/. Returns `folder`."""
    for number, frame in enumerate(good_frames(good, size, seed)):
        _write(folder / "good" / f"{number:03}.png", frame)
    for kind in kinds:
        for number, (frame, mask) in enumerate(flawed_frames(kind, each, size, seed)):
            _write(folder / kind / f"{number:03}.png", frame)
            _write(folder / "ground_truth" / kind / f"{number:03}_mask.png", mask)
    return folder


def _write(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), image)
