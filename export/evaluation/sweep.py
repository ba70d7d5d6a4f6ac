"""Finds the smallest spot that a recipe sees, by painting spots of known size and contrast into good frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from threading import get_ident

import numpy as np

from edge.commands.inspect import judge
from edge.images import Array, size_of
from edge.inspection.inspector import Inspector
from edge.progress import in_batches, track_stream
from edge.recipe.archive import Recipe
from edge.sources import read_each
from export.data.synthetic_defects import place_on_product, spotted
from export.evaluation.outcomes import FrameResult, is_found
from export.evaluation.rates import Rate

CONTRASTS = (0.05, 0.1, 0.2, 0.4, 0.8)
TRIALS = 20
RELIABLE = 0.9
_AT_ONCE = 4
_WORKING_SIZES = (2, 3, 4, 6, 9, 14, 20, 32)


@dataclass(frozen=True)
class Sweep:
    """`found[contrast]` has one rate for each of `sizes_px`, the spots' diameters in the frame."""

    sizes_px: list[int]
    found: dict[float, list[Rate]]

    def smallest_px(self, contrast: float) -> int | None:
        """The size from which on every size was found reliably."""
        smallest = None
        for size, rate in reversed(list(zip(self.sizes_px, self.found[contrast], strict=True))):
            if rate.share < RELIABLE:
                break
            smallest = size
        return smallest


def sweep(recipe: Recipe, good: Sequence[FrameResult]) -> Sweep | None:
    """None without a good frame that passes. The same frames give the same result."""
    paths = [outcome.sample.path for outcome in good if not outcome.rejected and outcome.sample.kind is None]
    if not paths:
        return None
    view = recipe.manifest.view
    shrunk = max(view.region.width / view.working_size[0], 1)
    sizes = [round(size * shrunk) for size in _WORKING_SIZES if size <= max(min(view.working_size) / 2, 2)]
    inspector_of = cache(lambda _thread: Inspector(recipe))  # registration keeps a buffer, so threads cannot share one

    def try_spots(numbered: tuple[int, Array]) -> Array:
        inspector, (trial, frame) = inspector_of(get_ident()), numbered
        place, seen = (
            _place(inspector, frame, np.random.default_rng(trial)),
            np.zeros((len(CONTRASTS), len(sizes)), int),
        )
        for column, size in enumerate(sizes):
            for row in reversed(range(len(CONTRASTS))):
                if not _sees(inspector, frame, place, size, CONTRASTS[row] * (-1) ** trial):
                    break  # a fainter spot in the same place counts as missed too
                seen[row, column] = 1
        return seen

    frames = enumerate(read_each([paths[trial * len(paths) // TRIALS] for trial in range(TRIALS)], view.bits))
    batches = iter(lambda: list(islice(frames, _AT_ONCE)), [])
    seen = (each for batch in batches for each in in_batches(try_spots, batch))
    counts = np.sum(list(track_stream(seen, TRIALS, "Painting spots")), axis=0)
    rates = [[Rate(count, TRIALS) for count in row] for row in counts.tolist()]
    return Sweep(sizes, dict(zip(CONTRASTS, rates, strict=True)))


def _place(inspector: Inspector, frame: Array, random: np.random.Generator) -> tuple[int, int]:
    """A pixel of the frame that lies on the product and that the recipe claims to inspect."""
    prepared = inspector.prepare(frame)
    margin = 2 + round(inspector.manifest.border_px * prepared.size[0] / inspector.manifest.view.region.width)
    x, y = place_on_product(prepared, margin, random)
    x, y = np.clip(prepared.between_centres() @ (x, y, 1), 0, np.subtract(size_of(frame), 1)).round()
    return int(x), int(y)


def _sees(inspector: Inspector, frame: Array, centre: tuple[int, int], size: int, contrast: float) -> bool:
    with spotted(frame, centre, size, contrast) as (down, across):
        return is_found(judge(inspector, frame), np.ones(frame[down, across].shape[:2]), across.start, down.start)
