"""Fits `fmmis`: which colours make a seed, how boxes grow, and which boxes are defects rather than grain."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np
from msgspec.structs import replace

from edge.images import Array
from edge.inspection.detectors.fmmis import FEATURES, GRAPH, STRENGTHS, FmmisSettings, Seeded, colour_contrast
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.vision.hyperboxes import Growth
from export.data.training_set import Example, TrainingSet
from export.trainers.frames import spread
from export.trainers.method import Method
from export.trainers.region_network import examples_of, frames_to_use, gather_bags, region_graph

GOOD_SEEDS = 16
_CHANNELS = [(1 / 3, 1 / 3, 1 / 3), (0.0, 0.5, 0.5), (0.0, 0.0, 1.0), (0.0, 1.0, 0.0), (1.0, 0.0, 0.0)]
_CHOICES = {
    "margin": (0.5, 1.0, 1.5),
    "share": (0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6),
    "tolerance": (0.25, 0.5, 0.75, 1.0),
    "reach": (4.0, 6.0, 10.0, 16.0),
    "gap": (0, 2, 5),
}


def train(training_set: TrainingSet) -> Model:
    count = frames_to_use(training_set, 0.14)
    good, examples = spread(training_set.good, count), examples_of(training_set, count)
    settings = _fit_colours(good, examples)
    # Enough seeds that clear wood has some too; each one more costs time.
    levels = [Seeded(prepared, settings).levels[:GOOD_SEEDS].min(initial=100) for prepared in good]
    settings = replace(settings, seed_level=float(np.median(levels)))
    # The search is slow and only shapes the boxes, so the folds of one teaching share its result.
    if (key := (Growth, bool(training_set.faulty))) not in training_set.cache:
        training_set.cache[key] = _fit_growth(examples, settings)
    settings = replace(settings, growth=training_set.cache[key])
    bags = gather_bags(training_set, lambda prepared: Seeded(prepared, settings).regions(settings.growth))
    return Model.of(settings, {GRAPH: region_graph(bags, FEATURES, STRENGTHS, width=1.0, penalty=1.0)})


METHOD = Method(
    train, cost_ms_per_megapixel=4.0, looks_for="patches of another colour", joins=("boards",), usual_spread=0.03
)


def true_boxes(mask: Array) -> Array:
    """The bounding rectangle of each marked defect: x, y, width, height."""
    return cv2.connectedComponentsWithStats(mask)[2][1:, :4]


def overlaps(first: Array, second: Array) -> Array:
    """Intersection over union, for each pair of boxes."""
    a, b = first[:, None], second[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = sides.clip(0).prod(axis=2)
    ratios: Array = shared / (a[..., 2:].prod(axis=2) + b[..., 2:].prod(axis=2) - shared)
    return ratios


def _fit_colours(good: Sequence[PreparedFrame], examples: Sequence[Example]) -> FmmisSettings:
    """The mix of channels in which defects most often outdo the darkest grain of good frames."""

    def extremes(prepared: PreparedFrame, mask: Array | None = None) -> list[tuple[float, float]]:
        contrast = cv2.GaussianBlur(colour_contrast(prepared)[0], (3, 3), 0)
        mask = None if mask is None else cv2.resize(mask, contrast.shape[1::-1])
        return [cv2.minMaxLoc(cv2.transform(contrast, np.array([mix])), mask)[:2] for mix in _CHANNELS]

    clear = np.array([extremes(prepared) for prepared in good])
    faulty = np.array([extremes(example.prepared, example.mask) for example in examples])
    best = int((faulty[:, None, :, 1] > clear[None, :, :, 1]).mean(axis=(0, 1)).argmax())
    brightest, darkest = np.median(np.abs(clear[:, best]), axis=0) + 0.01
    return FmmisSettings(_CHANNELS[best], bright=float(min(darkest / brightest, 1.0)))


def _fit_growth(examples: Sequence[Example], settings: FmmisSettings) -> Growth:
    """One parameter at a time, twice over, for the best overlap with the marked defects' rectangles."""
    marked = [(Seeded(e.prepared, settings), true_boxes(e.mask)) for e in examples if e.mask is not None]

    @cache
    def overlap(growth: Growth) -> float:
        return sum(
            overlaps(truth, seeded.regions(growth).boxes).max(axis=1, initial=0).sum() for seeded, truth in marked
        )

    growth = settings.growth
    for name, values in [*_CHOICES.items()] * 2:
        growth = max([growth, *(replace(growth, **{name: value}) for value in values)], key=overlap)
    return growth
