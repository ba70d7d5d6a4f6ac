"""Trains `rbf` to tell the regions of defects from those that a threshold finds on clean surface."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.detectors.rbf import GRAPH, PLAIN_GRAPH
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.vision.regions import (
    FEATURES,
    PLAIN_OVER_NOISE,
    SHADOW_RIVAL,
    SHARP,
    STRENGTHS,
    are_marks,
    are_shadows,
    find_regions,
)
from export.data.training_set import TrainingSet
from export.onnx.builder import GraphBuilder
from export.trainers.frames import spread
from export.trainers.method import Method
from export.trainers.region_network import RAW_OFFSET, Bag, frames_to_use, gather_bags, region_graph

_CROPS_PER_SCENE = 4
_SLOPE = FEATURES.index("edge slope")
_ODDS_PER_MARGIN = 20.0


def train(training_set: TrainingSet) -> Model:
    count = frames_to_use(training_set)
    bags = list(_shadows_apart(gather_bags(training_set, find_regions)))
    bags += [(find_regions(prepared).features, False) for prepared in _made_whole(spread(training_set.good, count))]
    network = region_graph(bags, FEATURES, STRENGTHS, width=0.6, penalty=0.02)
    return Model({}, {GRAPH: network, PLAIN_GRAPH: _plain_graph([bag for bag, faulty in bags if not faulty])})


METHOD = Method(train, cost_ms_per_megapixel=7.0, looks_for="regions that stand out", joins=("web",))


def _shadows_apart(bags: Sequence[Bag]) -> Iterator[Bag]:
    """The false region that a strong defect casts beside itself lies partly in the mask, but is clean surface."""
    for regions, faulty in bags:
        shadow = are_shadows(regions)
        if faulty and not shadow.all():
            yield from ((regions[~shadow], True), (regions[shadow], False))
        else:
            yield regions, faulty


def _plain_graph(clean: Sequence[Array]) -> bytes:
    """The network passes kinds that it was not taught. This graph rejects any mark sharper than clean surface has."""
    sharpest = [bag[are_marks(bag), _SLOPE].max(initial=-np.inf) for bag in clean]
    bounds = {
        "edge slope": (float(np.quantile(np.maximum(sharpest, np.log(SHARP)), 0.98)), 1),
        "peak over noise": (np.log(PLAIN_OVER_NOISE), 1),
        "rival": (np.log(SHADOW_RIVAL), -1),
    }
    levels, signs = np.array(list(bounds.values())).T
    graph = GraphBuilder("plain", "How far a region is past all the bounds that make it a plain mark.")
    features = graph.input("features", ["regions", len(FEATURES)], ", ".join(FEATURES))
    chosen = graph.op("Gather", features, [FEATURES.index(name) for name in bounds], axis=1)
    margin = graph.op("ReduceMin", graph.op("Mul", graph.op("Sub", chosen, levels), signs), axes=[1], keepdims=0)
    raw = graph.op("Add", graph.op("Mul", margin, _ODDS_PER_MARGIN), RAW_OFFSET)
    graph.output(raw, "raw", ["regions"], f"On the scale of the network's log odds, plus {RAW_OFFSET:g}")
    return graph.to_bytes()


def _made_whole(prepared_frames: Sequence[PreparedFrame]) -> Iterator[PreparedFrame]:
    """Valid rectangles mirrored out to full size. Without good frames, these are the only whole clean frames."""
    random = np.random.default_rng(0)
    for prepared in [*prepared_frames] * _CROPS_PER_SCENE:
        if prepared.valid is None:
            continue
        rows, columns = prepared.valid.shape
        height, width = np.ceil(random.uniform(0.15, 0.6, 2) * (rows, columns)).astype(int).tolist()
        for y, x in random.integers(0, (rows - height + 1, columns - width + 1), (30, 2)).tolist():
            if prepared.valid[y : y + height, x : x + width].all():
                piece = prepared.grey[y : y + height, x : x + width]
                yield PreparedFrame.whole(
                    cv2.copyMakeBorder(piece, y, rows - y - height, x, columns - x - width, cv2.BORDER_REFLECT)
                )
                break
