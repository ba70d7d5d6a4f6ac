"""What a recipe will cost on a board. It comes from a table, never from a stopwatch, so that teaching repeats."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from edge.config.schema import DEFAULT_BUDGET_MS
from edge.errors import PickglassError
from edge.inspection import tiles
from edge.inspection.detectors import detector_class
from edge.recipe.manifest import View
from edge.runtime.budget import HEADROOM
from export.teaching.options import Options
from export.trainers import LEARNED_FEATURES, method_named


@dataclass(frozen=True)
class Board:
    """How many times slower a core is than the reference workstation's, and how many the unit can spare.

    Without an instruction for 8-bit dot products, work that consists of them is slower again by `int8_slowdown`.
    """

    slowdown: float
    cores: int
    int8_slowdown: float = 1.0


# The Pi figures are estimates.
BOARDS = {"pi5": Board(10.0, 3), "pi4": Board(35.0, 3, 3.0), "workstation": Board(1.0, 2)}
WORKING_SHARE = 0.55  # the rest of a frame's budget is for waiting for a worker, and for frames with defects
_WEB_SHARE = 0.3  # on a web, what looks at tiles looks again once it has found a defect

_FIXED_MS = 0.25
_PREPARING_MS_PER_MEGAPIXEL = 3.5
_LEAST_PIXELS = 64 * 64
_NAMED_PIXELS = 640 * 480
_FEATURE_PIXELS = 320 * 320


@dataclass(frozen=True)
class Cost:
    """A frame's processor time, and the time that it takes when it is shared among `cores`."""

    work_ms: float
    latency_ms: float
    cores: int
    frames_per_second: float
    budget_ms: int

    def fits(self, options: Options) -> bool:
        """A rate alone leaves the budget free: the recipe then tells the unit what it needs."""
        if options.budget_ms:
            is_in_time = self.budget_ms <= options.budget_ms
        else:
            is_in_time = bool(options.frames_per_second) or self.latency_ms <= WORKING_SHARE * DEFAULT_BUDGET_MS
        return is_in_time and self.frames_per_second >= (options.frames_per_second or 0)


class TooSlow(PickglassError):
    def __init__(self, options: Options, enough: Options) -> None:
        super().__init__(f"no recipe is fast enough on a {options.board}", advice(options, enough))
        self.enough = enough


def cost_of(view: View, detectors: Sequence[str], options: Options) -> Cost:
    board, count = BOARDS[options.board], len(tiles.corners(view.working_size, view.tile))
    megapixels = math.prod(view.working_size) / 1e6
    alone, shared = _FIXED_MS + _PREPARING_MS_PER_MEGAPIXEL * megapixels + options.model_cost_ms, 0.0
    for name in detectors:
        method = method_named(name)
        alone += method.cost_ms * (board.int8_slowdown if method.int8 else 1)
        if detector_class(name).takes_tiles:
            shared += method.cost_ms_per_megapixel * count * math.prod(view.tile) / 1e6
        else:
            alone += method.cost_ms_per_megapixel * megapixels
    work_ms = board.slowdown * (alone + shared)
    alone_ms, shared_ms = board.slowdown * alone, board.slowdown * shared * tiles.longest_share(count, board.cores)
    budget_ms = alone_ms / WORKING_SHARE + shared_ms / (WORKING_SHARE if options.subject == "part" else _WEB_SHARE)
    busy_cores = min((options.workers or board.cores) * count, board.cores)
    return Cost(
        work_ms,
        alone_ms + shared_ms,
        min(count, board.cores),
        HEADROOM * busy_cores * 1e3 / work_ms,
        math.ceil(budget_ms),
    )


def at_scale(view: View, scale: float, detectors: Sequence[str], options: Options) -> View:
    """With the tiles that cost least; or, if the user allows one frame all cores and it needs them, that suit those."""
    size = (max(round(view.region.width * scale), 1), max(round(view.region.height * scale), 1))
    view = structs.replace(view, working_size=size, tile_size=tiles.tile_size_for(size))
    if (options.budget_ms or options.smallest_defect) and not cost_of(view, detectors, options).fits(options):
        return structs.replace(view, tile_size=tiles.tile_size_for(size, BOARDS[options.board].cores))
    return view


def largest_scale(view: View, detectors: Sequence[str]) -> float:
    most = min(method_named(name).most_pixels for name in detectors)
    return min(math.sqrt(most / (view.region.width * view.region.height)), 1.0)


def within_budget(view: View, detectors: Sequence[str], options: Options) -> View:
    """At the largest size, up to the region's own, at which the detectors fit the budget."""
    pixels = view.region.width * view.region.height
    # A budget that nobody asked for must not blind the detectors that the user named.
    is_free = options.detectors and not (options.budget_ms or options.frames_per_second)
    least = min(math.sqrt((_NAMED_PIXELS if is_free else _LEAST_PIXELS) / pixels), 1)
    scale = largest_scale(view, detectors)
    while not cost_of(scaled := at_scale(view, scale, detectors, options), detectors, options).fits(options):
        if scale <= least:
            if is_free:
                break
            raise TooSlow(options, enough_for(scaled, detectors, options))
        scale = max(0.98 * scale, least)
    return scaled


def best_features(view: View, starting: Sequence[str], options: Options) -> str | None:
    """The most accurate learned features that fit, with the frame shrunk no further than they can use. Maybe none."""
    scale = min(math.sqrt(_FEATURE_PIXELS / (view.region.width * view.region.height)), 1)
    for features in LEARNED_FEATURES:
        names = [*starting, features]
        if cost_of(at_scale(view, scale, names, options), names, options).fits(options):
            return features
    return None


def enough_for(view: View, detectors: Sequence[str], options: Options) -> Options:
    """With as much more time as this view needs."""
    cost = cost_of(view, detectors, options)
    if cost.fits(options):
        return options
    if options.budget_ms or not options.frames_per_second:
        options = replace(options, budget_ms=max(cost.budget_ms, options.budget_ms or 0))
    if cost.frames_per_second < (options.frames_per_second or 0):
        options = replace(options, frames_per_second=float(f"{0.99 * cost.frames_per_second:.3g}"))
    return options


def advice(options: Options, enough: Options) -> str:
    """What to type, in order to get from one to the other."""
    words = [f"--budget-ms {enough.budget_ms:g}"] if enough.budget_ms != options.budget_ms else []
    words += [f"--fps {enough.frames_per_second:g}"] if enough.frames_per_second != options.frames_per_second else []
    return f"give {' and '.join(words)}"
