"""Trains `rbf` to tell the regions of defects from those that a threshold finds on clean surface."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from edge.detectors.rbf import GRAPH
from edge.recipe import Model
from edge.regions import FEATURES, STRENGTHS, find_regions
from edge.scene import Scene
from export.lesson import Lesson
from export.region_network import Bag, frames_to_use, gather_bags, region_graph
from export.trainers.frames import spread

COST_MS_PER_MEGAPIXEL = 7.0
_CROPS_PER_SCENE = 4
_SHADOW_RIVAL = 1.35


def train(lesson: Lesson) -> Model:
    bags = list(_shadows_apart(gather_bags(lesson, find_regions)))
    bags += [(find_regions(scene).features, False) for scene in _made_whole(spread(lesson.good, frames_to_use(lesson)))]
    return Model({}, {GRAPH: region_graph(bags, FEATURES, STRENGTHS, width=0.6, penalty=0.02)})


def _shadows_apart(bags: Sequence[Bag]) -> Iterator[Bag]:
    """The false region that a strong defect casts beside itself lies partly in the mask, but is clean surface."""
    for regions, faulty in bags:
        shadow = regions[:, FEATURES.index("rival")] > np.log(_SHADOW_RIVAL)
        if faulty and not shadow.all():
            yield from ((regions[~shadow], True), (regions[shadow], False))
        else:
            yield regions, faulty


def _made_whole(scenes: Sequence[Scene]) -> Iterator[Scene]:
    """Valid rectangles mirrored out to full size. Without good frames, these are the only whole clean scenes."""
    random = np.random.default_rng(0)
    for scene in [*scenes] * _CROPS_PER_SCENE:
        if scene.valid is None:
            continue
        rows, columns = scene.valid.shape
        height, width = np.ceil(random.uniform(0.15, 0.6, 2) * (rows, columns)).astype(int).tolist()
        for y, x in random.integers(0, (rows - height + 1, columns - width + 1), (30, 2)).tolist():
            if scene.valid[y : y + height, x : x + width].all():
                piece = scene.grey[y : y + height, x : x + width]
                yield Scene.whole(
                    cv2.copyMakeBorder(piece, y, rows - y - height, x, columns - x - width, cv2.BORDER_REFLECT)
                )
                break
