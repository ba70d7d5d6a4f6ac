"""Measures how far a web's picture has moved, from the overlap of two frames."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edge.images import Array, to_grey
from edge.runtime.ipc import Shifts, WebView

_MOST_ROWS, _COLUMNS, _LEAST_SIDE, _SIDEWAYS = 128, 64, 24, 6  # in bins
_LEAST_OVERLAP, _SURE_OVERLAP = 0.06, 0.15  # of the view: to find a match, and to say that there is none
_PIXEL_NOISE, _BIN_NOISE = 5.0, 0.8  # grey levels. A camera that smooths its picture hides this much noise
_CLIP, _LEFT_BY_CLIP = 2.5, 0.02  # a multiple of the median frequency's strength, and the share of a pattern that stays
_POSSIBLE, _FOUND, _SURE = 4.5, 7.0, 13.0  # matches, in standard deviations of one by chance
_CHANCE = 1.5  # that deviation, times the root of the number of bins that overlap


class _Texture(NamedTuple):
    """`pattern` is as much of the mean square of `levels` as may be left of a pattern that repeats."""

    levels: Array
    spectrum: Array
    pattern: float


class ShiftMeter:
    """Holds each frame against a reference frame, which is kept for a quarter of the view so that a creep adds up."""

    def __init__(self, view: WebView) -> None:
        self._view = view
        self._reference: _Texture | None = None
        self._unmatched = math.inf  # the mean square that the last clear match left over, which bounds the noise

    def measure(self, frame: Array) -> Shifts | None:
        """None if the view is too small to tell."""
        region, travel = self._view.region, self._view.travel
        view = frame[region.y : region.y + region.height, region.x : region.x + region.width]
        is_vertical = travel in ("down", "up")
        length, width = view.shape[:2] if is_vertical else view.shape[1::-1]
        bin_px = max(math.ceil(length / _MOST_ROWS), 2)
        rows, columns = length // bin_px, min(width // bin_px, _COLUMNS)
        if min(rows, columns) < _LEAST_SIDE:
            return None
        # The middle, where a lens distorts least.
        along, across = slice(rows * bin_px), slice((width - columns * bin_px) // 2, (width + columns * bin_px) // 2)
        strip = view[(along, across) if is_vertical else (across, along)]
        bins = to_grey(cv2.resize(strip, None, fx=1 / bin_px, fy=1 / bin_px, interpolation=cv2.INTER_AREA))
        upstream_last = (bins if is_vertical else bins.T)[:: 1 if travel in ("up", "left") else -1]
        texture, shifts = _texture(upstream_last), Shifts(bin_px)
        if self._reference and self._reference.levels.shape == texture.levels.shape:
            noise = max(0.6 * _pixel_noise(strip) / bin_px, _BIN_NOISE) ** 2
            noise = min(noise, max(2 * self._unmatched, noise / 10))
            shifts, unmatched = _compare(self._reference, texture, bin_px, noise)
            self._unmatched = unmatched or self._unmatched
        if shifts.is_reference:
            self._reference = texture
        return shifts


def _pixel_noise(strip: Array) -> float:
    patch = to_grey(np.ascontiguousarray(strip[:48, :48])).astype(np.float32)
    return max(float(np.diff(np.diff(patch, 2, axis=0), 2, axis=1).std()) / 6, _PIXEL_NOISE)


def _texture(bins: Array) -> _Texture:
    """What tells one place from another. Shading, flicker, streaks and a weave's period are the same everywhere."""
    levels = np.ascontiguousarray(bins, np.float32)
    levels -= cv2.blur(levels, (7, 7))
    levels -= cv2.reduce(levels, 0, cv2.REDUCE_AVG)
    levels -= cv2.reduce(levels, 1, cv2.REDUCE_AVG)
    spectrum = cv2.dft(levels, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64)
    strength = np.abs(spectrum) + 1e-3
    spectrum *= np.minimum(_CLIP * np.median(strength[::3, ::3]) / strength, 1)
    clipped = cv2.idft(spectrum.view(np.float32), flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
    whole, clipped = (cv2.GaussianBlur(each, (3, 3), 0.6) for each in (levels, clipped))
    rows, columns = levels.shape
    padded = np.zeros((cv2.getOptimalDFTSize(2 * rows), cv2.getOptimalDFTSize(columns + _SIDEWAYS)), np.float32)
    padded[:rows, :columns] = clipped
    pattern = cv2.norm(whole, clipped, cv2.NORM_L2SQR) / levels.size
    return _Texture(clipped, cv2.dft(padded, nonzeroRows=rows), _LEFT_BY_CLIP * pattern)


def _compare(before: _Texture, after: _Texture, bin_px: int, noise: float) -> tuple[Shifts, float | None]:
    """Also returns the mean square that does not match, if there is a clear match."""
    rows, columns = before.levels.shape
    most = rows - math.ceil(_LEAST_OVERLAP * rows)
    shifts, sideways = np.arange(-most, most + 1), np.arange(-_SIDEWAYS, _SIDEWAYS + 1)
    product = cv2.mulSpectrums(before.spectrum, after.spectrum, 0, conjB=True)
    sums = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)[:, sideways].max(axis=1)[shifts]

    # The squares of either frame and of their difference, summed over the rows that each shift keeps in view.
    squares = np.zeros((3, rows + 1))
    squares[:, 1:] = np.square([before.levels, after.levels, before.levels - after.levels]).sum(axis=2).cumsum(axis=1)
    in_before = squares[:, rows + np.minimum(shifts, 0)] - squares[:, np.maximum(shifts, 0)] + 1e-6
    in_after, overlap = in_before[:, ::-1], (rows - np.abs(shifts)) * columns
    perfect = np.sqrt(overlap) / _CHANCE
    energy = np.sqrt(in_before[0] * in_after[1])
    matches = perfect * sums / energy
    best = matches.argmax()
    unmatched = float((energy[best] - sums[best]) / overlap[best]) if matches[best] >= _SURE else None
    noise_share = overlap * np.maximum((noise + before.pattern) / in_before[0], (noise + after.pattern) / in_after[1])
    is_detailed = (perfect * (1 - noise_share) >= _SURE) & (overlap >= _SURE_OVERLAP * rows * columns)
    # Detail that stays in its place, such as dust or a fixture behind clear film, is not the material's.
    for first, second, change in (in_before, in_after):
        is_detailed &= change > 0.6 * (first + second)

    left, inner, right = matches[:-2], matches[1:-1], matches[2:]
    peaks = np.flatnonzero((inner >= _POSSIBLE) & (inner > left) & (inner >= right))
    peaks = peaks[np.argsort(-inner[peaks])]
    tops = shifts[peaks + 1] + (right[peaks] - left[peaks]) / (2 * (2 * inner[peaks] - left[peaks] - right[peaks]))
    found = tops[inner[peaks] >= max(_FOUND, 0.7 * matches[best])]
    spans = np.flatnonzero(np.diff(is_detailed, prepend=False, append=False)).reshape(-1, 2) - most - 0.5
    return Shifts(
        bin_px,
        tuple((bin_px * found).tolist()),
        tuple((bin_px * tops).tolist()),
        tuple((start, end) for start, end in (bin_px * spans).tolist()),
        is_reference=not len(found) or bool(abs(found[0]) >= rows / 4),
    ), unmatched
