"""The ONNX graph of the `cues` detector: fixed filters, then the maps that compare them with good frames.

Teaching runs the two halves apart, so that it filters each frame only once. The recipe holds them joined.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from edge.images import Array
from edge.inspection.detectors.cues import LEVELS
from export.onnx.builder import GraphBuilder

Values = dict[str, str]
Shapes = Mapping[str, tuple[int, ...]]

# Patches, threads and bars, named for their rows and columns of cells. Each is pooled from a smaller one:
# that window, then how many of its places are averaged and the step between them, down and across.
WINDOWS = {
    "texture_3x3": ("texture_1x1", (3, 3), (2, 2)),
    "texture_8x8": ("texture_3x3", (4, 4), (2, 2)),
    "texture_16x16": ("texture_8x8", (3, 3), (1, 1)),
    "texture_1x10": ("texture_1x1", (1, 10), (1, 3)),
    "texture_1x40": ("texture_1x10", (1, 11), (1, 3)),
    "texture_5x40": ("texture_1x40", (5, 1), (3, 1)),
    "texture_10x1": ("texture_1x1", (10, 1), (3, 1)),
    "texture_40x1": ("texture_10x1", (11, 1), (3, 1)),
    "texture_40x5": ("texture_40x1", (1, 5), (1, 3)),
}
AMPLITUDES = 28
SPOTS = tuple(f"spots_{level}" for level in range(1, LEVELS))

_DESCRIPTIONS = {
    "level": "a level of the Gaussian pyramid of log(grey / mean grey + 0.2)",
    "spots": "that level, lightly blurred, less its surround; zero where it is not judged",
    "tones": "per 4x4 cell: log grey, its local contrast, log red/green and log blue/green (zero for grey frames)",
    "weight": "per cell: 1 where it is judged, else 0",
    "shade": "log of the mean grey level",
    "texture": "per cell: Gabor amplitudes, then the tones",
}


@dataclass(frozen=True)
class Norm:
    """What good frames read, by the name of a plane or window. Only a part has a `scale`, from place to place.

    A signature is a window and a direction in its whitened texture: the way that one kind of defect pushes it.
    `looks` has one row for each taught frame.
    """

    mean: dict[str, Array]
    looks: Array = field(default_factory=lambda: np.zeros((0, AMPLITUDES)))
    scale: dict[str, Array] = field(default_factory=dict)
    whitening: dict[str, Array] = field(default_factory=dict)
    signatures: dict[str, tuple[str, Array]] = field(default_factory=dict)


def start(shapes: Shapes) -> tuple[GraphBuilder, Values]:
    graph = GraphBuilder("cues", "Each output is a map, over the whole frame, of how unusual it is in one respect.")
    return graph, {name: graph.input(name, shape, _DESCRIPTIONS[name.split("_")[0]]) for name, shape in shapes.items()}


def finish(graph: GraphBuilder, outputs: Values) -> bytes:
    for name, value in outputs.items():
        graph.output(value, name, [1, f"{name}_channels", f"{name}_rows", f"{name}_columns"], name.replace("_", " "))
    return graph.to_bytes()


def add_texture(graph: GraphBuilder, shapes: Shapes) -> str:
    """Gabor amplitudes at five wavelengths from 2.7 to 36 px, and the tones, on the grid of cells.

    That makes 32 channels. onnxruntime pools a multiple of 16 several times faster than any other number.
    """
    finest = np.concatenate([_gabor(6, 2.7, 1.1, 4), _gabor(6, 4.6, 1.6, 4)])
    # The two fine levels are not mirrored at the edge: a mirror turns a twill into its opposite.
    squares = _squares(graph, "level_0", finest, stride=2)
    squares = graph.op("AveragePool", squares, kernel_shape=[2, 2], strides=[2, 2], pads=[1] * 4)
    amplitudes = [_amplitudes(graph, squares, 8)]
    amplitude = _amplitudes(graph, _squares(graph, "level_1", _gabor(8, 4.5, 1.9, 8), stride=2), 8)
    amplitudes.append(graph.op("Pad", amplitude, [0, 0, 1, 1, 0, 0, 2, 2], mode="edge"))
    for level, angles in (("level_2", 8), ("level_3", 4)):
        mirrored = graph.op("Pad", level, [0, 0, 3, 3, 0, 0, 3, 3], mode="reflect")
        amplitudes.append(_amplitudes(graph, _squares(graph, mirrored, _gabor(7, 4.5, 1.9, angles), stride=1), angles))
    amplitudes[-1] = graph.op("Resize", amplitudes[-1], "", "", [1, 4, *shapes["weight"][2:]], mode="nearest")
    return graph.op("Concat", *amplitudes, "tones", axis=1)


def add_residual(graph: GraphBuilder, texture: str, norm: Norm) -> str:
    return graph.op("Mul", graph.op("Sub", texture, norm.mean["texture"]), "weight")


def add_windows(graph: GraphBuilder, residual: str, shapes: Shapes, norm: Norm) -> Values:
    """The texture's mean departure from good frames in each window. Windows overlap by half or more."""
    windows, places = {"texture_1x1": residual}, {"texture_1x1": np.array(shapes["weight"][2:])}
    for name, (source, sides, steps) in WINDOWS.items():
        # Padding centres each window on its step, so that the map covers the frame evenly.
        places[name], before = -(-places[source] // steps), np.subtract(sides, steps) // 2
        after = (places[name] - 1) * steps + sides - places[source] - before
        pads = [*before.tolist(), *after.tolist()]
        windows[name] = graph.op(
            "AveragePool", windows[source], kernel_shape=sides, strides=steps, pads=pads, count_include_pad=1
        )
    return {
        name: graph.op("Mul", pooled, norm.scale[name]) if name in norm.scale else pooled
        for name, pooled in windows.items()
    }


def add_cues(graph: GraphBuilder, texture: str, shapes: Shapes, norm: Norm) -> Values:
    cues = {}
    residual = add_residual(graph, texture, norm)
    windows = add_windows(graph, residual, shapes, norm)
    for name in WINDOWS:
        white = graph.op("Conv", windows[name], norm.whitening[name][..., None, None])
        squares = graph.op("Mul", white, white)
        cues[name] = graph.op("Sqrt", graph.op("Conv", squares, np.ones((1, len(norm.whitening[name]), 1, 1))))
    # A rough frame earns an allowance: in full for signatures, and half for spots, which the windows see less well.
    judged = _judged(graph)
    for name, (window, direction) in norm.signatures.items():
        along = graph.op("Conv", windows[window], (direction @ norm.whitening[window])[None, :, None, None])
        along = graph.op("Sub", along, _mean(graph, along))
        cues[name] = graph.op("Relu", graph.op("Div", along, _roughness(graph, along, judged, 0.1)))
    for name in SPOTS:
        spots = name
        if name in norm.scale:
            spots = graph.op("Mul", graph.op("Sub", spots, norm.mean[name]), norm.scale[name])
        spots = graph.op("Div", spots, graph.op("Sqrt", _roughness(graph, spots, judged, 1e-3)))
        cues[f"dark_{name}"] = graph.op("Relu", graph.op("Neg", spots))
        cues[f"bright_{name}"] = graph.op("Relu", spots)
    cues["whole_shade"] = graph.op("Exp", graph.op("Abs", graph.op("Sub", "shade", norm.mean["shade"])))
    # Lots of one cloth differ as much as two cloths do, so the whole frame is compared with each taught frame.
    look = graph.op("Conv", add_look(graph, residual, norm), norm.whitening["look"][..., None, None])
    offsets = graph.op("Sub", look, (norm.whitening["look"] @ norm.looks.T)[None, :, None])
    cues["whole_texture"] = graph.op("ReduceMin", graph.op("ReduceL2", offsets, axes=[1]), axes=[3])
    return cues


def add_look(graph: GraphBuilder, residual: str, norm: Norm) -> str:
    """The log of each Gabor amplitude's mean over all that is judged."""
    usual = norm.mean["texture"].mean(axis=(2, 3), keepdims=True)
    means = graph.op("Add", graph.op("Div", _mean(graph, residual), _judged(graph)), usual)
    return graph.op("Log", graph.op("Add", graph.op("Abs", graph.op("Slice", means, [0], [AMPLITUDES], [1])), 1e-3))


def _judged(graph: GraphBuilder) -> str:
    return graph.op("Add", _mean(graph, "weight"), 1e-6)


def _roughness(graph: GraphBuilder, value: str, judged: str, floor: float) -> str:
    return graph.op("Add", graph.op("Div", _mean(graph, graph.op("Abs", value)), judged), floor)


def _mean(graph: GraphBuilder, value: str) -> str:
    return graph.op("GlobalAveragePool", value)


def _squares(graph: GraphBuilder, level: str, kernels: Array, stride: int) -> str:
    """The squared responses to the kernels' real parts, then to their imaginary parts."""
    response = graph.op("Conv", level, np.concatenate([kernels.real, kernels.imag])[:, None], strides=[stride, stride])
    return graph.op("Mul", response, response)


def _amplitudes(graph: GraphBuilder, squares: str, count: int) -> str:
    halves = (graph.op("Slice", squares, [first], [first + count], [1]) for first in (0, count))
    return graph.op("Sqrt", graph.op("Add", *halves))


def _gabor(side: int, wavelength: float, sigma: float, angles: int) -> Array:
    """Complex kernels of shape (angles, side, side) that ignore a constant."""
    y, x = np.indices((side, side)) - (side - 1) / 2
    envelope = np.exp(-(x**2 + y**2) / (2 * sigma**2))
    envelope /= envelope.sum()
    theta = np.arange(angles)[:, None, None] * np.pi / angles
    wave = np.exp(2j * np.pi * (x * np.cos(theta) + y * np.sin(theta)) / wavelength)
    kernels: Array = envelope * (wave - (envelope * wave).sum(axis=(1, 2), keepdims=True))
    return kernels
