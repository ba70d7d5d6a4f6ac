"""Finds where a template lies in an image: a search on a thumbnail, then Gauss-Newton steps on two finer levels."""

import math
from typing import NamedTuple, cast

import cv2
import numpy as np

from edge.images import Array, size_of, to_grey

ANY_ANGLE = math.pi
ANGLE_STEP = math.radians(12)
_LOCAL_MEAN = cv2.getGaussianKernel(11, 2)  # a box is cheaper, but would give a round part four corners
_POINTS = 600
_STEPS = 8
_SETTLED_PX = 0.03
_OUTLINE_SLACK = 0.05
_RINGS, _SPOKES = 20, 120


class Pose(NamedTuple):
    """Where the template's pivot lies, in the finest level's pixels; its turn in radians; the correlation there."""

    x: float
    y: float
    angle: float
    match: float = 0.0

    def matrix(self, pivot: tuple[float, float], scale: float = 1) -> Array:
        """From the template's pixel centres to the image's, both `scale` times as large as the finest level."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        x, y = self.x - cos * pivot[0] + sin * pivot[1], self.y - sin * pivot[0] - cos * pivot[1]
        return np.array([[cos, -sin, scale * x], [sin, cos, scale * y]])


def shrink(image: Array, halvings: int) -> Array:
    grey = to_grey(image)
    for _ in range(halvings):
        grey = cv2.pyrDown(grey)
    return grey


def details(grey: Array) -> list[Array]:
    """Three levels, each half the one before, less their local mean so that uneven light drops out."""
    half = cv2.pyrDown(grey)
    levels = (level.astype(np.float32) for level in (grey, half, cv2.pyrDown(half)))
    return [level - cv2.sepFilter2D(level, -1, _LOCAL_MEAN, _LOCAL_MEAN) for level in levels]


def slopes(detail: Array, pivot: tuple[float, float]) -> Array:
    """How each pixel changes with a shift in x, a shift in y and a turn about `pivot`: (3, height, width)."""
    along_x, along_y = (cv2.Scharr(detail, -1, dx, 1 - dx, scale=1 / 32) for dx in (1, 0))
    y, x = np.indices(detail.shape)
    return np.stack([along_x, along_y, along_y * (x - pivot[0]) - along_x * (y - pivot[1])])


class Locator:
    """Searches within `reach` pixels and `turn` radians of the template's own pose. A `turn` of 0 never rotates."""

    def __init__(self, template: Array, pivot: tuple[float, float], reach: float, turn: float) -> None:
        fine, middle, coarse = details(template)
        self._coarse, self._middle = _Level(coarse, pivot, 4, turn > 0), _Level(middle, pivot, 2, turn > 0)
        self._fine = _Level(fine, pivot, 1, turn > 0)
        self._rings = _Rings(fine, pivot) if turn >= ANY_ANGLE else None
        width, height = size_of(coarse)
        self._padded = np.zeros((cv2.getOptimalDFTSize(height), cv2.getOptimalDFTSize(width)), np.float32)
        y, x = np.indices(self._padded.shape)
        self._within = (np.hypot(4 * x - pivot[0], 4 * y - pivot[1]) <= reach + 4).astype(np.uint8)
        self._spectra = [(angle, self._spectrum(coarse, pivot, angle)) for angle in search_angles(turn)]

    def __call__(self, levels: list[Array]) -> Pose:
        fine, middle, coarse = levels
        pose = self._search(coarse)
        if self._rings:  # half a step of angle moves the ends of a long part further than the middle level can follow
            pose = self._coarse.refine(coarse, pose)
        pose = self._middle.refine(middle, pose)
        best = self._fine.refine(fine, pose)
        if self._rings:  # a thumbnail shows the outline of a cap or a nut, but not the print that tells its angle
            angle = self._rings.angle(fine, best)
            if abs(math.remainder(angle - best.angle, math.tau)) > ANGLE_STEP / 4:
                turned = self._fine.refine(fine, best._replace(angle=angle))
                keeps_outline = self._middle.refine(middle, turned).match > pose.match - _OUTLINE_SLACK
                best = turned if keeps_outline and turned.match > best.match else best
        return best._replace(angle=math.remainder(best.angle, math.tau))

    def _spectrum(self, coarse: Array, pivot: tuple[float, float], angle: float) -> Array:
        """Of the turned template with its pivot at the origin, so that a correlation peaks at the pivot's place."""
        x, y = (side // 2 for side in size_of(self._padded))
        turned = cv2.warpAffine(coarse, Pose(4 * x, 4 * y, angle).matrix(pivot, 1 / 4), size_of(self._padded))
        return cv2.dft(np.roll(turned / np.float32(cv2.norm(turned) + 1e-6), (-y, -x), (0, 1)))

    def _search(self, coarse: Array) -> Pose:
        self._padded[: coarse.shape[0], : coarse.shape[1]] = coarse
        spectrum, peaks = cv2.dft(self._padded), []
        for angle, turned in self._spectra:
            correlation = cv2.idft(cv2.mulSpectrums(spectrum, turned, 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT)
            _, height, _, (x, y) = cv2.minMaxLoc(correlation, self._within)
            peaks.append((height, 4 * x, 4 * y, angle))
        return Pose(*max(peaks)[1:])


def search_angles(turn: float) -> list[float]:
    count = round(turn / ANGLE_STEP)
    return [step * ANGLE_STEP for step in range(-count + (turn >= ANY_ANGLE), count + 1)]


class _Level:
    """The few hundred points of one level that say most about the pose."""

    def __init__(self, detail: Array, pivot: tuple[float, float], shrunk: int, turns: bool) -> None:
        pivot = (pivot[0] / shrunk, pivot[1] / shrunk)
        change = slopes(detail, pivot).reshape(3, -1) * np.array([[1], [1], [turns]])
        # Drawn by leverage, so that a rib's two ends count as much as its long sides.
        leverage = np.cumsum((np.linalg.pinv(change @ change.T) @ change * change).sum(axis=0) + 1e-12)
        chosen = np.unique(np.searchsorted(leverage, (np.arange(_POINTS) + 0.5) / _POINTS * leverage[-1]))
        y, x = np.unravel_index(chosen, detail.shape)
        self._points = np.stack([x - pivot[0], y - pivot[1]], axis=1).astype(np.float32)[None]
        self._radius = float(np.linalg.norm(self._points, axis=2).mean())
        strength = cv2.norm(detail.ravel()[chosen]) + 1e-6
        self._values = detail.ravel()[chosen][None] / np.float32(strength)
        self._solver = np.linalg.pinv(change[:, chosen] / strength, 1e-4).astype(np.float32)
        self._outlier = np.float32(1 / math.sqrt(len(chosen)))
        self._shrunk = shrunk

    def refine(self, detail: Array, pose: Pose) -> Pose:
        x, y, angle = pose.x / self._shrunk, pose.y / self._shrunk, pose.angle
        for _ in range(_STEPS):
            cos, sin = math.cos(angle), math.sin(angle)
            seen = _sample(detail, cv2.transform(self._points, np.array([[cos, -sin, x], [sin, cos, y]])))
            seen /= cv2.norm(seen) + 1e-6
            # Large differences are capped, so that a defect cannot pull the pose its way.
            error = np.minimum(np.maximum(seen - self._values, -self._outlier), self._outlier)
            right, down, turned = (error[0] @ self._solver).tolist()
            x, y, angle = x - cos * right + sin * down, y - sin * right - cos * down, angle - turned
            if math.hypot(right, down, turned * self._radius) < _SETTLED_PX * self._shrunk**2:
                break
        return Pose(x * self._shrunk, y * self._shrunk, angle, float(seen[0] @ self._values[0]))


class _Rings:
    """Finds the angle alone, by correlating circles around the pivot."""

    def __init__(self, detail: Array, pivot: tuple[float, float]) -> None:
        radii = np.linspace(0, 1.4 * radius_of(detail, pivot), _RINGS + 1)[1:, None]
        circles = radii * np.exp(1j * np.arange(_SPOKES) * math.tau / _SPOKES)
        self._points = np.stack([circles.real, circles.imag], axis=2).astype(np.float32)
        self._template = np.fft.rfft(_sample(detail, self._points + np.array(pivot, np.float32))).conj() * radii

    def angle(self, detail: Array, pose: Pose) -> float:
        seen = np.fft.rfft(_sample(detail, self._points + np.array(pose[:2], np.float32)))
        return float(np.fft.irfft((seen * self._template).sum(axis=0)).argmax()) * math.tau / _SPOKES


def radius_of(detail: Array, pivot: tuple[float, float]) -> float:
    """The root-mean-square distance of a template's edges from its pivot."""
    y, x = np.indices(detail.shape)
    return math.sqrt(np.average((x - pivot[0]) ** 2 + (y - pivot[1]) ** 2, weights=detail**2 + 1e-9))


def _sample(detail: Array, points: Array) -> Array:
    return cv2.remap(detail, points, cast(Array, None), cv2.INTER_LINEAR)  # `points` holds both coordinates
