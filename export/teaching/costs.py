"""What a recipe will cost on a board. It comes from a table, never from a stopwatch, so that teaching repeats."""

import math
from collections.abc import Iterable

from edge.errors import PickglassError
from export.teaching.options import Options
from export.trainers import trainer

# How many times slower one core is than the reference workstation's. The Pi figures are estimates.
SLOWDOWN = {"pi5": 10.0, "pi4": 35.0, "workstation": 1.0}
DEFAULT_BUDGET_MS = 100.0
WORKING_SHARE = 0.55  # the rest of a frame's budget is for waiting for a worker, and for slow frames

_FIXED_MS = 0.25
_PREPARING_MS_PER_MEGAPIXEL = 3.5
_LEAST_PIXELS = 64 * 64
_MOST_PIXELS = 600_000  # past this a part's recipe outgrows 10 MB
_NAMED_PIXELS = 640 * 480


def board_ms(detectors: Iterable[str], pixels: float, board: str) -> float:
    per_megapixel = _PREPARING_MS_PER_MEGAPIXEL + sum(trainer(name).COST_MS_PER_MEGAPIXEL for name in detectors)
    return SLOWDOWN[board] * (_FIXED_MS + per_megapixel * pixels / 1e6)


def allowance_ms(options: Options) -> float:
    return WORKING_SHARE * (options.budget_ms or DEFAULT_BUDGET_MS)


def working_size(width: int, height: int, detectors: Iterable[str], options: Options) -> tuple[int, int]:
    """The largest size, up to the region's own, at which the detectors fit the budget."""
    fixed = board_ms((), 0, options.board)
    pixels = (allowance_ms(options) - fixed) / (board_ms(detectors, 1, options.board) - fixed)
    if options.detectors and options.budget_ms is None:  # a budget that nobody asked for must not blind them
        pixels = max(pixels, _NAMED_PIXELS)
    if pixels < min(_LEAST_PIXELS, width * height):
        least = board_ms(detectors, _LEAST_PIXELS, options.board) / WORKING_SHARE
        raise PickglassError(
            f"the budget is too short for a {options.board}; give --budget-ms {math.ceil(least)} or more"
        )
    scale = min(math.sqrt(min(pixels, _MOST_PIXELS) / (width * height)), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)
