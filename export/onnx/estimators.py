"""Checks models that were fitted elsewhere, and converts scikit-learn's to ONNX."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.graph import Graph
from export.onnx.builder import OPSET
from export.onnx.networks import Layer

ACTIVATIONS = {"tanh": "Tanh", "relu": "Relu", "logistic": "Sigmoid", "identity": "Identity"}

# Outside the standard operators; told not to use these, skl2onnx writes plain arithmetic.
_ML_OPERATORS = {"LinearRegressor", "LinearClassifier", "Scaler", "Normalizer"}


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


def operator(activation: str) -> str:
    if activation not in ACTIVATIONS:
        raise PickglassError(f"there is no activation called {activation!r}", f"use one of {', '.join(ACTIVATIONS)}")
    return ACTIVATIONS[activation]


def convert(estimator: Any, inputs: int, what: str) -> bytes:
    """A graph from (samples, `inputs`) to the estimator's transform, prediction or class probabilities."""
    from skl2onnx import to_onnx
    from sklearn.base import is_classifier

    fitted_on = getattr(estimator, "n_features_in_", None)
    if fitted_on != inputs:
        state = "is not fitted" if fitted_on is None else f"was fitted on {fitted_on} features"
        raise PickglassError(f"the {what} {state}", f"fit it on the {inputs} that export.api gives")
    options = {id(last_step(estimator)): {"zipmap": False, "nocl": True}} if is_classifier(estimator) else None
    try:
        sample = np.zeros((1, inputs), np.float32)
        model = to_onnx(estimator, sample, what, target_opset=OPSET, options=options, black_op=_ML_OPERATORS)
    except Exception as error:  # skl2onnx's errors share no narrower base
        cause = str(error).strip().partition("\n")[0][:200]
        raise PickglassError(f"skl2onnx cannot convert the {what} ({cause})", "give its weights as arrays") from error
    model = _last_output_only(model)
    if foreign := sorted({node.op_type for node in model.graph.node if node.domain}):
        raise PickglassError(
            f"the {what} needs {foreign[0]}, which is no standard ONNX operator", "give a neural network"
        )
    return bytes(model.SerializeToString())


def probe(network: bytes, samples: Array, what: str) -> Array:
    """The network's answers, (samples, outputs)."""
    answers = Graph(network)(samples.astype(np.float32))[0].reshape(len(samples), -1)
    if not np.isfinite(answers).all():
        raise PickglassError(f"the {what} answers NaN or infinity", "fit it again")
    return answers


def last_step(estimator: Any) -> Any:
    return last_step(estimator.steps[-1][1]) if hasattr(estimator, "steps") else estimator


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


def _last_output_only(model: onnx.ModelProto) -> onnx.ModelProto:
    """Drops a classifier's labels, and gives the two ends plain names and meanings."""
    graph = model.graph
    kept = onnx.utils.Extractor(model).extract_model([graph.input[0].name], [graph.output[-1].name])
    kept.graph.doc_string = "A scikit-learn estimator, converted by skl2onnx."
    kept.graph.input[0].doc_string = "One row of features per sample."
    kept.graph.output[0].doc_string = "The estimator's answer for each sample."
    return kept
