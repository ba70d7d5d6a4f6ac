"""The Frangi filter, and the shapes of the regions that it leaves."""

import cv2
import numpy as np

from edge.images import Array

_JOIN = np.ones((5, 5), np.uint8)
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_STRIP_PIXELS = 2**15  # the dozen passes over a strip then stay in the cache


def frangi(grey: Array, sigma: float, beta: float, c: float) -> Array:
    """Both polarities of a float32 image in one: up to +1 on dark lines, down to -1 on bright ones.

    The Hessian's eigenvalues are (trace ± gap) / 2, so the larger one has the sign of the trace.
    """
    smooth = cv2.GaussianBlur(grey, (2 * int(3.5 * sigma + 0.5) + 1,) * 2, sigma, borderType=cv2.BORDER_REFLECT)
    smooth = cv2.copyMakeBorder(smooth, 1, 1, 1, 1, cv2.BORDER_REFLECT)
    response = np.empty_like(grey)
    rows = max(_STRIP_PIXELS // grey.shape[1], 8)
    for top in range(0, len(grey), rows):
        strip = smooth[top : top + rows + 2]
        across, down = strip[1:-1, :-2] + strip[1:-1, 2:], strip[:-2, 1:-1] + strip[2:, 1:-1]
        slope = strip[:, 2:] - strip[:, :-2]
        trace = cv2.scaleAdd(strip[1:-1, 1:-1], -4, across + down)
        gap, size = cv2.magnitude(across - down, (slope[2:] - slope[:-2]) * 0.5), np.abs(trace)
        blobness = (size - gap) / (size + gap + 1e-12)
        line = cv2.exp(blobness * blobness * (-0.5 / beta**2))
        structure = 1 - cv2.exp(trace * trace * (-0.5 / c**2))
        np.copysign(line * structure, trace, out=response[top : top + rows])
    return response


def measure_regions(excess: Array, most: int) -> tuple[Array, Array]:
    """The strongest 8-connected regions where `excess` is positive: their features, and their boxes.

    Features: centroid x and y, angle in radians, area, skeleton length, and strength: the sum of `excess`
    to the power 1.5, which lets a small sharp flaw weigh as much as a long faint one.
    Regions are grown by two pixels first, which joins the pieces of a scratch that crosses ribs.
    """
    marked = cv2.dilate((excess > 0).view(np.uint8), _JOIN)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(marked, connectivity=8)
    pixels = np.flatnonzero(marked.view(bool))
    label: Array = labels.ravel()[pixels] - 1
    y, x = np.divmod(pixels, marked.shape[1])
    depth = cv2.distanceTransform(marked, cv2.DIST_L1, 3, dstType=cv2.CV_8U)
    on_skeleton = depth.ravel()[pixels] >= cv2.dilate(depth, _CROSS).ravel()[pixels]

    def total(values: Array | None) -> Array:
        return np.bincount(label, values, count - 1)

    area, strength = total(None), total(np.maximum(excess.ravel()[pixels], 0) ** 1.5)
    centre_x, centre_y = total(x) / area, total(y) / area
    dx, dy = x - centre_x[label], y - centre_y[label]
    angle = np.arctan2(2 * total(dx * dy), total(dx * dx - dy * dy)) / 2
    chosen = np.argsort(-strength, kind="stable")[:most]
    features = np.stack([centre_x, centre_y, angle, area, total(on_skeleton), strength], axis=1)[chosen]
    return features.astype(np.float32), stats[1:][chosen, :4]
