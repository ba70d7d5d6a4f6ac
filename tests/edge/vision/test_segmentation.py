import cv2
import numpy as np
import pytest

from edge.inspection.detectors.evidence import Spot
from edge.inspection.prepare import PreparedFrame
from edge.vision.defect_features import FEATURES, describe
from edge.vision.segmentation import background, geometry, optimal_threshold
from tests.surfaces import strip


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_is_the_textbook_one(seed):
    random = np.random.default_rng(seed)
    pixels = np.r_[random.normal(70, 12, 3000), random.normal(random.uniform(130, 200), 15, 400)].astype(np.uint8)
    textbook = 90.0
    for _ in range(8):
        textbook = (pixels[pixels <= textbook].mean() + pixels[pixels > textbook].mean()) / 2
    assert optimal_threshold(np.bincount(pixels, minlength=256), 90) == pytest.approx(textbook)


def test_the_area_is_that_of_the_polygon_through_the_boundary_pixels():
    area, complexity = geometry(np.array(11 * 21), np.array(60))
    assert area == 10 * 20
    assert complexity == pytest.approx(60**2 / (4 * np.pi * 200))


def test_what_is_not_valid_does_not_reach_the_background():
    image, valid = np.full((96, 96), 120, np.uint8), np.full((96, 96), 255, np.uint8)
    image[:, :50], valid[:, :50] = 250, 0
    assert np.abs(background(image, valid, 4, 7, (0, 3)).astype(int) - 120).max() <= 1


def test_a_defects_features_are_its_true_measures():
    image = cv2.rectangle(np.full((160, 160), 120, np.uint8), (75, 50), (84, 109), (56,), cv2.FILLED)
    found = dict(zip(FEATURES, describe(PreparedFrame.whole(image), Spot(71, 46, 18, 68, 0)), strict=True))
    assert np.exp([found["area"], found["length"], found["thickness"]]) == pytest.approx([531, 60, 10], rel=0.06)
    assert np.exp(found["contrast"]) == pytest.approx(np.log(2), rel=0.15)
    assert found["polarity"] == 0 and found["uprightness"] > 0.9


@pytest.mark.parametrize(("wavelength", "angle"), [(3, 0), (6, 45), (6, 90), (12, 135)])
def test_each_gabor_feature_answers_to_its_own_wave(wavelength, angle):
    y, x = np.indices((96, 96))
    wave = np.sin(2 * np.pi * (x * np.cos(np.radians(angle)) + y * np.sin(np.radians(angle))) / wavelength)
    values = describe(PreparedFrame.whole((120 + 30 * wave).astype(np.uint8)), Spot(40, 40, 16, 16, 0))
    gabor = {name: value for name, value in zip(FEATURES, values, strict=True) if name.startswith("Gabor")}
    assert max(gabor, key=gabor.get) == f"Gabor {wavelength} px {angle} degrees"


@pytest.mark.parametrize("box", [(0, 0, 600, 400), (599.5, 399.5, 0.5, 0.5), (-5, 200, 700, 1), (0, 0, 1, 400)])
def test_any_box_can_be_described(box):
    for image in (strip(0, (600, 400)), np.zeros((400, 600, 3), np.uint8)):
        assert np.isfinite(describe(PreparedFrame.whole(image), Spot(*box, 0))).all()
