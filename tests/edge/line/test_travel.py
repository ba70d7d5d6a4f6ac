"""The shift of a web's picture against its position. A frame shows 120 mm, and one comes each 80 mm."""

import pytest

from edge.inspection.verdict import Reason
from edge.runtime.ipc import Shifts
from tests.edge.line.virtual import GOOD, VirtualUnit, faulty

HOLE = faulty((30, 50, 10, 10))
DETAILED = ((-100.0, 100.0),)
PLAIN, UNRELATED = Shifts(2), Shifts(2, detailed=DETAILED)


def moved(*pixels):
    return Shifts(2, pixels, pixels, DETAILED)


def run(shifts, hole_in=None, speed=800, **settings):
    line, gate = {"kind": "web", "speed_mm_s": speed, "travel": "up"}, {"pin": 17, "action": "pass", "delay_mm": 800}
    unit = VirtualUnit({"camera": {"fps": 10}, "line": line, "gate": [gate], **settings})
    for number, each in enumerate([PLAIN, *shifts]):
        unit.frame(number / 10, HOLE if number == hole_in else GOOD, transit=0, shifts=each)
    return unit.run(len(shifts) / 10 + 0.05)


@pytest.mark.parametrize("shifts", [moved(80), moved(20, 50, 80, 90), PLAIN, Shifts(2, (), (78,), DETAILED)])
def test_a_picture_that_agrees_or_cannot_tell_costs_nothing(shifts):
    unit = run([shifts] * 50, hole_in=20)
    assert unit.faults == [] and unit.pulses("gate 1") == [(925, 2987.5), (3007.5, None)]


@pytest.mark.parametrize(
    ("shifts", "words"),
    [(UNRELATED, "nothing in common"), (moved(40), "0.50 times as far"), (moved(-80), "against line.travel")],
)
def test_a_wrong_speed_passes_nothing_and_becomes_a_fault(shifts, words):
    unit = run([shifts] * 35)
    assert unit.pulses("gate 1") == [] and set(unit.reasons[1:]) == {Reason.UNINSPECTED}
    assert unit.faults == ["speed"] and words in unit.machine.health.faults[0].cause


def test_a_drive_that_takes_a_while_to_reach_its_speed_costs_what_was_on_its_way_but_is_no_fault():
    unit = run([moved(80)] * 20 + [moved(30), PLAIN, moved(60), PLAIN] + [moved(80)] * 40)
    assert unit.faults == [] and unit.pulses("gate 1") == [(925, 2100), (3475, None)]


@pytest.mark.parametrize("pixels", [72, 88])
def test_the_gate_allows_for_a_small_difference_whether_speed_or_scale_is_wrong(pixels):
    unit = run([moved(pixels)] * 50, hole_in=20)
    (_, shut), (opened, _) = unit.pulses("gate 1")
    arrivals_ms = [2000 + 1e3 * mm / speed for mm in (790, 800) for speed in (800, 10 * pixels)]
    assert unit.faults == [] and shut <= min(arrivals_ms) and max(arrivals_ms) <= opened < shut + 160


def test_web_that_a_small_difference_takes_out_of_the_view_is_uninspected():
    assert Reason.UNINSPECTED not in run([moved(115)] * 5, speed=1150).reasons
    assert Reason.UNINSPECTED in run([moved(126)] * 5, speed=1150).reasons


@pytest.mark.parametrize(("overlapping", "faults"), [(0, []), (5, ["speed"])])
def test_a_folder_is_held_to_its_speed_once_its_pictures_have_overlapped(overlapping, faults):
    camera = {"kind": "folder", "path": "frames", "fps": 10}
    assert run([moved(80)] * overlapping + [UNRELATED] * 35, camera=camera).faults == faults
