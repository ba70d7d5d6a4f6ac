"""Turns shots into a training set: works out whether they show a web or a part, and prepares them as the unit will."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge.errors import PickglassError
from edge.images import Array, size_of, to_grey
from edge.inspection.image_quality import check_exposure, check_light, sharpness
from edge.inspection.prepare import Preparation, PreparedFrame
from edge.inspection.shades import shade_spread
from edge.inspection.verdict import CannotJudge
from edge.recipe.archive import Model
from edge.recipe.manifest import ImageQuality, View
from export.data.training_set import Example, TrainingSet, without_defect
from export.teaching.loading import LoadedFrame
from export.teaching.options import Options
from export.trainers import method_named
from export.trainers.material import fit_material
from export.trainers.method import Subject
from export.trainers.registration import fit_registration, with_surround

LEAST_FRAMES = 2


@dataclass(frozen=True)
class PreparedData:
    """`good` has the shot behind each of the training set's good frames. `models` are "registration" or "material".

    `left_out` says why a good frame is not used. A `doubted` one is used, though it looks different all over.
    """

    view: View
    models: dict[str, Model]
    prepare: Preparation
    picture: ImageQuality
    training_set: TrainingSet
    good: list[LoadedFrame]
    left_out: dict[Path, str]
    doubted: tuple[Path, ...] = ()

    @property
    def subject(self) -> Subject:
        return "part" if self.training_set.registered else "boards" if "material" in self.models else "web"

    @property
    def has_good_frames(self) -> bool:
        return self.good[0].sample.kind is None


def prepare_data(frames: Sequence[LoadedFrame], view: View, options: Options) -> PreparedData:
    examples = [loaded for loaded in frames if loaded.sample.kind is None] or frames
    models = _fit_preparation([loaded.image for loaded in examples], options)
    prepare = Preparation(view, models.get("registration"), models.get("material"))
    light = ImageQuality(float(np.median([loaded.brightness for loaded in examples])), 0)
    good, faulty, cut_out, left_out = [], [], [], {}
    for loaded in frames:
        try:
            check_exposure(loaded.image, light)
            prepared = prepare.align(loaded.image)
            check_light(loaded.image, light)
        except CannotJudge as problem:
            if loaded.sample.kind is None:  # a faulty frame that cannot be judged is rejected anyway
                left_out[loaded.sample.path] = str(problem.reason)
            continue
        if loaded.sample.kind is None:
            good.append((loaded, prepared))
            continue
        mask = _in_scene(loaded.sample.read_mask(view.size), prepared)
        faulty.append(Example(prepared, loaded.sample.kind, mask))
        if mask is not None and examples is frames:
            cut_out += [(loaded, rest) for rest in [_without(prepared, mask)] if rest]
    good = good or cut_out
    if len(good) < LEAST_FRAMES:
        raise _too_few(len(good), left_out, faulty if examples is frames else [])
    prepared_frames = [prepared for _, prepared in good]
    _check_variety([loaded for loaded, _ in good])
    if "registration" in models:
        models["registration"] = with_surround(models["registration"], prepared_frames)
    softest = min(sharpness(prepared.grey) for prepared in prepared_frames)
    picture = ImageQuality(light.brightness, softest, shade_spread(prepared_frames))
    training_set = TrainingSet(prepared_frames, faulty, options.accept, "registration" in models, view.tile)
    return PreparedData(view, models, prepare, picture, training_set, [loaded for loaded, _ in good], left_out)


def _fit_preparation(images: Sequence[Array], options: Options) -> dict[str, Model]:
    if options.subject != "web" and not options.material:
        needs_part = any(method_named(name).needs_part for name in options.detectors)
        registration = fit_registration(images, force=options.subject == "part" or needs_part)
        if registration:
            return {"registration": registration}
    material = fit_material(images, options.material == "pieces" if options.material else None)
    if options.material == "pieces" and not material:
        cause = "the gaps between pieces are known by the belt, but the frames show no plain belt beside the material"
        raise PickglassError(cause, "widen the view, use a belt that contrasts with it, or leave out --material")
    return {"material": material} if material else {}


def _in_scene(mask: Array | None, prepared: PreparedFrame) -> Array | None:
    if mask is None:
        return None
    # Thickened first, so that a hairline survives shrinking.
    step = math.ceil(np.hypot(*prepared.to_frame[:, 0]) - 0.01)
    thick = cv2.dilate(mask, np.ones((step, step), np.uint8))
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_NEAREST
    return cv2.warpAffine(thick, prepared.between_centres(), size_of(prepared.image), flags=flags)


def _without(prepared: PreparedFrame, mask: Array) -> PreparedFrame | None:
    rest = without_defect(prepared, mask)
    return rest if rest.valid is not None and rest.valid.any() else None


def _check_variety(good: Sequence[LoadedFrame]) -> None:
    """A limit is set from how good frames differ. Without any difference, it would reject every real frame."""
    if all(np.ptp(to_grey(loaded.image)) == 0 for loaded in good):
        raise PickglassError(
            "the good frames are blank", "check the light, the exposure and the lens, and capture again"
        )
    if good[0].sample.kind is None and all(np.array_equal(loaded.image, good[0].image) for loaded in good):
        raise PickglassError("the good frames are all copies of one picture", "capture different parts or stretches")


def _too_few(count: int, left_out: dict[Path, str], only_faulty: Sequence[Example]) -> PickglassError:
    if sum(example.mask is not None for example in only_faulty) >= LEAST_FRAMES:
        cure = "mark only defects in white, or add good/"
        return PickglassError("there are no good frames and the masks cover everything", cure)
    if only_faulty:
        cure = "add a good/ folder, or masks in ground_truth/<kind>/"
        return PickglassError("there are no good frames and too few masks", cure)
    unusable = "".join(f" ({path.name} is unusable: {why})" for path, why in list(left_out.items())[:1])
    cause = f"teaching needs {LEAST_FRAMES} good frames or more and found {count}{unusable}"
    return PickglassError(cause, "add some, a few dozen at best")
