"""Teaches `frangi`: half of the good parts become the references, and the regions of the others the memory."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from edge.images import Array, size_of
from edge.inspection.detectors.frangi import MAX_REGIONS, FrangiSettings, compare, graph_files, responses
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.vision.ridges import measure_regions
from export.data.training_set import TrainingSet
from export.trainers.frangi_graphs import References, deviation_graph, difference_graph, neighbour_graph
from export.trainers.method import Method

# On the third level this is close to the paper's scale, a sigma of 3 pixels.
SETTINGS = FrangiSettings(sigma=0.7, beta=1.5, c=25, levels=3)
MAX_PARTS = 40
MARKED_SHARE = 0.003
# Against a strong region of a good part, which counts 1: crossing the frame, a right angle, and area or length.
POSITION_WEIGHT, ANGLE_WEIGHT, SHAPE_WEIGHT = 0.5, 0.1, 0.1
COARSE_WEIGHT = 2 / 3  # good parts differ most erratically on the smaller levels

Part = tuple[Array, PreparedFrame]  # a good part's response at one level, and its frame


def train(training_set: TrainingSet) -> Model:
    chosen = np.linspace(0, len(training_set.good) - 1, min(len(training_set.good), MAX_PARTS)).round().astype(int)
    prepared_frames = [training_set.good[index] for index in chosen]
    files: dict[str, bytes] = {}
    for level, seen in enumerate(zip(*(responses(prepared, SETTINGS) for prepared in prepared_frames), strict=True)):
        graphs = _fit_level(list(zip(seen, prepared_frames, strict=True)), level)
        files.update(zip(graph_files(level), graphs, strict=True))
    return Model.of(SETTINGS, files)


METHOD = Method(
    train,
    cost_ms_per_megapixel=45.0,
    looks_for="thin cracks and scratches",
    joins=("part",),
    needs_part=True,
    most_pixels=2e6,
    usual_spread=0.4,
)


def _fit_level(parts: Sequence[Part], level: int) -> tuple[bytes, bytes]:
    thin_lines = level < SETTINGS.levels - 1
    references, others = _references(parts), parts[1::2] or parts
    excesses = _run(difference_graph(references, 0.0, thin_lines=thin_lines), others)
    threshold = max(float(np.median([np.quantile(excess, 1 - MARKED_SHARE) for excess in excesses])), 0.25)
    memory = [measure_regions(excess - threshold, MAX_REGIONS)[0] for excess in excesses]
    neighbours = _neighbours(memory, size_of(references.mean), COARSE_WEIGHT if level else 1)
    return difference_graph(references, threshold, thin_lines=thin_lines), neighbours


def _references(parts: Sequence[Part]) -> References:
    mean = np.mean([np.sign(response) * np.sqrt(np.abs(response)) for response, _ in parts], axis=0)
    deviations = _run(deviation_graph(mean), parts)
    spread = np.sqrt(_coarse(np.mean(np.square(deviations), axis=0)))
    # A few parts understate how much the next will differ, most of all on strong lines.
    spread += 0.2 * np.median(spread) + 0.15 * np.sqrt(_coarse(mean**2)) + 5e-3
    return References(mean, _coarse(np.max(deviations[::2], axis=0)), _coarse(np.min(deviations[::2], axis=0)), spread)


def _neighbours(memory: Sequence[Array], size: tuple[int, int], weight: float) -> bytes:
    """`memory` holds the features of each good part's regions."""
    largest = np.sqrt([part[:, 3:].max(axis=0, initial=0) for part in memory])
    largest = np.minimum(largest, 2.5 * np.median(largest, axis=0))  # one flawed part must not set the scale
    # Sizes count against those of a poor good part at this level, so that the levels' distances compare.
    poor = np.maximum(largest.mean(axis=0) + 2 * largest.std(axis=0), 1) / weight
    known = np.vstack([*memory, (size[0] / 2, size[1] / 2, 0, 0, 0, 0)])
    known = known[np.sqrt(known[:, -1]) <= 1.5 * np.median(largest[:, -1])]  # a flaw must not excuse its like
    position, angle = POSITION_WEIGHT / math.sqrt(math.prod(size)), ANGLE_WEIGHT / 2
    return neighbour_graph(
        known, np.array([position, position, angle, angle, *((SHAPE_WEIGHT, SHAPE_WEIGHT, 1) / poor)])
    )


def _run(content: bytes, parts: Sequence[Part]) -> list[Array]:
    graph = Graph(content)
    return [compare(graph, response, prepared) for response, prepared in parts]


def _coarse(picture: Array) -> Array:
    """Margins change slowly from place to place, so one value for 4x4 pixels does, and keeps the recipe small."""
    size = tuple(math.ceil(side / 4) for side in size_of(picture))
    return cv2.resize(cv2.GaussianBlur(picture, (0, 0), 1), size, interpolation=cv2.INTER_AREA)
