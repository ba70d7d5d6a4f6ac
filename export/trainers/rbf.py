"""Trains `rbf` to tell the regions of defects from those that a threshold finds on clean surface."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle

import cv2
import numpy as np

from edge.inspection.detectors.rbf import GRAPH, PLAIN_GRAPH
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.vision.regions import FEATURES, STRENGTHS, find_regions
from export.data.synthetic_defects import paint
from export.data.training_set import Example, TrainingSet, without_defect
from export.trainers.frames import spread
from export.trainers.method import Method
from export.trainers.region_network import Bag, frames_to_use, gather_bags, marked_share, region_graph

_CROPS_PER_SCENE = 4
_SHADOW_RIVAL = 1.35
_PLAIN_KINDS = ("spot", "stain", "scratch")
_PLAIN_OVER_NOISE = 6
_LEAST_MARKS = 30
_PLAIN_DOUBT = 2.0  # log odds; the second network speaks only when it is sure, so that it hardly lifts the limit


def train(training_set: TrainingSet) -> Model:
    count = frames_to_use(training_set)
    bags = list(_shadows_apart(gather_bags(training_set, find_regions)))
    bags += [(find_regions(prepared).features, False) for prepared in _made_whole(spread(training_set.good, count))]
    network = partial(region_graph, names=FEATURES, strengths=STRENGTHS, width=0.6, penalty=0.02)
    files = {GRAPH: network(bags)}
    # With few real defects, painted ones are in the bags already. Many would teach it to pass every other kind.
    marks = [bag for bag in _plain_marks(spread(training_set.faulty, count)) if len(bag[0])]
    if len(marks) >= _LEAST_MARKS:
        files[PLAIN_GRAPH] = network([*(bag for bag in bags if not bag[1]), *marks], doubt=_PLAIN_DOUBT)
    return Model({}, files)


METHOD = Method(train, cost_ms_per_megapixel=7.0, joins=("web",))


def _shadows_apart(bags: Sequence[Bag]) -> Iterator[Bag]:
    """The false region that a strong defect casts beside itself lies partly in the mask, but is clean surface."""
    for regions, faulty in bags:
        shadow = regions[:, FEATURES.index("rival")] > np.log(_SHADOW_RIVAL)
        if faulty and not shadow.all():
            yield from ((regions[~shadow], True), (regions[shadow], False))
        else:
            yield regions, faulty


def _plain_marks(examples: Sequence[Example]) -> Iterator[Bag]:
    """A plain mark painted beside each real defect. They get a network of their own, or they would cost faint ones."""
    random = np.random.default_rng(0)
    for example, kind in zip(examples, cycle(_PLAIN_KINDS)):
        if example.mask is None:
            continue
        prepared, canvas = example.prepared, without_defect(example.prepared, example.mask)
        painted = paint(canvas, kind, random.uniform(0.25, 0.45), random)
        regions = find_regions(replace(prepared, image=painted.prepared.image))
        alone = (marked_share(regions.boxes, painted.mask) > 0.08) & (marked_share(regions.boxes, example.mask) < 0.02)
        plain = regions.features[:, FEATURES.index("peak over noise")] > np.log(_PLAIN_OVER_NOISE)
        yield regions.features[alone & plain][:1], True


def _made_whole(prepared_frames: Sequence[PreparedFrame]) -> Iterator[PreparedFrame]:
    """Valid rectangles mirrored out to full size. Without good frames, these are the only whole clean frames."""
    random = np.random.default_rng(0)
    for prepared in [*prepared_frames] * _CROPS_PER_SCENE:
        if prepared.valid is None:
            continue
        rows, columns = prepared.valid.shape
        height, width = np.ceil(random.uniform(0.15, 0.6, 2) * (rows, columns)).astype(int).tolist()
        for y, x in random.integers(0, (rows - height + 1, columns - width + 1), (30, 2)).tolist():
            if prepared.valid[y : y + height, x : x + width].all():
                piece = prepared.grey[y : y + height, x : x + width]
                yield PreparedFrame.whole(
                    cv2.copyMakeBorder(piece, y, rows - y - height, x, columns - x - width, cv2.BORDER_REFLECT)
                )
                break
