"""Checks models that were fitted elsewhere, and converts scikit-learn's to ONNX."""

import copy
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx
from scipy.special import expit

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.graph import Graph
from export.onnx.builder import ML_OPSET, OPSET
from export.onnx.foreign import first_line
from export.onnx.kernels import gaussian_sum
from export.onnx.networks import Layer, NetworkBuilder

ACTIVATIONS = {"tanh": "Tanh", "relu": "Relu", "logistic": "Sigmoid", "identity": "Identity"}
MEANING = "The model's own answer for each sample."

# Outside the standard operators; told not to use these, skl2onnx writes plain arithmetic.
_ML_OPERATORS = {"LinearRegressor", "LinearClassifier", "Scaler"}


def is_estimator(model: Any) -> bool:
    return hasattr(model, "fit")


def checked_layers(model: Any, inputs: int, outputs: int | None, what: str) -> list[Layer]:
    """`model` should be pairs of weights and biases that lead from `inputs` values to `outputs` (None: any number)."""
    try:
        layers = [(np.asarray(weights, float), np.asarray(biases, float).ravel()) for weights, biases in model]
    except (TypeError, ValueError):
        layers = []
    if not layers:
        raise PickglassError(
            f"cannot read the {what}", "give a fitted scikit-learn estimator or (weights, biases) pairs"
        )
    layers = [(weights[:, None] if weights.ndim == 1 else weights, biases) for weights, biases in layers]
    for number, (weights, biases) in enumerate(layers, 1):
        width = outputs if outputs and number == len(layers) else len(biases)
        if not width or weights.shape != (inputs, width) or biases.shape != (width,):
            raise PickglassError(
                f"layer {number} of the {what} has weights {weights.shape} and biases {biases.shape}",
                f"it needs ({inputs}, {width}) and ({width},), one row of weights per input",
            )
        if not (np.isfinite(weights).all() and np.isfinite(biases).all()):
            raise PickglassError(f"layer {number} of the {what} holds NaN or infinity", "fit it again")
        inputs = width
    return layers


def forward(layers: Sequence[Layer], activation: str, samples: Array) -> Array:
    """The layers' own answer, to hold a graph against."""
    for index, (weights, biases) in enumerate(layers):
        samples = (activate(activation, samples) if index else samples) @ weights + biases
    return samples


def activate(activation: str, values: Array) -> Array:
    functions: dict[str, Any] = {
        "Tanh": np.tanh,
        "Relu": partial(np.maximum, 0),
        "Sigmoid": expit,
        "Identity": np.array,
    }
    return np.asarray(functions[operator(activation)](values))


def operator(activation: str) -> str:
    activation = {"sigmoid": "logistic", "linear": "identity"}.get(activation.lower(), activation.lower())
    if activation not in ACTIVATIONS:
        raise PickglassError(f"there is no activation called {activation!r}", f"use one of {', '.join(ACTIVATIONS)}")
    return ACTIVATIONS[activation]


def convert(estimator: Any, inputs: int, what: str) -> bytes:
    """A graph from (samples, `inputs`) to what `answer` gives."""
    fitted_on = getattr(estimator, "n_features_in_", None)
    if fitted_on != inputs:
        state = "is not fitted" if fitted_on is None else f"was fitted on {fitted_on} features"
        raise PickglassError(f"the {what} {state}", f"fit it on the {inputs} that export.api gives")
    graph = NetworkBuilder("estimator", "A scikit-learn estimator.")
    value = graph.input("features", ["samples", inputs], "One row of features per sample.")
    graph.output(add_steps(graph, value, steps_of(estimator), inputs, what), "answers", ["samples", "answers"], MEANING)
    return graph.to_bytes()


def steps_of(estimator: Any) -> list[Any]:
    """A pipeline's steps, or the estimator alone. A search stands for the best that it found."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if not hasattr(estimator, "steps"):
        return [] if estimator is None or isinstance(estimator, str) else [estimator]
    return [inner for _, step in estimator.steps for inner in steps_of(step)]


def answer(steps: Sequence[Any], samples: Array) -> Array:
    """scikit-learn's own (samples, outputs): decision values, probabilities, predictions or a transform."""
    with warnings.catch_warnings(action="ignore"):  # about the column names that it was fitted with
        for number, step in enumerate(steps, 1):
            method = _method(step) if number == len(steps) else "transform"
            samples = np.asarray(getattr(step, method)(samples), float).reshape(len(samples), -1)
    return samples


def affine(function: Callable[[Array], Array], inputs: int) -> Layer | None:
    """The weights and biases of a function, if it is linear."""
    trial = np.random.default_rng(0).normal(0, 0.3, (8, inputs))
    answers = function(np.vstack([np.zeros(inputs), np.eye(inputs), trial]))
    weights, biases = answers[1 : inputs + 1] - answers[0], answers[0]
    is_linear = np.allclose(answers[-len(trial) :], trial @ weights + biases, atol=1e-5 * max(np.ptp(answers), 1))
    return (weights, biases) if is_linear else None


def add_steps(graph: NetworkBuilder, value: str, steps: Sequence[Any], inputs: int, what: str) -> str:
    for step in steps:
        value = _add_step(graph, value, step, inputs, what)
        inputs = answer([step], np.ones((1, inputs))).shape[1]
        value = graph.op("Reshape", value, [-1, inputs])
    return value


def _method(step: Any) -> str:
    if hasattr(step, "dual_coef_") or hasattr(step, "coef_") or hasattr(step, "offset_"):
        return "decision_function" if hasattr(step, "decision_function") else "predict"
    return next(name for name in ("transform", "predict_proba", "decision_function", "predict") if hasattr(step, name))


def _add_step(graph: NetworkBuilder, value: str, step: Any, inputs: int, what: str) -> str:
    """skl2onnx converts most steps. It has no Gaussian features, slow support vectors, and 0 / 0 in its Normalizer."""
    name = type(step).__name__
    if name == "Normalizer":
        norm = {"l1": "ReduceL1", "l2": "ReduceL2", "max": "ReduceMax"}[step.norm]
        return graph.op("Div", value, graph.op("Max", graph.op(norm, graph.op("Abs", value), axes=[1]), 1e-30))
    if name == "RBFSampler":
        waves = graph.op("Cos", graph.op("Gemm", value, step.random_weights_, step.random_offset_))
        return graph.op("Mul", waves, np.sqrt(2 / step.n_components))
    if units := _gaussian_units(step, inputs):
        return gaussian_sum(graph, value, *(np.asarray(array, float) for array in units))
    if hasattr(step, "coef_") and (layer := affine(partial(answer, [step]), inputs)):
        return graph.op("Gemm", value, *layer)
    return graph.network(_by_skl2onnx(step, inputs, what), value)


def _gaussian_units(step: Any, inputs: int) -> tuple[Any, Any, Any, Any] | None:
    """Centres, gamma, weights and biases."""
    if getattr(getattr(step, "func", None), "__name__", "") == "rbf_kernel" and "Y" in (step.kw_args or {}):
        centres = step.kw_args["Y"]
        return centres, step.kw_args.get("gamma") or 1 / inputs, np.eye(len(centres)), np.zeros(len(centres))
    if getattr(step, "kernel", None) != "rbf":
        return None
    if hasattr(step, "support_vectors_") and len(step.dual_coef_) == 1:
        return step.support_vectors_, step._gamma, step.dual_coef_.T, step.intercept_
    if hasattr(step, "normalization_"):  # Nystroem
        return step.components_, step.gamma or 1 / inputs, step.normalization_.T, np.zeros(len(step.components_))
    if hasattr(step, "X_fit_") and hasattr(step, "dual_coef_"):  # KernelRidge
        weights = step.dual_coef_.reshape(len(step.X_fit_), -1)
        return step.X_fit_, step.gamma or 1 / inputs, weights, np.zeros(weights.shape[1])
    return None


def _by_skl2onnx(step: Any, inputs: int, what: str) -> bytes:
    from skl2onnx import to_onnx
    from sklearn.base import is_classifier

    if getattr(step, "probability", False) is True:  # `answer` gives an SVC's decision values
        step = copy.copy(step).set_params(probability=False)
        step._probA = step._probB = np.empty(0)
    options = {"zipmap": False, "nocl": True} if is_classifier(step) else None
    try:
        sample, opsets = np.zeros((1, inputs), np.float32), {"": OPSET, "ai.onnx.ml": ML_OPSET}
        with warnings.catch_warnings(action="ignore"):  # about the attributes that it reads
            model = to_onnx(step, sample, "step", target_opset=opsets, options=options, black_op=_ML_OPERATORS)
    except Exception as error:  # skl2onnx's errors share no narrower base
        cause = f"cannot convert the {type(step).__name__} of the {what} ({first_line(error)})"
        raise PickglassError(cause, "give its weights as arrays, or export it to ONNX") from error
    ends = [model.graph.input[0].name], [model.graph.output[-1].name]  # without a classifier's labels
    return bytes(onnx.utils.Extractor(model).extract_model(*ends).SerializeToString())


def foreign_operators(content: bytes) -> list[str]:
    return sorted({node.op_type for node in onnx.load_from_string(content).graph.node if node.domain})


def probe(network: bytes, samples: Array, what: str) -> Array:
    """The network's answers, (samples, outputs)."""
    answers = Graph(network)(samples.astype(np.float32))[0].reshape(len(samples), -1)
    if not np.isfinite(answers).all():
        raise PickglassError(f"the {what} answers NaN or infinity", "fit it again")
    return answers


def last_step(estimator: Any) -> Any:
    return steps_of(estimator)[-1]


def encoder_half(autoencoder: Any) -> Any:
    """A copy of a multi-layer perceptron, alone or ending a pipeline, that stops at its narrowest hidden layer.

    That layer's sums are the code: its activation, if any, would only flatten what is far from normal.
    """
    cut = copy.deepcopy(autoencoder)
    network = last_step(cut)
    widths: Sequence[int] = [len(biases) for biases in network.intercepts_]
    depth = int(np.argmin(widths[:-1] or widths)) + 1
    network.coefs_, network.intercepts_ = network.coefs_[:depth], network.intercepts_[:depth]
    network.n_layers_, network.n_outputs_ = depth + 1, widths[depth - 1]
    return cut
