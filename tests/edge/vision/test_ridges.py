import cv2
import numpy as np
import pytest
from skimage import filters

from edge.vision.ridges import frangi, measure_regions
from tests.parts import ribbed_part
from tests.textbook_frangi import both_polarities, dark_lines, exact_hessian


@pytest.fixture(scope="module")
def lens():
    return ribbed_part(np.random.default_rng(0), scratch=0.3)[0].astype(np.float32)


@pytest.mark.parametrize(("sigma", "c"), [(3, 5), (0.7, 25)])
def test_the_response_is_the_textbook_one(lens, sigma, c):
    expected = both_polarities(lens, sigma, 1.5, c)
    assert expected.min() < -0.05 < 0.05 < expected.max()
    assert np.abs(frangi(lens, sigma, 1.5, c) - expected).max() < 1e-4


def test_second_differences_stand_in_for_the_exact_derivatives(lens):
    exact = both_polarities(lens, 3, 1.5, 5, hessian=exact_hessian)
    assert np.abs(frangi(lens, 3, 1.5, 5) - exact).max() < 0.08 * exact.max()


@pytest.mark.parametrize("sign", [1, -1])
def test_the_textbook_version_agrees_with_scikit_image(lens, sign):
    theirs = filters.frangi(lens.astype(float), sigmas=[3], beta=1.5, gamma=5, black_ridges=sign > 0)
    ours = dark_lines(sign * lens, 3, 1.5, 5, hessian=exact_hessian, original=True)
    # Where the eigenvalues are equal and opposite, rounding decides the polarity; the borders are filled differently.
    assert np.quantile(np.abs(ours - theirs)[15:-15, 15:-15], 0.999) < 1e-3 * theirs.max()


def test_a_flat_image_gives_no_response():
    assert not frangi(np.full((9, 9), 77, np.float32), 3, 1.5, 5).round(6).any()


def test_regions_are_measured_strongest_first():
    excess = np.zeros((100, 120), np.float32)
    excess[10, 20:61] = 1
    cv2.line(excess, (30, 40), (70, 80), 3.0)
    excess[90, 110] = 0.5
    (diagonal, level), boxes = measure_regions(excess, 2)
    assert diagonal[[0, 1, 2, 5]] == pytest.approx([50, 60, np.pi / 4, 41 * 3**1.5])
    assert level[[0, 1, 2, 3, 5]] == pytest.approx([40, 10, 0, 45 * 5, 41])
    assert level[4] == pytest.approx(45, abs=5)
    assert boxes.tolist() == [[28, 38, 45, 45], [18, 8, 45, 5]]


def test_nothing_marked_gives_no_regions():
    features, boxes = measure_regions(np.zeros((8, 8), np.float32), 5)
    assert features.shape == (0, 6)
    assert boxes.shape == (0, 4)
