"""Tells a part from a web, given frames that have been aligned as well as they can be."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from edge.images import Array, size_of

_RIM = 3  # filters invent structure this close to the frame's edge
_VISIBLE = 0.02  # of the frame's brightness


def shows_one_object(greys: Sequence[Array], poses: Sequence[Array]) -> bool:
    """`poses` holds each frame's 2x3 matrix from the common pose to its own.

    Stripes, checks and a board's edges align too. What sets a part apart is that it ends inside the frame or,
    where it fills the frame, that it stays put and has large features that do not repeat.
    """
    height, width = greys[0].shape
    if min(height, width) < 8 * _RIM:
        return False
    edges, agreement = _shared(greys, poses, 0.7)
    features, features_agreement = _shared(greys, poses, 2)
    centre = np.array([width / 2, height / 2, 1])
    shift = max(math.dist(pose @ centre, centre[:2]) for pose in poses) / math.sqrt(height * width)
    inner = features[height // 8 : -height // 8, width // 8 : -width // 8]
    if features_agreement < 0.6 or np.mean(np.abs(inner) > _VISIBLE) < 0.01:
        return False
    ends_inside = math.sqrt(_border_share(edges) * _border_share(features)) < 0.16
    if ends_inside:
        return bool(shift < 0.06 or _repetition(features) < 0.9)  # sparse dots on cloth can miss the frame's edge
    has_layout = agreement > 0.5 and np.mean(np.abs(inner) > 2 * _VISIBLE) > 0.1
    # A few overlapping views of one stretch of web agree as well as views of a part, but they lie further apart.
    stays_put = shift < 0.15 or (agreement > 0.9 and len(greys) >= 8)
    return bool(has_layout and stays_put and _repetition(features) < 0.6)


def agreements(pictures: Sequence[Array]) -> Array:
    """The correlation of each picture with the sum of the others."""
    own = np.reshape(pictures, (len(pictures), -1))
    others = own.sum(axis=0) - own if len(own) > 1 else own
    found: Array = (own * others).sum(axis=1) / (np.linalg.norm(own, axis=1) * np.linalg.norm(others, axis=1) + 1e-9)
    return found


def _shared(greys: Sequence[Array], poses: Sequence[Array], sigma: float) -> tuple[Array, float]:
    """The frames' mean structure at one scale, and how well a typical frame agrees with the others."""
    aligned, seen = [], []
    for grey, pose in zip(greys, poses, strict=True):
        structure = _structure(grey, sigma)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        aligned.append(cv2.warpAffine(structure, pose, size_of(grey), flags=flags)[_RIM:-_RIM, _RIM:-_RIM])
        seen.append(aligned[-1] != 0)
    return np.sum(aligned, axis=0) / np.maximum(np.sum(seen, axis=0), 1), float(np.median(agreements(aligned)))


def _structure(grey: Array, sigma: float) -> Array:
    """Local contrast as a share of the frame's brightness. Vignetting is too smooth to show in it."""
    level = cv2.GaussianBlur(grey.astype(np.float32) / np.float32(grey.mean() + 10), (0, 0), sigma)
    margin = round(8 * sigma)
    continued = np.pad(level, margin, "reflect", reflect_type="odd")  # a plain mirror would make a ridge of a slope
    structure: Array = level - cv2.GaussianBlur(continued, (0, 0), 2.7 * sigma)[margin:-margin, margin:-margin]
    return structure


def _border_share(edges: Array) -> float:
    """The strength of the structure that runs out through two opposite sides, against that of the whole."""
    energy = np.square(edges)
    across = [min(lines[:2].mean(), lines[-2:].mean()) for lines in (energy, energy.T)]
    return float(max(across) / energy.mean())


def _repetition(edges: Array) -> float:
    """The best correlation of the picture with itself, moved by at least an eighth of its size."""
    height, width = edges.shape

    def overlap(first: Array, second: Array) -> Array:
        spectra = [np.fft.rfft2(picture, (2 * height, 2 * width)) for picture in (first, second)]
        return np.fft.fftshift(np.fft.irfft2(spectra[0] * spectra[1].conj()))

    energy, everywhere = np.square(edges), np.ones_like(edges)
    common = np.sqrt(np.abs(overlap(energy, everywhere) * overlap(everywhere, energy)))
    y, x = np.ogrid[-height:height, -width:width]
    allowed = (np.hypot(x / width, y / height) > 1 / 8) & (common > 0.25 * energy.sum())
    return float(np.max(overlap(edges, edges)[allowed] / common[allowed], initial=0))
