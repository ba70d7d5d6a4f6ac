"""A web on the virtual clock. A frame shows 120 mm of it."""

from dataclasses import replace

from edge.inspection.verdict import Reason
from edge.line.messages import Place
from tests.edge.line.virtual import GOOD, VirtualUnit, faulty

ENCODER = {"pin_a": 5, "pin_b": 6, "mm_per_count": 1}
GATE = {"pin": 17, "delay_mm": 500}


def at_set_speed(verdicts, line=None, **settings):
    """A frame each 100 mm, at 1 mm a millisecond. None is a frame that never comes."""
    line = {"kind": "web", "speed_mm_s": 1000, "travel": "up", **(line or {})}
    unit = VirtualUnit({"line": line, "gate": [GATE], **settings})
    for number, verdict in enumerate(verdicts):
        if verdict:
            unit.frame(number / 10, verdict, transit=0)
    unit.at(len(verdicts) / 10, unit.machine.end_input)
    return unit.run(5)


def stretches(unit):
    return [(round(outcome.start_mm), round(outcome.end_mm), outcome.reason) for outcome in unit.outcomes]


def test_a_defect_in_the_overlap_is_one_defect_and_one_pulse():
    unit = at_set_speed([GOOD, faulty((30, 105, 8, 10)), faulty((31, 5, 8, 10)), GOOD])
    assert unit.reasons == [None, Reason.DEFECT, None, None]
    first, again = (outcome.findings[0] for outcome in unit.outcomes[1:3])
    assert again.number == first.number and again.repeat and again.place == Place(145, 30, 10, 9)
    assert unit.pulses("gate 1") == [(0, 440), (645, 665)]


def test_a_search_that_ran_out_of_time_shuts_the_gate_over_the_whole_stretch():
    unit = at_set_speed([GOOD, replace(faulty((30, 50, 8, 10)), hurried=True), GOOD])
    assert unit.pulses("gate 1") == [(0, 440), (560, 660)]


def test_a_running_defect_grows_and_holds_the_gate():
    unit = at_set_speed([GOOD, *[faulty((30, 0, 4, 120))] * 3, GOOD])
    assert unit.reasons.count(Reason.DEFECT) == 3 and unit.machine.counters.counts.defects == 1
    assert unit.outcomes[3].findings[0].place == Place(40, 30, 320, 4)
    assert unit.pulses("gate 1")[1:] == [(540, 860)]


def test_what_no_frame_covered_is_recorded_and_rejected():
    unit = at_set_speed([GOOD, GOOD, None, GOOD], gate=[{**GATE, "action": "pass"}], signals={"reject": 5})
    assert stretches(unit) == [(-60, 60, None), (60, 160, None), (160, 240, Reason.UNINSPECTED), (240, 360, None)]
    assert unit.pulses("gate 1") == [(440, 660), (740, 860)] and len(unit.pulses("reject")) == 1
    assert round(unit.machine.counters.counts.uninspected_mm) == 80


def test_a_lanes_gate_marks_only_its_own_defects():
    gates = [{**GATE, "lanes": [1]}, {**GATE, "pin": 18, "lanes": [2]}]
    unit = at_set_speed([GOOD, faulty((90, 30, 8, 40)), GOOD], line={"lanes": 2}, gate=gates)
    assert (unit.pulses("gate 1")[1:], unit.pulses("gate 2")[1:]) == ([], [(570, 610)])


def test_a_stopped_web_is_neither_frozen_nor_inspected_twice():
    unit = VirtualUnit({"line": {"kind": "web"}, "encoder": ENCODER})
    for number in range(300):
        unit.frame(number / 30, frozen=number > 0)
    assert unit.run(11).reasons == [None] and unit.machine.health.state == "ready"


def test_the_same_picture_of_a_moving_web_is_frozen():
    unit = VirtualUnit({"line": {"kind": "web", "speed_mm_s": 1000}})
    unit.frame(0)
    unit.frame(0.1, frozen=True)
    assert unit.run(0.2).reasons == [None, Reason.FROZEN]


def test_a_picture_that_moves_while_the_running_input_is_off_is_a_fault():
    unit = VirtualUnit({"line": {"kind": "web", "speed_mm_s": 1000}, "inputs": {"running": 6}})
    for number in range(40):
        unit.frame(number / 30, moved=True)
    assert [fault.kind for fault in unit.run(2).machine.health.faults] == ["running input"]


def test_after_a_dead_encoder_the_old_verdicts_open_no_gate():
    unit = VirtualUnit({"line": {"kind": "web"}, "encoder": ENCODER, "gate": [{**GATE, "action": "pass"}]})
    for step in (*range(1, 1001), *range(4001, 5001)):  # no counts from 1 s to 4 s
        unit.at(step / 1000, unit.machine.moved, step / 1000, 1)
    for number in range(100):
        unit.frame(number / 20, moved=True)
    unit.at(3.99, unit.machine.reset)
    (_, shut), (opened, _) = unit.run(5).pulses("gate 1")
    assert shut < 2100 and opened == 4560  # the gate's 500 mm, and the 60 mm that were still in view


def test_an_encoder_wired_backwards_is_pointed_out():
    unit = VirtualUnit({"line": {"kind": "web"}, "encoder": ENCODER})
    unit.machine.moved(1, -1001)
    assert "encoder.reverse" in unit.machine.health.warnings[-1].cure


def test_distance_fires_a_wired_camera_and_picks_from_a_streaming_one():
    line, trigger = {"kind": "web", "speed_mm_s": 1000}, {"source": "distance", "every_mm": 90}
    wired = VirtualUnit({"line": line, "trigger": trigger, "signals": {"camera_trigger": 5}}).run(0.3)
    assert [rise for rise, _ in wired.pulses("camera trigger")] == [0, 90, 180, 270]
    streaming = VirtualUnit({"line": line, "trigger": trigger})
    for number in range(30):
        streaming.frame(number / 100, transit=0)
    assert [end for _, end, _ in stretches(streaming.run(0.35))] == [60, 150, 240, 330]
