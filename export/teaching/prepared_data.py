"""Turns frames into a training set: works out whether they show a web or a part, and prepares them as the unit will."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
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
from export.teaching.ignored_areas import with_areas_on_part
from export.teaching.loading import LoadedFrame
from export.teaching.options import Options
from export.trainers import method_named
from export.trainers.material import fit_material
from export.trainers.method import Subject
from export.trainers.registration import fit_registration, with_surround

LEAST_FRAMES = 2


@dataclass(frozen=True)
class PreparedData:
    """`good` has the file behind each of the training set's good frames. `fitted` is "registration" or "material".

    `left_out` says why a good frame is not used. A `doubted` one is used, though it looks different all over.
    `repeats` counts the frames that were passed over for showing the same picture again.
    """

    view: View
    fitted: dict[str, Model]
    training_set: TrainingSet
    good: list[LoadedFrame]
    left_out: dict[Path, str]
    doubted: tuple[Path, ...] = ()
    repeats: int = 0
    fingerprints: tuple[str, ...] = ()  # of every frame that was read

    @cached_property
    def models(self) -> dict[str, Model]:
        if "registration" in self.fitted:
            return {"registration": with_surround(self.fitted["registration"], self.training_set.good)}
        return self.fitted

    @cached_property
    def picture(self) -> ImageQuality:
        good, level = list(self.training_set.good), float(np.median([loaded.brightness for loaded in self.good]))
        shade = round(float(np.median([prepared.shade for prepared in good])), 1) if "material" in self.fitted else None
        return ImageQuality(level, min(sharpness(prepared.grey) for prepared in good), shade_spread(good), shade)

    def without(self, paths: Collection[Path]) -> "PreparedData":
        """The other frames stay exactly as they are, so that what was worked out from them still holds."""
        kept = [index for index, loaded in enumerate(self.good) if loaded.sample.path not in paths]
        training_set = replace(self.training_set, good=[self.training_set.good[index] for index in kept])
        return replace(self, training_set=training_set, good=[self.good[index] for index in kept]) if paths else self

    @property
    def subject(self) -> Subject:
        return "part" if self.training_set.registered else "boards" if "material" in self.fitted else "web"

    @property
    def has_good_frames(self) -> bool:
        return self.good[0].sample.kind is None


def prepare_data(frames: Sequence[LoadedFrame], view: View, options: Options) -> PreparedData:
    examples = [loaded for loaded in frames if loaded.sample.kind is None] or frames
    models = _fit_preparation([loaded.image for loaded in examples], options)
    view = with_areas_on_part(view, models.get("registration"), options)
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
    if all(np.ptp(to_grey(loaded.image)) == 0 for loaded, _ in good):
        cure = "check the light, the exposure and the lens, and capture again"
        raise PickglassError("the good frames are blank", cure)
    registered, prepared_frames = "registration" in models, [prepared for _, prepared in good]
    training_set = TrainingSet(prepared_frames, faulty, options.accept, registered, view.tile, options.models)
    return PreparedData(view, models, training_set, [loaded for loaded, _ in good], left_out)


def _fit_preparation(images: Sequence[Array], options: Options) -> dict[str, Model]:
    if options.as_it_lies:
        return {}
    if options.subject != "web" and not options.material:
        named = [method_named(name) for name in options.detectors]
        force = options.subject == "part" or any(method.needs_part for method in named)
        tolerant = not named or any(method.sees_wrong_product for method in named)
        registration = fit_registration(images, force=force, judges_misfits=tolerant)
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


def _too_few(count: int, left_out: dict[Path, str], only_faulty: Sequence[Example]) -> PickglassError:
    if sum(example.mask is not None for example in only_faulty) >= LEAST_FRAMES:
        cure = "mark only defects in white, or add good/"
        return PickglassError("there are no good frames and the masks cover everything", cure)
    if only_faulty:
        cure = "add a good/ folder, or masks in ground_truth/<kind>/"
        return PickglassError("there are no good frames and too few masks", cure)
    unusable = "".join(f" ({path.name} is unusable: {why})" for path, why in list(left_out.items())[:1])
    cause = f"teaching needs {LEAST_FRAMES} good frames or more and found {count}{unusable}"
    return PickglassError(cause, "add some, if possible 40")
