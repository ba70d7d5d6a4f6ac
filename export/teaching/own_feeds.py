"""The ways in which a frame could be fed to a network, from the shape of its input."""

import math
from collections.abc import Iterator

import numpy as np

from edge.errors import PickglassError
from edge.inspection.detectors.own import WINDOW_PX, Feed
from export.onnx.foreign import Network
from export.teaching.options import PIXELS, ForeignModel

Size = tuple[int, int]

# N is the batch, C the channels, and F a picture that was flattened.
_LAYOUTS = ("NCHW", "NHWC", "NHW", "CHW", "HWC", "NF", "HW", "F")
_LEAST_SIDE, _LEAST_WHOLE_SIDE = 2, 16
_MOST_FREE_SIDE, _FREE_TILE_SIDE = 1024, 512
_ALIGNMENT = 32  # an encoder halves its picture up to five times
_BATCH_VALUES, _MOST_BATCH = 200_000, 1024


def feeds_for(network: Network, frame: Size, model: ForeignModel) -> list[Feed]:
    """The likelier come first."""
    shape = network.shape or (None,) * 4
    layouts = [dict(zip(axes, shape, strict=True)) for axes in _LAYOUTS if len(axes) == len(shape)]
    layouts = [axes for axes in layouts if axes.get("C") in (1, 3)] or [
        axes for axes in layouts if axes.get("C") is None and ("N" in axes or axes.get("H") != 1)
    ]
    if "NF" in map("".join, layouts) and shape[0] is None and shape[1]:
        layouts = layouts[:1]
    feeds = [
        _feed(network, axes, size, channels, first, stride, model)
        for axes in layouts
        for size, channels, first in _pictures(axes, frame, model.size, exact=bool(network.anomalib))
        for stride in _strides(size, frame, model.view or _known_view(network, axes, model))
    ]
    if not feeds:
        sides = ", ".join(str(side or "any") for side in shape)
        raise PickglassError(
            f"the model's input of [{sides}] is no grey or RGB picture of {'that' if model.size else 'a known'} size",
            "give a model that takes pixels. If they are flattened and not square, give --model-size WIDTHxHEIGHT",
        )
    return list(dict.fromkeys(feeds))


def is_window(inputs: int) -> bool:
    """Whether a square of grey or RGB pixels has that many values."""
    return any(math.isqrt(inputs // channels) ** 2 * channels == inputs for channels in (1, 3))


def pixel_range(network: Network, model: ForeignModel) -> str:
    return model.pixels or network.pixels


def _known_view(network: Network, axes: dict[str, int | None], model: ForeignModel) -> str | None:
    """anomalib resizes whole frames. A network that takes any size needs no resizing."""
    is_free = not (model.size or axes.get("F") or (axes.get("H") and axes.get("W")))
    return "whole" if network.anomalib else "tiles" if is_free else None


def _pictures(
    axes: dict[str, int | None], frame: Size, asked: Size | None, *, exact: bool
) -> Iterator[tuple[Size, int, bool]]:
    """Each size, its channels, and whether those come first."""
    if "F" not in axes:
        free = asked or (frame if exact else _free_size(frame))
        size = (axes["W"] or free[0], axes["H"] or free[1])
        if min(size) >= _LEAST_SIDE and asked in (None, size):
            for channels in (axes["C"],) if axes.get("C") else (3, 1) if "C" in axes else (1,):
                yield size, channels or 1, channels == 1 or list(axes)[-1] != "C"
        return
    for channels, first in ((1, True), (3, False), (3, True)):
        pixels = (axes["F"] or 0) / channels
        side, scale = round(math.sqrt(pixels)), math.sqrt(pixels / math.prod(frame))
        like_frame = [(round(frame[0] * scale), round(frame[1] * scale))] * (min(frame) * scale >= _LEAST_WHOLE_SIDE)
        for size in [asked] if asked else [(side, side), *like_frame]:
            if math.prod(size) == pixels and (asked or min(size) >= _LEAST_SIDE):
                yield size, channels, first


def _free_size(frame: Size) -> Size:
    width, height = (
        math.ceil(side / _ALIGNMENT) * _ALIGNMENT if side <= _MOST_FREE_SIDE else _FREE_TILE_SIDE for side in frame
    )
    return width, height


def _strides(size: Size, frame: Size, view: str | None) -> list[Size | None]:
    """None is the whole frame. Windows overlap by half, and larger tiles by a quarter."""
    if size == frame:
        return [None]
    share = 0.5 if max(size) <= WINDOW_PX else 0.75
    tiles = (max(int(share * size[0]), 1), max(int(share * size[1]), 1))
    if view:
        return [tiles if view == "tiles" else None]
    if min(size) < _LEAST_WHOLE_SIDE:
        return [tiles]
    return [tiles, None] if size[0] <= frame[0] and size[1] <= frame[1] else [None]


def _feed(
    network: Network,
    axes: dict[str, int | None],
    size: Size,
    channels: int,
    first: bool,
    stride: Size | None,
    model: ForeignModel,
) -> Feed:
    values = channels * math.prod(size)
    batch = axes.get("N", 1) or (int(np.clip(_BATCH_VALUES // values, 1, _MOST_BATCH)) if stride else 1)
    lengths = {"N": axes.get("N") or -1, "C": channels, "H": size[1], "W": size[0], "F": values}
    mean, deviation = (np.resize(each, 3)[:: -1 if model.bgr else 1] for each in PIXELS[pixel_range(network, model)])
    if channels == 1:
        mean, deviation = mean.mean(keepdims=True), deviation.mean(keepdims=True)
    return Feed(
        size,
        stride,
        tuple(lengths[axis] for axis in axes),
        batch,
        network.dtype,  # type: ignore[arg-type]
        "grey" if channels == 1 else "bgr" if model.bgr else "rgb",
        first,
        tuple((1 / 255 / deviation).tolist()),
        tuple((0 - mean / deviation).tolist()),
    )
