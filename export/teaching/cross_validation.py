"""Trains one detector and measures it on frames that it was not fitted on, through the unit's own code."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.detectors import Detector, detector_class, load_detector
from edge.inspection.prepare import PreparedFrame
from edge.progress import track, track_map
from edge.recipe.archive import Model
from export.data.training_set import TrainingSet
from export.data.trial_defects import TrialDefect
from export.teaching.holdout import folds
from export.trainers import method_named
from export.trainers.method import Train


@dataclass(frozen=True)
class Validation:
    """The model that ships, and the raw peak on each good, faulty and trial frame while it was held out, or NaN."""

    name: str
    model: Model
    good: Array
    faulty: Array
    trial: Array


def cross_validate(
    name: str,
    training_set: TrainingSet,
    trials: Sequence[TrialDefect],
    own: Train | None = None,
    *,
    from_defects: bool = True,
) -> Validation:
    """`own` stands in for the built-in trainer. Without `from_defects`, faulty frames are only measured.

    A steady method is fitted on all frames, and again without each run of them in turn. Any other is fitted once, and
    the very model that ships is measured on a third of the frames.
    """

    def train(part: TrainingSet) -> Model:
        return fit(name, part if from_defects else replace(part, faulty=()), own)

    whole = train(training_set) if method_named(name).steady else None
    good, faulty, trial = (np.full(len(each), np.nan) for each in (training_set.good, training_set.faulty, trials))
    splits = folds(len(good)) if whole else [_middle_third(len(good))]
    for turn, (fitted, held) in enumerate(track(splits, f"Teaching {name}")):
        held_faulty = (
            np.array_split(np.arange(len(faulty)), len(splits))[turn].tolist() if whole else _third(len(faulty))
        )
        known = [example for index, example in enumerate(training_set.faulty) if index not in held_faulty]
        model = train(replace(training_set, good=[training_set.good[index] for index in fitted], faulty=known))
        peaks = partial(peaks_of, load(name, model, training_set), training_set)
        good[held] = peaks([training_set.good[index] for index in held])
        if not np.isfinite(good[held]).all():
            raise PickglassError(f"`{name}` gives no number on these frames", "teach with another detector or model")
        faulty[held_faulty] = peaks([training_set.faulty[index].prepared for index in held_faulty])
        held_trials = [index for index, defect in enumerate(trials) if defect.source in held]
        trial[held_trials] = peaks([trials[index].prepared for index in held_trials])
    return Validation(name, whole or model, good, faulty, trial)


def fit(name: str, training_set: TrainingSet, own: Train | None = None) -> Model:
    method = method_named(name)
    training_set = training_set.with_skew() if method.minds_skew else training_set
    return (own or method.train)(training_set.in_tiles() if detector_class(name).takes_tiles else training_set)


def load(name: str, model: Model, training_set: TrainingSet) -> Detector:
    sharing = method_named(name).load
    return sharing(model, training_set) if sharing else load_detector(name, model)


def peaks_of(detector: Detector, training_set: TrainingSet, frames: Sequence[PreparedFrame]) -> Array:
    def peak(prepared: PreparedFrame) -> float:
        cut = training_set.cut(prepared) if detector.takes_tiles else [prepared]
        return float(np.max([detector.detect(tile).peak for tile in cut if tile.is_judged], initial=0.0))

    return np.array(list(track_map(peak, frames, "Trying frames")))


def _middle_third(count: int) -> tuple[list[int], list[int]]:
    return folds(count, 3)[1]


def _third(count: int) -> list[int]:
    return _middle_third(count)[1] if count >= 6 else []
