"""From a folder of frames to a recipe: read, plan, and write the plan down."""

import math
from dataclasses import replace
from pathlib import Path

import onnx  # noqa: F401  (so that a missing export extra is reported before any work)
from msgspec import structs

from edge.config.schema import DEFAULT_BUDGET_MS
from edge.errors import PickglassError
from edge.inspection.detectors import NAMES
from edge.recipe.archive import Recipe
from edge.recipe.manifest import LineSpeed, Manifest, View
from export.data.dataset import Dataset, read_dataset
from export.teaching.explain import explain
from export.teaching.ignored_areas import taught_picture
from export.teaching.judgement import judge, refusal
from export.teaching.options import Options
from export.teaching.own_model import plan_with_models
from export.teaching.plan import Plan
from export.trainers import classifier, method_named

__all__ = ["Options", "teach", "teach_again"]


def teach(folder: Path, options: Options, old: Recipe | None = None) -> Recipe:
    """The judgement comes last, so that it is true of the recipe with all that it keeps from `old`."""
    data = read_dataset(folder, accept=options.accept)
    _check(options, data)
    plan, smallest_px = plan_with_models(data, options)
    recipe = _recipe(plan, smallest_px, data)
    if old:
        recipe = _as_next_revision(recipe, old)
    judgement = judge(plan, recipe, data)
    if judgement.grade == "blind" and not options.allow_blind:
        raise refusal(judgement)
    return Recipe(structs.replace(recipe.manifest, judgement=judgement), recipe.files)


def teach_again(folder: Path, options: Options, old: Recipe) -> Recipe:
    """The next revision of `old`. It keeps the old kinds of defect where the folder teaches none and they still fit."""
    kinds = read_dataset(folder).kinds
    if options.ignore_on is None and options.ignore == old.manifest.view.ignore:
        options = replace(options, ignore_on=taught_picture(old))
    accept = options.accept or tuple(sorted({*old.manifest.accept} & {*kinds}))
    return teach(folder, replace(options, accept=accept), old)


def _as_next_revision(new: Recipe, old: Recipe) -> Recipe:
    manifest, files = (
        structs.replace(new.manifest, revision=old.manifest.revision, changes=old.manifest.changes),
        new.files,
    )
    if "grader" in old.manifest.models and "grader" not in manifest.models:
        if _looks_alike(manifest.view, old.manifest.view):
            models = manifest.models | {"grader": old.manifest.models["grader"]}
            manifest = structs.replace(manifest, models=models, accept=old.manifest.accept)
            files = {**files, **{name: blob for name, blob in old.files.items() if name.startswith("grader/")}}
        else:
            lost = "Defects are no longer named or accepted by kind: the view changed, so teach the kinds again."
            manifest = structs.replace(manifest, teaching=(*manifest.teaching, lost))
    if "own" in old.manifest.models and "own" not in manifest.models:
        lost = "Your own model is no longer used. To keep it, teach with --model."
        manifest = structs.replace(manifest, teaching=(*manifest.teaching, lost))
    if (sensitivity := old.manifest.sensitivity) != 1:
        kept = f"The sensitivity stays at {sensitivity:g}. The figures above were measured at 1."
        manifest = structs.replace(manifest, sensitivity=sensitivity, teaching=(*manifest.teaching, kept))
    return Recipe(manifest, files).revised("Taught again")


def _looks_alike(one: View, other: View) -> bool:
    return all(getattr(one, name) == getattr(other, name) for name in ("size", "colour", "region", "working_size"))


def _check(options: Options, data: Dataset) -> None:
    for name in options.detectors:
        if name not in NAMES:
            raise PickglassError(f"there is no detector called {name!r}", f"choose from {', '.join(NAMES)}")
    for kind in options.accept:
        if kind not in data.kinds:
            kinds = ", ".join(data.kinds) or "none"
            raise PickglassError(
                f"cannot accept {kind!r}: no folder or label has that name", f"the kinds taught are: {kinds}"
            )
    for name in options.detectors:
        if method_named(name).needs_part and (options.subject == "web" or options.material):
            said = "--material" if options.material else "--subject web"
            raise PickglassError(f"`{name}` works only on parts", f"leave out {said} or choose another detector")
    if options.material and options.subject == "part":
        raise PickglassError(
            "--material describes a web, but the subject is a part", "leave it out, or say --subject web"
        )
    if not 0 < options.false_reject_rate <= 0.25:
        raise PickglassError("the false-reject rate must be above 0 and at most 25%", "give a lower one")


def _recipe(plan: Plan, smallest_px: float | None, data: Dataset) -> Recipe:
    prepared_data, options = plan.prepared_data, plan.options
    detectors = {validation.name: validation.model for validation in plan.validations}
    models = prepared_data.models | detectors
    if len(data.kinds) > 1 or options.accept or "grader" in options.trainers:
        models["grader"] = options.trainers.get("grader", classifier.train)(prepared_data.training_set)
    # What any one detector sees is seen, but a backstop finds only gross faults.
    borders = {limit.detector: detector.border_px for limit, detector in plan.detectors}
    border = min([border for name, border in borders.items() if not method_named(name).backstop] or borders.values())
    manifest = Manifest(
        subject="part" if prepared_data.training_set.registered else "web",
        view=prepared_data.view,
        border_px=math.ceil(border * prepared_data.view.region.width / prepared_data.view.working_size[0]),
        picture=prepared_data.picture,
        camera=data.camera or options.camera,
        mm_per_pixel=options.mm_per_pixel,
        detectors=plan.calibration.limits,
        models={name: model.settings for name, model in models.items()},
        accept=options.accept,
        budget_ms=options.budget_ms or max(plan.cost.budget_ms, DEFAULT_BUDGET_MS),
        taught_for=LineSpeed(options.frames_per_second, options.budget_ms, options.workers),
        teaching=(*data.notes, *explain(plan, smallest_px, data)),
        taught_frames=prepared_data.fingerprints,
    )
    return Recipe(manifest, {f"{name}/{file}": blob for name in models for file, blob in models[name].files.items()})
