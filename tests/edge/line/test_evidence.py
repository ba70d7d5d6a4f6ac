"""Passing takes positive evidence: of belt, of rest, and of a trigger. A frame shows 120 mm."""

import pytest
from msgspec.structs import replace

from edge.inspection.verdict import Reason, Verdict
from edge.recipe.manifest import Box
from tests.edge.line.virtual import GOOD, RECIPE, SIDE, VirtualUnit, faulty

EMPTY, ABSENT = Verdict.unjudged(Reason.NO_MATERIAL), Verdict.unjudged(Reason.ABSENT)
BOARDS, PARTS = replace(RECIPE, has_gaps=True), replace(RECIPE, is_for_parts=True)
HOLE = faulty((30, 50, 10, 10))


@pytest.fixture(params=[1, 2], ids=["one lane", "lanes, workers and a line stop"])
def web(request):
    """Makes a web that runs at 1 mm a millisecond, with pass gates at 500 mm, and a frame each 100 mm."""
    lanes = request.param

    def web(recipe=RECIPE, action="pass", line=None, **settings):
        line = {"kind": "web", "speed_mm_s": 1000, "travel": "up", "lanes": lanes, **(line or {})}
        gates = [{"pin": 16 + lane, "action": action, "delay_mm": 500, "lanes": [lane]} for lane in range(1, lanes + 1)]
        more = {"workers": 3, "line_stop": {"pin": 7, "rejects": 50, "within": 50}} if lanes > 1 else {}
        settings = {"camera": {"fps": 10}, "line": line, "gate": gates, "signals": {"ready": 5}, **more, **settings}
        return VirtualUnit(settings, recipe=recipe)

    return web


def play(unit, verdicts, start=0.0, **details):
    for number, verdict in enumerate(verdicts):
        unit.frame(start + number / 10, verdict, transit=0, **details)
    return unit.run(start + len(verdicts) / 10 - 0.01)


def with_gap(top, bottom):
    top, bottom = max(top, 0), min(bottom, SIDE)
    return (
        EMPTY
        if bottom - top == SIDE
        else Verdict(None, 0.5, gaps=(Box(0, top, SIDE, bottom - top),))
        if top < bottom
        else GOOD
    )


def boards(gap_from, gap_to, frames):
    """The gap is in mm along the web, whose first frame shows -60 to 60."""
    return [with_gap(gap_from + 60 - 100 * number, gap_to + 60 - 100 * number) for number in range(frames)]


def test_a_break_in_continuous_material_is_a_reject_and_a_fault(web):
    unit = play(web(), [GOOD] * 3 + [EMPTY] * 5 + [GOOD] * 10)
    counts = unit.machine.counters.counts
    assert (counts.gaps, counts.rejected, round(counts.uninspected_mm)) == (0, {"no material": 5}, 500)
    assert unit.pulses("gate 1") == [(440, 740), (1260, None)] and unit.pulses("ready") == [(0, 310), (810, None)]


def test_a_tear_shuts_the_gate_even_if_no_detector_boxed_it(web):
    assert play(web(), boards(200, 230, 12)).pulses("gate 1") == [(440, 700), (730, None)]


def test_a_gap_that_moves_with_the_line_is_counted_apart_and_fires_nothing(web):
    for action, pulses in (("pass", [(440, None)]), ("reject", [(0, 440)])):
        unit = play(web(BOARDS, action), boards(200, 420, 15))
        counts = unit.machine.counters.counts
        assert (counts.gaps, counts.rejected, unit.faults, unit.pulses("gate 1")) == (1, {}, [], pulses)


@pytest.mark.parametrize("cover", [EMPTY, with_gap(20, SIDE), with_gap(40, 80), with_gap(0, 30)])
def test_a_cover_that_looks_like_belt_is_no_gap(web, cover):
    unit = play(web(BOARDS), [GOOD] * 3 + [cover] * 30 + [GOOD] * 10)
    (_, shut), (opened, _) = unit.pulses("gate 1")
    first_hidden_mm = 240 + (cover.gaps[0].y if cover.gaps else 0)
    assert shut <= 500 + max(first_hidden_mm, 260) and opened >= 500 + 3260
    assert unit.reasons.count(Reason.OBSCURED) >= 29 and len(unit.pulses("ready")) == 2


def test_too_long_a_gap_is_a_fault_until_the_next_piece_comes(web):
    unit = play(web(BOARDS, line={"max_gap_mm": 600}), boards(200, 1500, 25))
    assert unit.pulses("ready") == [(0, 810), (1510, None)]
    assert unit.pulses("gate 1") == [(440, 700), (2000, None)] and unit.outcomes[15].passed


def run_then_drop_running(unit, verdicts, **details):
    """Four seconds of web, then the running input falls."""
    unit.at(0, unit.machine.input, "running", True, 0)
    unit.at(3.95, unit.machine.input, "running", False, 3.95)
    return play(unit, verdicts, **details)


def test_holes_in_plain_film_show_that_a_web_at_rest_is_moving(web):
    unit = run_then_drop_running(web(inputs={"running": 6}), [GOOD] * 40)
    play(unit, [GOOD, HOLE, GOOD, faulty((80, 10, 10, 10)), *[GOOD] * 20], start=4)
    assert unit.faults == ["running input"] and unit.reasons.count(Reason.DEFECT) == 2
    assert unit.pulses("ready") == [(0, 4310)] and unit.pulses("gate 1") == [(440, 4310)]


def test_a_known_defect_cannot_slip_through_while_the_wire_is_broken(web):
    unit = run_then_drop_running(web(inputs={"running": 6}), [GOOD] * 38 + [HOLE, GOOD])
    unit.at(4.15, unit.machine.input, "running", True, 4.15)
    (_, shut), (opened, _) = play(unit, [GOOD] * 20, start=4).pulses("gate 1")
    assert shut <= 4290 and opened >= 4500  # it arrives at 4290 if the web ran on, and at 4490 if it stood


@pytest.mark.parametrize(("wire_back_at", "camera_back_at"), [(4.04, 4.1), (4.4, 6), (7, 7)])
def test_web_that_goes_by_both_uncounted_and_unseen_does_not_pass(web, wire_back_at, camera_back_at):
    unit = run_then_drop_running(web(inputs={"running": 6}), [GOOD] * 40)
    unit.at(wire_back_at, unit.machine.input, "running", True, wire_back_at)
    play(unit, [GOOD] * 20, start=camera_back_at)
    unseen_mm = range(3965, round(1000 * camera_back_at) - 60, 5)
    assert not any(unit.level("gate 1", (mm + 500) / 1e3) for mm in unseen_mm) and Reason.UNINSPECTED in unit.reasons
    assert unit.pulses("gate 1")[-1][1] is None


def test_a_web_that_is_shown_to_be_at_rest_loses_nothing(web):
    unit = run_then_drop_running(web(action="reject", inputs={"running": 6}), [GOOD] * 38 + [HOLE, GOOD], moved=True)
    play(unit, [GOOD] * 100, start=4, still=True)
    unit.at(13.95, unit.machine.input, "running", True, 13.95)
    play(unit, [GOOD] * 10, start=14, moved=True)
    assert unit.pulses("gate 1") == [(0, 440), (14290, 14310)] and unit.pulses("ready") == [(0, None)]


def test_a_lamp_that_fails_while_the_web_stands_is_a_fault(web):
    unit = run_then_drop_running(web(inputs={"running": 6}), [GOOD] * 40 + [Verdict.unjudged(Reason.BLACK)] * 30)
    assert unit.faults == ["picture"] and unit.pulses("gate 1")[-1][1] <= 4400


def test_a_web_that_stands_while_it_is_said_to_run_is_a_fault(web):
    unit = play(play(web(), [GOOD] * 10, moved=True), [GOOD] * 20, start=1, still=True)
    assert unit.faults == ["speed"] and unit.pulses("gate 1")[-1][1] < 1200


def test_a_fixture_behind_clear_film_is_no_sign_of_rest(web):
    assert play(web(), [GOOD] * 200, still=True).faults == []


def test_a_speed_in_metres_is_named(web):
    unit = play(web(line={"speed_mm_s": 0.5}), [GOOD] * 15, moved=True, jumped=True)
    assert "speed_mm_s" in unit.machine.health.faults[0].cure


def test_settings_that_sort_nothing_or_leave_web_unseen_are_named(web):
    unit = web(gate=[], line={"speed_mm_s": 1500})
    no_gate, no_overlap = unit.machine.health.warnings
    assert "no gate" in no_gate.cause and "150 mm apart but the recipe sees 120 mm" in no_overlap.cause
    assert not web().machine.health.warnings


def test_a_sudden_dim_lamp_rejects_at_once(web):
    unit = play(play(web(), [GOOD] * 3), [HOLE, GOOD], start=0.3, brightness=30)
    assert unit.reasons[3:] == [Reason.LIGHT_DRIFT] * 2


def test_a_rejected_frame_with_no_place_shuts_every_lane_over_its_whole_stretch(web):
    unit = play(web(), [GOOD, Verdict(Reason.DEFECT, 2.0), *[GOOD] * 10])
    assert all(unit.pulses(gate) == [(440, 560), (660, None)] for gate in unit.edges if "gate" in gate)


@pytest.mark.parametrize("is_triggered", [True, False])
def test_a_part_that_goes_by_with_no_trigger_is_a_fault(is_triggered):
    settings = {"camera": {"fps": 10}, "trigger": {"source": "software"}, "gate": [{"pin": 17, "delay_ms": 1500}]}
    unit = VirtualUnit(settings | {"workers": 2}, recipe=PARTS)
    if is_triggered:
        unit.at(2.55, unit.machine.trigger, 2.55)
    play(unit, [ABSENT] * 5 + [GOOD, HOLE, GOOD] + [ABSENT] * 20, start=2, moved=True)
    assert unit.faults == ([] if is_triggered else ["trigger"])
    assert unit.level("gate 1", 4.06), "the faulty part is thrown out either way"


@pytest.mark.parametrize(
    ("recipe", "source", "gaps", "hidden"),
    [
        (BOARDS, "free", [(0, 30), (10, 60), (40, 90)], []),
        (BOARDS, "free", [(0, 90)] * 3, [1, 2]),
        (replace(BOARDS, widest_gap=0.25), "software", [(0, 30), (0, 36), (0, 90)], [2]),
        (RECIPE, "software", [(50, 54)], [0]),
    ],
)
def test_on_a_line_of_parts_a_gap_must_move_or_be_as_taught(recipe, source, gaps, hidden):
    unit = VirtualUnit({"camera": {"fps": 10}, "trigger": {"source": source}}, recipe=recipe)
    for number in range(len(gaps)) if source == "software" else ():
        unit.at(number / 10, unit.machine.trigger, number / 10)
    play(unit, [with_gap(*gap) for gap in gaps], moved=True)
    assert unit.reasons == [Reason.OBSCURED if number in hidden else None for number in range(len(gaps))]


@pytest.mark.parametrize("shows_rest", [False, True])
def test_a_late_pass_pulse_cannot_land_on_a_faulty_part_unless_the_stop_was_shown(shows_rest):
    """If the line ran on for those 300 ms, the faulty part is at the gate when the good one's pulse comes."""
    gate = {"pin": 17, "action": "pass", "delay_mm": 1000, "pulse_ms": 100}
    settings = {"camera": {"fps": 10}, "line": {"speed_mm_s": 1000}, "inputs": {"running": 6}, "gate": [gate]}
    unit = VirtualUnit(settings | {"trigger": {"source": "software"}})
    for at, level in ((0, True), (0.69, False), (0.99, True)):
        unit.at(at, unit.machine.input, "running", level, at)
    for at in (0.2, 0.5):
        unit.at(at, unit.machine.trigger, at)
    play(unit, [GOOD] * 5 + [HOLE] + [ABSENT] * 20, still=shows_rest)
    assert unit.pulses("gate 1") == ([(1500, 1600)] if shows_rest else [])


def test_counts_that_were_lost_before_the_start_are_no_fault():
    unit = VirtualUnit({"encoder": {"pin_a": 5, "pin_b": 6, "mm_per_count": 1}}, ready=False)
    unit.machine.counts_lost()
    unit.become_ready()
    assert unit.run(1).faults == []
    unit.machine.counts_lost()
    assert unit.faults == ["encoder"]
