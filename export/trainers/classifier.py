"""Trains the classifier, or builds one around an RBF network that was fitted elsewhere."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.classifier import NETWORK, NOVELTY, ClassifierSettings
from edge.recipe.archive import Model
from edge.vision.defect_features import FEATURES
from export.data.training_set import TrainingSet
from export.onnx.builder import IR_VERSION, OPSET, GraphBuilder
from export.trainers.classifier_examples import Measured, measure
from export.trainers.frames import spread
from export.trainers.novelty import novelty_graph
from export.trainers.rbf_network import RbfLayer, fit_least_squares

MAX_UNITS = 450
# Outputs aim at 1 for the right kind and 0 for the others. An accepted kind must win by at least this.
LEAST_LEAD = 0.25


def train(training_set: TrainingSet) -> Model:
    measured = measure(training_set)
    kinds, layer, weights = fit_network(measured.features, measured.kinds)
    bias = -_lead_needed(measured, training_set.accept) * np.isin(kinds, training_set.accept)
    return _model(_network_graph(layer, weights, bias, kinds), kinds, measured, training_set)


def fit_network(features: Array, names: Array) -> tuple[list[str], RbfLayer, Array]:
    """The kinds, the hidden layer and the output weights. Every kind counts alike, however rare."""
    kinds, labels, counts = np.unique(names, return_inverse=True, return_counts=True)
    centres = np.vstack([spread(list(features[names == kind]), max(MAX_UNITS // len(kinds), 20)) for kind in kinds])
    layer = RbfLayer.around(centres, features, 0.8)
    weights = fit_least_squares(layer, features, np.eye(len(kinds))[labels], (counts.mean() / counts)[labels], 0.5)
    return kinds.tolist(), layer, weights


def _lead_needed(measured: Measured, accept: Sequence[str]) -> float:
    """The lead that an accepted kind hardly ever gains on held-out defects that must be rejected."""
    passes, leads = np.isin(measured.kinds, accept), []
    for turn in range(3):
        held = measured.frames % 3 == turn
        if len(set(passes[~held])) == 2 and (held & ~passes).any():
            kinds, layer, weights = fit_network(measured.features[~held], measured.kinds[~held])
            scores, accepted = layer(measured.features[held & ~passes]) @ weights, np.isin(kinds, accept)
            leads.append(scores[:, accepted].max(axis=1) - scores[:, ~accepted].max(axis=1))
    return max(float(np.percentile(np.concatenate(leads), 98)), LEAST_LEAD) if leads else LEAST_LEAD


def examples(training_set: TrainingSet) -> tuple[Array, list[str]]:
    """What to fit a network on: one row of FEATURES, not scaled, and one kind for each box."""
    measured = measure(training_set)
    return measured.features, measured.kinds.tolist()


def from_estimator(estimator: Any, training_set: TrainingSet) -> Model:
    """`estimator` is a fitted scikit-learn classifier or pipeline whose classes are the kinds."""
    from skl2onnx import to_onnx

    if not hasattr(estimator, "classes_") or getattr(estimator, "n_features_in_", None) != len(FEATURES):
        raise PickglassError(
            f"the classifier must be a classifier fitted on {len(FEATURES)} features", "fit it on ours"
        )
    kinds, measured = [str(kind) for kind in estimator.classes_], measure(training_set)
    try:
        graph = to_onnx(estimator, measured.features[:1], "grader", target_opset={"": OPSET, "ai.onnx.ml": 3})
    except (RuntimeError, NotImplementedError) as error:
        cause = str(error).splitlines()[0]
        raise PickglassError(f"skl2onnx cannot convert the classifier ({cause})", "give its arrays instead") from error
    graph.ir_version = IR_VERSION
    return _model(graph.SerializeToString(), kinds, measured, training_set)


def from_arrays(
    centres: ArrayLike,
    widths: ArrayLike,
    weights: ArrayLike,
    bias: ArrayLike,
    kinds: Sequence[str],
    training_set: TrainingSet,
) -> Model:
    """The kind with the highest exp(-|(x - centres) / widths|^2 / 2) @ weights + bias wins.

    `centres` is (units, features), `widths` is one number, (units,) or (units, features), `weights` is (units, kinds).
    """
    middle, width, weight, offset = arrays = [np.asarray(array, float) for array in (centres, widths, weights, bias)]
    units = middle.shape[0] if middle.ndim else 0
    shapes = [(units, len(FEATURES)), (units, len(kinds)), (len(kinds),)]
    if [middle.shape, weight.shape, offset.shape] != shapes or width.shape not in ((), (units,), middle.shape):
        raise PickglassError(
            "the RBF network's arrays do not fit together",
            f"give centres (units, {len(FEATURES)}), widths (units,) "
            f"or like the centres, weights (units, {len(kinds)}) and bias ({len(kinds)},)",
        )
    if not all(np.isfinite(array).all() for array in arrays) or not (width > 0).all():
        raise PickglassError("the RBF network holds NaN, infinity or a width that is not above 0", "fit it again")
    layer = RbfLayer(middle, np.broadcast_to(width[:, None] if width.ndim == 1 else width, middle.shape))
    return _model(_network_graph(layer, weight, offset, kinds), kinds, measure(training_set), training_set)


def _network_graph(layer: RbfLayer, weights: Array, bias: Array, kinds: Sequence[str]) -> bytes:
    graph = GraphBuilder("grader", "A Gaussian RBF network that names the kind of a defect.")
    features = graph.input("features", ["defects", len(FEATURES)], ", ".join(FEATURES))
    scores = graph.op("Gemm", layer.answers(graph, features), weights, bias)
    best = graph.op("Gather", np.array(list(kinds), object), graph.op("ArgMax", scores, axis=1, keepdims=0))
    graph.output(best, "kind", ["defects"], "The kind with the highest score", object)
    graph.output(scores, "scores", ["defects", len(kinds)], ", ".join(kinds))
    return graph.to_bytes()


def _model(network: bytes, kinds: Sequence[str], measured: Measured, training_set: TrainingSet) -> Model:
    if unknown := sorted(set(kinds) - set(measured.kinds)):
        raise PickglassError(f"the classifier names {unknown[0]!r}, which has no folder", "use the folders' names")
    files = {NETWORK: network, NOVELTY: novelty_graph(measured, kinds, training_set.accept)}
    return Model.of(ClassifierSettings(tuple(kinds)), files)
