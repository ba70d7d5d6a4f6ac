"""Measures one found defect for the classifier: geometry after an optimal threshold, contrast, colour and texture."""

import math

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.detectors.evidence import Spot, grown, pixels_of
from edge.inspection.prepare import PreparedFrame
from edge.vision.segmentation import LOG_LEVELS, geometry, optimal_threshold, shrink

_WAVELENGTHS, _ANGLES = (3, 6, 12), (0, 45, 90, 135)
PAPER_FEATURES = ("area", "complexity")
FEATURES = (
    *PAPER_FEATURES,
    "length",
    "thickness",
    "uprightness",
    "polarity",
    "contrast",
    "darkest",
    "brightest",
    "contrast over noise",
    "blue shift",
    "red shift",
    "surround's noise",
    "surround's brightness",
    *(f"Gabor {wavelength} px {angle} degrees" for wavelength in _WAVELENGTHS for angle in _ANGLES),
)
_MAX_PIXELS = 128 * 128
_PATCH = 48
_WINDOW = cv2.createHanningWindow((_PATCH, _PATCH), cv2.CV_32F)


def _gabor_bank() -> Array:
    """Each filter's power at each frequency: times a patch's power spectrum, that is the energy of its response."""
    down, across = np.meshgrid(np.fft.fftfreq(_PATCH), np.fft.fftfreq(_PATCH), indexing="ij")
    bank = [
        np.exp(-((across * length - np.cos(angle)) ** 2 + (down * length - np.sin(angle)) ** 2) / 0.35**2)
        for length in _WAVELENGTHS
        for angle in np.radians(_ANGLES)
    ]
    return np.array(bank, np.float32).reshape(len(bank), -1) / _PATCH**4


_BANK = _gabor_bank()


def describe(prepared: PreparedFrame, spot: Spot) -> list[float]:
    """The values of FEATURES. Sizes and strengths are logarithms."""
    reach = min(8 + min(spot.width, spot.height) / 2, 40)
    around = pixels_of(grown(spot, reach))
    step = math.ceil(math.sqrt(prepared.grey[around].size / _MAX_PIXELS))
    grey = cv2.GaussianBlur(shrink(prepared.grey[around], step), (3, 3), 0)
    left, top = (spot.x - around[1].start) / step, (spot.y - around[0].start) / step
    box: Array = np.zeros_like(grey)
    box[pixels_of(Spot(left, top, spot.width / step, spot.height / step, 0))] = 255
    surround: Array = ~box if prepared.valid is None else ~box & shrink(prepared.valid[around], step)

    low, ground, high = _levels(grey, surround if cv2.countNonZero(surround) else None, (0.25, 0.5, 0.75))
    darkest, brightest = _levels(grey, box, (0.02, 0.98))
    histogram = _histogram(grey, box)
    away = LOG_LEVELS - LOG_LEVELS[ground]
    bright = histogram @ (away * np.abs(away)) > 0  # the side on which most of the box's contrast lies
    histogram[ground] += histogram.sum() / 4  # a tight box holds no background of its own
    threshold = optimal_threshold(histogram, (ground + (brightest if bright else darkest)) / 2)
    defect = cv2.threshold(grey, threshold, 255, cv2.THRESH_BINARY if bright else cv2.THRESH_BINARY_INV)[1] & box
    defect = defect if cv2.countNonZero(defect) else box

    def contrast(level: float) -> float:
        return math.log((level + 8) / (ground + 8))

    strength, noise = abs(contrast(cv2.mean(grey, defect)[0])) + 0.02, (high - low + 1) / (ground + 8)
    colours = shrink(prepared.image[around], step)
    return [
        *_shape(defect, step),
        float(bright),
        math.log(strength),
        math.asinh(10 * contrast(darkest)),
        math.asinh(10 * contrast(brightest)),
        math.log(strength / noise),
        *(_tint(colours, defect) - _tint(colours, surround)),
        math.log(noise),
        math.log(ground + 8),
        *_texture(prepared.grey, spot),
    ]


def _histogram(grey: Array, mask: Array | None) -> Array:
    return cv2.calcHist([grey], [0], mask, [256], [0, 256]).ravel()


def _levels(grey: Array, mask: Array | None, shares: tuple[float, ...]) -> list[int]:
    counts = _histogram(grey, mask).cumsum()
    return [int(counts.searchsorted(share * counts[-1])) for share in shares]


def _shape(defect: Array, step: int) -> list[float]:
    moments = cv2.moments(defect, binaryImage=True)
    pixels = max(moments["m00"], 1)
    inner = cv2.erode(defect, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)), borderValue=(0,))
    area, complexity = geometry(np.array(pixels), np.array(pixels - cv2.countNonZero(inner)))
    wide, tall = moments["mu20"] / pixels + 0.1, moments["mu02"] / pixels + 0.1
    length = math.sqrt(6 * (wide + tall + math.hypot(wide - tall, 2 * moments["mu11"] / pixels)))
    sizes = ((area + 2) * step**2, complexity, length * step, pixels / length * step)
    return [*map(math.log, sizes), (tall - wide) / (tall + wide)]


def _tint(image: Array, mask: Array) -> Array:
    if image.ndim == 2:
        return np.zeros(2)
    blue, green, red, _ = np.log(np.add(cv2.mean(image, mask), 8))
    return np.array([blue - green, red - green])


def _texture(grey: Array, spot: Spot) -> list[float]:
    centre = (round(spot.x + spot.width / 2) - 0.5, round(spot.y + spot.height / 2) - 0.5)
    patch = cv2.LUT(cv2.getRectSubPix(grey, (_PATCH, _PATCH), centre), LOG_LEVELS)
    spectrum = cv2.dft((patch - cv2.mean(patch)[0]) * _WINDOW, flags=cv2.DFT_COMPLEX_OUTPUT).reshape(-1, 2)
    energies: list[float] = (np.log((_BANK @ spectrum**2).sum(axis=1) + 1e-7) / 2).tolist()
    return energies
