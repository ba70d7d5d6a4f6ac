"""Paints defects into good frames, for teaching and choosing when no real ones are given."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from edge.images import Array, size_of
from edge.inspection.prepare import PreparedFrame
from export.data.training_set import Example

KINDS = ("spot", "stain", "scratch", "bar", "tear")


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
    cover = cv2.GaussianBlur(shape.astype(np.float32) / 255, (0, 0), 2.5 if kind == "stain" else 0.6)
    image = prepared.image.astype(np.float32)
    if kind in ("bar", "tear"):  # the texture itself is disturbed, not only its brightness
        fault = cv2.blur(np.roll(image, random.integers(2, 6, 2), (0, 1)), (5, 5))
        contrast /= 2
    else:
        fault = image
    fault = fault * (1 - contrast if random.random() < 0.65 else 1 + contrast)
    painted = image + (fault - image) * (cover if image.ndim == 2 else cover[..., None])
    return Example(replace(prepared, image=painted.clip(0, 255).round().astype(np.uint8)), kind, shape)


def _place(prepared: PreparedFrame, random: np.random.Generator) -> tuple[int, int]:
    width, height = size_of(prepared.image)
    for _ in range(50):
        x, y = int(random.uniform(0.1, 0.9) * width), int(random.uniform(0.1, 0.9) * height)
        if prepared.valid is None or prepared.valid[y, x]:
            break
    return x, y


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
