"""Parts on the virtual clock. Whole pin traces are compared, in ms."""

import math

import pytest
from msgspec import structs

from edge.errors import PickglassError
from edge.inspection.verdict import Reason, Verdict
from edge.line.messages import Place
from tests.edge.line.virtual import GOOD, RECIPE, VirtualUnit, faulty

BAD = faulty((10, 10, 5, 5))
GATE = {"pin": 17, "delay_ms": 200, "pulse_ms": 20}
FOLDER = {"kind": "folder", "path": "frames", "fps": 10}
SOFTWARE = {"camera": {"kind": "simulated", "triggered": True}, "trigger": {"source": "software"}}


def replay(verdicts, **settings):
    unit = VirtualUnit({"camera": FOLDER, "gate": [GATE], **settings})
    for number, verdict in enumerate(verdicts):
        unit.frame(1 + number / 10, verdict)
    return unit.run(2 + len(verdicts) / 10)


def triggered(parts, **settings):
    """`parts` holds (time, verdict)."""
    unit = VirtualUnit({**SOFTWARE, **settings})
    for at, verdict in parts:
        unit.at(at, unit.machine.trigger, at)
        unit.frame(at, verdict)
    return unit


def test_a_replay_gives_one_pulse_for_each_reject_and_nothing_else():
    unit = replay([GOOD, BAD, Verdict.unjudged(Reason.BLACK), GOOD], signals={"pass": 5, "reject": 6, "busy": 7})
    assert unit.reasons == [None, Reason.DEFECT, Reason.BLACK, None]
    assert unit.pulses("gate 1") == [(1300, 1320), (1400, 1420)]
    assert unit.pulses("pass") == [(1015, 1025), (1315, 1325)]
    assert unit.pulses("reject") == [(1115, 1125), (1215, 1225)]
    assert unit.pulses("busy") == [(1005, 1015), (1105, 1115), (1205, 1215), (1305, 1315)]


def test_an_accepted_defect_is_recorded_and_fires_no_gate():
    unit = replay([faulty((10, 20, 5, 8), kind="slub", accepted=True)])
    assert unit.reasons == [None] and unit.pulses("gate 1") == []
    assert unit.outcomes[0].findings[0].place == Place(along_mm=92, across_mm=10, length_mm=8, width_mm=5)


def test_reject_wins_where_pulses_overlap():
    unit = triggered([(1, GOOD), (1.01, BAD), (1.02, GOOD)], gate=[{**GATE, "action": "pass"}]).run(2)
    assert unit.pulses("gate 1") == [(1200, 1210), (1230, 1240)]


def test_triggers_in_quick_succession_each_keep_their_own_frame():
    assert triggered([(1, BAD), (1.001, GOOD), (1.002, BAD)]).run(2).reasons == [Reason.DEFECT, None, Reason.DEFECT]


def test_each_lane_has_its_own_outcome_and_a_defect_on_the_border_rejects_both():
    gates = [{**GATE, "pin": 10 + lane, "lanes": [lane]} for lane in (1, 2, 3)]
    unit = replay([faulty((35, 0, 10, 5)), faulty((80, 0, 10, 5), (0, 0, 40, 5))], line={"lanes": 3}, gate=gates)
    assert [outcome.passed for outcome in unit.outcomes] == [False, False, True, False, True, False]
    assert [len(unit.pulses(f"gate {lane}")) for lane in (1, 2, 3)] == [2, 1, 1]
    assert unit.machine.counters.counts.defects == 3


def test_the_status_keeps_the_last_reject_in_view():
    status = replay([BAD, GOOD]).machine.status("run")
    assert (status.last_reject.part, status.last.part) == (1, 2)


def test_kinds_choose_their_gate_and_what_no_gate_claims_fires_them_all():
    gates = [{**GATE, "kinds": ["hole"]}, {**GATE, "pin": 18, "kinds": ["stain"]}]
    verdicts = [faulty((0, 0, 5, 5), kind=kind) for kind in ("hole", "stain", "knot")]
    unit = replay([*verdicts, Verdict.unjudged(Reason.BLURRED)], gate=gates)
    assert [rise for rise, _ in unit.pulses("gate 1")] == [1200, 1400, 1500]
    assert [rise for rise, _ in unit.pulses("gate 2")] == [1300, 1400, 1500]


def test_a_bouncing_trigger_counts_once_and_exposes_after_its_delay():
    trigger = {"source": "pin", "pin": 4, "edge": "falling", "delay_ms": 30}
    signals = {"camera_trigger": 5}
    unit = VirtualUnit(
        {"camera": {"lock": {"exposure_us": 800}}, "trigger": trigger, "signals": signals, "inputs": {"running": 6}}
    )
    for at, level in ((1, False), (1.001, True), (1.002, False), (1.05, True), (1.051, False), (1.052, True)):
        unit.at(at, unit.machine.input, "trigger", level, at)
    unit.run(2)
    assert unit.reasons == [Reason.DROPPED] and unit.pulses("camera trigger") == [(1030, 1030.8)]


def test_a_software_trigger_is_told_its_part_number():
    unit = VirtualUnit({**SOFTWARE, "line": {"lanes": 2}})
    assert [unit.machine.trigger(at) for at in (0.1, 0.2)] == [1, 3]
    with pytest.raises(PickglassError, match="takes no triggers"):
        VirtualUnit({}).machine.trigger(0.1)


def test_a_gate_in_mm_waits_while_the_running_input_is_off():
    gate = {"pin": 17, "delay_mm": 100}
    unit = triggered([(2, BAD)], gate=[gate], line={"speed_mm_s": 500}, inputs={"running": 6})
    for at, level in ((1, True), (2.1, False), (5, True)):
        unit.at(at, unit.machine.input, "running", level, at)
    assert unit.run(6).pulses("gate 1") == [(0, 1200), (5100, 5120)]


def test_a_silent_camera_drops_its_parts_before_any_time_out():
    unit = VirtualUnit({"camera": {"fps": 10}, "gate": [GATE]})
    for at in (1.0, 1.1, 1.6):
        unit.frame(at)
    unit.run(1.85)
    assert unit.reasons == [None, None, *[Reason.DROPPED] * 4, None]
    assert unit.pulses("gate 1") == [(0, 200), (1400, 1420), (1500, 1520), (1600, 1620), (1700, 1720)]


def test_what_lies_between_camera_and_gate_at_the_start_is_rejected():
    unit = VirtualUnit({**SOFTWARE, "gate": [GATE], "signals": {"ready": 5, "heartbeat": 6}}, ready=False)
    unit.at(0.5, unit.machine.trigger, 0.5)
    unit.at(1, unit.become_ready)
    unit.run(1.9)
    assert unit.reasons == [Reason.DROPPED] and unit.pulses("gate 1") == [(0, 1200)]
    assert unit.pulses("ready") == [(1000, None)] and unit.pulses("heartbeat") == [(1000, 1250), (1500, 1750)]


def test_a_verdict_after_the_budget_cannot_pass_a_part():
    unit = VirtualUnit({"camera": FOLDER})
    for at, work in ((1, 0.101), (1.1, 0.099), (1.2, math.inf)):
        unit.frame(at, work=work)
    assert unit.run(2).reasons == [Reason.LATE, None, Reason.LATE]


def test_the_line_stops_after_n_rejects_in_m_until_reset():
    verdicts = [BAD, GOOD, GOOD, BAD, GOOD, BAD, GOOD]
    unit = replay(verdicts, line_stop={"pin": 5, "rejects": 2, "within": 3}, inputs={"reset": 6})
    unit.at(3, unit.machine.input, "reset", True, 3)
    assert unit.run(4).pulses("line stop") == [(1515, 3000)]
    unit.machine.requests.write(1, [1], 4)
    assert [event.text for event in [*unit.events, *unit.machine.reports] if event.kind in ("line stop", "reset")] == [
        "2 of the last 3 were rejected (defect: 2); find the cause, then reset",
        "reset by the reset input, during these faults: line stop",
        "the line stop fault has cleared",
        "reset by Modbus",
    ]


def test_the_running_input_shows_up_a_dead_trigger_but_a_stopped_line_is_no_fault():
    unit = triggered([], inputs={"running": 6}, signals={"fault": 5})
    unit.at(100, unit.machine.input, "running", True, 100)
    (rise, fall), *others = unit.run(200).pulses("fault")
    assert 109_500 <= rise <= 110_500 and fall is None and not others


@pytest.mark.parametrize(("settings", "reason"), [({}, None), ({"budget_ms": 100}, Reason.LATE)])
def test_a_unit_with_no_budget_takes_the_recipes(settings, reason):
    unit = VirtualUnit({"camera": FOLDER, **settings}, recipe=structs.replace(RECIPE, budget_ms=400))
    unit.frame(1, GOOD, work=0.3)
    assert unit.run(2).reasons == [reason]
