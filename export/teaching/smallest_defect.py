"""Measures the smallest spot that a planned recipe finds, by painting spots into its good frames."""

import bisect
from dataclasses import replace

import numpy as np

from edge.inspection import tiles
from edge.inspection.prepare import PreparedFrame
from edge.progress import track
from export.data.synthetic_defects import place_on_product, spotted
from export.teaching.options import Options
from export.teaching.plan import Plan

CONTRAST = 0.5
TRIALS, FOUND = 20, 18
_SIZES_PX = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 48, 64)  # at working size


def asked_px(options: Options) -> float | None:
    return options.smallest_defect and options.smallest_defect / (options.mm_per_pixel or 1)


def as_text(size_px: float, options: Options) -> str:
    pixels = f"{size_px:.3g} px"
    return f"{size_px * options.mm_per_pixel:.3g} mm ({pixels})" if options.mm_per_pixel else pixels


def tested_sizes_px(plan: Plan) -> list[float]:
    """The spots' diameters, in the frame's pixels and in rising order."""
    view = plan.prepared_data.view
    shrunk, asked = view.region.width / view.working_size[0], asked_px(plan.options)
    sizes = sorted({size * shrunk for size in _SIZES_PX} | ({asked} if asked else set()))
    return [size for size in sizes if size <= min(view.tile) / 2 * shrunk]


def smallest_found_px(plan: Plan) -> float | None:
    """The diameter, in the frame's pixels, from which on FOUND of TRIALS spots are rejected. None if there is none."""
    view, good = plan.prepared_data.view, plan.prepared_data.training_set.good
    shrunk, sizes = view.region.width / view.working_size[0], tested_sizes_px(plan)
    corners = np.array(tiles.corners(view.working_size, view.tile))

    def rejects(prepared: PreparedFrame, number: int) -> bool:
        fresh = replace(prepared)  # without the grey picture that it may have kept
        tile = tiles.cut(fresh, view.tile)[number]
        return any(
            each.detect(tile if each.takes_tiles else fresh).peak > limit.limit for limit, each in plan.detectors
        )

    places = []
    for trial in range(TRIALS):
        prepared = good[trial * len(good) // TRIALS % len(good)]
        centre = place_on_product(prepared, 8, np.random.default_rng(trial))
        number = int(np.abs((corners + np.divide(view.tile, 2) - centre) / view.tile).max(axis=1).argmin())
        if not rejects(prepared, number):  # without a spot
            places.append((prepared, centre, number, CONTRAST * (-1) ** trial))

    def finds(size: float) -> bool:
        spare = len(places) * (TRIALS - FOUND) // TRIALS
        for prepared, centre, number, contrast in track(places, "Painting spots"):
            with spotted(prepared.image, centre, size / shrunk, contrast):
                spare -= not rejects(prepared, number)
            if spare < 0:
                return False
        return bool(places)

    index = bisect.bisect_left(sizes, True, key=finds)
    return sizes[index] if index < len(sizes) else None
