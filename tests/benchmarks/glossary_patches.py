"""The protocol of Zhou et al. for the gabor detector: patches of 32 px at stride 10, one model for each fabric.

A patch is faulty if it holds one masked pixel. Nothing is scaled or fitted with a label in view.
"""

from collections import defaultdict

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.inspection.detectors.gabor import CELL_PX, PATCH_PX, GaborDetector, describe
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from export.onnx.networks import dense_graph
from export.trainers import gabor
from export.trainers.gabor_bank import FEATURES, filter_graph
from tests.benchmarks.common import Row

STRIDE_PX = 10
DEGREES = (0.02, 0.05, 0.2, 2, 5)

OURS = "recall at no false alarm, patches split at random"
BY_REGION = "  patches split by region"
PUBLISHED = {OURS: "0.895"} | {f"  turned by {degrees} degrees": "falls with angle" for degrees in DEGREES}
NOTES = {
    OURS: "The paper's 31 fabrics. Its code scales the two classes apart, which leaks the label; ours does not. "
    "A held-out patch overlaps taught ones, which flatters every method, and four neighbours more than one.",
    BY_REGION: "No taught patch shares a pixel with a tested one. This is nearer to what a line sees.",
}


def gabor_rows(fabrics):
    filters, results = Graph(filter_graph()), defaultdict(list)
    for seed, (grey, mask) in enumerate(fabrics):
        for measure, value in trial(grey, mask, filters, np.random.default_rng(seed)):
            results[measure].append(value)
    for measure, values in results.items():
        yield Row("gabor", measure, PUBLISHED.get(measure, "-"), f"{np.mean(values):.3f}", NOTES.get(measure, ""))
        if measure == OURS:
            yield Row("gabor", "  every second fabric, on which nothing was tuned", "-", f"{np.mean(values[1::2]):.3f}")


def trial(grey, mask, filters, random):
    features, faulty = patch_features(grey, filters), touched(mask)
    good = random.permutation(np.flatnonzero(~faulty))
    held, taught = good[: len(good) // 10], features[good[len(good) // 10 :]]

    def recall(detector, features=features, faulty=faulty, held=held):
        return np.mean(detector.ratios(features[faulty]) > detector.ratios(features[held]).max())

    ours = GaborDetector(gabor.assemble(taught, gabor.fit_encoder(taught)))
    yield OURS, recall(ours)
    yield (
        "  with the paper's single neighbour",
        recall(GaborDetector(gabor.assemble(taught, gabor.fit_encoder(taught), 1))),
    )
    for name, axes in (("hand-crafted features", np.eye(FEATURES)), ("PCA to 90", principal_axes(taught)[:, :90])):
        encoder = dense_graph([(axes, np.zeros(axes.shape[1]))], name)
        yield f"  with {name} in place of the code", recall(GaborDetector(gabor.assemble(taught, encoder)))
    yield "  recall at the paper's threshold, 1.05", np.mean(ours.ratios(features[faulty]) > gabor.LEAST_LIMIT)
    yield "  false alarms at that threshold", np.mean(ours.ratios(features[held]) > gabor.LEAST_LIMIT)

    band, apart = split_by_region(faulty, random)
    regional = GaborDetector(gabor.assemble(features[apart], gabor.fit_encoder(features[apart])))
    yield BY_REGION, recall(regional, held=band)

    for degrees in DEGREES:
        whole = ~touched(turn(np.full_like(mask, 255), degrees, cv2.INTER_NEAREST) == 0)
        moved = touched(turn(mask, degrees, cv2.INTER_NEAREST))
        turned = patch_features(turn(grey, degrees, cv2.INTER_LANCZOS4), filters)
        yield f"  turned by {degrees} degrees", recall(ours, turned, moved & whole, held[(whole & ~moved)[held]])


def patch_features(grey, filters):
    """The graph's patches lie 8 px apart, so it runs on 16 shifts of the picture to give those 10 px apart."""
    starts = np.arange(0, len(grey) - PATCH_PX + 1, STRIDE_PX)
    features = np.empty((len(starts), len(starts), FEATURES), np.float32)
    for down in np.unique(starts % CELL_PX):
        for across in np.unique(starts % CELL_PX):
            shifted = grey[down : -(-down % CELL_PX) or None, across : -(-across % CELL_PX) or None]
            found, grid = describe(PreparedFrame.whole(shifted), filters)
            rows, columns = starts % CELL_PX == down, starts % CELL_PX == across
            cells = np.ix_(starts[rows] // CELL_PX, starts[columns] // CELL_PX)
            features[np.ix_(rows, columns)] = found.reshape(*grid.shape, FEATURES)[cells]
    return features.reshape(-1, FEATURES)


def touched(mask):
    return sliding_window_view(mask, (PATCH_PX, PATCH_PX))[::STRIDE_PX, ::STRIDE_PX].any(axis=(2, 3)).ravel()


def principal_axes(features):
    return np.linalg.eigh(np.cov(features, rowvar=False))[1][:, ::-1]


def split_by_region(faulty, random):
    """A band that holds a tenth of the good patches, and the good patches that overlap no tested one."""
    good = np.flatnonzero(~faulty)
    band = good[random.integers(len(good) - len(good) // 10) :][: len(good) // 10]
    tested = faulty.astype(np.uint8)
    tested[band] = 1
    reach = np.ones((2 * (PATCH_PX // STRIDE_PX) + 1,) * 2, np.uint8)
    near = cv2.dilate(tested.reshape(round(len(faulty) ** 0.5), -1), reach)
    return band, random.permutation(np.flatnonzero(near == 0))


def turn(image, degrees, interpolation):
    matrix = cv2.getRotationMatrix2D(((len(image) - 1) / 2,) * 2, degrees, 1)
    border = cv2.BORDER_CONSTANT if interpolation == cv2.INTER_NEAREST else cv2.BORDER_REFLECT
    return cv2.warpAffine(image, matrix, image.shape[::-1], flags=interpolation, borderMode=border)
