"""A worker process: loads one recipe, and judges frames with it for the rest of its life."""

import gc
import os
import socket
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.images import size_of
from edge.inspection.frame_map import frame_map, lane_scores
from edge.inspection.inspector import Inspector
from edge.inspection.material import comes_in_pieces, widest_gap
from edge.inspection.verdict import Reason, Verdict
from edge.line.field import FieldOfView
from edge.line.messages import LoadRecipe, RecipeInfo, RollBack
from edge.line.problems import Problem, ProblemKind
from edge.progress import CORES
from edge.recipe.archive import MAX_RECIPE_BYTES, Recipe, load_recipe, parse_recipe
from edge.recipe.manifest import Manifest
from edge.recipe.store import RecipeStore, Stored
from edge.runtime import ipc
from edge.runtime.budget import prove, warm_up
from edge.runtime.realtime import go_first
from edge.runtime.ring import map_of, read_ring, write_ring


def serve(link: socket.socket, start: ipc.Start) -> None:
    order: ipc.Prove | ipc.Join = ipc.receive(link)
    if isinstance(order, ipc.Prove):
        inspector, proved = _prove(order, start.config)
        link.send(ipc.encode(proved))
    else:
        inspector = Inspector(parse_recipe(os.pread(order.recipe_file, MAX_RECIPE_BYTES, 0), "in memory"), CORES)
        warm_up(inspector)
    gc.freeze()
    go_first()  # only now, so that loading a recipe never slows the workers that inspect
    link.send(ipc.encode(ipc.Loaded()))
    while True:
        job: ipc.Job | ipc.Idle = ipc.receive(link)
        if isinstance(job, ipc.Idle):
            link.send(ipc.encode(job))
            continue
        link.send(ipc.encode(ipc.Judged(_judge(job, inspector, start))))


def _judge(job: ipc.Job, inspector: Inspector, start: ipc.Start) -> Verdict:
    """Leaves the frame's anomaly map in the ring, for the panel and the records."""
    if (frame := read_ring(start.ring, job.frame)) is None:
        return Verdict.unjudged(Reason.DROPPED)
    verdict, search = inspector.examine(frame, exact_size=True, deadline=job.deadline)
    if search is None:
        return verdict
    with suppress(OSError):
        write_ring(start.ring, map_of(job.frame), frame_map(search, size_of(frame)))
    line = start.config.line
    if line.lanes == 1 or line.kind == "web":
        return verdict
    return replace(verdict, lane_scores=lane_scores(search, line.lanes, side_by_side=line.travel in ("down", "up")))


def _prove(order: ipc.Prove, config: Config) -> tuple[Inspector, ipc.ProvedRecipe]:
    store = RecipeStore(config.data)
    recipe, stored = _find(order.wanted, config.recipe, store)
    if order.wanted and order.only_number not in (0, stored and stored.number):
        raise PickglassError(
            f"the line has asked for recipe number {order.only_number}, and no other may run",
            "have the PLC or the recipe pins ask for this one",
        )
    inspector = Inspector(recipe, CORES)
    measured_ms = prove(recipe, config, inspector)
    os.pwrite(order.recipe_file, recipe.to_bytes(), 0)
    name, is_seed, unsaved = stored.name if stored else Path(config.recipe or "").stem, stored is None, None
    try:
        stored = stored or store.add(name, recipe)
        if is_seed or order.wanted:
            store.activate(stored, seed=is_seed)
    except PickglassError as error:  # a broken disk must not stop inspection
        unsaved = Problem.of(ProblemKind.RECIPE_STORE, error, "a restart will not remember this recipe: ")
    manifest = recipe.manifest
    scale = manifest.mm_per_pixel or config.line.mm_per_pixel
    width_mm = FieldOfView(config.line, manifest.view, 0, scale).width_mm if scale else None
    unseen = inspector.prepare.unseen_shares(manifest.border_px, of_columns=config.line.travel in ("down", "up"))
    widths_mm = (width_mm, unseen[0] * (width_mm or 0.0), unseen[1] * (width_mm or 0.0))
    number, revision = (stored.number, stored.revision) if stored else (0, manifest.revision)
    info = RecipeInfo(name, number, recipe.digest, revision, manifest.sensitivity, measured_ms, *widths_mm)
    return inspector, describe(manifest, info, config, unsaved)


def describe(manifest: Manifest, info: RecipeInfo, config: Config, unsaved: Problem | None = None) -> ipc.ProvedRecipe:
    return ipc.ProvedRecipe(
        info,
        manifest.view,
        manifest.border_px,
        manifest.mm_per_pixel or config.line.mm_per_pixel,
        manifest.picture.brightness,
        manifest.camera,
        unsaved,
        is_for_parts="registration" in manifest.models,
        has_gaps=comes_in_pieces(manifest),
        widest_gap=widest_gap(manifest),
        shade_spread=manifest.picture.shade_spread,
        budget_ms=manifest.budget_ms,
        material_shade=manifest.picture.material_shade,
    )


def _find(wanted: LoadRecipe | RollBack | None, seed: Path | None, store: RecipeStore) -> tuple[Recipe, Stored | None]:
    if isinstance(wanted, LoadRecipe):
        stored: Stored | None = store.find(wanted.name, wanted.number, wanted.digest)
    elif wanted:
        stored = store.previous()
    else:
        named = load_recipe(seed) if seed else None
        stored = store.to_start_with(named)
        if named and (stored is None or stored.digest == named.digest):
            return named, stored
    if stored is None and wanted:
        raise PickglassError("no recipe ran before this one", "choose one by name")
    if stored is None:
        raise PickglassError(
            "there is no recipe yet",
            "teach or upload one under Recipes in the panel, or send one with `pickglass deploy`",
        )
    return store.load(stored), stored
