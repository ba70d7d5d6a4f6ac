"""Models that were fitted on the features of `ffn`, `gabor` or the grader, each with its conversion and its check."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.classifier import NETWORK
from edge.inspection.graph import Graph
from edge.recipe.archive import Model
from export.data.training_set import TrainingSet
from export.onnx import estimators
from export.onnx.arrays import GUESSES
from export.onnx.foreign import agreement, compared
from export.onnx.networks import Layer, NetworkBuilder, dense_graph
from export.teaching.own_checks import StandIn
from export.trainers import classifier, ffn, gabor, gabor_bank

FFN_INPUTS = int(ffn.STAR.sum())
_USUAL_ACTIVATION = "tanh"
_COMPARED = 500


def ffn_stand_in(network: Any, activation: str | None) -> StandIn:
    """`original` answers from -1, for a good pixel, to 1."""
    original: Callable[[Array], Array]
    layers: list[Layer] = []
    if estimators.is_estimator(network):
        model, original = ffn.from_network(_one_output(network)), partial(_confidence, estimators.steps_of(network))
    else:
        layers = estimators.checked_layers(network, FFN_INPUTS, 1, "network")
        model = ffn.from_layers(layers, estimators.operator(activation or _USUAL_ACTIVATION))
        original = partial(_layers_confidence, layers, activation or _USUAL_ACTIVATION)

    def check(training_set: TrainingSet) -> str:
        windows, targets = ffn.samples(training_set)
        answers = original(windows.astype(float))
        if not activation and len(layers) > 1:
            _check_activation(layers, windows, targets)
        if answers[targets > 0].mean() < answers[targets < 0].mean():
            cure = "a regressor must answer above 0 on a defect, and a classifier's second class must be the defect"
            raise PickglassError("the network is inverted: it takes good pixels for defects", cure)
        # Side by side, the windows make a picture whose middle row holds their centres.
        pictures = np.zeros((_COMPARED, *ffn.STAR.shape), np.float32)
        pictures[:, ffn.STAR] = np.resize(windows, (_COMPARED, FFN_INPUTS))
        side = len(ffn.STAR)
        ours = Graph(model.files["network.onnx"])(np.hstack(list(pictures))[None, None])[0][0, 0, side // 2]
        difference = compared([ours[side // 2 :: side]], [np.resize(answers, _COMPARED)])
        return agreement("the feed-forward network", difference) + _assumed(layers, activation)

    return StandIn("ffn", lambda training_set: model, check)


def autoencoder_stand_in(network: Any, activation: str | None) -> StandIn:
    inputs, what = gabor_bank.FEATURES, "autoencoder"
    original: Callable[[Array], Array]
    layers: list[Layer] = []
    if estimators.is_estimator(network):
        if hasattr(estimators.last_step(network), "coefs_"):
            network = estimators.encoder_half(network)
        encoder = _standard(estimators.convert(network, inputs, what), what)
        original = partial(estimators.answer, estimators.steps_of(network))
    else:
        layers = estimators.checked_layers(network, inputs, None, what)
        encoder = dense_graph(layers, gabor.ENCODER_MEANING, estimators.operator(activation or _USUAL_ACTIVATION))
        original = partial(estimators.forward, layers, activation or _USUAL_ACTIVATION)
    width = estimators.probe(encoder, np.ones((2, inputs)), what).shape[1]
    graph = NetworkBuilder("encoder", gabor.ENCODER_MEANING)
    features = graph.input("features", ["patches", inputs], "Gabor features, divided by their mean.")
    codes = graph.op("Reshape", graph.network(encoder, features), [-1, width])
    graph.output(codes, "codes", ["patches", width], "One code per patch.")
    content = graph.to_bytes()

    def check(training_set: TrainingSet) -> str:
        patches = gabor.patches(training_set)[:_COMPARED]
        difference = compared(Graph(content)(patches), [original(patches.astype(float))])
        return agreement("the autoencoder", difference) + _assumed(layers, activation)

    return StandIn("gabor", lambda training_set: gabor.assemble(gabor.patches(training_set), content), check)


def grader_stand_in(network: Any, kinds: Sequence[str]) -> StandIn:
    train: Callable[[TrainingSet], Model]
    if estimators.is_estimator(network):
        train, original = partial(classifier.from_estimator, network), getattr(network, "predict", None)
    elif isinstance(network, Sequence) and len(network) == 4:
        centres, widths, weights, biases = network
        train = partial(classifier.from_arrays, centres, widths, weights, biases, kinds)
        original = partial(_likeliest, network, kinds)
    else:
        raise PickglassError("cannot read the RBF network", "give a classifier, or (centres, widths, weights, biases)")

    def check(training_set: TrainingSet) -> str:
        graph = Graph(train(training_set).files[NETWORK])
        features, names = classifier.examples(training_set)
        assert original
        ours, true = graph(features.astype(np.float32))[0].ravel().astype(str), np.array(names)
        if (differing := int(np.sum(ours != np.asarray(original(features)).astype(str)))) > 0.02 * len(ours):
            cause = f"the converted RBF network names {differing} of {len(ours)} defects differently from the original"
            raise PickglassError(cause, "scale its features, and fit it again")
        right = float(np.mean([np.mean(ours[true == kind] == kind) for kind in np.unique(true)]))
        if len(set(names)) > 1 and right <= 1 / len(set(names)):
            cause = f"the RBF network names your defects no better than chance ({right:.0%})"
            raise PickglassError(cause, "check the order of its kinds, or fit it again")
        return (
            f"Converted the RBF network. Its answer differs from the original's on {differing} of {len(ours)} "
            f"defects, and it names {right:.0%} of them rightly."
        )

    return StandIn("grader", train, check)


def _likeliest(arrays: Sequence[Any], kinds: Sequence[str], features: Array) -> Array:
    centres, widths, weights, biases = (np.asarray(array, float) for array in arrays)
    apart = (features[:, None] - centres) / (widths[:, None] if widths.ndim == 1 else widths)
    return np.asarray(np.array(kinds)[(np.exp(-np.square(apart).sum(axis=2) / 2) @ weights + biases).argmax(axis=1)])


def _confidence(steps: Sequence[Any], windows: Array) -> Array:
    answers = estimators.answer(steps, windows)
    if answers.shape[1] == 2:
        return answers[:, 1] - answers[:, 0]
    return np.tanh(answers[:, 0] / (1 + hasattr(steps[-1], "classes_")))


def _layers_confidence(layers: Sequence[Layer], activation: str, windows: Array) -> Array:
    return np.tanh(estimators.forward(layers, activation, windows)[:, 0])


def _check_activation(layers: Sequence[Layer], windows: Array, targets: Array) -> None:
    errors = {name: np.mean((_layers_confidence(layers, name, windows) - targets) ** 2) for name in GUESSES}
    likeliest = min(errors, key=errors.__getitem__)
    if errors[likeliest] < 0.95 * errors[_USUAL_ACTIVATION]:
        cause = f"the network's activation is not given, and it fits your frames better with {likeliest} than with tanh"
        raise PickglassError(cause, f'give the one that it was trained with, such as activation="{likeliest}"')


def _assumed(layers: Sequence[Layer], activation: str | None) -> str:
    return " No activation was given, so it is tanh." if len(layers) > 1 and not activation else ""


def _standard(content: bytes, what: str) -> bytes:
    """The cost of these detectors is that of a small network."""
    if foreign := estimators.foreign_operators(content):
        cause = f"the {what} needs {foreign[0]}, which is not a standard ONNX operator"
        raise PickglassError(cause, "give a neural network")
    return content


def _one_output(estimator: Any) -> bytes:
    """The estimator as a graph that is above 0 on defects. A classifier gives half its log odds."""
    content = _standard(estimators.convert(estimator, FFN_INPUTS, "network"), "network")
    outputs = estimators.probe(content, np.ones((2, FFN_INPUTS)), "network").shape[1]
    classes = len(getattr(estimator, "classes_", ()))
    if classes not in (0, 2) or outputs > max(classes, 1):
        cause = f"the network has {classes or outputs} outputs or classes"
        raise PickglassError(cause, "fit it on the targets of ffn_features")
    if not classes:
        return content
    graph = NetworkBuilder("log_odds", "Half the log odds of a defect, whose tanh is the probability from -1 to 1.")
    answers = graph.network(content, graph.input("windows", ["samples", FFN_INPUTS], "Equalised levels."))
    if outputs == 2:
        answers = graph.op("MatMul", graph.op("Log", graph.op("Max", answers, 1e-30)), [[-1.0], [1.0]])
    graph.output(graph.op("Mul", answers, 0.5), "log_odds", ["samples", 1], "Above 0 on a defect.")
    return graph.to_bytes()
