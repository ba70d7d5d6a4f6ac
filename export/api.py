"""Makes a recipe from models that were fitted elsewhere. docs/own-models.md shows each kind.

Ask for the features, fit a model on them, wrap it with `predictor`, `ffn`, `autoencoder` or `rbf`, and pass that to
`write_recipe`, which calibrates it on held-out good frames.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.detectors.projection import DIRECTIONS, TAPS
from edge.recipe.archive import Model, Recipe
from export.data.training_set import TrainingSet
from export.onnx import estimators
from export.onnx.networks import NetworkBuilder, dense_graph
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
    "predictor",
    "predictor_features",
    "rbf",
    "rbf_features",
    "write_recipe",
]

Place = str | Path


@dataclass(frozen=True)
class OwnModel:
    """A checked model, and the part of a recipe that it stands in for."""

    name: str
    train: Callable[[TrainingSet], Model]


def write_recipe(folder: Place, output: Place, *models: OwnModel, options: Options | None = None) -> Recipe:
    """Teach from `folder` with `models`, beside any detectors that `options` names, and save the result as `output`."""
    recipe = _teach(folder, models, options)
    recipe.save(Path(output))
    return recipe


def predictor_features(folder: Place, options: Options | None = None) -> dict[str, tuple[Array, Array]]:
    """For "columns" and "rows": five steps of a projection, oldest first, (samples, 5), and the next, (samples,)."""
    training_set = _training_set(folder, "projection", options)
    return {direction: projection.runs(training_set, axis) for axis, direction in enumerate(DIRECTIONS)}


def predictor(columns: Any, rows: Any) -> OwnModel:
    """Each is a linear regressor, or the pair (five weights, bias)."""
    predictors = [_linear(columns, "predictor of columns"), _linear(rows, "predictor of rows")]
    return OwnModel("projection", lambda training_set: projection.assemble(training_set, predictors))


def ffn_features(folder: Place, options: Options | None = None) -> tuple[Array, Array]:
    """Equalised levels around pixels, (samples, 25), and 1 for a defect's pixel or -1 for a good one."""
    return ffn_trainer.samples(_training_set(folder, "ffn", options))


def ffn(network: Any, activation: str = "tanh") -> OwnModel:
    """A regressor that is above 0 on defects, a classifier whose second class is the defect, or a list of layers.

    A layer is (weights, biases), with weights shaped (inputs, outputs); `activation` comes between layers.
    """
    inputs = int(ffn_trainer.STAR.sum())
    if estimators.is_estimator(network):
        model = ffn_trainer.from_network(_one_output(network, inputs))
    else:
        layers = estimators.checked_layers(network, inputs, 1, "network")
        model = ffn_trainer.from_layers(layers, estimators.operator(activation))
    return OwnModel("ffn", lambda training_set: model)


def autoencoder_features(folder: Place, options: Options | None = None) -> Array:
    """The Gabor features of good patches, (samples, 180)."""
    return gabor.patches(_training_set(folder, "gabor", options))


def autoencoder(network: Any, activation: str = "tanh") -> OwnModel:
    """An MLPRegressor fitted to repeat its input, a transformer such as PCA, or the encoder's layers as for `ffn`."""
    inputs, what = gabor_bank.FEATURES, "autoencoder"
    if not estimators.is_estimator(network):
        layers = estimators.checked_layers(network, inputs, None, what)
        encoder = dense_graph(layers, gabor.ENCODER_MEANING, estimators.operator(activation))
    elif hasattr(estimators.last_step(network), "coefs_"):
        encoder = estimators.convert(estimators.encoder_half(network), inputs, what)
    else:
        encoder = estimators.convert(network, inputs, what)
    width = estimators.probe(encoder, np.ones((2, inputs)), what).shape[1]
    graph = NetworkBuilder("encoder", gabor.ENCODER_MEANING)
    codes = graph.network(
        encoder, graph.input("features", ["patches", inputs], "Gabor features, divided by their mean.")
    )
    graph.output(graph.op("Reshape", codes, [-1, width]), "codes", ["patches", width], "One code per patch.")
    return OwnModel("gabor", lambda training_set: gabor.assemble(gabor.patches(training_set), graph.to_bytes()))


def rbf_features(folder: Place, options: Options | None = None) -> tuple[Array, list[str]]:
    """The unscaled measurements of the taught defects, (samples, features), and the kind of each."""
    return classifier.examples(_training_set(folder, "grader", options))


def rbf(network: Any, kinds: Sequence[str] = ()) -> OwnModel:
    """A classifier whose classes are the kinds; or (centres, widths, weights, biases), with one of `kinds` per bias."""
    if estimators.is_estimator(network):
        return OwnModel("grader", lambda training_set: classifier.from_estimator(network, training_set))
    if not isinstance(network, Sequence) or len(network) != 4:
        raise PickglassError("cannot read the RBF network", "give a classifier, or (centres, widths, weights, biases)")
    centres, widths, weights, biases = network
    return OwnModel(
        "grader", lambda training_set: classifier.from_arrays(centres, widths, weights, biases, kinds, training_set)
    )


def _teach(folder: Place, models: Sequence[OwnModel], options: Options | None) -> Recipe:
    options = options or Options()
    if not models or not all(isinstance(model, OwnModel) for model in models):
        raise PickglassError(
            "write_recipe takes a folder, a file and models",
            "make them with predictor(), ffn(), autoencoder() or rbf()",
        )
    trainers = {model.name: model.train for model in models}
    if len(trainers) < len(models):
        raise PickglassError("write_recipe got two models of one kind", "a recipe holds one of each")
    detectors = dict.fromkeys([*options.detectors, *(name for name in trainers if name != "grader")])
    return teach(Path(folder), replace(options, detectors=tuple(detectors), trainers={**options.trainers, **trainers}))


def _linear(model: Any, what: str) -> projection.Predictor:
    if not estimators.is_estimator(model):
        weights, biases = estimators.checked_layers([model], TAPS, 1, what)[0]
        return weights.ravel(), float(biases[0])
    # Read off the converted graph, so that a scaler in a pipeline folds into the five weights too.
    trial = np.random.default_rng(0).normal(0, 0.1, (8, TAPS))
    steps = np.vstack([np.zeros(TAPS), np.eye(TAPS), trial])
    answers = estimators.probe(estimators.convert(model, TAPS, what), steps, what)
    bias, weights = answers[0, 0], answers[1 : TAPS + 1, 0] - answers[0, 0]
    if answers.shape[1] != 1 or not np.allclose(answers[:, 0], steps @ weights + bias, atol=1e-4):
        raise PickglassError(f"the {what} is not linear with one output", "give one such as LinearRegression or Ridge")
    return weights, float(bias)


def _one_output(estimator: Any, inputs: int) -> bytes:
    """The estimator as a graph that is above 0 on defects."""
    content = estimators.convert(estimator, inputs, "network")
    outputs, classifies = (
        estimators.probe(content, np.zeros((2, inputs)), "network").shape[1],
        hasattr(estimator, "classes_"),
    )
    if outputs != 1 + classifies:
        raise PickglassError(f"the network has {outputs} outputs or classes", "fit it on the targets of ffn_features")
    if not classifies:
        return content
    graph = NetworkBuilder("log_odds", "Half the log odds of a defect, whose tanh is the probability from -1 to 1.")
    chances = graph.network(content, graph.input("windows", ["samples", inputs], "Equalised levels."))
    halves = graph.op("MatMul", graph.op("Log", graph.op("Max", chances, 1e-30)), [[-0.5], [0.5]])
    graph.output(halves, "log_odds", ["samples", 1], "Above 0 on a defect.")
    return graph.to_bytes()


def _training_set(folder: Place, name: str, options: Options | None) -> TrainingSet:
    """The very training set that teaching would hand to the trainer called `name`."""

    class Reached(Exception):
        training_set: TrainingSet

    def stop(training_set: TrainingSet) -> Model:
        Reached.training_set = training_set
        raise Reached

    try:
        _teach(folder, [OwnModel(name, stop)], options)
    except Reached:
        return Reached.training_set
    raise PickglassError(f"{folder} has nothing to teach `{name}` from", "add frames")
