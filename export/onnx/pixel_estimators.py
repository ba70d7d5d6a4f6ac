"""Converts a scikit-learn estimator that was fitted on pixels, or on the steps of a projection."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from edge.errors import PickglassError
from edge.images import Array
from export.onnx.estimators import MEANING, add_steps, affine, answer, steps_of
from export.onnx.foreign import LinearPredictor, Network, range_of
from export.onnx.kernels import add_nearness
from export.onnx.networks import NetworkBuilder
from export.onnx.taps import with_logits

WINDOWS = "One picture per row, flattened."
_KEPT_PIXELS = ("mean_", "center_", "data_max_", "max_abs_", "support_vectors_", "X_fit_", "components_")


def from_estimator(estimator: Any) -> Network | LinearPredictor:
    from sklearn.base import is_classifier, is_outlier_detector, is_regressor

    steps = steps_of(estimator)
    last, name = steps[-1], type(steps[-1]).__name__
    inputs = next((step.n_features_in_ for step in steps if hasattr(step, "n_features_in_")), None)
    if not inputs or not hasattr(last, "n_features_in_"):
        raise PickglassError(f"the {name} is not fitted", "fit it before you save it")
    graph = NetworkBuilder("network", f"A {name} from scikit-learn.")
    pixels = graph.input("pixels", ["pictures", inputs], WINDOWS)
    if hasattr(last, "inverse_transform"):
        return _with_decoder(graph, pixels, steps, inputs)
    if not (is_classifier(last) or is_regressor(last) or is_outlier_detector(last)):
        cure = "give a classifier, a regressor, an outlier detector such as OneClassSVM, or a PCA"
        raise PickglassError(f"a {name} does not say what is a defect", cure)
    scaled = add_steps(graph, pixels, steps[:-1], inputs, "model")
    width = answer(steps[:-1], np.ones((1, inputs))).shape[1]
    answers = add_steps(graph, scaled, [last], width, "model")
    graph.output(answers, "answers", ["pictures", "answers"], MEANING)
    outputs = answer(steps, np.ones((1, inputs))).shape[1]
    if is_regressor(last) and outputs == 1 and hasattr(last, "coef_") and (predictor := as_predictor(steps, inputs)):
        return predictor
    repeats_scaled = len(steps) > 1 and outputs == width == inputs
    if repeats_scaled:
        graph.output(scaled, "scaled", ["pictures", inputs], "The pixels as the last step gets them.")
    if is_one_class := is_outlier_detector(last) and getattr(last, "kernel", None) == "rbf":
        add_nearness(graph, answers, float(last.intercept_[0]))
    content, logits = with_logits(graph.to_bytes())
    return Network(
        content,
        (None, inputs),
        lambda fed: [answer(steps, fed.astype(float))],
        {0: "answers"},
        classes=tuple(map(str, getattr(last, "classes_", ()))),
        low_is_defect=is_outlier_detector(last),
        target=1 if repeats_scaled else None,
        logits={0: 1} if is_one_class else logits,
        pixels=_range(steps[0]),
    )


def as_predictor(steps: Sequence[Any], inputs: int) -> LinearPredictor | None:
    """None unless it is linear with one output. A scaler in a pipeline folds into the weights."""
    layer = affine(partial(answer, steps), inputs)
    if layer is None or len(layer[1]) != 1:
        return None
    return LinearPredictor(layer[0].ravel(), float(layer[1][0]), partial(answer, steps))


def _range(first_step: Any) -> str:
    kept = (np.asarray(getattr(first_step, name, None)) for name in _KEPT_PIXELS)
    return range_of(next((each for each in kept if each.size > 1), np.zeros(1)))


def _with_decoder(graph: NetworkBuilder, pixels: str, steps: Sequence[Any], inputs: int) -> Network:
    """A transformer such as PCA is an autoencoder, whose decoder is its inverse transform."""

    def decode(codes: Array) -> Array:
        for step in reversed(steps):
            codes = step.inverse_transform(codes)
        return codes

    can_decode = all(hasattr(step, "inverse_transform") for step in steps)
    decoder = can_decode and affine(decode, answer(steps, np.ones((1, inputs))).shape[1])
    if not decoder:
        cause = f"the {type(steps[-1]).__name__} has no linear way back to the pixels"
        raise PickglassError(cause, "give a PCA behind scalers alone, or an MLPRegressor that repeats its input")
    repeated = graph.op("Gemm", add_steps(graph, pixels, steps, inputs, "model"), *decoder)
    graph.output(repeated, "reconstruction", ["pictures", inputs], "The pixels, encoded and decoded again.")
    return Network(
        graph.to_bytes(),
        (None, inputs),
        lambda fed: [decode(answer(steps, fed.astype(float)))],
        {0: "reconstruction"},
        pixels=_range(steps[0]),
    )
