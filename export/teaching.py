"""From a folder of frames to a recipe (first version: named detectors, one hold-out)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from edge.detectors import NAMES, load_detector
from edge.images import read_frame, size_of
from edge.manifest import Box, Limit, Manifest, Picture, Polygon, View
from edge.picture import brightness, sharpness
from edge.recipe import Model, Recipe
from edge.scene import Preparation
from edge.verdict import CannotJudge
from export.dataset import read_dataset
from export.lesson import Example, Lesson
from export.material import fit_material
from export.registration import fit_registration
from export.trainers import trainer


@dataclass(frozen=True)
class Options:
    """`trainers` stands in for the built-in trainer of a detector, or of "grader": models made elsewhere enter here."""

    detectors: Sequence[str] = ()
    accept: tuple[str, ...] = ()
    region: Box | None = None
    ignore: tuple[Polygon, ...] = ()
    mm_per_pixel: float | None = None
    trainers: Mapping[str, Callable[[Lesson], Model]] = field(default_factory=dict)


def teach(folder: Path, options: Options) -> Recipe:
    data = read_dataset(folder)
    frames = [read_frame(s.path) for s in data.good or data.faulty]
    size = size_of(frames[0])
    colour = frames[0].ndim == 3 and bool(np.ptp(frames[0], axis=2).any())
    region = options.region or Box(0, 0, *size)
    view = View(size, colour, region, (region.width, region.height), options.ignore)
    images = [Preparation(view)(frame).image for frame in frames]
    registration = fit_registration(images)
    material = None if registration else fit_material(images)
    prepare = Preparation(view, registration, material)
    good, faulty = [], []
    for sample in data.good + data.faulty:
        frame = read_frame(sample.path)
        try:
            scene = prepare(frame)
        except CannotJudge:
            continue
        mask = sample.read_mask(frame)
        if mask is not None:
            mask = cv2.warpAffine(mask, scene.between_centres(), size_of(scene.image), flags=cv2.WARP_INVERSE_MAP)
        if sample.kind:
            faulty.append(Example(scene, sample.kind, mask))
        else:
            good.append(scene)
    if not good:
        good = [
            replace(e.scene, valid=cv2.bitwise_not(cv2.dilate(e.mask, np.ones((17, 17), np.uint8))))
            for e in faulty
            if e.mask is not None
        ]
    held = good[::3]
    lesson = Lesson([s for i, s in enumerate(good) if i % 3], faulty, options.accept, registration is not None)
    models, limits = {}, []
    for name in sorted(options.detectors or ["cues"], key=NAMES.index):
        models[name] = (options.trainers.get(name) or trainer(name).train)(lesson)
        detector = load_detector(name, models[name])
        peaks = np.array([detector.look(scene).peak for scene in held])
        typical = float(np.median(peaks))
        limits.append(Limit(name, typical, typical + max(3.5 * float(peaks.std()), 0.1 * typical, 1e-3)))
    if "grader" in options.trainers or len(data.kinds) > 1 or options.accept:
        models["grader"] = (options.trainers.get("grader") or trainer("grader").train)(lesson)
    models |= {name: model for name, model in (("registration", registration), ("material", material)) if model}
    manifest = Manifest(
        subject="part" if registration else "web",
        view=view,
        picture=Picture(float(np.median([brightness(f) for f in frames])), min(sharpness(s.grey) for s in good)),
        camera=data.camera,
        mm_per_pixel=options.mm_per_pixel,
        detectors=tuple(limits),
        models={name: model.settings for name, model in models.items()},
        accept=options.accept,
    )
    return Recipe(manifest, {f"{name}/{file}": data for name, m in models.items() for file, data in m.files.items()})
