"""Paints defects into good frames, for teaching and choosing when no real ones are given."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import cv2
import numpy as np

from edge.images import Array, size_of, to_grey
from edge.inspection.prepare import PreparedFrame
from export.data.training_set import Example

KINDS = ("spot", "stain", "scratch", "bar", "tear")
_SKIRT = 16
_DARK = 40  # on darker material, contrast is a share of this grey level


def paint_examples(prepared_frames: Sequence[PreparedFrame], count: int, seed: int = 0) -> list[Example]:
    """`count` examples that go round the frames and the kinds, from faint to plain."""
    random = np.random.default_rng(seed)
    return [
        paint(
            prepared_frames[index % len(prepared_frames)], KINDS[index % len(KINDS)], random.uniform(0.15, 0.6), random
        )
        for index in range(count)
    ]


def paint(prepared: PreparedFrame, kind: str, contrast: float, random: np.random.Generator) -> Example:
    """`contrast` is the change of brightness as a share of the local level."""
    shape = _shape(kind, size_of(prepared.image), _place(prepared, random), random)
    if prepared.valid is not None:
        shape &= prepared.valid
    left, top, width, height = cv2.boundingRect(shape)
    near = np.s_[max(top - _SKIRT, 0) : top + height + _SKIRT, max(left - _SKIRT, 0) : left + width + _SKIRT]
    cover = cv2.GaussianBlur(shape[near].astype(np.float32) / 255, (0, 0), 2.5 if kind == "stain" else 0.6)
    clean = prepared.image[near].astype(np.float32)
    if kind in ("bar", "tear"):  # the texture itself is disturbed, not only its brightness
        fault = cv2.blur(np.roll(clean, random.integers(2, 6, 2), (0, 1)), (5, 5))
        contrast /= 2
    else:
        fault = clean
    fault = fault * (1 - contrast if random.random() < 0.65 else 1 + contrast)
    image = prepared.image.copy()
    image[near] = (clean + (fault - clean) * (cover if clean.ndim == 2 else cover[..., None])).clip(0, 255).round()
    return Example(replace(prepared, image=image), kind, shape)


@contextmanager
def spotted(image: Array, centre: tuple[int, int], diameter: float, contrast: float) -> Iterator[tuple[slice, slice]]:
    """Paints a disc into `image` itself, and wipes it off again: a copy of a large frame would cost more than the rest.

    Yields the rows and columns that it covers. Where nothing can be that much brighter or darker, it is the opposite.
    """
    reach = math.ceil(diameter / 2)
    down, across = (slice(max(middle - reach, 0), middle + reach + 1) for middle in centre[::-1])
    clean = image[down, across].copy()
    y, x = np.indices(clean.shape[:2])
    cover = np.clip(diameter / 2 + 0.5 - np.hypot(across.start + x - centre[0], down.start + y - centre[1]), 0, 1)
    cover *= min(math.pi * diameter**2 / 4 / cover.sum(), 1)
    level = float(to_grey(clean).mean())
    change = contrast * np.maximum(clean, _DARK)
    if not 0 <= level + contrast * max(level, _DARK) <= 255:
        change = -change
    image[down, across] = np.clip(clean + change * (cover if clean.ndim == 2 else cover[..., None]), 0, 255).round()
    try:
        yield down, across
    finally:
        image[down, across] = clean


def place_on_product(prepared: PreparedFrame, margin: int, random: np.random.Generator) -> tuple[int, int]:
    """A pixel that is judged, and `margin` inside that if possible. On a part, one that differs from the belt."""
    grey = prepared.grey
    allowed = np.full_like(grey, 255) if prepared.valid is None else prepared.valid
    if prepared.unmoved:
        belt = int(np.median(np.r_[grey[[0, -1]].ravel(), grey[:, [0, -1]].ravel()]))
        on_part = allowed & cv2.bitwise_not(cv2.inRange(grey, np.array(belt - 15.0), np.array(belt + 15.0)))
        allowed = on_part if on_part.any() else allowed
    inner = cv2.erode(allowed, np.ones((2 * margin + 1,) * 2, np.uint8), borderValue=(0,))
    allowed = inner if inner.any() else allowed
    counts = cv2.reduce(allowed, 1, cv2.REDUCE_SUM, dtype=cv2.CV_64F).ravel()
    y = int(random.choice(len(counts), p=counts / counts.sum()))
    return int(random.choice(np.flatnonzero(allowed[y]))), y


def _place(prepared: PreparedFrame, random: np.random.Generator) -> tuple[int, int]:
    width, height = size_of(prepared.image)
    for _ in range(50):
        x, y = int(random.uniform(0.1, 0.9) * width), int(random.uniform(0.1, 0.9) * height)
        if prepared.valid is None or prepared.valid[y, x]:
            return x, y
    return place_on_product(prepared, 0, random) if prepared.is_judged else (x, y)


def _shape(kind: str, size: tuple[int, int], centre: tuple[int, int], random: np.random.Generator) -> Array:
    mask = np.zeros(size[::-1], np.uint8)
    angle = random.uniform(0, 180)
    if kind == "bar":
        half_axes, angle = (float(max(size)), random.uniform(1.5, 4)), 90.0 * int(random.integers(2))
    elif kind == "scratch":
        half_axes = (random.uniform(15, 50), random.uniform(1, 2))
    else:
        radius = random.uniform(*{"spot": (2.5, 6), "stain": (8, 20), "tear": (6, 14)}[kind])
        half_axes = (radius, radius * random.uniform(0.6, 1))
    cv2.ellipse(mask, (centre, (2 * half_axes[0], 2 * half_axes[1]), float(angle)), (255,), cv2.FILLED)
    return mask
