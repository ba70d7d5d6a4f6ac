"""Trains the network that weighs a detector's candidate regions, for `rbf` and `fmmis`."""

from collections.abc import Callable, Sequence

import numpy as np

from edge.errors import PickglassError
from edge.images import Array, size_of
from edge.inspection.detectors.evidence import Spot, pixels_of
from edge.inspection.prepare import PreparedFrame
from edge.vision.regions import Regions
from export.data.synthetic_defects import paint_examples
from export.data.training_set import Example, TrainingSet
from export.onnx.builder import GraphBuilder
from export.trainers.frames import spread
from export.trainers.rbf_network import LEAST_SPREAD, RbfLayer, fit_worst_of

MAX_PIXELS = 60e6
MAX_FRAMES = 300
MIN_EXAMPLES = 40
MAX_UNITS = 500
# Raw values are log odds plus this, because a frame's peak is never below zero.
RAW_OFFSET = 20.0

Bag = tuple[Array, bool]  # the features of some regions of one frame, strongest first, and whether one is a defect


def frames_to_use(training_set: TrainingSet, share: float = 1.0) -> int:
    """How many frames of each class keep teaching to seconds."""
    return int(np.clip(share * MAX_PIXELS / np.prod(size_of(training_set.good[0].image)), 12, share * MAX_FRAMES))


def examples_of(training_set: TrainingSet, count: int) -> list[Example]:
    """The real defects, made up with painted ones where they are few."""
    real = spread(training_set.faulty, count)
    return real + paint_examples(training_set.good, max(min(MIN_EXAMPLES, count) - len(real), 0))


def marked_share(boxes: Array, mask: Array | None) -> Array:
    """How much of each box the mask covers. Without a mask, any box may be the defect."""
    return np.array(
        [1.0 if mask is None else mask[pixels_of(Spot(x, y, w, h, 0))].mean() / 255 for x, y, w, h in boxes]
    )


def gather_bags(training_set: TrainingSet, find: Callable[[PreparedFrame], Regions]) -> list[Bag]:
    count = frames_to_use(training_set)
    bags = [(find(prepared).features, False) for prepared in spread(training_set.good, count)]
    for example in examples_of(training_set, count):
        regions = find(example.prepared)
        share = marked_share(regions.boxes, example.mask)
        bags += [(regions.features[share > 0.2][:4], True), (regions.features[share < 0.02][:4], False)]
    return bags


def region_graph(bags: Sequence[Bag], names: Sequence[str], strengths: int, width: float, penalty: float) -> bytes:
    """The first `strengths` features also bypass the Gaussian layer, with weights above zero. So a region stronger
    than any that was taught, to which no unit answers, still scores high.
    """
    bags = [(bag[:8], faulty) for bag, faulty in bags if len(bag)]
    if not bags:
        raise PickglassError("nothing stands out in these frames, not even a painted defect", "choose another detector")
    features = np.vstack([bag for bag, _ in bags])
    centres = [spread([bag[0] for bag, faulty in bags if faulty == side], MAX_UNITS // 2) for side in (False, True)]
    layer = RbfLayer.around(np.array(centres[0] + centres[1]), features, width)
    whitening = layer.whitening()
    mean, scale = features.mean(axis=0), np.maximum(features.std(axis=0), LEAST_SPREAD)
    inputs = [np.hstack([((bag - mean) / scale)[:, :strengths], layer(bag) @ whitening]) for bag, _ in bags]
    weights, bias = fit_worst_of(inputs, np.array([faulty for _, faulty in bags]), strengths, penalty)
    direct = np.pad(weights[:strengths], (0, len(names) - strengths)) / scale

    graph = GraphBuilder("regions", "A Gaussian RBF network that weighs candidate regions.")
    regions_in = graph.input("features", ["regions", len(names)], ", ".join(names))
    hidden = graph.op("MatMul", layer.answers(graph, regions_in), whitening @ weights[strengths:])
    odds = graph.op("Add", hidden, graph.op("MatMul", regions_in, direct))
    raw = graph.op("Add", odds, RAW_OFFSET + bias - direct @ mean)
    graph.output(raw, "raw", ["regions"], f"The log odds of a defect, plus {RAW_OFFSET:g}")
    return graph.to_bytes()
