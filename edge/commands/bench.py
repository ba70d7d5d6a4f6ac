"""Time each stage of a recipe on this board, and say what frame rate and line speed it can keep up with."""

import itertools
import time
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from edge.cli import quiet_decoders
from edge.config.reader import load_config
from edge.config.schema import Config
from edge.errors import PickglassError
from edge.images import Array, is_near_size, size_of
from edge.inspection.inspector import Inspector
from edge.line.field import FieldOfView
from edge.progress import CORES
from edge.recipe.archive import Recipe, load_recipe
from edge.recipe.manifest import Manifest
from edge.runtime.budget import (
    HEADROOM,
    PREPARE,
    frames_per_second,
    latency_ms,
    prove,
    stage_times,
    stand_in_frame,
    warm_up,
)
from edge.sources import list_sources, read_each

_WHOLE = "whole frame"
_MOST_FRAMES = 30
_OVERLAP = 0.1


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", type=Path, metavar="FILE", help="the recipe")
    parser.add_argument("--config", type=Path, metavar="FILE", help="also check that the recipe suits this unit.toml")
    parser.add_argument(
        "--frames", type=Path, metavar="DIR", help="time a folder or video of real frames, not a plain test frame"
    )
    parser.add_argument("--seconds", type=float, default=3.0, metavar="N", help="how long to run (default: 3)")


@quiet_decoders()
def main(options: Namespace) -> int:
    recipe = load_recipe(options.recipe)
    config = load_config(options.config) if options.config else Config()
    frames = _read_frames(options.frames, recipe.manifest) if options.frames else []
    inspector, workers = Inspector(recipe, CORES), config.worker_count
    # All workers run at once, as on the line, where they share caches, memory and heat.
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        jobs = [pool.submit(_measure, recipe, frames, options.seconds) for _ in range(workers)]
        runs = [job.result() for job in jobs]
    times = {stage: np.concatenate([run[stage] for run in runs]) for stage in runs[0]}
    width, height = recipe.manifest.view.size
    print(f"{width}x{height}, {workers} worker(s), {len(times[_WHOLE])} frames")
    print(f"{'ms':<12}{'p50':>9}{'p99':>9}{'maximum':>9}")
    for stage, values in times.items():
        print(f"{stage:<12}" + "".join(f"{value:9.2f}" for value in np.percentile(values, (50, 99, 100))))
    if np.median(times[_WHOLE]) > 1 + 1.5 * sum(np.median(times[stage]) for stage in times if stage != _WHOLE):
        print("other programs took much of the processor; stop them, and the unit, for true figures")
    print(_capacity(times, inspector, config))
    if options.config:
        prove(recipe, config, inspector)
        print(f"it suits {options.config}")
    return 0


def _read_frames(folder: Path, manifest: Manifest) -> list[Array]:
    paths = list_sources(folder)
    some = paths[:: len(paths) // _MOST_FRAMES + 1]
    each = _MOST_FRAMES // max(len(some), 1)  # of a video, the first frames
    frames = [frame for path in some for frame in itertools.islice(read_each([path], manifest.view.bits), each)]
    if not frames or not all(is_near_size(size_of(frame), manifest.view.size) for frame in frames):
        raise PickglassError("{} must hold frames of {}x{}".format(folder, *manifest.view.size), "give another folder")
    return frames


def _measure(recipe: Recipe, frames: list[Array], seconds: float) -> dict[str, list[float]]:
    """Stages are in processor time. The whole frame is by the clock, and on real frames includes finding defects."""
    inspector = Inspector(recipe)
    warm_up(inspector)
    times: dict[str, list[float]] = defaultdict(list)
    end = time.monotonic() + seconds
    for frame in itertools.cycle(frames or [stand_in_frame(recipe.manifest)]):
        started = time.monotonic()
        for stage, ms in stage_times(inspector, frame).items():
            times[stage].append(ms)
        staged_ms = (time.monotonic() - started) * 1e3
        times[_WHOLE].append(inspector.inspect(frame).ms if frames else staged_ms)
        if not time.monotonic() < end:
            break
    return times


def _capacity(times: dict[str, Array], inspector: Inspector, config: Config) -> str:
    whole_ms, manifest = times[_WHOLE], inspector.manifest
    p99 = latency_ms(float(np.percentile(whole_ms, 99)), float(np.median(times[PREPARE])), inspector)
    shared = f", with each frame on {inspector.threads} cores" if inspector.threads > 1 else ""
    rate = frames_per_second(float(whole_ms.mean()), config.worker_count * inspector.threads)
    budget_ms = config.budget_for(manifest.budget_ms)
    lines = [
        f"budget: p99 takes {p99 / budget_ms:.0%} of {budget_ms:g} ms{shared}",
        f"holds {rate:.1f} frames a second, with the workers busy {HEADROOM:.0%} of the time",
    ]
    scale = manifest.mm_per_pixel or config.line.mm_per_pixel
    field = FieldOfView(config.line, manifest.view, manifest.border_px, scale or 1.0)
    speed = rate * (field.upstream_mm - field.downstream_mm) * (1 - _OVERLAP)
    shown = f"{speed:.0f} mm/s ({speed * 0.06:.1f} m/min)" if scale else f"{speed:.0f} pixels a second"
    return "\n".join([*lines, f"holds a line speed of {shown}, with frames overlapping by {_OVERLAP:.0%}"])
