import cv2
import numpy as np
import pytest

from edge.vision.hyperboxes import Growth, Surface, contract, fine_tune, likeness, segment

BROWN, BLUE = (0.8, 0.7, 0.5), (-0.2, 0.5, 0.9)


def surface(*patches):
    contrast = np.zeros((60, 100, 3), np.float32)
    for (left, top, right, bottom), colour in patches:
        contrast[top:bottom, left:right] = colour
    return Surface(contrast, cv2.transform(contrast, np.full((1, 3), 1 / 3)))


def test_a_boxs_colour_is_the_mean_of_its_pixels():
    contrast = np.random.default_rng(0).random((20, 30, 3), np.float32)
    found = Surface(contrast, contrast[..., 0].copy())
    assert found.colour(3, 5, 30, 11) == pytest.approx(contrast[5:11, 3:].mean(axis=(0, 1)), abs=1e-5)
    assert found.darkness(3, 5, 30, 11) == pytest.approx(contrast[5:11, 3:, 0].mean(), abs=1e-5)


def test_likeness_is_a_z_function():
    values = [likeness((1, 0, 0), (1 - step, 0, 0), 0.4) for step in (0, 0.1, 0.2, 0.3, 0.4, 0.9)]
    assert values == pytest.approx([1, 0.875, 0.5, 0.125, 0, 0], abs=1e-6)


def test_expansion_joins_seeds_within_reach_only():
    wood, no_tuning = surface(((10, 10, 60, 30), BROWN)), Growth(reach=6, share=2, gap=0)
    assert segment([(12, 12), (16, 15), (20, 19), (40, 12)], wood, no_tuning) == [[12, 12, 21, 20], [40, 12, 41, 13]]


def test_expansion_and_merging_stop_at_another_colour():
    knot, stain = [10, 10, 20, 20], [20, 10, 30, 20]
    wood = surface((knot, BROWN), (stain, BLUE))
    assert segment([(18, 15), (21, 15)], wood, Growth(share=0.9, tolerance=0.5))[0] == knot
    assert len(segment([(18, 15), (21, 15)], wood, Growth(share=0.9, tolerance=0.5))) == 2


def test_contraction_removes_an_overlap_the_cheapest_way():
    first, second = [0, 0, 12, 20], [8, 5, 30, 25]
    contract(first, second)
    assert (first, second) == ([0, 0, 10, 20], [10, 5, 30, 25])


@pytest.mark.parametrize("defect", [[20, 10, 67, 41], [0, 0, 3, 60], [95, 55, 100, 60]])
@pytest.mark.parametrize("sign", [1, -1])
def test_fine_tuning_encloses_the_defect(defect, sign):
    x, y = defect[0] + 1, defect[1] + 2
    assert fine_tune([x, y, x + 1, y + 1], surface((defect, np.multiply(BROWN, sign))), 0.9) == defect


def test_close_boxes_of_like_colour_merge():
    wood = surface(((10, 10, 30, 20), BROWN), ((38, 10, 50, 20), BROWN))
    assert segment([(12, 15), (48, 15)], wood, Growth(gap=8)) == [[10, 10, 50, 20]]
    assert len(segment([(12, 15), (48, 15)], wood, Growth(gap=7))) == 2
