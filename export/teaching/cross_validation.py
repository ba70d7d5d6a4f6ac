"""Trains one detector and measures it on frames that it was not fitted on, through the unit's own code."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.detectors import Detector, detector_class, load_detector
from edge.inspection.prepare import PreparedFrame
from edge.progress import track
from edge.recipe.archive import Model
from export.data.training_set import TrainingSet
from export.teaching.holdout import folds
from export.trainers import method_named
from export.trainers.method import Train

Painted = Sequence[tuple[int, PreparedFrame | None]]  # the index of a good frame, and that frame with a painted defect


@dataclass(frozen=True)
class Validation:
    """The detector's raw peak on each good, faulty and painted frame. NaN where the frame was never held out."""

    name: str
    model: Model
    good: Array
    faulty: Array
    painted: Array


def cross_validate(
    name: str, training_set: TrainingSet, painted: Painted, own: Train | None = None, *, from_defects: bool = True
) -> Validation:
    """`own` stands in for the built-in trainer. Without `from_defects`, faulty frames are only measured.

    A steady method holds out every frame in turn, and is then fitted on all. Any other is fitted once, and the very
    model that ships is measured on a third of the frames.
    """

    def train(part: TrainingSet) -> Model:
        return fit(name, part if from_defects else replace(part, faulty=()), own)

    steady = own is None and method_named(name).steady
    good, faulty, on_painted = (
        np.full(len(prepared_frames), np.nan) for prepared_frames in (training_set.good, training_set.faulty, painted)
    )
    splits = folds(len(good)) if steady else [_middle_third(len(good))]
    for turn, (fitted, held) in enumerate(track(splits, f"Teaching {name}")):
        held_faulty = (
            np.array_split(np.arange(len(faulty)), len(splits))[turn].tolist() if steady else _third(len(faulty))
        )
        known = [example for index, example in enumerate(training_set.faulty) if index not in held_faulty]
        model = train(replace(training_set, good=[training_set.good[index] for index in fitted], faulty=known))
        peak = partial(peak_of, load_detector(name, model), training_set)
        good[held] = [peak(training_set.good[index]) for index in held]
        if not np.isfinite(good[held]).all():
            raise PickglassError(f"`{name}` gives no number on these frames", "teach with another detector or model")
        faulty[held_faulty] = [peak(training_set.faulty[index].prepared) for index in held_faulty]
        for slot, (source, prepared) in enumerate(painted):
            if source in held:
                on_painted[slot] = peak(prepared) if prepared else np.inf
    return Validation(name, train(training_set) if steady else model, good, faulty, on_painted)


def fit(name: str, training_set: TrainingSet, own: Train | None = None) -> Model:
    takes_tiles = detector_class(name).takes_tiles
    return (own or method_named(name).train)(training_set.in_tiles() if takes_tiles else training_set)


def peak_of(detector: Detector, training_set: TrainingSet, prepared: PreparedFrame) -> float:
    cut = training_set.cut(prepared) if detector.takes_tiles else [prepared]
    return float(np.max([detector.detect(tile).peak for tile in cut if tile.is_judged], initial=0.0))


def _middle_third(count: int) -> tuple[list[int], list[int]]:
    return folds(count, 3)[1]


def _third(count: int) -> list[int]:
    return _middle_third(count)[1] if count >= 6 else []
