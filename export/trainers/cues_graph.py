"""The ONNX graph of the `cues` detector: fixed filters, then the maps that compare them with good frames.

Teaching runs the two halves apart, so that it filters each tile only once. The recipe holds them joined.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from edge.images import Array
from export.onnx.builder import GraphBuilder

Values = dict[str, str]
Shapes = Mapping[str, tuple[int, ...]]

# Patches, bars and threads, named for their rows and columns of cells. Each is pooled from a smaller one:
# that window, then how many of its places are averaged and the step between them, down and across.
CELLS = "texture_1x1"
WINDOWS = {
    "texture_3x3": (CELLS, (3, 3), (2, 2)),
    "texture_8x8": ("texture_3x3", (4, 4), (2, 2)),
    "texture_16x16": ("texture_8x8", (3, 3), (1, 1)),
    "texture_5x40": ("texture_3x3", (2, 19), (1, 3)),
    "texture_40x5": ("texture_3x3", (19, 2), (3, 1)),
    "texture_1x10": (CELLS, (1, 10), (1, 2)),
    "texture_10x1": (CELLS, (10, 1), (2, 1)),
}
# The others are read by signatures alone, which pool one channel where a distance would pool them all.
DISTANCES = tuple(WINDOWS)[1:5]
AMPLITUDES, CHANNELS = 28, 32
SPOTS = tuple(f"spots_{level}" for level in (1, 2))
_ROUGHEST = 3.0  # deviations; a defect on a part must not make the whole part count as rough

_DESCRIPTIONS = {
    "level": "a level of the Gaussian pyramid of log(grey / the frame's mean grey + 0.2)",
    "spots": "that level, lightly blurred, less its surround; zero where it is not judged",
    "tones": "per 4x4 cell: log grey, its local contrast, log red/green and log blue/green (zero for grey frames)",
    "weight": "per cell: 1 where it is judged, else 0",
    "shade": "log of the frame's mean grey level",
    "tile": "the number of this tile, counted along the rows from 0",
    "texture": "per cell: Gabor amplitudes, then the tones",
}


@dataclass(frozen=True)
class Norm:
    """What good frames read, by the name of a plane, window or signature.

    On a web a `mean` has one value for each channel. On a part, it and each `scale` are maps of the shape (tiles,
    channels, rows, columns), which may be coarser than what they apply to. A signature is a window and one weight for
    each channel: the way that one kind of defect pushes the texture. `looks` has one row for each taught tile.
    """

    mean: dict[str, Array]
    looks: Array = field(default_factory=lambda: np.zeros((0, AMPLITUDES)))
    scale: dict[str, Array] = field(default_factory=dict)
    whitening: dict[str, Array] = field(default_factory=dict)
    signatures: dict[str, tuple[str, Array]] = field(default_factory=dict)


class CuesGraph(GraphBuilder):
    """It takes the inputs in `shapes`. Without `masks` it leaves `weight` out of its widest step, to save time."""

    def __init__(self, shapes: Shapes, *, masks: bool = True) -> None:
        super().__init__("cues", "Each output is a map, over the whole tile, of how unusual it is in one respect.")
        for name, shape in shapes.items():
            self.input(name, shape, _DESCRIPTIONS[name.split("_")[0]], np.int64 if name == "tile" else np.float32)
        self._masks, self._cells = masks, shapes["weight"][2:]
        self._grids = {name: shape[2:] for name, shape in shapes.items()}

    def finish(self, outputs: Values) -> bytes:
        for name, value in outputs.items():
            shape = (1, f"{name}_channels", f"{name}_rows", f"{name}_columns")
            self.output(value, name, shape, name.replace("_", " "))
        return self.to_bytes()

    def texture(self) -> str:
        """Gabor amplitudes at five wavelengths from 2.7 to 36 px, and the tones, on the grid of cells.

        That makes 32 channels. onnxruntime pools a multiple of 16 several times faster than any other number.
        """
        (rows, columns), halved = self._cells, self._grids["level_3"]
        # The finest filters are read at two places in each cell, on its diagonal.
        finest = np.concatenate([_gabor(6, 2.7, 1.1, 4), _gabor(6, 4.6, 1.6, 4)]) / np.sqrt(2)
        moved = self.op("Slice", "level_0", [2, 2], self._grids["level_0"], [2, 3])
        squares = self.op("Add", self._squares("level_0", finest, 4), self._squares(moved, finest, 4))
        # The two fine levels are not mirrored at the edge: a mirror turns a twill into its opposite.
        fine = self._pad(self._amplitudes(squares, 8, rows - 1, columns - 1), 0, 1, "edge")
        squares = self._squares("level_1", _gabor(6, 4.5, 1.9, 8), 2)
        middle = self._pad(self._amplitudes(squares, 8, rows - 2, columns - 2), 1, 1, "edge")
        wide = self._squares(self._pad("level_2", 2, 3, "reflect"), _gabor(6, 4.5, 1.9, 8), 2)
        widest = self._squares(self._pad("level_3", 3, 3, "reflect"), _gabor(7, 4.5, 1.9, 4), 1)
        coarse = self.op("Concat", self._amplitudes(wide, 8, *halved), self._amplitudes(widest, 4, *halved), axis=1)
        coarse = self.op(
            "Resize", coarse, "", [1.0, 1, 2, 2], coordinate_transformation_mode="asymmetric", nearest_mode="floor"
        )
        if rows % 2 or columns % 2:
            coarse = self.op("Slice", coarse, [0, 0], self._cells, [2, 3])
        return self.op("Concat", fine, middle, coarse, "tones", axis=1)

    def residual(self, texture: str, norm: Norm) -> str:
        residual = self.op("Sub", texture, self._taught(norm.mean["texture"], self._cells))
        residual = self.op("Mul", residual, "weight") if self._masks else residual
        self._grids[residual] = self._cells
        return residual

    def windows(self, cells: str, names: Iterable[str]) -> Values:
        """The mean of `cells` in each named window. Windows overlap by half or more."""
        pooled = {CELLS: cells}

        def pool(name: str) -> str:
            if name not in pooled:
                smaller, sides, steps = WINDOWS[name]
                source = pool(smaller)
                # Padding centres each window on its step, so that the map covers the tile evenly.
                places, before = -(-np.array(self._grids[source]) // steps), np.subtract(sides, steps) // 2
                pads = [*before.tolist(), *((places - 1) * steps + sides - self._grids[source] - before).tolist()]
                pooled[name] = self.op(
                    "AveragePool", source, kernel_shape=sides, strides=steps, pads=pads, count_include_pad=1
                )
                self._grids[pooled[name]] = tuple(places.tolist())
            return pooled[name]

        return {name: pool(name) for name in names}

    def departures(self, residual: str, norm: Norm) -> Values:
        """How far each window, signature and size of spot is from good frames; on a part, in deviations."""
        maps = self.windows(residual, DISTANCES)
        weights = np.array([weights for _, weights in norm.signatures.values()])
        along = self.op("MatMul", weights, self.op("Reshape", residual, [CHANNELS, -1]))
        for row, (name, (window, _)) in enumerate(norm.signatures.items()):
            cells = self.op("Reshape", self.op("Slice", along, [row], [row + 1], [0]), [1, 1, *self._cells])
            self._grids[cells] = self._cells
            maps[name] = self.windows(cells, [window])[window]
        maps |= {name: name for name in SPOTS}
        for name, value in maps.items():
            if name in norm.mean:
                maps[name] = self.op("Sub", value, self._taught(norm.mean[name], self._grids[value]))
            if name in norm.scale:
                maps[name] = self.op("Mul", maps[name], self._taught(norm.scale[name], self._grids[value]))
        return maps

    def cues(self, texture: str, norm: Norm) -> Values:
        residual = self.residual(texture, norm)
        maps, cues = self.departures(residual, norm), {}
        for name in DISTANCES:
            white = self.op("Conv", maps[name], norm.whitening[name][..., None, None])
            cues[name] = self.op("Sqrt", self.op("Conv", self.op("Mul", white, white), np.ones((1, CHANNELS, 1, 1))))
        # A rough tile earns an allowance: in full for signatures, and half for spots, which the windows see less well.
        for name in norm.signatures:
            along = self.op("Sub", maps[name], self._mean(maps[name]))
            cues[name] = self.op("Relu", self.op("Div", along, self._roughness(along, 0.1, norm)))
        for name in SPOTS:
            evened = self.op("Reciprocal", self.op("Sqrt", self._roughness(maps[name], 1e-3, norm)))
            spots = self.op("Mul", maps[name], evened)
            cues[f"dark_{name}"] = self.op("Relu", self.op("Neg", spots))
            cues[f"bright_{name}"] = self.op("Relu", spots)
        cues["whole_shade"] = self.op("Exp", self.op("Abs", self.op("Sub", "shade", norm.mean["shade"])))
        # Lots of one cloth differ as much as two cloths do, so the whole tile is compared with each taught one.
        look = self.op("Conv", self.look(residual, norm), norm.whitening["look"][..., None, None])
        offsets = self.op("Sub", look, (norm.whitening["look"] @ norm.looks.T)[None, :, None])
        cues["whole_texture"] = self.op("ReduceMin", self.op("ReduceL2", offsets, axes=[1]), axes=[3])
        return cues

    def look(self, residual: str, norm: Norm) -> str:
        """The log of each Gabor amplitude's mean over all that is judged."""
        usual = norm.mean["texture"].mean(axis=(0, 2, 3), keepdims=True)
        patches = self.windows(residual, ["texture_3x3"])["texture_3x3"]
        means = self.op("Add", self.op("Div", self._mean(patches), self._judged()), usual)
        return self.op("Log", self.op("Add", self.op("Abs", self.op("Slice", means, [0], [AMPLITUDES], [1])), 1e-3))

    def _taught(self, values: Array, grid: tuple[int, ...]) -> str | Array:
        """A part's maps are stored at half precision, and only this tile's are ever widened."""
        if values.shape[0] == 1 and values.shape[2:] == (1, 1):
            return values
        stored = self.constant(values.astype(np.float16))
        own = self.op("Cast", self.op("Gather", stored, "tile") if len(values) > 1 else stored, to=1)
        return own if values.shape[2:] == grid else self.op("Resize", own, "", "", [1, values.shape[1], *grid])

    def _judged(self) -> str:
        return self.op("Add", self._mean("weight"), 1e-6)

    def _roughness(self, value: str, floor: float, norm: Norm) -> str:
        sizes = self.op("Abs", value)
        sizes = self.op("Min", sizes, _ROUGHEST) if norm.scale else sizes
        return self.op("Add", self.op("Div", self._mean(sizes), self._judged()), floor)

    def _mean(self, value: str) -> str:
        return self.op("GlobalAveragePool", value)

    def _pad(self, value: str, before: int, after: int, mode: str) -> str:
        return self.op("Pad", value, [0, 0, before, before, 0, 0, after, after], mode=mode)

    def _squares(self, level: str, kernels: Array, stride: int) -> str:
        """The squared responses to the kernels' real parts, then to their imaginary parts."""
        response = self.op("Conv", level, np.concatenate([kernels.real, kernels.imag])[:, None], strides=[stride] * 2)
        return self.op("Mul", response, response)

    def _amplitudes(self, squares: str, *shape: int) -> str:
        """A matrix product adds the two halves ten times faster than ReduceSum does."""
        energies = self.op("MatMul", [[1.0, 1.0]], self.op("Reshape", squares, [2, -1]))
        return self.op("Sqrt", self.op("Reshape", energies, [1, *shape]))


def _gabor(side: int, wavelength: float, sigma: float, angles: int) -> Array:
    """Complex kernels of shape (angles, side, side) that ignore a constant."""
    y, x = np.indices((side, side)) - (side - 1) / 2
    envelope = np.exp(-(x**2 + y**2) / (2 * sigma**2))
    envelope /= envelope.sum()
    theta = np.arange(angles)[:, None, None] * np.pi / angles
    wave = np.exp(2j * np.pi * (x * np.cos(theta) + y * np.sin(theta)) / wavelength)
    kernels: Array = envelope * (wave - (envelope * wave).sum(axis=(1, 2), keepdims=True))
    return kernels
