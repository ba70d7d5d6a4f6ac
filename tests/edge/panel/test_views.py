"""What the pages compute, without a unit or a browser."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from edge.inspection.verdict import Defect, Reason, Verdict
from edge.line.messages import FrameRef, Latency, Place, Status
from edge.line.problems import Problem, ProblemKind
from edge.panel.focus_exposure import measure
from edge.panel.headline import ADVICE, headline, shown_outcome
from edge.panel.live_view import Shared
from edge.panel.pictures import LIVE_PIXELS, annotated
from edge.panel.rendering import render_part
from edge.panel.roll_map import lay_out
from edge.recipe.archive import load_recipe
from edge.records.frame_file import Snapshot
from edge.records.rolls import RollReport
from edge.records.rows import Flaw, Roll, Stretch, Totals
from tests.edge.records.feeding import finding, outcome
from tests.weaving import good_frames


def status(**fields):
    return Status(**{"run": "a", "at": 100.0, "state": "ready", "latency": Latency(100)} | fields)


def flaw(along, length=10.0, across=250.0, score=2.0):
    return Flaw(1, 1, 0.0, score, None, False, Place(along, across, length, 10.0))


def test_every_reason_has_a_cause_and_a_cure():
    assert set(ADVICE) == set(Reason)


def test_a_reject_stays_long_enough_to_be_seen():
    rejected, passed = outcome(1, findings=(finding(kind="hole"),), at=99.5), outcome(2, at=99.9)
    fresh = status(last=passed, last_reject=rejected)
    assert shown_outcome(fresh) is rejected
    assert (headline(fresh).word, headline(fresh).cause) == ("Reject", "a defect was found: hole")
    assert headline(status(last=passed, last_reject=rejected, at=102.0)).word == "Pass"
    assert headline(status(last=passed, last_reject=rejected, at=200.0)).word == "Ready"


def test_a_frame_with_one_rejected_lane_is_never_shown_as_a_pass():
    same = {"at": 95.0, "frame": FrameRef(0, 1)}
    assert headline(status(last=outcome(2, **same), last_reject=outcome(1, Reason.DEFECT, **same))).word == "Reject"


@pytest.mark.parametrize(
    "trouble",
    [
        {"state": "fault", "faults": (Problem(ProblemKind.CAMERA, "it is lost", "plug it in"),)},
        {"state": "no recipe", "faults": (Problem(ProblemKind.RECIPE, "it is damaged", "deploy it again"),)},
        {"state": "stopped"},
    ],
)
def test_trouble_outranks_the_last_pass(trouble):
    shown = headline(status(last=outcome(1, at=100.0), **trouble))
    assert shown.tone == "fault" and shown.cause and shown.cure


def test_many_viewers_share_one_making():
    made = []
    shared = Shared(lambda: made.append(1) or len(made), seconds=3600)
    assert made == []
    with ThreadPoolExecutor(10) as pool:
        assert set(pool.map(lambda _: shared.get(), range(100))) == {1}


def test_one_reject_never_rounds_to_a_full_yield():
    assert "99.9%" in render_part("parts.html", "totals", Totals(100_000, {"defect": 1}))


def test_a_large_frame_shrinks_with_its_defect_in_place():
    verdict = Verdict(Reason.DEFECT, 2.0, defects=(Defect(3000, 2000, 400, 400, 2.0, "cues"),))
    picture = cv2.imdecode(
        np.frombuffer(annotated(Snapshot(np.full((3000, 4000), 128, np.uint8)), verdict, None), np.uint8), 1
    )
    height, width, _ = picture.shape
    assert width * height == pytest.approx(LIVE_PIXELS, rel=0.01)
    red = picture[..., 2].astype(int) - picture[..., 1] > 80
    edges = 10 + np.flatnonzero(red[round(2200 / 3000 * height), 10:-10])
    assert (edges.min() * 4000 / width, edges.max() * 4000 / width) == pytest.approx((3000, 3400), abs=40)


def test_the_aids_tell_blur_and_glare(product):
    manifest, [frame] = load_recipe(product / "cloth.recipe").manifest, good_frames(1, (160, 120))
    sharp, blurred = measure(frame, manifest), measure(cv2.GaussianBlur(frame, (0, 0), 1.5), manifest)
    assert blurred.sharpness < sharp.sharpness and not sharp.is_blurred and sharp.clipped_percent == 0
    frame[:30] = 255
    assert measure(frame, manifest).clipped_percent == pytest.approx(25)
    assert measure(frame[:100], manifest).taught_sharpness is None


def test_the_map_carries_running_defects_and_stretches_from_strip_to_strip():
    roll = Roll(1, "a", 0.0, length_mm=25_000, width_mm=1000)
    plan = lay_out(RollReport(roll, [flaw(1000), flaw(9000, 2000)], [Stretch(19_000, 22_000, "late")]))
    assert (plan.strip_mm, [strip.filled for strip in plan.strips]) == (10_000, [100, 100, 50])
    spots = [[(spot.x, spot.y, round(spot.width, 1)) for spot in strip.spots.values()] for strip in plan.strips]
    assert spots == [[(10, 25, 0.1), (90, 25, 10)], [(0, 25, 10)], []]
    assert [list(strip.unseen.values()) for strip in plan.strips] == [[], [(90, 10)], [(0, 20)]]


def test_a_crowded_map_stays_small_and_keeps_the_strongest():
    flaws = [flaw(along, across=along % 990, score=9 if along == 5000 else 2) for along in range(0, 100_000, 2)]
    plan = lay_out(RollReport(Roll(1, "a", 0.0, length_mm=100_000, width_mm=1000), flaws, []))
    spots = [spot for strip in plan.strips for spot in strip.spots.values()]
    assert len(spots) < 7000 and max(spot.flaw.score for spot in spots) == 9
