from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.inspection.detectors import load_detector
from edge.inspection.detectors.evidence import pixels_of
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from export.data.training_set import TrainingSet
from export.trainers.frangi import train
from export.trainers.frangi_graphs import neighbour_graph
from tests.benchmarks.papers_parts import ribbed_rates
from tests.hills import spots_over
from tests.parts import ribbed_part


def lenses(count, seed, scratch=0.0):
    """(scene, mask) pairs, in one pose."""
    random = np.random.default_rng(seed)
    parts = [ribbed_part(random, scratch=scratch, shift_px=0, degrees=0) for _ in range(count)]
    return [(PreparedFrame.whole(image), mask) for image, mask in parts]


def taught(prepared_frames):
    return load_detector("frangi", train(TrainingSet(prepared_frames, registered=True)))


@pytest.fixture(scope="module")
def good():
    return [prepared for prepared, _ in lenses(25, seed=0)]


@pytest.fixture(scope="module")
def detector(good):
    return taught(good[:15])


@pytest.fixture(scope="module")
def worst_good(detector, good):
    return max(detector.detect(prepared).peak for prepared in good[15:])


@pytest.mark.parametrize("count", [4, 15])
def test_dark_and_bright_scratches_outscore_good_parts_and_are_located(good, count):
    detector = taught(good[:count])
    limit = max(detector.detect(prepared).peak for prepared in good[15:])
    for prepared, mask in lenses(10, seed=1, scratch=0.2):
        strongest = spots_over(detector, prepared, limit)[0]
        assert mask[pixels_of(strongest)].any()
        assert max(strongest.width, strongest.height) < 100


def test_missing_ribs_are_not_explained_away(detector, good, worst_good):
    image = good[-1].image.copy()
    image[90:150, 70:130] = cv2.blur(image, (15, 15))[90:150, 70:130]
    assert detector.detect(PreparedFrame.whole(image)).peak > 1.2 * worst_good


def test_ignored_areas_are_not_judged(detector, worst_good):
    ((prepared, mask),) = lenses(1, seed=2, scratch=0.3)
    valid = ~cv2.dilate(mask, np.ones((21, 21), np.uint8))
    on_scratch = [
        [spot for spot in spots_over(detector, each, worst_good) if mask[pixels_of(spot)].any()]
        for each in (prepared, replace(prepared, valid=valid))
    ]
    assert list(map(bool, on_scratch)) == [True, False]


def test_a_scratched_teaching_part_does_not_excuse_its_own_scratch(good):
    ((scratched, _),) = lenses(1, seed=3, scratch=0.2)
    detector = taught([good[0], scratched, *good[1:15]])
    assert detector.detect(scratched).peak > max(detector.detect(prepared).peak for prepared in good[15:])


def test_a_region_s_angle_wraps_at_180_degrees():
    def region(degrees):
        return [10, 10, np.radians(degrees), 20, 10, 5]

    graph = Graph(neighbour_graph(np.array([region(89)]), np.ones(7)))
    ((near, far),) = graph(np.array([region(-89), region(0)], np.float32))
    assert (near, far) == pytest.approx((2 * np.sin(np.radians(2)), 2), abs=1e-3)


@pytest.mark.parametrize("shape", [(8, 8), (33, 250)])
def test_one_blank_frame_is_enough_to_teach_from(shape):
    blank = np.full(shape, 100, np.uint8)
    detector = taught([PreparedFrame.whole(blank)])
    assert detector.detect(PreparedFrame.whole(blank)).peak == 0
    assert detector.detect(PreparedFrame.whole(cv2.line(blank.copy(), (0, 0), (7, 7), 40))).peak > 1


def test_training_repeats_exactly(good):
    assert train(TrainingSet(good[:3])) == train(TrainingSet(good[:3]))


def test_a_taught_recipe_finds_faint_scratches_on_parts_that_move(tmp_path):
    false_rejects, found = ribbed_rates(tmp_path, seed=0, count=25, contrasts=[0.15])
    assert false_rejects <= 0.08
    assert found[0.15] >= 0.9
