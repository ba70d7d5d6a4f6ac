"""Trains one detector and measures it on frames that it was not fitted on, through the unit's own code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.detectors import load_detector
from edge.inspection.prepare import PreparedFrame
from edge.progress import track
from edge.recipe.archive import Model
from export.data.training_set import TrainingSet
from export.teaching.holdout import folds
from export.trainers import trainer

# These read alike whichever frames they are fitted on. So every frame is held out in turn, and all are then used.
# A network does not: it is fitted once, and the very model that ships is measured on a third of the frames.
STEADY = {"projection", "cues", "rbf", "fmmis", "frangi"}

Train = Callable[[TrainingSet], Model]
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
    """`own` stands in for the built-in trainer. Without `from_defects`, faulty frames are only measured."""

    def train(part: TrainingSet) -> Model:
        return (own or trainer(name).train)(part if from_defects else replace(part, faulty=()))

    steady = own is None and name in STEADY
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
        look = load_detector(name, model).detect
        good[held] = [look(training_set.good[index]).peak for index in held]
        if not np.isfinite(good[held]).all():
            raise PickglassError(f"`{name}` gives no number on these frames; teach with another detector or model")
        faulty[held_faulty] = [look(training_set.faulty[index].prepared).peak for index in held_faulty]
        for slot, (source, prepared) in enumerate(painted):
            if source in held:
                on_painted[slot] = look(prepared).peak if prepared else np.inf
    return Validation(name, train(training_set) if steady else model, good, faulty, on_painted)


def _middle_third(count: int) -> tuple[list[int], list[int]]:
    return folds(count, 3)[1]


def _third(count: int) -> list[int]:
    return _middle_third(count)[1] if count >= 6 else []
