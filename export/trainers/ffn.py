"""Teaches the 5-1 network to tell a defect's pixels from good ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.images import Array
from edge.inspection.detectors.ffn import WINDOW_PX, FfnDetector, equalise
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from export.data.synthetic_defects import paint_examples
from export.data.training_set import Example, TrainingSet
from export.onnx.networks import Layer, NetworkBuilder
from export.trainers.ffn_fit import best_start, descend, layers
from export.trainers.frames import no_material, require_size, spread
from export.trainers.method import Method

# The centre row, the centre column and both diagonals: 25 pixels.
_DOWN, _ACROSS = np.abs(np.indices((WINDOW_PX, WINDOW_PX)) - WINDOW_PX // 2)
STAR = (_DOWN == _ACROSS) | (_DOWN == 0) | (_ACROSS == 0)

KEPT_VARIANCE = 0.98
MAX_FRAMES = 40
DEFECT_SAMPLES = 3000
GOOD_SAMPLES = 9000
DOUBTFUL_SAMPLES = 3000


@dataclass(frozen=True)
class Fitted:
    """`(levels - mean) @ components` is what the hidden layer takes."""

    mean: Array
    components: Array
    hidden: Layer
    output: Layer

    def model(self) -> Model:
        weights = self.components @ self.hidden[0]
        return from_layers([(weights, self.hidden[1] - self.mean @ weights), self.output])


def train(training_set: TrainingSet) -> Model:
    return fit(training_set, *samples(training_set)).model()


METHOD = Method(
    train, cost_ms_per_megapixel=14.0, looks_for="pixels that look like a defect's", joins=("web",), steady=False
)


def samples(training_set: TrainingSet, *, paint: bool = True) -> tuple[Array, Array]:
    """The 25 equalised levels around chosen pixels, (samples, 25), and 1 for a defect's pixel or -1 for a good one.

    Painted defects join the real ones, as a network shown only dark flaws passes bright ones.
    """
    require_size(training_set, "ffn", 4 * WINDOW_PX)
    good, random = spread(training_set.good, MAX_FRAMES), np.random.default_rng(0)
    real = [
        example
        for example in training_set.faulty
        if example.mask is not None and example.kind not in training_set.accept
    ]
    # Half of the defects' samples are real, however few the real ones are.
    groups = [group for group in (spread(real, MAX_FRAMES), paint_examples(good, MAX_FRAMES * paint)) if group]
    defects = np.concatenate([_windows(_marked(group), DEFECT_SAMPLES // len(groups), random) for group in groups])
    sound = _windows([(prepared, np.ones_like(prepared.grey)) for prepared in good], GOOD_SAMPLES, random)
    if not len(defects) or not len(sound):
        raise no_material("ffn")
    order = random.permutation(len(defects) + len(sound))
    return np.concatenate([defects, sound])[order], np.where(order < len(defects), 1, -1).astype(np.float32)


def fit(training_set: TrainingSet, windows: Array, targets: Array) -> Fitted:
    mean, components = _principal_components(windows)
    inputs = (windows - mean) @ components
    weights = descend(best_start(inputs, targets), inputs, targets)
    # A frame is judged by its worst place, so the network gets a second round with the good places that it doubts most.
    doubtful = _doubtful(training_set, FfnDetector(Fitted(mean, components, *layers(weights)).model()))
    inputs = np.concatenate([inputs, (doubtful - mean) @ components])
    weights = descend(weights, inputs, np.pad(targets, (0, len(doubtful)), constant_values=-1))
    return Fitted(mean, components, *layers(weights))


def from_layers(network: Sequence[Layer], activation: str = "Tanh") -> Model:
    """The first layer, which takes the 25 levels, becomes one 7x7 convolution."""
    graph, image = _start()
    (first, biases), *others = network
    value = _convolve(graph, image, first, biases)
    for weights, biases in others:
        value = graph.op("Gemm", weights.T, graph.op(activation, value), biases[:, None])
    return _finish(graph, image, value)


def from_network(content: bytes) -> Model:
    """`content` is a graph from (samples, 25) to one value per sample. It runs on every pixel's window."""
    graph, image = _start()
    count = int(STAR.sum())
    windows = graph.op("Transpose", _convolve(graph, image, np.eye(count), np.zeros(count)))
    return _finish(graph, image, graph.network(content, windows))


def _marked(examples: Sequence[Example]) -> list[tuple[PreparedFrame, Array]]:
    return [(example.prepared, example.mask) for example in examples if example.mask is not None]


def _doubtful(training_set: TrainingSet, detector: FfnDetector) -> Array:
    places = []
    for prepared in spread(training_set.good, MAX_FRAMES):
        heat = detector.detect(prepared).heat
        places.append((prepared, (heat >= np.quantile(heat[::3, ::3], 0.99)).view(np.uint8)))
    return _windows(places, DOUBTFUL_SAMPLES, np.random.default_rng(1))


def _windows(places: Sequence[tuple[PreparedFrame, Array]], count: int, random: np.random.Generator) -> Array:
    """As many from each frame's mask, so that one large defect does not drown the small ones."""
    found = [np.empty((0, STAR.sum()), np.float32)]
    for prepared, mask in places:
        pixels = np.flatnonzero(mask if prepared.valid is None else cv2.bitwise_and(mask, prepared.valid))
        if len(pixels):
            windows = sliding_window_view(np.pad(equalise(prepared), WINDOW_PX // 2), STAR.shape)
            found.append(windows[np.unravel_index(random.choice(pixels, count // len(places)), mask.shape)][:, STAR])
    return np.concatenate(found)


def _principal_components(windows: Array) -> tuple[Array, Array]:
    """The mean, and the matrix that normalises the levels and keeps 98% of their variance, in unit components."""
    mean, scale = windows.mean(axis=0), windows.std(axis=0) + 1e-3
    axes, variances, _ = np.linalg.svd(np.cov((windows - mean) / scale, rowvar=False))
    kept = np.searchsorted(variances.cumsum(), KEPT_VARIANCE * variances.sum()) + 1
    return mean, (axes[:, :kept] / np.sqrt(variances[:kept] + 1e-6) / scale[:, None]).astype(np.float32)


def _start() -> tuple[NetworkBuilder, str]:
    graph = NetworkBuilder("network", "Classifies each pixel from 25 pixels of the 7x7 window around it.")
    meaning = "Histogram-equalised grey levels from -1 to 1; 0 where nothing is judged."
    return graph, graph.input("equalised", [1, 1, "height", "width"], meaning)


def _convolve(graph: NetworkBuilder, image: str, weights: Array, biases: Array) -> str:
    """The result is (outputs, pixels)."""
    kernels = np.zeros((len(biases), 1, *STAR.shape))
    kernels[:, 0, STAR] = weights.T
    return graph.op("Reshape", graph.op("Conv", image, kernels, biases, pads=[WINDOW_PX // 2] * 4), [len(biases), -1])


def _finish(graph: NetworkBuilder, image: str, per_pixel: str) -> Model:
    value = graph.op("Reshape", per_pixel, graph.op("Shape", image))
    shape, outputs = (1, 1, "height", "width"), graph.op("Tanh", value)
    graph.output(outputs, "outputs", shape, "From -1 for a good pixel to 1 for a defect's.")
    confidence = graph.op("Add", graph.op("Sigmoid", graph.op("Add", value, value)), graph.op("Relu", value))
    graph.output(confidence, "confidence", shape, "From 0 upward: (outputs + 1) / 2, plus what tanh flattens away.")
    return Model({}, {"network.onnx": graph.to_bytes()})
