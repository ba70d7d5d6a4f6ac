"""Chooses a recipe's frames, scale and detectors by trying them on held-out frames."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from edge.detectors import NAMES
from edge.images import Array, resize
from edge.manifest import View
from edge.scene import Scene
from edge.verdict import CannotJudge
from export.options import Options
from export.paint import paint_examples
from export.planning.audition import Audition, Painted, audition
from export.planning.calibration import Calibration, calibrate
from export.planning.costs import allowance_ms, board_ms
from export.planning.course import Course, prepare_course
from export.planning.screening import screened
from export.planning.shots import Shot
from export.trainers.frames import spread

BASE = ("projection", "cues")
PAINTED = 60
_WORTH_IT = {"faulty": 0.08, "painted": 0.15}  # the share of defects that a change must newly catch
_LEAST_HALVED_SIDE = 160


@dataclass(frozen=True)
class Plan:
    """A recipe in all but name. `notes` say what else was tried."""

    course: Course
    painted: Painted
    auditions: tuple[Audition, ...]
    options: Options
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [audition.name for audition in self.auditions]

    @property
    def to_catch(self) -> Array:
        return np.array([example.kind not in self.options.accept for example in self.course.lesson.faulty], bool)

    @cached_property
    def calibration(self) -> Calibration:
        must_catch = None if self.course.has_good_frames else self.to_catch
        return calibrate(self.auditions, self.options.false_reject_rate, must_catch)

    def joined_by(self, name: str) -> "Plan":
        """With this detector, taught from all there is, added or in place of its namesake."""
        each = dict(zip(self.names, self.auditions, strict=True))
        each[name] = audition(name, self.course.lesson, self.painted)
        return replace(self, auditions=tuple(each[name] for name in NAMES if name in each))

    def scores(self, defects: str) -> Array:
        return self.calibration.faulty[self.to_catch] if defects == "faulty" else self.calibration.painted


def make_plan(shots: Sequence[Shot], view: View, options: Options) -> Plan:
    course = prepare_course(shots, view, options)
    if options.detectors:
        course = screened(course, shots, options)
        return _audition_all(course, _paint(course), options.detectors, options)
    canvases = _paint(course)
    plan = _audition_all(course, canvases, _base(course), options)
    course = screened(course, shots, options, cues=plan.auditions[-1])
    if course.lesson is plan.course.lesson:
        plan = replace(plan, course=course)
    else:
        canvases = _paint(course)
        plan = _audition_all(course, canvases, _base(course), options)
    is_whole = view.working_size == (view.region.width, view.region.height)
    if is_whole and min(view.working_size) >= 2 * _LEAST_HALVED_SIDE:
        halved = _at_half_size(plan, shots, canvases)
        # Fine detail on a part is mostly pose and highlights, so there it is full size that must earn its place.
        plan = _better(halved, plan, "full size") if course.lesson.registered else _better(plan, halved, "half size")
    if (plan.scores("faulty") <= 1).any() and any(example.mask is not None for example in course.lesson.faulty):
        plan = _better(plan, plan.joined_by("cues"), "learning from the marked defects")
    pixels = math.prod(plan.course.view.working_size)
    for name in _extras(plan):
        if board_ms([*plan.names, name], pixels, options.board) <= allowance_ms(options):
            plan = _better(plan, plan.joined_by(name), f"adding {name}")
    return plan


def _base(course: Course) -> Sequence[str]:
    return BASE[1:] if course.lesson.registered else BASE


def _paint(course: Course) -> list[tuple[Shot, Array]]:
    """Defects painted into the images before preparation, so that every scale is tried on the same ones."""
    if not course.has_good_frames:
        return []
    pairs = spread(list(zip(course.good, course.lesson.good, strict=True)), PAINTED)
    canvases = [replace(scene, image=shot.image) for shot, scene in pairs]
    examples = paint_examples(canvases, PAINTED, seed=1)
    return [(pairs[index % len(pairs)][0], example.scene.image) for index, example in enumerate(examples)]


def _audition_all(
    course: Course, canvases: Sequence[tuple[Shot, Array]], names: Sequence[str], options: Options
) -> Plan:
    def settled(image: Array) -> Scene | None:
        try:
            return course.prepare.settle(resize(image, course.view.working_size))
        except CannotJudge:
            return None

    places = {shot.sample.path: index for index, shot in enumerate(course.good)}
    painted = [(places.get(shot.sample.path, -1), settled(image)) for shot, image in canvases]
    # Chosen detectors start from good frames alone, so that labelled defects can only add to them.
    auditions = [
        audition(name, course.lesson, painted, options.trainers.get(name), from_defects=bool(options.detectors))
        for name in NAMES
        if name in names
    ]
    return Plan(course, painted, tuple(auditions), options)


def _at_half_size(plan: Plan, shots: Sequence[Shot], canvases: Sequence[tuple[Shot, Array]]) -> Plan:
    course = plan.course
    size = (course.view.working_size[0] // 2, course.view.working_size[1] // 2)
    kept = [replace(shot, image=resize(shot.image, size)) for shot in shots if shot.sample.path not in course.left_out]
    options = replace(plan.options, subject="part" if course.lesson.registered else "web")
    halved = prepare_course(kept, structs.replace(course.view, working_size=size), options)
    halved = replace(halved, left_out=course.left_out | halved.left_out, doubted=course.doubted)
    return _audition_all(halved, canvases, plan.names, plan.options)


def _extras(plan: Plan) -> list[str]:
    """The costlier methods are tried only for a reason: time that the user offers, or real defects that slip by."""
    if plan.options.budget_ms is None and not (plan.scores("faulty") <= 1).any():
        return []
    if plan.course.lesson.registered:
        return ["frangi"]
    return ["fmmis"] if "material" in plan.course.models else ["rbf", "ffn", "gabor"]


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
