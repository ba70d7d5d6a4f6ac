"""Chooses a recipe's frames, scale and detectors by trying them on held-out frames."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from edge.images import Array, resize
from edge.inspection.detectors import NAMES
from edge.inspection.prepare import PreparedFrame
from edge.inspection.verdict import CannotJudge
from edge.recipe.manifest import View
from export.data.synthetic_defects import paint_examples
from export.teaching.calibration import Calibration, calibrate
from export.teaching.costs import cost_of
from export.teaching.cross_validation import Painted, Validation, cross_validate
from export.teaching.loading import LoadedFrame
from export.teaching.options import Options
from export.teaching.prepared_data import PreparedData, prepare_data
from export.teaching.screening import screened
from export.trainers import finest, method_named, starting
from export.trainers.frames import spread

PAINTED, _LEAST_PAINTED = 60, 10
_PAINTED_BYTES = 150e6
_WORTH_IT = {"faulty": 0.08, "painted": 0.15}  # the share of defects that a change must newly catch
_LEAST_HALVED_SIDE = 160


@dataclass(frozen=True)
class Plan:
    """A recipe in all but name. `notes` say what else was tried."""

    prepared_data: PreparedData
    painted: Painted
    validations: tuple[Validation, ...]
    options: Options
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [validation.name for validation in self.validations]

    @property
    def to_catch(self) -> Array:
        return np.array(
            [example.kind not in self.options.accept for example in self.prepared_data.training_set.faulty], bool
        )

    @cached_property
    def calibration(self) -> Calibration:
        must_catch = None if self.prepared_data.has_good_frames else self.to_catch
        return calibrate(self.validations, self.options.false_reject_rate, must_catch)

    def joined_by(self, name: str) -> "Plan":
        """With this detector, taught from all there is, added or in place of its namesake."""
        each = dict(zip(self.names, self.validations, strict=True))
        each[name] = cross_validate(name, self.prepared_data.training_set, self.painted)
        return replace(self, validations=tuple(each[name] for name in NAMES if name in each))

    def scores(self, defects: str) -> Array:
        return self.calibration.faulty[self.to_catch] if defects == "faulty" else self.calibration.painted


def make_plan(frames: Sequence[LoadedFrame], view: View, options: Options) -> Plan:
    prepared_data = prepare_data(frames, view, options)
    if options.detectors:
        prepared_data = screened(prepared_data, frames, options)
        return _validate_all(prepared_data, _paint(prepared_data), options.detectors, options)
    canvases, name = _paint(prepared_data), finest(prepared_data.subject)
    plan = _validate_all(prepared_data, canvases, starting(prepared_data.subject), options)
    prepared_data = screened(prepared_data, frames, options, known=plan.validations[plan.names.index(name)])
    if prepared_data.training_set is plan.prepared_data.training_set:
        plan = replace(plan, prepared_data=prepared_data)
    else:
        canvases = _paint(prepared_data)
        plan = _validate_all(prepared_data, canvases, starting(prepared_data.subject), options)
    is_whole = view.tile == (view.region.width, view.region.height)
    if is_whole and min(view.working_size) >= 2 * _LEAST_HALVED_SIDE and not options.smallest_defect:
        halved = _at_half_size(plan, frames, canvases)
        # Fine detail on a part is mostly pose and highlights, so unless time is offered, full size must earn its place.
        if prepared_data.training_set.registered and not options.budget_ms:
            plan = _better(halved, plan, "full size")
        else:
            plan = _better(plan, halved, "half size")
    if (plan.scores("faulty") <= 1).any() and any(
        example.mask is not None for example in prepared_data.training_set.faulty
    ):
        plan = _better(plan, plan.joined_by(name), "learning from the marked defects")
    view = plan.prepared_data.view
    for name in _extras(plan):
        is_small_enough = math.prod(view.working_size) <= method_named(name).most_pixels
        if is_small_enough and cost_of(view, [*plan.names, name], options).fits(options):
            plan = _better(plan, plan.joined_by(name), f"adding {name}")
    return plan


def _paint(prepared_data: PreparedData) -> list[tuple[LoadedFrame, Array]]:
    """Defects painted into the images before preparation, so that every scale is tried on the same ones."""
    if not prepared_data.has_good_frames:
        return []
    count = int(np.clip(_PAINTED_BYTES / prepared_data.good[0].image.nbytes, _LEAST_PAINTED, PAINTED))
    pairs = spread(list(zip(prepared_data.good, prepared_data.training_set.good, strict=True)), count)
    canvases = [replace(prepared, image=loaded.image) for loaded, prepared in pairs]
    examples = paint_examples(canvases, count, seed=1)
    return [(pairs[index % len(pairs)][0], example.prepared.image) for index, example in enumerate(examples)]


def _validate_all(
    prepared_data: PreparedData, canvases: Sequence[tuple[LoadedFrame, Array]], names: Sequence[str], options: Options
) -> Plan:
    def settled(image: Array) -> PreparedFrame | None:
        try:
            return prepared_data.prepare.align(resize(image, prepared_data.view.working_size))
        except CannotJudge:
            return None

    places = {loaded.sample.path: index for index, loaded in enumerate(prepared_data.good)}
    painted = [(places.get(loaded.sample.path, -1), settled(image)) for loaded, image in canvases]
    # Chosen detectors start from good frames alone, so that labelled defects can only add to them.
    validations = [
        cross_validate(
            name, prepared_data.training_set, painted, options.trainers.get(name), from_defects=bool(options.detectors)
        )
        for name in NAMES
        if name in names
    ]
    return Plan(prepared_data, painted, tuple(validations), options)


def _at_half_size(plan: Plan, frames: Sequence[LoadedFrame], canvases: Sequence[tuple[LoadedFrame, Array]]) -> Plan:
    prepared_data = plan.prepared_data
    size = (prepared_data.view.working_size[0] // 2, prepared_data.view.working_size[1] // 2)
    kept = [
        replace(loaded, image=resize(loaded.image, size))
        for loaded in frames
        if loaded.sample.path not in prepared_data.left_out
    ]
    options = replace(plan.options, subject="part" if prepared_data.training_set.registered else "web")
    halved = prepare_data(kept, structs.replace(prepared_data.view, working_size=size, tile_size=size), options)
    halved = replace(halved, left_out=prepared_data.left_out | halved.left_out, doubted=prepared_data.doubted)
    return _validate_all(halved, canvases, plan.names, plan.options)


def _extras(plan: Plan) -> list[str]:
    """The costlier methods are tried only for a reason: time that the user offers, or real defects that slip by."""
    if plan.options.budget_ms is None and not (plan.scores("faulty") <= 1).any():
        return []
    names = [name for name in NAMES if plan.prepared_data.subject in method_named(name).joins]
    return sorted(names, key=lambda name: method_named(name).cost_ms_per_megapixel)


def _better(plan: Plan, rival: Plan, change: str) -> Plan:
    """The rival, if it catches clearly more at the same false-reject rate and loses hardly a real defect."""
    tallies = {}
    for defects in _WORTH_IT:
        ours, theirs = plan.scores(defects), rival.scores(defects)
        if len(ours) == len(theirs) and (both := ~np.isnan(ours + theirs)).any():
            tallies[defects] = (ours[both] > 1, theirs[both] > 1)
    if not tallies:
        return plan
    defects = "faulty" if "faulty" in tallies and len(tallies["faulty"][0]) >= 10 else next(reversed(tallies))
    before, after = tallies[defects]
    had, has = tallies.get("faulty", (before[:0], after[:0]))
    loses = 5 * np.sum(had & ~has) > np.sum(has & ~had)
    wins = not loses and after.sum() - before.sum() >= max(_WORTH_IT[defects] * len(before), 2)
    note = (
        f"{'Chose' if wins else 'Tried'} {change}: it caught {after.sum()} of {len(after)} "
        f"{'real' if defects == 'faulty' else 'painted'} defects, against {before.sum()} without."
    )
    return replace(rival if wins else plan, notes=(*plan.notes, note))
