"""The 90 complex Gabor filters as one ONNX graph, from a grey frame to 180 features per patch.

A magnitude changes no faster than its filter's envelope, so each convolution is strided, and all but the
finest run on a half-size copy of the frame.
"""

from functools import cache

import numpy as np

from edge.images import Array
from edge.inspection.detectors.gabor import CELL_PX, PATCH_CELLS
from export.onnx.builder import GraphBuilder

ANGLES = np.radians(np.arange(0, 180, 10))
# By wavelength, in frame pixels: the stride of its convolution, and the pitch of the pixels that it reads.
SAMPLING = {4: (4, 1), 6: (4, 2), 8: (8, 2), 10: (8, 2), 12: (8, 2)}
SIGMA_PER_WAVELENGTH = 0.56
ASPECT = 0.5  # the envelope is twice as long as it is wide, which suits angles 10 degrees apart
REACH_SIGMAS = 2
FEATURES = 2 * len(SAMPLING) * len(ANGLES)

_HALVING = np.sinc((np.arange(16) - 7.5) / 2) * np.kaiser(16, 3)


@cache
def filter_graph() -> bytes:
    graph = GraphBuilder("filters", "Mean and deviation of 90 Gabor magnitudes in each patch of a frame.")
    contrast = graph.input(
        "contrast",
        [1, 1, "height", "width"],
        f"Grey levels divided by their mean, minus 1; 0 where nothing is judged. Sides are multiples of {CELL_PX}.",
    )
    images = {1: contrast, 2: _halved(graph, contrast)}
    magnitudes, powers = [], []
    for wavelength, (stride, pitch) in SAMPLING.items():
        power = _power(graph, images[pitch], wavelength / pitch, stride // pitch)
        magnitudes.append(_pool(graph, graph.op("Sqrt", power), CELL_PX // stride, CELL_PX // stride))
        powers.append(_pool(graph, power, CELL_PX // stride, CELL_PX // stride))
    mean, mean_square = (_pool(graph, graph.op("Concat", *c, axis=1), PATCH_CELLS, 1) for c in (magnitudes, powers))
    deviation = graph.op("Sqrt", graph.op("Relu", graph.op("Sub", mean_square, graph.op("Mul", mean, mean))))
    graph.output(
        graph.op("Transpose", graph.op("Concat", mean, deviation, axis=1), perm=[0, 2, 3, 1]),
        "features",
        [1, "rows", "columns", FEATURES],
        f"Patches of {CELL_PX * PATCH_CELLS} px, {CELL_PX} px apart: 90 means, then 90 deviations. "
        f"Each 90 runs through wavelengths {list(SAMPLING)} and, within each, angles 0 to 170 degrees.",
    )
    return graph.to_bytes()


def _halved(graph: GraphBuilder, image: str) -> str:
    taps, pad = _HALVING / _HALVING.sum(), len(_HALVING) // 2 - 1
    image = graph.op("Conv", image, taps.reshape(1, 1, -1, 1), strides=[2, 1], pads=[pad, 0, pad, 0])
    return graph.op("Conv", image, taps.reshape(1, 1, 1, -1), strides=[1, 2], pads=[0, pad, 0, pad])


def _power(graph: GraphBuilder, image: str, wavelength: float, stride: int) -> str:
    """The squared magnitude at every angle."""
    kernels = _kernels(wavelength)
    weights = np.concatenate([kernels.real, kernels.imag])[:, None]
    parts = graph.op("Conv", image, weights, strides=[stride] * 2, pads=[(kernels.shape[1] - stride) // 2] * 4)
    squares = graph.op("Mul", parts, parts)
    return graph.op("Add", *(graph.op("Slice", squares, [at], [at + len(ANGLES)], [1]) for at in (0, len(ANGLES))))


def _kernels(wavelength: float) -> Array:
    """Sides are even, so that each sample lies in the middle of the even square of pixels that it stands for."""
    sigma = SIGMA_PER_WAVELENGTH * wavelength
    reach = round(REACH_SIGMAS * sigma / ASPECT)
    y, x = np.mgrid[-reach:reach, -reach:reach] + 0.5
    cos, sin = np.cos(ANGLES)[:, None, None], np.sin(ANGLES)[:, None, None]
    across, along = x * cos + y * sin, y * cos - x * sin
    envelope = np.exp(-(across**2 + (ASPECT * along) ** 2) / (2 * sigma**2))
    envelope /= envelope.sum(axis=(1, 2), keepdims=True)
    kernels = envelope * np.exp(2j * np.pi * across / wavelength)
    blind_to_level: Array = kernels - envelope * kernels.sum(axis=(1, 2), keepdims=True)
    return blind_to_level


def _pool(graph: GraphBuilder, value: str, side: int, stride: int) -> str:
    return value if side == 1 else graph.op("AveragePool", value, kernel_shape=[side] * 2, strides=[stride] * 2)
