import math
import time
from dataclasses import dataclass

import cv2
import numpy as np
import pytest

from edge.inspection.detectors import Detector
from edge.inspection.detectors.evidence import Spot, Spots
from edge.inspection.inspector import Inspector
from edge.inspection.regions import MAX_REGIONS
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
class Scripted(Detector):
    """A detector whose limit is 2. Its spots lie apart, and masked ones are gone."""

    raws: list
    takes_s: float = 0

    def detect(self, prepared):
        time.sleep(self.takes_s)
        spots = [Spot(8 + 20 * (n % 7), 8 + 20 * (n // 7), 4, 4, raw) for n, raw in enumerate(self.raws)]
        return Spots([spot for spot in spots if prepared.valid is None or prepared.valid[spot.y, spot.x]])


class AllSlubs:
    def name_whole(self, prepared, spot, accept):
        return "slub"


def scripted(recipe, *detectors, accept=()):
    inspector = Inspector(recipe.revised("for a test", accept=accept))
    inspector.scanner.detectors = [(Limit(f"scripted {n}", 1, 2), each) for n, each in enumerate(detectors)]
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


def test_past_the_deadline_no_detector_passes_a_frame_for_those_that_were_skipped(recipe):
    inspector = scripted(recipe, Scripted([1], takes_s=0.4), Scripted([1]))
    assert inspector.inspect(FRAME, deadline=time.monotonic() + 0.3).reason is Reason.LATE


def test_with_no_time_to_look_again_all_that_is_over_the_limit_gets_a_box(recipe):
    inspector = scripted(recipe, Scripted([50, 2.2], takes_s=0.4))
    verdict = inspector.inspect(FRAME, deadline=time.monotonic() + 0.3)
    assert [defect.score for defect in verdict.defects] == pytest.approx([25, 1.1]) and verdict.hurried


def test_an_accepted_defect_passes_only_after_a_look_behind_it(recipe):
    inspector = scripted(recipe, Scripted([50], takes_s=0.4), accept=("slub",))
    assert inspector.inspect(FRAME, deadline=time.monotonic() + 0.3).reason is Reason.LATE


def test_the_score_is_proportional_to_the_sensitivity(recipe):
    score = Inspector(recipe).inspect(FRAME).score
    verdict = Inspector(recipe.revised("keener", sensitivity=1.1 / score)).inspect(FRAME)
    assert verdict.score == pytest.approx(1.1)
    assert (verdict.reason, verdict.defects[0].score) == (Reason.DEFECT, pytest.approx(1.1))


def test_accepted_defects_pass_unless_there_are_too_many_to_grade(recipe):
    verdict = scripted(recipe, Scripted([5, 3]), accept=("slub",)).inspect(FRAME)
    assert verdict.passed
    assert [(defect.kind, defect.accepted) for defect in verdict.defects] == [("slub", True)] * 2
    assert not scripted(recipe, Scripted([3] * (MAX_REGIONS + 1)), accept=("slub",)).inspect(FRAME).passed
