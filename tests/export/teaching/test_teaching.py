import shutil

import cv2
import numpy as np
import pytest

from edge.errors import PickglassError
from edge.images import write_image
from edge.inspection.inspector import Inspector
from edge.inspection.verdict import Reason
from edge.recipe.manifest import Box
from export.teaching.teach import Options, teach, teach_again
from tests.parts import draw, photograph, random_placing
from tests.surfaces import board, damaged_board, written
from tests.weaving import flawed_frames, good_frames, write_frames

SIZE = (192, 160)


def names(recipe):
    return [limit.detector for limit in recipe.manifest.detectors]


def rejects(recipe, frames):
    inspector = Inspector(recipe)
    return sum(not inspector.inspect(frame).passed for frame in frames)


def flawed(count=4):
    return [frame for kind in ("hole", "stain", "mispick") for frame, _ in flawed_frames(kind, count, SIZE, seed=5)]


@pytest.fixture(scope="module")
def cloth(tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("cloth"), good=24, size=SIZE)


@pytest.fixture(scope="module")
def recipe(cloth):
    return teach(cloth, Options())


def test_cloth_is_taught_as_a_web_with_projection_first(recipe):
    assert (recipe.manifest.subject, names(recipe)) == ("web", ["projection", "cues"])
    assert rejects(recipe, flawed()) == 12
    assert rejects(recipe, good_frames(100, SIZE, seed=7)) <= 3


def test_teaching_says_how_far_the_limit_can_be_trusted(recipe):
    said = " ".join(recipe.manifest.teaching)
    assert "estimated from 24 good frames" in said
    assert "1,080 false alarms an hour" in said


def test_a_part_is_registered_and_an_empty_belt_is_rejected(tmp_path):
    random, part = np.random.default_rng(0), draw("bracket", (160, 160))

    def shots(image, count):
        return [photograph(image, random_placing(image, random, 6, 4), random) for _ in range(count)]

    recipe = teach(written(tmp_path, shots(part, 20)), Options(frames_per_second=30))
    assert (recipe.manifest.subject, names(recipe)) == ("part", ["cues", "mobilenet_fast"])
    assert rejects(recipe, shots(part, 30)) <= 1
    assert rejects(recipe, shots(cv2.circle(part.copy(), (120, 30), 5, 255, cv2.FILLED), 5)) == 5
    assert Inspector(recipe).inspect(shots(np.full_like(part, part[0, 0]), 1)[0]).reason is Reason.ABSENT


def test_boards_are_found_on_their_belt(tmp_path):
    inspect = Inspector(teach(written(tmp_path, map(board, range(12))), Options(material="pieces"))).inspect
    assert inspect(board(50, left=55, right=585)).passed
    assert inspect(board(51, rows=((0, 130),))).passed
    assert inspect(board(52, rows=())).reason is Reason.NO_MATERIAL
    for name in ("hole", "wane"):
        assert inspect(damaged_board(53, name)[0]).reason is Reason.DEFECT


def test_a_faulty_frame_among_the_good_is_named_and_left_out(cloth, tmp_path):
    folder = shutil.copytree(cloth, tmp_path / "cloth")
    write_image(folder / "good" / "oops.png", flawed_frames("hole", 1, SIZE)[0][0])
    recipe = teach(folder, Options())
    left_out = [line for line in recipe.manifest.teaching if line.startswith("Left out")]
    assert len(left_out) == 1
    assert "oops.png" in left_out[0]
    assert rejects(recipe, flawed()) == 12


def test_defects_that_are_caught_anyway_only_add_their_names(recipe, tmp_path):
    labelled = teach(write_frames(tmp_path, good=24, kinds=("hole", "stain"), each=5, size=SIZE), Options())
    assert labelled.manifest.detectors == recipe.manifest.detectors
    hole = flawed_frames("hole", 1, SIZE, seed=9)[0][0]
    assert Inspector(labelled).inspect(hole).defects[0].kind == "hole"

    again = teach_again(tmp_path / "good", Options(), labelled)
    assert again.manifest.revision == 2
    assert Inspector(again).inspect(hole).defects[0].kind == "hole"


def test_region_and_ignore_mask_decide_what_is_judged(cloth):
    ignored = ((40, 0), (100, 0), (100, 60), (40, 60))
    inspect = Inspector(teach(cloth, Options(region=Box(40, 0, 152, 160), ignore=(ignored,)))).inspect
    frame = good_frames(1, SIZE, seed=3)[0]
    outside, masked, seen = (
        inspect(cv2.circle(frame.copy(), centre, 6, 0, cv2.FILLED)) for centre in ((15, 80), (70, 30), (150, 110))
    )
    assert outside.passed
    assert masked.passed
    box = seen.defects[0]
    assert box.x <= 150 <= box.x + box.width <= 170
    assert box.y <= 110 <= box.y + box.height <= 130


def test_a_kind_that_was_not_taught_cannot_be_accepted(cloth):
    with pytest.raises(PickglassError, match="cannot accept 'slub'"):
        teach(cloth, Options(accept=("slub",)))
