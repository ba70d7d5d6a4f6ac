import math
import time
from dataclasses import dataclass

import cv2
import numpy as np
import pytest

from edge.inspection.anomaly_map import MAX_SPOTS, HeatMap, Spot, Spots
from edge.inspection.inspector import Inspector
from edge.inspection.verdict import UNJUDGED_SCORE, Reason
from edge.recipe.manifest import Limit
from export.teaching.teach import Options, teach
from tests.weaving import good_frames, write_frames

SIZE = (160, 128)
FRAME = good_frames(1, SIZE, seed=4)[0]


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return teach(write_frames(tmp_path_factory.mktemp("cloth"), good=6, size=SIZE), Options(["projection"]))


@dataclass
class Scripted:
    """A detector whose limit is 2."""

    raws: list
    takes_s: float = 0

    def detect(self, prepared):
        time.sleep(self.takes_s)
        return Spots([Spot(10, 20, 5, 5, raw) for raw in self.raws])


class AllSlubs:
    def name(self, prepared, spots):
        return ["slub"] * len(spots)


def scripted(recipe, *detectors, accept=()):
    inspector = Inspector(recipe.revised("for a test", accept=accept))
    inspector.detectors = [(Limit("scripted", 1, 2), detector) for detector in detectors]
    inspector._classifier = AllSlubs()
    return inspector


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (FRAME[:100], Reason.WRONG_SIZE),
        (np.zeros_like(FRAME), Reason.BLACK),
        (np.full_like(FRAME, 255), Reason.SATURATED),
        (cv2.GaussianBlur(FRAME, (0, 0), 4), Reason.BLURRED),
        (np.full(FRAME.shape, np.nan), Reason.NOT_A_NUMBER),
    ],
)
def test_a_frame_that_cannot_be_judged_is_rejected_with_its_reason(recipe, frame, reason):
    verdict = Inspector(recipe).inspect(frame)
    assert (verdict.passed, verdict.reason, verdict.score) == (False, reason, UNJUDGED_SCORE)


def test_a_file_may_be_a_little_off_size_but_a_camera_may_not(recipe):
    frame = cv2.resize(FRAME, (162, 129))
    assert Inspector(recipe).inspect(frame).reason in (None, Reason.DEFECT)
    assert Inspector(recipe).inspect(frame, exact_size=True).reason is Reason.WRONG_SIZE


def test_a_detector_that_gives_nan_rejects(recipe):
    assert scripted(recipe, Scripted([1]), Scripted([1, math.nan])).inspect(FRAME).reason is Reason.NOT_A_NUMBER


@pytest.mark.parametrize(("first", "reason"), [(1, Reason.LATE), (3, Reason.DEFECT)])
def test_past_the_deadline_the_first_detector_may_reject_but_never_pass(recipe, first, reason):
    inspector = scripted(recipe, Scripted([first], takes_s=0.4), Scripted([1]))
    assert inspector.inspect(FRAME, deadline=time.monotonic() + 0.3).reason is reason


def test_the_score_is_proportional_to_the_sensitivity(recipe):
    score = Inspector(recipe).inspect(FRAME).score
    verdict = Inspector(recipe.revised("keener", sensitivity=1.1 / score)).inspect(FRAME)
    assert verdict.score == pytest.approx(1.1)
    assert (verdict.reason, verdict.defects[0].score) == (Reason.DEFECT, pytest.approx(1.1))


def test_accepted_defects_pass_unless_there_are_too_many_to_grade(recipe):
    verdict = scripted(recipe, Scripted([5, 3]), accept=("slub",)).inspect(FRAME)
    assert verdict.passed
    assert [(defect.kind, defect.accepted) for defect in verdict.defects] == [("slub", True)] * 2
    assert not scripted(recipe, Scripted([3] * (MAX_SPOTS + 1)), accept=("slub",)).inspect(FRAME).passed


def test_a_heat_map_boxes_the_upper_half_of_each_hill():
    heat = np.zeros((8, 10), np.float32)
    heat[2, 1:5], heat[6, 8] = (2, 9, 8, 2), 3
    assert HeatMap(heat, (0, 0, 40, 32)).spots(1) == [Spot(8, 8, 8, 4, 9), Spot(32, 24, 4, 4, 3)]
