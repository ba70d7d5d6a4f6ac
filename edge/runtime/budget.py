"""Measures a recipe on this board, and refuses one that cannot keep to the budget or does not suit the line."""

import math
import time
from contextlib import suppress

import cv2
import numpy as np

from edge.config.reader import gate_too_near
from edge.config.schema import Config
from edge.errors import PickglassError
from edge.images import Array, resize, to_colour
from edge.inspection import tiles
from edge.inspection.inspector import Inspector
from edge.inspection.prepare import PreparedFrame
from edge.inspection.verdict import CannotJudge
from edge.line.field import FieldOfView
from edge.progress import CORES
from edge.recipe.archive import Recipe
from edge.recipe.manifest import Manifest

PREPARE = "prepare"

# The share of the budget, and of the workers' time, that typical frames may take. Frames with defects cost more.
HEADROOM = 0.8


def prove(recipe: Recipe, config: Config, inspector: Inspector | None = None) -> float:
    """The typical ms per frame. Raises PickglassError, with the figures, if the recipe cannot run here."""
    inspector = inspector or Inspector(recipe, CORES)
    frame = stand_in_frame(recipe.manifest)
    warm_up(inspector)
    runs: list[tuple[float, float]] = []
    while len(runs) < 3 or (len(runs) < 15 and sum(cost for cost, _ in runs) < 300):
        times = stage_times(inspector, frame)
        runs.append((sum(times.values()), times[PREPARE]))
    cost_ms, prepare_ms = sorted(runs)[len(runs) // 2]
    frame_ms = latency_ms(cost_ms, prepare_ms, inspector)
    budget_ms = config.budget_for(recipe.manifest.budget_ms)
    _check_time(frame_ms, cost_ms, inspector.threads, budget_ms, config)
    for number, gate in enumerate(config.gates, 1):
        for problem in gate_too_near(config, gate, budget_ms):
            raise PickglassError(f"with this recipe, gate {number} {problem}")
    if config.line.kind == "web":
        _check_web(recipe.manifest, budget_ms, config)
    return frame_ms


def warm_up(inspector: Inspector) -> None:
    """A first run allocates, and would make the first frame late."""
    prepared = _prepared(inspector, stand_in_frame(inspector.manifest))
    with suppress(CannotJudge):
        inspector.scanner.scan(prepared)


def stand_in_frame(manifest: Manifest) -> Array:
    """Faint noise at the taught brightness: a recipe carries no teaching frames."""
    frame, level = np.empty(manifest.view.size[::-1], np.uint8), manifest.picture.brightness
    cv2.randu(frame, np.array(level - 4), np.array(level + 5))
    return to_colour(frame) if manifest.view.colour else frame


def stage_times(inspector: Inspector, frame: Array) -> dict[str, float]:
    """Each stage's ms of processor time, which the other workers do not inflate. No stage is ever skipped."""
    started = time.thread_time()
    prepared = _prepared(inspector, frame)
    cut = tiles.cut(prepared, inspector.manifest.view.tile)
    ends = {PREPARE: time.thread_time()}
    for limit, detector in inspector.scanner.detectors:
        for tile in cut if detector.takes_tiles else [prepared]:
            detector.detect(tile)
        ends[limit.detector] = time.thread_time()
    return dict(zip(ends, (1e3 * np.diff([started, *ends.values()])).tolist(), strict=True))


def _prepared(inspector: Inspector, frame: Array) -> PreparedFrame:
    try:
        return inspector.prepare(frame)
    except CannotJudge:
        return PreparedFrame.whole(resize(frame, inspector.manifest.view.working_size))


def latency_ms(cost_ms: float, prepare_ms: float, inspector: Inspector) -> float:
    """From a frame's processor time. Its tiles are shared among the inspector's threads, but its preparation is not."""
    if not all(detector.takes_tiles for _, detector in inspector.scanner.detectors):
        return cost_ms
    return prepare_ms + (cost_ms - prepare_ms) * tiles.longest_share(inspector.tile_count, inspector.threads)


def frames_per_second(cost_ms: float, workers: int) -> float:
    return HEADROOM * min(workers, CORES) * 1e3 / cost_ms


def _check_time(frame_ms: float, cost_ms: float, threads: int, budget_ms: float, config: Config) -> None:
    if frame_ms > HEADROOM * budget_ms:
        raise PickglassError(
            f"the recipe takes {frame_ms:.1f} ms a frame here, too much for the budget of {budget_ms:g} ms",
            f"raise budget_ms to {math.ceil(1.1 * frame_ms / HEADROOM)}, or teach with --budget-ms",
        )
    workers = config.worker_count
    most = frames_per_second(cost_ms, workers * threads)
    more_workers = f"set workers = {workers + 1}, " if workers * threads < CORES else ""
    if config.trigger.source == "free" and config.camera.fps > most:
        raise PickglassError(
            f"the recipe takes {cost_ms:.1f} ms a frame here, so {workers} worker(s) hold {most:.3g} frames a second, "
            f"not {config.camera.fps:g}",
            f"{more_workers}lower camera.fps, or teach with --config",
        )


def _check_web(manifest: Manifest, budget_ms: float, config: Config) -> None:
    line = config.line
    mm_per_pixel = manifest.mm_per_pixel or line.mm_per_pixel
    if mm_per_pixel is None:
        raise PickglassError("a web needs a scale, and the recipe has none", "set line.mm_per_pixel")
    speed = line.speed_mm_s or 0
    field = FieldOfView(line, manifest.view, manifest.border_px, mm_per_pixel)
    nearest_mm = -field.downstream_mm + speed * budget_ms / 1e3
    for number, gate in enumerate(config.gates, 1):
        if (distance_mm := config.distance_mm(gate)) < nearest_mm:
            raise PickglassError(
                f"gate {number} is {distance_mm:.4g} mm from the picture's centre, but this recipe's view and the "
                f"budget need {nearest_mm:.4g} mm",
                "move the gate further from the camera",
            )
