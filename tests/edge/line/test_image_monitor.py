import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace

from edge.cameras.weave import Weave
from edge.inspection.verdict import Reason, Shades, Verdict
from edge.line.coverage import HELD_UP
from edge.runtime.frame_changes import FrameChanges
from tests.edge.line.virtual import GOOD, RECIPE, VirtualUnit, faulty

FOLDER = {"camera": {"kind": "folder", "path": "frames"}, "signals": {"ready": 5}}


def test_slow_drift_warns_first_then_rejects_and_clears_with_the_lamp():
    unit = VirtualUnit(FOLDER)
    for number in range(1000):
        unit.frame(number / 30, brightness=100 - number / 20)
    unit.frame(1000 / 30, brightness=100)
    reasons = unit.run(40).reasons
    first = reasons.index(Reason.LIGHT_DRIFT)
    assert 600 < first < 750 and set(reasons[first:-1]) == {Reason.LIGHT_DRIFT} and reasons[-1] is None
    events = [event for event in unit.events if event.kind != "state"]
    assert [(event.kind, event.level) for event in events][1:3] == [("light", "warning"), ("picture", "fault")]
    assert events[1].part < first - 200 and unit.machine.health.state == "ready"


def test_a_black_picture_keeps_its_reason_though_it_never_changes_and_takes_ready_down():
    unit = VirtualUnit(FOLDER)
    for number in range(90):
        unit.frame(number / 30, Verdict.unjudged(Reason.BLACK), frozen=True, brightness=0)
    assert set(unit.run(4).reasons) == {Reason.BLACK} and unit.pulses("ready") == [(0, 2015)]
    assert "lens cap" in unit.machine.health.faults[0].cure


def test_one_changed_pixel_is_not_frozen():
    changes, frame = FrameChanges(), np.zeros((50, 70, 3), np.uint8)
    assert [changes.is_frozen(frame), changes.is_frozen(frame)] == [False, True]
    frame[33, 41, 1] = 1
    assert not changes.is_frozen(frame)


@pytest.mark.parametrize("noise", [0, 3, 7])
@pytest.mark.parametrize(("step", "moves"), [(0, False), (2, True), (171, True)])
def test_movement_is_told_from_noise_and_flicker(noise, step, moves):
    changes, weave, chance = FrameChanges(), Weave((320, 240), 0), np.random.default_rng(0)
    seen = []
    for number in range(8):
        frame = weave.frame(number * step, exposure=number) * chance.uniform(0.9, 1.1) + chance.normal(
            0, noise, (240, 320)
        )
        seen.append(changes.movement(frame.clip(0, 255).astype(np.uint8)))
    assert [(each.moved, each.still) for each in seen] == [(False, False), *[(moves, not moves)] * 7]


def test_a_light_that_is_wrong_from_the_start_passes_nothing():
    unit = VirtualUnit(FOLDER)
    unit.frame(0, brightness=65)
    assert unit.run(1).reasons == [Reason.LIGHT_DRIFT]


def test_movement_is_seen_again_after_the_lens_was_covered():
    changes, weave = FrameChanges(), Weave((320, 240), 0)
    changes.movement(np.full((240, 320), 5, np.uint8))
    assert all(changes.movement(weave.frame(171 * number)).moved for number in range(3))


@pytest.mark.parametrize(("spread", "reason"), [(0.02, Reason.LIGHT_DRIFT), (0.1, None), (None, None)])
def test_a_sudden_change_of_light_rejects_at_once_unless_good_frames_may_differ_as_much(spread, reason):
    unit = VirtualUnit(FOLDER, recipe=replace(RECIPE, shade_spread=spread))
    for number in range(21):
        unit.frame(number / 30, brightness=60 if number == 20 else 100)
    assert unit.run(1).reasons == [None] * 20 + [reason]


@pytest.mark.parametrize(
    ("verdict", "shade", "reason"),
    [(GOOD, 150, None), (faulty((0, 0, 30, 120)), 150, Reason.DEFECT), (GOOD, 75, Reason.LIGHT_DRIFT)],
)
def test_a_narrow_board_is_no_dim_lamp(verdict, shade, reason):
    unit = VirtualUnit(FOLDER, recipe=replace(RECIPE, has_gaps=True, material_shade=150))
    unit.frame(0, dataclasses.replace(verdict, shades=Shades((shade,) * 4, (0, shade, shade, 0))), brightness=50)
    assert unit.run(1).reasons == [reason]


def test_a_controller_that_was_held_up_says_so_and_does_not_blame_the_picture():
    unit = VirtualUnit({"camera": {"fps": 10}})
    unit.stalls = [1, 5]
    for number in range(60):
        unit.frame(number / 10)
    assert unit.run(6).reasons.count(Reason.LATE) > 30 and "picture" not in [event.kind for event in unit.events]
    assert [event.coverage.doubt for event in unit.events if event.coverage and event.at > 1] == [HELD_UP]
