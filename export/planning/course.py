"""Turns shots into a lesson: works out whether they show a web or a part, and prepares them as the unit will."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge.errors import PickglassError
from edge.images import Array, size_of, to_grey
from edge.manifest import Picture, View
from edge.picture import check_exposure, sharpness
from edge.recipe import Model
from edge.scene import Preparation, Scene
from edge.verdict import CannotJudge
from export.lesson import Example, Lesson, without_defect
from export.material import fit_material
from export.options import Options
from export.planning.shots import Shot
from export.registration import fit_registration

LEAST_FRAMES = 2


@dataclass(frozen=True)
class Course:
    """`good` has the shot behind each of the lesson's good scenes. `models` are "registration" or "material".

    `left_out` says why a good frame is not used. A `doubted` one is used, though it looks different all over.
    """

    view: View
    models: dict[str, Model]
    prepare: Preparation
    picture: Picture
    lesson: Lesson
    good: list[Shot]
    left_out: dict[Path, str]
    doubted: tuple[Path, ...] = ()

    @property
    def has_good_frames(self) -> bool:
        return self.good[0].sample.kind is None


def prepare_course(shots: Sequence[Shot], view: View, options: Options) -> Course:
    examples = [shot for shot in shots if shot.sample.kind is None] or shots
    models = _fit_preparation([shot.image for shot in examples], options)
    prepare = Preparation(view, models.get("registration"), models.get("material"))
    light = Picture(float(np.median([shot.brightness for shot in examples])), 0)
    good, faulty, cut_out, left_out = [], [], [], {}
    for shot in shots:
        try:
            check_exposure(shot.image, light)
            scene = prepare.settle(shot.image)
        except CannotJudge as problem:
            if shot.sample.kind is None:  # a faulty frame that cannot be judged is rejected anyway
                left_out[shot.sample.path] = str(problem.reason)
            continue
        if shot.sample.kind is None:
            good.append((shot, scene))
            continue
        mask = _in_scene(shot.sample.read_mask(view.size), scene)
        faulty.append(Example(scene, shot.sample.kind, mask))
        if mask is not None and examples is shots:
            cut_out += [(shot, rest) for rest in [_without(scene, mask)] if rest]
    good = good or cut_out
    if len(good) < LEAST_FRAMES:
        raise PickglassError(_too_few(len(good), left_out, faulty if examples is shots else []))
    scenes = [scene for _, scene in good]
    _check_variety([shot for shot, _ in good])
    picture = Picture(light.brightness, min(sharpness(scene.grey) for scene in scenes))
    lesson = Lesson(scenes, faulty, options.accept, "registration" in models)
    return Course(view, models, prepare, picture, lesson, [shot for shot, _ in good], left_out)


def _fit_preparation(images: Sequence[Array], options: Options) -> dict[str, Model]:
    if options.subject != "web":
        registration = fit_registration(images, force=options.subject == "part" or "frangi" in options.detectors)
        if registration:
            return {"registration": registration}
    material = fit_material(images)
    return {"material": material} if material else {}


def _in_scene(mask: Array | None, scene: Scene) -> Array | None:
    if mask is None:
        return None
    # Thickened first, so that a hairline survives shrinking.
    step = math.ceil(np.hypot(*scene.to_frame[:, 0]) - 0.01)
    thick = cv2.dilate(mask, np.ones((step, step), np.uint8))
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
    return cv2.warpAffine(thick, scene.between_centres(), size_of(scene.image), flags=flags)


def _without(scene: Scene, mask: Array) -> Scene | None:
    rest = without_defect(scene, mask)
    return rest if rest.valid is not None and rest.valid.any() else None


def _check_variety(good: Sequence[Shot]) -> None:
    """A limit is set from how good frames differ. Without any difference, it would reject every real frame."""
    if all(np.ptp(to_grey(shot.image)) == 0 for shot in good):
        raise PickglassError("the good frames are blank; check the light, the exposure and the lens, and capture again")
    if good[0].sample.kind is None and all(np.array_equal(shot.image, good[0].image) for shot in good):
        raise PickglassError("the good frames are all copies of one picture; capture different parts or stretches")


def _too_few(count: int, left_out: dict[Path, str], only_faulty: Sequence[Example]) -> str:
    if sum(example.mask is not None for example in only_faulty) >= LEAST_FRAMES:
        return "there are no good frames and the masks cover everything; mark only defects in white, or add good/"
    if only_faulty:
        return "there are no good frames and too few masks; add a good/ folder, or masks in ground_truth/<kind>/"
    unusable = "".join(f" ({path.name} is unusable: {why})" for path, why in list(left_out.items())[:1])
    return (
        f"teaching needs {LEAST_FRAMES} good frames or more and found {count}{unusable}; add some, a few dozen at best"
    )
