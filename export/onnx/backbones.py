"""The graphs that turn a picture into a description of each of its patches."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge.images import Array
from export.onnx import dinov2, mobilenet, weights
from export.onnx.builder import GraphBuilder

Grid = tuple[int, int]  # columns and rows of patches
Tensors = Mapping[str, Array]

_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])  # of ImageNet's RGB
_DINOV2_LAYERS = {5: 1.0, 7: 1.0, 9: 3.0}  # and their weights; MobileNet already sees what the early ones do
_AROUND_PATCHES = 2.0


@dataclass(frozen=True)
class PretrainedNetwork:
    """`describe` adds the layers from normalised RGB to an array of shape (patches, `features`)."""

    weights: weights.Weights
    patch_px: int
    features: int
    describe: Callable[[GraphBuilder, str, Tensors, Grid], str]


def credit(networks: Sequence[PretrainedNetwork]) -> str:
    return "; ".join(network.weights.credit for network in networks)


def backbone_graph(networks: Sequence[PretrainedNetwork], grid: Grid, patch_px: int, models: Path | None) -> bytes:
    """The networks' features side by side. `models` is a folder of weights."""
    graph = GraphBuilder("backbone", f"Describes each patch of a picture. Weights: {credit(networks)}.")
    image = graph.input("image", [grid[1] * patch_px, grid[0] * patch_px, 3], "blue, green and red", np.uint8)
    image = graph.op("Gather", graph.op("Transpose", image, perm=[2, 0, 1]), [2, 1, 0])
    image = graph.op("Unsqueeze", graph.op("Cast", image, to=1), [0])
    image = graph.op("Mul", graph.op("Sub", image, 255 * _MEAN[:, None, None]), 1 / (255 * _DEVIATION[:, None, None]))
    described = []
    for network in networks:
        shape = [1, 3, grid[1] * network.patch_px, grid[0] * network.patch_px]
        sized = image if network.patch_px == patch_px else graph.op("Resize", image, "", "", shape, mode="linear")
        described.append(network.describe(graph, sized, network.weights.read(models), grid))
    shape = [math.prod(grid), sum(network.features for network in networks)]
    graph.output(graph.op("Concat", *described, axis=1), "patches", shape, "one row for each patch, row by row")
    return graph.to_bytes()


def add_blur(graph: GraphBuilder, planes: str, channels: int, sigma: float) -> str:
    """A Gaussian blur of each plane of (1, channels, rows, columns)."""
    reach = 1 if channels > 1 else math.ceil(2 * sigma)
    line = cv2.getGaussianKernel(2 * reach + 1, sigma)
    padded = graph.op("Pad", planes, [0, 0, reach, reach] * 2, mode="reflect")
    return graph.op("Conv", padded, np.tile(line @ line.T, (channels, 1, 1, 1)), group=channels)


def _dinov2(graph: GraphBuilder, image: str, tensors: Tensors, grid: Grid) -> str:
    taps = dinov2.add_dinov2(graph, image, tensors, grid, list(_DINOV2_LAYERS))
    units = (graph.op("LpNormalization", tap) for tap in taps)
    return graph.op("Sum", *(graph.op("Mul", *pair) for pair in zip(units, _DINOV2_LAYERS.values(), strict=True)))


def _mobilenet(
    stages: mobilenet.Stages, channels: int, sigma: float
) -> Callable[[GraphBuilder, str, Tensors, Grid], str]:
    def describe(graph: GraphBuilder, image: str, tensors: Tensors, grid: Grid) -> str:
        *_, fine, middle, deep = mobilenet.add_mobilenet(graph, image, tensors, stages)
        fine = graph.op("AveragePool", fine, kernel_shape=[2, 2], strides=[2, 2])
        planes = add_blur(graph, graph.op("Concat", fine, middle, deep, axis=1), channels, sigma)
        # What lies further off, so that a right thing in wrong company is odd too, such as another product's label.
        across, down = (_wide_blur(count) for count in grid)
        around = graph.op("MatMul", down, graph.op("MatMul", fine, across.T))
        planes = graph.op("Concat", planes, around, axis=1)
        return graph.op("Transpose", graph.op("Reshape", planes, [-1, math.prod(grid)]))

    return describe


def _wide_blur(count: int) -> Array:
    """Each row weighs the patches of a line as seen from one of them."""
    places = np.arange(count)
    weights = np.exp(-0.5 * np.square((places - places[:, None]) / _AROUND_PATCHES))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


DINOV2 = PretrainedNetwork(weights.DINOV2_SMALL, dinov2.PATCH_PX, dinov2.WIDTH, _dinov2)
MOBILENET_LARGE = PretrainedNetwork(weights.MOBILENET_LARGE, 16, 272, _mobilenet(mobilenet.LARGE, 232, sigma=0.6))
MOBILENET_SMALL = PretrainedNetwork(weights.MOBILENET_SMALL, 16, 136, _mobilenet(mobilenet.SMALL, 112, sigma=0.8))
