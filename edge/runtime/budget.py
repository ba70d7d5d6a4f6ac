"""Measures a recipe on this board, and refuses one that cannot keep to the budget or does not suit the line."""

import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import cv2
import numpy as np

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.images import Array, resize, to_colour
from edge.inspection.inspector import Inspector
from edge.inspection.prepare import PreparedFrame
from edge.inspection.verdict import CannotJudge
from edge.line.field import FieldOfView
from edge.recipe.archive import Recipe
from edge.recipe.manifest import Manifest

Result = TypeVar("Result")

# The share of the budget, and of the workers' time, that typical frames may take. Frames with defects cost more.
HEADROOM = 0.8


def prove(recipe: Recipe, config: Config, inspector: Inspector | None = None) -> float:
    """The typical ms per frame. Raises PickglassError, with the figures, if the recipe cannot run here."""
    inspector = inspector or Inspector(recipe)
    frame = stand_in_frame(recipe.manifest)
    warm_up(inspector)
    runs: list[float] = []
    while len(runs) < 3 or (len(runs) < 15 and sum(runs) < 300):
        runs.append(sum(stage_times(inspector, frame).values()))
    cost_ms = sorted(runs)[len(runs) // 2]
    _check_time(cost_ms, config)
    if config.line.kind == "web":
        _check_web(recipe.manifest, config)
    return cost_ms


def warm_up(inspector: Inspector) -> None:
    """A first run allocates, and would make the first frame late."""
    stage_times(inspector, stand_in_frame(inspector.manifest))


def stand_in_frame(manifest: Manifest) -> Array:
    """Faint noise at the taught brightness: a recipe carries no teaching frames."""
    frame, level = np.empty(manifest.view.size[::-1], np.uint8), manifest.picture.brightness
    cv2.randu(frame, np.array(level - 4), np.array(level + 5))
    return to_colour(frame) if manifest.view.colour else frame


def stage_times(inspector: Inspector, frame: Array) -> dict[str, float]:
    """Each stage's ms of processor time, which the other workers do not inflate. No stage is ever skipped."""
    times: dict[str, float] = {}

    def timed(stage: str, work: Callable[..., Result], subject: object) -> Result | None:
        started, result = time.thread_time(), None
        with suppress(CannotJudge):
            result = work(subject)
        times[stage] = (time.thread_time() - started) * 1e3
        return result

    view = inspector.manifest.view
    prepared = timed("prepare", inspector.prepare, frame) or PreparedFrame.whole(resize(frame, view.working_size))
    for limit, detector in inspector.detectors:
        timed(limit.detector, detector.detect, prepared)
    return times


def frames_per_second(cost_ms: float, workers: int) -> float:
    return HEADROOM * min(workers, len(os.sched_getaffinity(0))) * 1e3 / cost_ms


def _check_time(cost_ms: float, config: Config) -> None:
    if cost_ms > HEADROOM * config.budget_ms:
        raise PickglassError(
            f"the recipe takes {cost_ms:.1f} ms a frame here, too much for the budget of {config.budget_ms:g} ms",
            f"raise budget_ms to {math.ceil(1.1 * cost_ms / HEADROOM)}, or teach with --budget-ms",
        )
    workers = config.worker_count
    most = frames_per_second(cost_ms, workers)
    more_workers = f"set workers = {workers + 1}, " if workers < len(os.sched_getaffinity(0)) else ""
    if config.trigger.source == "free" and config.camera.fps > most:
        raise PickglassError(
            f"the recipe takes {cost_ms:.1f} ms a frame here, so {workers} worker(s) hold {most:.3g} frames a second, "
            f"not {config.camera.fps:g}",
            f"{more_workers}lower camera.fps, or teach with --budget-ms",
        )


def _check_web(manifest: Manifest, config: Config) -> None:
    line = config.line
    mm_per_pixel = manifest.mm_per_pixel or line.mm_per_pixel
    if mm_per_pixel is None:
        raise PickglassError("a web needs a scale, and the recipe has none", "set line.mm_per_pixel")
    speed = line.speed_mm_s or 0
    field = FieldOfView(line, manifest.view, manifest.border_px, mm_per_pixel)
    nearest_mm = -field.downstream_mm + speed * config.budget_ms / 1e3
    for number, gate in enumerate(config.gates, 1):
        if (distance_mm := config.distance_mm(gate)) < nearest_mm:
            raise PickglassError(
                f"gate {number} is {distance_mm:.4g} mm from the picture's centre, but this recipe's view and the "
                f"budget need {nearest_mm:.4g} mm",
                "move the gate further on",
            )
