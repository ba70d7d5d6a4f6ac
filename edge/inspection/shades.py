"""How light the material is from one side of a frame to the other, so that the line can follow it over many frames."""

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.prepare import PreparedFrame
from edge.inspection.verdict import Shades

BANDS = 16
_SAMPLES = 128
_LEAST_SHARE = 0.5  # of the material that the fullest band holds


def shades_of(prepared: PreparedFrame) -> Shades:
    levels = _sample(prepared.grey)
    valid = np.full_like(levels, 255) if prepared.valid is None else _sample(prepared.valid)
    sums, shares = (
        cv2.resize(each.astype(np.float32), (BANDS, BANDS), interpolation=cv2.INTER_AREA)
        for each in (levels & valid, valid)
    )
    return Shades(_bands(sums.sum(axis=1), shares.sum(axis=1)), _bands(sums.sum(axis=0), shares.sum(axis=0)))


def shade_spread(frames: list[PreparedFrame]) -> float:
    """The standard deviation of good frames' shade, as a share of it."""
    shades = [[band for band in shades_of(prepared).rows if band] for prepared in frames]
    return round(float(np.std([np.log(np.median(bands)) for bands in shades if bands] or [0])), 4)


def _sample(image: Array) -> Array:
    return cv2.resize(image, (_SAMPLES, _SAMPLES), interpolation=cv2.INTER_NEAREST)


def _bands(sums: Array, shares: Array) -> tuple[float, ...]:
    return tuple(((1 + 255 * sums / np.maximum(shares, 1)) * (shares > _LEAST_SHARE * shares.max())).tolist())
