"""Makes a recipe from models that were trained elsewhere. docs/own-models.md shows each kind.

Wrap a model that takes pixels with `model`. Or ask for the features of a built-in detector, fit a model on them, and
wrap it with `predictor`, `ffn`, `autoencoder` or `rbf`. `write_recipe` converts it, checks it, and finds its limit.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.detectors.projection import DIRECTIONS
from edge.recipe.archive import Model, Recipe
from edge.vision.defect_features import FEATURES
from export.data.training_set import TrainingSet
from export.onnx import estimators
from export.onnx.foreign import LinearPredictor
from export.onnx.pixel_estimators import as_predictor
from export.teaching.options import PIXELS, ForeignModel
from export.teaching.own_checks import StandIn, predictor_stand_in
from export.teaching.own_features import FFN_INPUTS, autoencoder_stand_in, ffn_stand_in, grader_stand_in
from export.teaching.own_feeds import is_window
from export.teaching.teach import Options, teach
from export.trainers import classifier, gabor, gabor_bank, projection
from export.trainers import ffn as ffn_trainer

__all__ = [
    "Options",
    "PickglassError",
    "autoencoder",
    "autoencoder_features",
    "ffn",
    "ffn_features",
    "model",
    "predictor",
    "predictor_features",
    "rbf",
    "rbf_features",
    "write_recipe",
]

Place = str | Path
OwnModel = StandIn | ForeignModel


def write_recipe(folder: Place, output: Place, *models: OwnModel, options: Options | None = None) -> Recipe:
    """Teach from `folder` with `models`, beside any detectors that `options` names, and save the result as `output`.

    `recipe.manifest.teaching` says how far each conversion differs from its original.
    """
    recipe = _teach(folder, models, options)
    recipe.save(Path(output))
    return recipe


def model(
    source: Any,
    *,
    trusted: bool = False,
    pixels: str | None = None,
    bgr: bool = False,
    view: Literal["whole", "tiles"] | None = None,
    size: tuple[int, int] | None = None,
    output: str | None = None,
    good_class: object = None,
    defect_is: Literal["high", "low"] | None = None,
    activation: str | None = None,
) -> OwnModel:
    """What `teach --model` takes: a file, or a fitted estimator or a dictionary of arrays that takes pixels."""
    choices = ("pixels", pixels, PIXELS), ("view", view, ("whole", "tiles")), ("defect_is", defect_is, ("high", "low"))
    for name, value, allowed in choices:
        if value not in (None, *allowed):
            raise PickglassError(f"{name} cannot be {value!r}", f"use one of {', '.join(allowed)}")
    good = None if good_class is None else str(good_class)
    return ForeignModel(
        source, trusted, pixels, bgr, view, size and (size[0], size[1]), output, good, defect_is, activation
    )


def predictor_features(folder: Place, options: Options | None = None) -> dict[str, tuple[Array, Array]]:
    """For "columns" and "rows": five steps of a projection, oldest first, (samples, 5), and the next, (samples,)."""
    training_set = _training_set(folder, "projection", options)
    return {direction: projection.runs(training_set, axis) for axis, direction in enumerate(DIRECTIONS)}


def predictor(columns: Any, rows: Any) -> OwnModel:
    """Each is a linear regressor of any order, or the pair (weights, bias)."""
    return predictor_stand_in([_linear(columns, "predictor of columns"), _linear(rows, "predictor of rows")])


def ffn_features(folder: Place, options: Options | None = None) -> tuple[Array, Array]:
    """Equalised levels around pixels, (samples, 25), and 1 for a defect's pixel or -1 for a good one."""
    return ffn_trainer.samples(_training_set(folder, "ffn", options))


def ffn(network: Any, activation: str | None = None) -> OwnModel:
    """A regressor that is above 0 on defects, a classifier whose second class is the defect, or a list of layers.

    A layer is (weights, biases), with weights shaped (inputs, outputs); `activation` comes between layers.
    """
    return _on_pixels(network, FFN_INPUTS, activation) or ffn_stand_in(network, activation)


def autoencoder_features(folder: Place, options: Options | None = None) -> Array:
    """The Gabor features of good patches, (samples, 180)."""
    return gabor.patches(_training_set(folder, "gabor", options))


def autoencoder(network: Any, activation: str | None = None) -> OwnModel:
    """An MLPRegressor fitted to repeat its input, a transformer such as PCA, or the encoder's layers as for `ffn`."""
    return _on_pixels(network, gabor_bank.FEATURES, activation) or autoencoder_stand_in(network, activation)


def rbf_features(folder: Place, options: Options | None = None) -> tuple[Array, list[str]]:
    """The unscaled measurements of the taught defects, (samples, features), and the kind of each."""
    return classifier.examples(_training_set(folder, "grader", options))


def rbf(network: Any, kinds: Sequence[str] = ()) -> OwnModel:
    """A classifier whose classes are the kinds; or (centres, widths, weights, biases), with one of `kinds` per bias."""
    on_pixels = _on_pixels(network, len(FEATURES), None) if estimators.is_estimator(network) else None
    return on_pixels or grader_stand_in(network, kinds)


def _on_pixels(network: Any, features: int, activation: str | None) -> ForeignModel | None:
    """A model that does not take the detector's features, but as many values as a square window has."""
    inputs = getattr(network, "n_features_in_", 0)
    if isinstance(network, list | tuple) and network and isinstance(network[0], list | tuple) and network[0]:
        inputs = len(np.atleast_1d(network[0][0]))
    if inputs in (0, features) or not is_window(inputs):
        return None
    if not estimators.is_estimator(network):
        layers = estimators.checked_layers(network, inputs, None, "network")
        network = {
            f"{name}{number}": array
            for number, pair in enumerate(layers)
            for name, array in zip("wb", pair, strict=True)
        }
    return ForeignModel(network, activation=activation)


def _teach(folder: Place, models: Sequence[OwnModel], options: Options | None) -> Recipe:
    options = options or Options()
    if not models or not all(isinstance(each, OwnModel) for each in models):
        raise PickglassError(
            "write_recipe takes a folder, a file and models",
            "make them with predictor(), ffn(), autoencoder(), rbf() or model()",
        )
    if len({each.name if isinstance(each, StandIn) else None for each in models}) < len(models):
        raise PickglassError("write_recipe got two models of one kind", "a recipe holds one of each")
    for each in models:
        options = each.added_to(options) if isinstance(each, StandIn) else replace(options, model=each)
    return teach(Path(folder), options)


def _linear(given: Any, what: str) -> LinearPredictor:
    if not estimators.is_estimator(given):
        order = np.size(given[0]) if isinstance(given, list | tuple) and given else 0
        layers = estimators.checked_layers([given], max(order, 1), 1, what)
        original = partial(estimators.forward, layers, "identity")
        return LinearPredictor(layers[0][0].ravel(), float(layers[0][1][0]), original)
    if not hasattr(given, "n_features_in_"):
        raise PickglassError(f"the {what} is not fitted", "fit it on the steps of a projection")
    if found := as_predictor(estimators.steps_of(given), given.n_features_in_):
        return found
    raise PickglassError(f"the {what} is not linear with one output", "give one such as LinearRegression or Ridge")


def _training_set(folder: Place, name: str, options: Options | None) -> TrainingSet:
    """The very training set that teaching would hand to the trainer called `name`."""

    class Reached(Exception):
        training_set: TrainingSet

    def stop(training_set: TrainingSet) -> Model:
        Reached.training_set = training_set
        raise Reached

    try:
        _teach(folder, [StandIn(name, stop, lambda training_set: "")], options)
    except Reached:
        return Reached.training_set
    raise PickglassError(f"{folder} has nothing to teach `{name}` from", "add frames")
