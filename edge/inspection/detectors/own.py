"""A network that was trained elsewhere. It sees the frame as it was trained to, and its answers become a map."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.images import Array, size_of, to_colour, to_grey
from edge.inspection.detectors import Detector
from edge.inspection.detectors.evidence import HeatMap
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.recipe.manifest import Positive, Record, Side

NETWORK, RESIZE = "network.onnx", "resize.onnx"
WINDOW_PX = 32  # up to this side, a tile is a window: it gives one value, and neighbours are averaged
_ERROR_POOL_PX = 5
_LEAST_CHANCE = 1e-6


class Feed(Record, frozen=True):
    """The network takes pictures of `size`, `batch` at a time, as a tensor of `shape` in which -1 is their number.

    They are tiles at most `stride` apart, or with no stride the whole frame, resized. A level of 0 to 255 is fed as
    level * gain + offset, with one of each for every channel.
    """

    size: tuple[Side, Side]
    stride: tuple[Side, Side] | None
    shape: tuple[int, ...]
    batch: Side
    dtype: Literal["uint8", "float16", "float32", "float64"]
    colours: Literal["grey", "rgb", "bgr"]
    channels_first: bool
    gain: tuple[float, ...]
    offset: tuple[float, ...]

    @property
    def in_windows(self) -> bool:
        return self.stride is not None and max(self.size) <= WINDOW_PX

    def starts(self, frame_size: tuple[int, int]) -> list[Array]:
        """The left edges and the top edges of the tiles, evenly spread from one end of the frame to the other."""
        if self.stride is None:
            return [np.zeros(1, int)] * 2
        spans = np.maximum(np.subtract(frame_size, self.size), 0)
        return [
            np.linspace(0, span, math.ceil(span / step) + 1).round().astype(int)
            for span, step in zip(spans, self.stride, strict=True)
        ]


class Reading(Record, frozen=True):
    """How output number `output`, which holds `grid` columns and rows of `channels` values, says what is bad.

    A reconstruction is held against the input, or against output number `target`. Of several channels, `good` is the
    class of good product; with none, each is a kind of defect. Output number `score` sets the height of the map.
    """

    output: int
    grid: tuple[Side, Side] = (1, 1)
    channels: Side = 1
    channels_first: bool = True
    is_reconstruction: bool = False
    target: int | None = None
    probabilities: bool = False
    good: int | None = None
    sign: Literal[-1, 1] = 1
    score: int | None = None

    def planes(self, values: Array) -> Array:
        """(pictures, channels, rows, columns)."""
        values, (columns, rows) = values.astype(np.float32, copy=False), self.grid
        if self.channels_first:
            return values.reshape(-1, self.channels, rows, columns)
        return values.reshape(-1, rows, columns, self.channels).transpose(0, 3, 1, 2)

    def badness(self, fed: Array, outputs: Sequence[Array]) -> Array:
        """(pictures, rows, columns): a squared error, the log odds of a defect, or the network's own value."""
        values = self.planes(outputs[self.output])
        if self.is_reconstruction:
            values = np.square(values - self.planes(fed if self.target is None else outputs[self.target]))
            return np.asarray(values.mean(axis=1))
        if self.probabilities:
            values = np.log(np.maximum(values, _LEAST_CHANCE))
        if self.good is None:
            values = values.max(axis=1)
        else:
            values = np.delete(values, self.good, axis=1).max(axis=1) - values[:, self.good]
        if self.score is not None:
            peaks = np.maximum(values.max(axis=(1, 2), keepdims=True), 1e-12)
            values = values / peaks * outputs[self.score].reshape(-1, 1, 1)
        return np.asarray(self.sign * values, np.float32)


class OwnSettings(Record, frozen=True):
    """Raw values count up from `floor` in steps of `unit`, so that any network's have a zero below good frames."""

    feed: Feed
    reading: Reading
    floor: float = 0.0
    unit: Positive = 1.0


class Viewer:
    """Shows frames to a network. Teaching tries several readings on the same answers."""

    def __init__(self, feed: Feed, network: Graph, resize: Graph) -> None:
        self.feed, self.network, self._resize = feed, network, resize

    def batches(self, image: Array) -> Iterator[Array]:
        """The network's inputs for a frame. A fixed batch is filled up with repeats."""
        feed, (width, height) = self.feed, self.feed.size
        image = to_grey(image)[..., None] if feed.colours == "grey" else to_colour(image)
        planes = image.transpose(2, 0, 1)[:: -1 if feed.colours == "rgb" else 1]
        if feed.stride is None and size_of(image) != feed.size:
            planes = self._resize(planes[None].astype(np.float32), np.array([1, len(planes), height, width]))[0][0]
        short = np.maximum(np.subtract((len(planes), height, width), planes.shape), 0)
        planes = np.pad(planes, [(0, by) for by in short], "symmetric") if short.any() else planes
        levels = planes * np.array(feed.gain, np.float32)[:, None, None]
        levels += np.array(feed.offset, np.float32)[:, None, None]
        levels = (levels.round() if feed.dtype == "uint8" else levels).astype(feed.dtype, copy=False)
        order = (1, 2, 0, 3, 4) if feed.channels_first else (1, 2, 3, 4, 0)
        tiles = sliding_window_view(levels, (height, width), (1, 2)).transpose(order)
        lefts, tops = (starts.ravel() for starts in np.meshgrid(*feed.starts(size_of(image))))
        for first in range(0, len(lefts), feed.batch):
            batch = tiles[tops[first : first + feed.batch], lefts[first : first + feed.batch]]
            yield batch.reshape(feed.shape) if -1 in feed.shape else np.resize(batch, feed.shape)

    def maps(self, prepared: PreparedFrame, readings: Sequence[Reading]) -> list[HeatMap]:
        """What is not judged gets minus infinity. A value that is no finite number gives NaN."""
        image, valid = prepared.image, prepared.valid
        if valid is not None and (self.feed.stride or any(reading.grid == (1, 1) for reading in readings)):
            image = np.full_like(image, cv2.mean(image, valid)[: image.shape[2] if image.ndim == 3 else 1])
            cv2.copyTo(prepared.image, valid, image)  # or what is masked would count for the whole tile
        found: list[list[Array]] = [[] for _ in readings]
        for fed in self.batches(image):
            outputs = self.network(fed)
            for reading, values in zip(readings, found, strict=True):
                values.append(reading.badness(fed, outputs))
                if self.feed.in_windows:
                    pool = np.mean if reading.is_reconstruction else np.max
                    values[-1] = pool(values[-1], axis=(1, 2))
        return [self._laid_out(np.concatenate(found[index]), each, prepared) for index, each in enumerate(readings)]

    def _laid_out(self, values: Array, reading: Reading, prepared: PreparedFrame) -> HeatMap:
        feed, size = self.feed, prepared.size
        area: tuple[float, float, float, float] = (0, 0, *size)
        if not np.isfinite(values).all():
            return HeatMap(np.full((1, 1), np.nan, np.float32), area)
        lefts, tops = feed.starts(size)
        valid = prepared.valid
        if feed.stride and feed.in_windows:
            heat = values[: len(tops) * len(lefts)].reshape(len(tops), len(lefts))
            pool = np.maximum(np.floor_divide(feed.size, feed.stride), 1)
            heat = cv2.blur(heat, pool.tolist())
            centres = [lefts + feed.size[0] // 2, tops + feed.size[1] // 2]
            steps = np.array([np.ptp(each) / max(len(each) - 1, 1) or 1 for each in centres])
            corner = np.divide(feed.size, 2) - steps * (1 - pool % 2 / 2)  # an even pool lies half a step back
            area = (corner[0], corner[1], steps[0] * len(lefts), steps[1] * len(tops))
            if valid is not None:
                valid = cv2.dilate(valid, np.ones(feed.stride[::-1], np.uint8))
                valid = valid.take(centres[1], 0, mode="clip").take(centres[0], 1, mode="clip")
        else:
            heat = self._stitched(values, lefts, tops, size) if feed.stride else values[0]
            if reading.is_reconstruction:
                heat = cv2.blur(heat, (_ERROR_POOL_PX, _ERROR_POOL_PX))
            if valid is not None:
                heat = cv2.resize(heat, size, interpolation=cv2.INTER_NEAREST_EXACT)
        if reading.is_reconstruction:
            heat = np.sqrt(np.maximum(heat, 0))
        return HeatMap(heat if valid is None else np.where(valid > 0, heat, np.float32(-np.inf)), area)

    def _stitched(self, values: Array, lefts: Array, tops: Array, size: tuple[int, int]) -> Array:
        """A tile's one score counts all over it. A map is least sure at its rim, so there its neighbour's counts."""
        assert self.feed.stride
        (width, height), heat = self.feed.size, np.full(np.maximum(size, self.feed.size)[::-1], -np.inf, np.float32)
        across, down = np.subtract(self.feed.size, self.feed.stride) // 2 * (values[0].size > 1)
        for tile, (top, left) in zip(values, ((top, left) for top in tops for left in lefts), strict=False):
            own = np.s_[
                down * (top > 0) : height - down * (top < tops[-1]),
                across * (left > 0) : width - across * (left < lefts[-1]),
            ]
            place = heat[top : top + height, left : left + width][own]
            np.maximum(place, cv2.resize(tile, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)[own], out=place)
        return heat[: size[1], : size[0]]


class OwnDetector(Detector):
    takes_tiles = False
    echo_px = 16

    def __init__(self, model: Model) -> None:
        self._settings = model.read(OwnSettings)
        self._viewer = Viewer(self._settings.feed, Graph(model.files[NETWORK]), Graph(model.files[RESIZE]))

    def detect(self, prepared: PreparedFrame) -> HeatMap:
        settings = self._settings
        found = self._viewer.maps(prepared, [settings.reading])[0]
        return HeatMap(np.maximum((found.heat - settings.floor) / settings.unit, 0, dtype=np.float32), found.area)
