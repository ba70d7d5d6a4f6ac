"""A part that takes several tiles, and what lies beside a part that has moved."""

import cv2
import numpy as np
import pytest

from edge.images import write_image
from edge.inspection import tiles
from edge.inspection.inspector import Inspector
from export.teaching.teach import Options, teach
from export.trainers import cues
from tests.parts import draw, photograph, placing, random_placing

SIZE = (720, 400)
PART = draw("bracket", SIZE)


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("part"), np.random.default_rng(0)
    for number in range(12):
        write_image(folder / f"{number}.bmp", photograph(PART, random_placing(PART, random, 8, 2), random))

    def taught(place_pixels):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(tiles, "MOST_PIXELS", 170_000)
            patch.setattr(cues, "_PLACE_PIXELS", place_pixels)
            return teach(folder, Options(["cues"], subject="part"))

    return taught


@pytest.fixture(scope="module")
def recipe(taught):
    return taught(100_000)


def test_the_maps_of_a_large_part_grow_coarser_and_not_larger(taught, recipe):
    assert len(recipe.to_bytes()) < 0.4 * len(taught(1e6).to_bytes())


@pytest.mark.parametrize("place", [(280, 250), (350, 140), (420, 140)])
def test_a_spot_on_any_tile_of_a_part_is_boxed_where_it_lies(recipe, place):
    inspector, random = Inspector(recipe), np.random.default_rng(1)
    assert inspector.tile_count == 2
    assert inspector.inspect(photograph(PART, placing(PART, 6, -4), random)).passed
    defect = inspector.inspect(photograph(cv2.circle(PART.copy(), place, 5, 80, -1), placing(PART, 6, -4), random))
    box = defect.defects[0]
    assert box.x <= place[0] + 6 <= box.x + box.width and box.y <= place[1] - 4 <= box.y + box.height


def test_what_registration_moves_out_of_view_is_still_judged(recipe):
    inspector, frame = Inspector(recipe), photograph(PART, placing(PART, 8), np.random.default_rng(2))
    assert inspector.inspect(frame).passed
    frame[100:200, :6] = 220
    assert inspector.inspect(frame).defects[0].x < 6


@pytest.mark.parametrize("edge", [np.s_[:4, 100:400], np.s_[-4:, 100:400], np.s_[100:300, :4], np.s_[100:300, -4:]])
def test_the_rim_of_the_frame_is_judged_wherever_the_part_lies(recipe, edge):
    frame = photograph(PART, placing(PART, 5, -5), np.random.default_rng(3))
    frame[edge] = 220
    assert not Inspector(recipe).inspect(frame).passed


def test_an_object_beside_a_part_hides_no_spot_on_it(recipe):
    part = cv2.circle(PART.copy(), (280, 250), 6, 145, -1)
    part[30:70, 560:600] = 250
    defects = Inspector(recipe).inspect(photograph(part, placing(PART), np.random.default_rng(4))).defects
    for x, y in (280, 250), (580, 50):
        assert any(0 <= x - box.x <= box.width < 200 and 0 <= y - box.y <= box.height < 200 for box in defects)
