"""The artificial defects on which teaching tries its detectors: marks on the surface, and pieces out of place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.prepare import PreparedFrame
from export.data import synthetic_defects
from export.data.part_outline import part_outline

MARKS = (*synthetic_defects.KINDS, "blot")
PIECES = ("misplaced", "missing", "pasted")
KINDS = (*MARKS, *PIECES)
_STRENGTHS, _MEMORY_BYTES = 5, 150e6
_TRIES = 4  # a piece of an even surface can be moved without changing anything


@dataclass(frozen=True)
class TrialDefect:
    """`source` is the index of the good frame. `strength` runs from 0, faint, to 1, plain to anyone."""

    source: int
    kind: str
    strength: float
    prepared: PreparedFrame


def trial_defects(frames: Sequence[PreparedFrame], registered: bool) -> list[TrialDefect]:
    """Every kind at every strength, spread over the frames. On a part they lie on the part, not on the belt."""
    steps = int(np.clip(_MEMORY_BYTES / frames[0].image.nbytes / len(KINDS), 2, _STRENGTHS))
    wanted = [(kind, step / (steps - 1)) for kind in KINDS for step in range(steps)]
    sources = np.random.default_rng(0).permutation(np.arange(len(wanted)) * len(frames) // len(wanted)).tolist()
    subject = np.full(frames[0].image.shape[:2], 0 if registered else 255, np.uint8)
    if registered:
        cv2.fillConvexPoly(subject, part_outline(frames).astype(np.int32), (255,))
    defects = []
    for seed, (source, (kind, strength)) in enumerate(zip(sources, wanted, strict=True)):
        frame, random = frames[source], np.random.default_rng(seed)
        where = subject if frame.valid is None else frame.valid & subject
        where = where if frame.valid is None or where.any() else frame.valid
        if kind in synthetic_defects.KINDS:
            example = synthetic_defects.paint(replace(frame, valid=where), kind, 0.2 + 0.65 * strength, random)
            image = example.prepared.image
        else:
            image = _with_piece(frame.image, where, kind, strength, random)
        defects.append(TrialDefect(source, kind, strength, replace(frame, image=image)))
    return defects


def _with_piece(image: Array, where: Array, kind: str, strength: float, random: np.random.Generator) -> Array:
    places = np.flatnonzero(where)
    radius = max(round(math.sqrt(len(places)) * (0.04 + 0.1 * strength)), 3)
    side = 2 * radius + 9

    def piece(centre: Array, degrees: float = 0, zoom: float = 1) -> Array:
        matrix = cv2.getRotationMatrix2D(centre.tolist(), degrees, zoom)
        matrix[:, 2] += side // 2 - centre
        return cv2.warpAffine(image, matrix, (side, side), borderMode=cv2.BORDER_REFLECT)

    def attempt() -> tuple[float, Array, Array]:
        here, there = (np.array(divmod(place, where.shape[1])[::-1], float) for place in random.choice(places, 2))
        old, angle = piece(here), random.uniform(0, math.tau)
        if kind == "misplaced":
            new = piece(here + radius / 2 * np.array([math.cos(angle), math.sin(angle)]), random.uniform(-30, 30))
        elif kind == "pasted":
            new = piece(there, math.degrees(angle))
        elif kind == "missing":
            new = np.full_like(old, np.median(piece(here, zoom=0.5)[::4, ::4], axis=(0, 1)))
        else:
            new = cv2.addWeighted(old, 0.7 - 0.6 * strength, old, 0, 0 if old.mean() > 80 else 150)
        cover: Array = np.zeros((side, side), np.float32)
        axes = (2 * radius, 2 * radius * random.uniform(0.4, 1))
        cv2.ellipse(cover, ((side // 2, side // 2), axes, random.uniform(0, 180)), (1,), cv2.FILLED)
        cover = cv2.GaussianBlur(cover, (0, 0), 1.5)
        new = cv2.blendLinear(new, old, cover, 1 - cover)
        return cv2.norm(new, old), here, new

    _, centre, new = max((attempt() for _ in range(_TRIES)), key=lambda tried: tried[0])
    left, top = (int(value) - side // 2 for value in centre)
    drawn = image.copy()
    target = drawn[max(top, 0) : top + side, max(left, 0) : left + side]
    target[:] = new[max(-top, 0) :, max(-left, 0) :][: target.shape[0], : target.shape[1]]
    return drawn
