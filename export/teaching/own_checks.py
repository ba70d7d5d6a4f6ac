"""Checks the models that stand in for a part of a built-in detector. A check gives the user a line, or refuses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.detectors.projection import DIRECTIONS, project
from edge.recipe.archive import Model
from export.data.training_set import TrainingSet
from export.onnx.foreign import LinearPredictor, agreement, checked
from export.teaching.calibration import calibrate
from export.teaching.cross_validation import peaks_of
from export.teaching.options import Options
from export.teaching.own_feeds import is_window
from export.teaching.plan import Plan
from export.trainers import projection
from export.trainers.frames import require_size, spread

_LEAST_SHARE = 0.05
_LEAST_WINDOW = 9


@dataclass(frozen=True)
class StandIn:
    """A model, and the part of a recipe that it stands in for."""

    name: str
    train: Callable[[TrainingSet], Model]
    check: Callable[[TrainingSet], str]

    def added_to(self, options: Options) -> Options:
        detectors = dict.fromkeys([*options.detectors, *[self.name] * (self.name != "grader")])
        trainers = {**options.trainers, self.name: self.train}
        return replace(options, detectors=tuple(detectors), trainers=trainers, checks=(*options.checks, self.check))


def predictor_stand_in(predictors: Sequence[LinearPredictor]) -> StandIn:
    """For columns and for rows. Projections have a mean of 0, so the bias, which only restores a level, is left out."""

    def train(training_set: TrainingSet) -> Model:
        _check_predicts(predictors, training_set)
        order = -1 if _is_newest_first(predictors, training_set) else 1
        return projection.assemble(training_set, [(each.weights[::order], 0.0) for each in predictors])

    def check(training_set: TrainingSet) -> str:
        difference = max(
            projection.difference((each.weights, each.bias), each.original, training_set) for each in predictors
        )
        order = (
            "newest first, since that predicts far better"
            if _is_newest_first(predictors, training_set)
            else "oldest first"
        )
        what = f"a linear predictor of order {max(len(each.weights) for each in predictors)}"
        return (
            f"{agreement(what, checked(difference))} It runs on the means of columns and of rows, with its steps "
            f"{order}. Each frame's own level takes the place of its bias."
        )

    return StandIn("projection", train, check)


def _misfits(predictors: Sequence[LinearPredictor], training_set: TrainingSet) -> Array:
    """For each direction, the squared error with the steps oldest first, newest first, and with no predictor."""
    errors = np.zeros((len(DIRECTIONS), 3))
    for axis, predictor in enumerate(predictors):
        weights = predictor.weights
        require_size(training_set, "projection", 2 * len(weights))
        for prepared in spread(training_set.good, 4):
            steps = sliding_window_view(project(prepared, axis)[0], len(weights) + 1, axis=1)
            ways = np.column_stack([weights, weights[::-1], np.zeros_like(weights)])
            errors[axis] += np.mean((steps[..., -1:] - steps[..., :-1] @ ways) ** 2, axis=(0, 1))
    return errors


def _is_newest_first(predictors: Sequence[LinearPredictor], training_set: TrainingSet) -> bool:
    oldest_first, newest_first, _ = _misfits(predictors, training_set).sum(axis=0)
    return bool(newest_first < 0.5 * oldest_first)


def _check_predicts(predictors: Sequence[LinearPredictor], training_set: TrainingSet) -> None:
    """Any weights at all show a bar as an error, so a linear model of pixels would pass the test on defects."""
    errors, inputs = _misfits(predictors, training_set), len(predictors[0].weights)
    if inputs >= _LEAST_WINDOW and is_window(inputs) and (errors[:, :2] > 0.9 * errors[:, 2:]).all():
        raise PickglassError(
            f"the linear model with {inputs} inputs does not predict the means of your frames' columns or rows",
            "if it takes a window of pixels, give --model-size WIDTHxHEIGHT",
        )


def check_sight(plan: Plan, names: Sequence[str]) -> None:
    """Beside other detectors, a blind model would not show in the judgement of the whole recipe."""
    training_set = plan.prepared_data.training_set
    defects = [defect.prepared for defect in plan.trials if defect.strength >= 0.5]
    defects += [example.prepared for example in training_set.faulty if example.kind not in plan.options.accept]
    for validation, (_, detector) in zip(plan.validations, plan.detectors, strict=True):
        if validation.name in names and len(plan.names) > 1 and defects and not plan.options.allow_blind:
            limit = calibrate([validation], plan.options.false_reject_rate).limits[0].limit
            caught = int(np.sum(peaks_of(detector, training_set, defects) > limit))
            if caught < _LEAST_SHARE * len(defects):
                raise PickglassError(
                    f"your model for `{validation.name}` is blind: it catches {caught} of {len(defects)} test defects",
                    "check how it was trained, or give --allow-blind",
                )
