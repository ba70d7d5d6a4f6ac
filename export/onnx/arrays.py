"""Converts weight arrays by name, as an .npz file holds them: dense layers, an RBF network, or principal components."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from edge.errors import PickglassError
from edge.images import Array
from export.onnx.estimators import MEANING, activate, checked_layers, forward, operator
from export.onnx.foreign import LinearPredictor, Network, range_of
from export.onnx.kernels import add_nearness, gaussian_sum
from export.onnx.networks import Layer, NetworkBuilder, dense_graph
from export.onnx.pixel_estimators import WINDOWS
from export.onnx.taps import with_logits

GUESSES = ("relu", "tanh", "logistic")
_NAMES = {
    "centres": ("centres", "centers", "support_vectors", "cluster_centers"),
    "widths": ("widths", "width", "sigma", "sigmas"),
    "gamma": ("gamma", "gammas"),
    "mean": ("mean", "scaler_mean"),
    "scale": ("scale", "std", "scaler_scale"),
    "components": ("components",),
    "activation": ("activation", "hidden_activation"),
    "output_activation": ("output_activation", "out_activation"),
    "classes": ("classes",),
    "remark": ("kind", "type", "window", "window_size", "patch", "patch_size", "size", "order"),  # the shapes tell
}
_BIAS = re.compile(r"(^|[\W_\d])(b[ed]?|bias|biases|intercepts?)($|[\W_\d])|^b_?(enc|dec|out|hid)")
_WEIGHTS = re.compile(r"(^|[\W_\d])(w[ed]?|weights?|kernel|coefs?|coefficients|alphas?)($|[\W_\d])")
_CURE = "name them as docs/own-models.md shows"


def from_arrays(given: Mapping[str, Array], activation: str | None = None) -> Sequence[Network] | LinearPredictor:
    """Several networks are guesses at an activation that nobody named."""
    usual = {other: name for name, others in _NAMES.items() for other in others}
    arrays = {usual.get(key.lower().rstrip("_"), key.lower()): np.asarray(value) for key, value in given.items()}
    arrays.pop("remark", None)
    words = {
        name: tuple(arrays.pop(name).astype(str).ravel().tolist())
        for name in ("activation", "output_activation", "classes")
        if name in arrays
    }
    for name, array in arrays.items():
        if array.dtype.kind not in "fiu" or not array.size or not np.isfinite(array).all():
            raise PickglassError(f"the array {name!r} must hold finite numbers", "save the weights again without it")
    arrays = {name: array.astype(float) for name, array in arrays.items()}
    scaler = arrays.pop("mean", np.zeros(1)).ravel(), arrays.pop("scale", np.ones(1)).ravel()
    if "centres" in arrays:
        return [replace(_rbf(arrays, scaler), classes=words.get("classes", ()))]
    if "components" in arrays:
        axes = np.atleast_2d(arrays.pop("components"))
        if arrays:
            raise PickglassError(f"cannot tell what the array {next(iter(arrays))!r} is for", _CURE)
        layers = [(axes.T, np.zeros(len(axes))), (axes, np.zeros(axes.shape[1]))]
        return [_dense(layers, scaler, "identity", "identity")]
    layers = _layers(arrays)
    inputs, outputs = len(layers[0][0]), len(layers[-1][1])
    if len(layers) == outputs == 1 and not words:
        mean, scale = _fitting(scaler, inputs)
        weights = layers[0][0].ravel() / scale
        bias = float(layers[0][1][0] - mean @ weights)
        return LinearPredictor(weights, bias, lambda steps: forward(layers, "identity", (steps - mean) / scale))
    named = (activation,) if activation else words.get("activation", ("identity",) * (len(layers) == 1))[:1]
    ends = words.get("output_activation") or ("identity", "logistic")[: 1 + (inputs == outputs)]
    networks = []
    for between in named or (*GUESSES, "identity")[: 3 + (inputs == outputs)]:
        for end in ends:
            guesses = [f"{between} between its layers"] * (not named) + [f"{end} after the last"] * (len(ends) > 1)
            network = _dense(layers, scaler, between, "identity" if end == "softmax" else end)
            networks.append(replace(network, guess=" and ".join(guesses), classes=words.get("classes", ())))
    return networks


def on_pixels(linear: LinearPredictor) -> Network:
    """The same sum, taken over a window of pixels."""
    layer = linear.weights[:, None], np.array([linear.bias])
    network = _dense([layer], (np.zeros(1), np.ones(1)), "identity", "identity")
    return replace(network, original=lambda fed: [linear.original(fed.astype(float))])


def _weights_and_biases(arrays: Mapping[str, Array]) -> tuple[list[str], list[str]]:
    weights: list[str] = []
    biases: list[str] = []
    for name, array in arrays.items():
        if _BIAS.search(name):
            biases.append(name)
        elif _WEIGHTS.search(name) or array.ndim == 2:
            weights.append(name)
        elif re.fullmatch(r"arr_\d+", name):  # saved with no names, so they take turns
            (biases if len(biases) < len(weights) else weights).append(name)
        else:
            raise PickglassError(f"cannot tell what the array {name!r} is for", _CURE)
    if not weights or len(biases) not in (0, len(weights)) or any(arrays[name].ndim > 2 for name in weights):
        cause = f"the arrays ({', '.join(arrays) or 'none'}) are not pairs of a dense layer's weights and biases"
        raise PickglassError(cause, f"{_CURE}, or export the model to ONNX")
    return weights, biases


def _layers(arrays: Mapping[str, Array]) -> list[Layer]:
    """In the order of their numbers, or else as they were saved. Only one way round do the shapes form a chain."""
    weights, biases = _weights_and_biases(arrays)
    if len({re.sub(r"\d+", "", name) for name in weights}) == 1:
        by_number = partial(re.sub, r"\d+", lambda number: number[0].zfill(9))
        weights, biases = sorted(weights, key=by_number), sorted(biases, key=by_number)
    is_pytorch, errors = weights[0].endswith(".weight"), []
    for turned in (is_pytorch, not is_pytorch):
        matrices = [np.atleast_1d(arrays[name].T if turned else arrays[name]) for name in weights]
        offsets = [arrays[name] for name in biases] or [np.zeros(each.size // len(each)) for each in matrices]
        try:
            if len(matrices[0]) > 1 or matrices[0].size == 1:
                return checked_layers(zip(matrices, offsets, strict=True), len(matrices[0]), None, "model")
        except PickglassError as error:
            errors.append(error)
    raise errors[0]


def _fitting(scaler: tuple[Array, Array], inputs: int) -> tuple[Array, Array]:
    if not {len(array) for array in scaler} <= {1, inputs} or not (scaler[1] > 0).all():
        raise PickglassError(f"mean and scale do not suit {inputs} inputs", "give one for each, and no scale of 0")
    return np.resize(scaler[0], inputs), np.resize(scaler[1], inputs)


def _start(scaler: tuple[Array, Array], inputs: int) -> tuple[NetworkBuilder, str]:
    graph, (mean, scale) = NetworkBuilder("network", "Weight arrays."), _fitting(scaler, inputs)
    pixels = graph.input("pixels", ["pictures", inputs], WINDOWS)
    return graph, graph.op("Div", graph.op("Sub", pixels, mean), scale) if _scales(scaler) else pixels


def _scales(scaler: tuple[Array, Array]) -> bool:
    return bool(scaler[0].any() or (scaler[1] != 1).any())


def _dense(layers: Sequence[Layer], scaler: tuple[Array, Array], between: str, end: str) -> Network:
    inputs, outputs = len(layers[0][0]), len(layers[-1][1])
    graph, scaled = _start(scaler, inputs)
    answers = graph.op(operator(end), graph.network(dense_graph(layers, MEANING, operator(between)), scaled))
    graph.output(answers, "answers", ["pictures", outputs], MEANING)
    if repeats_scaled := inputs == outputs and _scales(scaler):
        graph.output(scaled, "scaled", ["pictures", inputs], "The pixels as the first layer gets them.")
    content, logits = with_logits(graph.to_bytes())
    return Network(
        content,
        (None, inputs),
        lambda fed: [activate(end, forward(layers, between, (fed - scaler[0]) / scaler[1]))],
        {0: "answers"},
        target=1 if repeats_scaled else None,
        logits=logits,
        pixels=range_of(scaler[0]),
    )


def _rbf(arrays: dict[str, Array], scaler: tuple[Array, Array]) -> Network:
    """With no negative weight, it can only say how near a picture lies to its centres, as a one-class SVM does."""
    centres, widths, gammas = (
        np.atleast_2d(arrays.pop("centres")),
        arrays.pop("widths", None),
        arrays.pop("gamma", None),
    )
    if gammas is None and widths is not None and (widths > 0).all():
        gammas = 0.5 / widths**2
    if gammas is None or not (gammas > 0).all():
        raise PickglassError("the RBF network needs `widths` or `gamma`, above 0", _CURE)
    gammas = gammas.reshape(()) if gammas.size == 1 else gammas
    (first, *others), biases = _weights_and_biases(arrays)
    if others or centres.ndim > 2 or gammas.shape not in ((), centres.shape[:1], centres.shape):
        raise PickglassError("the RBF network's arrays do not fit together", _CURE)
    matrix = np.atleast_1d(arrays[first])
    matrix = matrix if len(matrix) == len(centres) else matrix.T
    offset = arrays[biases[0]] if biases else np.zeros(matrix.size // len(matrix))
    ((weights, bias),) = checked_layers([(matrix, offset)], len(centres), None, "RBF network")
    graph, scaled = _start(scaler, centres.shape[1])
    answers = gaussian_sum(graph, scaled, centres, gammas, weights, bias)
    graph.output(answers, "answers", ["pictures", len(bias)], MEANING)

    def original(fed: Array) -> list[Array]:
        samples, rates = (fed - scaler[0]) / scaler[1], np.asarray(gammas)
        if rates.ndim < 2:
            exponents = rates * cdist(samples, centres, "sqeuclidean")
        else:
            exponents = np.stack([(samples - each) ** 2 @ rate for each, rate in zip(centres, rates, strict=True)], 1)
        return [np.exp(-exponents) @ weights + bias]

    if is_one_class := len(bias) == 1 and bool((weights >= 0).all()):
        add_nearness(graph, answers, float(bias[0]))
    return Network(
        graph.to_bytes(),
        (None, centres.shape[1]),
        original,
        {0: "answers"},
        low_is_defect=is_one_class,
        logits={0: 1} if is_one_class else {},
        pixels=range_of(centres * scaler[1] + scaler[0]),
    )
