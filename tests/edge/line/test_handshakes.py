"""What a PLC asks for and is told: changes of recipe, PASS and REJECT pulses, a stop, and a restart."""

import pytest
from msgspec.structs import replace

from edge.errors import PickglassError
from edge.inspection.verdict import Reason
from edge.line.requests import DONE, IDLE, RECIPE, REFUSED, TRIGGER, WORKING
from tests.edge.line import virtual
from tests.edge.line.virtual import GOOD, VirtualUnit, faulty

BAD = faulty((10, 10, 5, 5))
SECOND = replace(virtual.RECIPE, info=replace(virtual.RECIPE.info, name="second", number=2))
SETTINGS = {
    "workers": 2,
    "camera": {"kind": "simulated", "triggered": True},
    "trigger": {"source": "software"},
    "gate": [{"pin": 17, "action": "pass", "delay_ms": 200}],
    "signals": {"ready": 5, "pass": 6, "reject": 7},
    "inputs": {"recipe": [20, 21]},
    "line_stop": {"pin": 8, "rejects": 2, "within": 2},
    "modbus": {"control": True},
}


def with_parts(*parts, **settings):
    """Each part is (time, verdict) or (time, verdict, seconds of work)."""
    unit = VirtualUnit(SETTINGS | settings)
    for at, verdict, *work in parts:
        unit.at(at, unit.machine.trigger, at)
        unit.frame(at, verdict, 0.005, *work)
    return unit


def ask(unit, way, number, at):
    if way == "modbus":
        unit.at(at, unit.machine.requests.write, RECIPE, [number], at)
    for bit in (0, 1) if way == "pins" else ():
        unit.at(at, unit.machine.input, f"recipe bit {bit}", bool(number >> bit & 1), at)


@pytest.mark.parametrize("way", ["pins", "modbus"])
def test_nothing_passes_from_the_request_until_that_recipe_runs(way):
    unit = with_parts((1, GOOD), (2.001, GOOD), (2.5, GOOD), (4, GOOD))
    ask(unit, way, 2, 2)
    assert unit.run(2.9).machine.changeover.to_load == 2
    unit.at(3, unit.machine.use, SECOND)
    assert unit.run(5).reasons == [None, Reason.UNINSPECTED, Reason.UNINSPECTED, None]
    assert unit.pulses("ready") == [(0, 2000), (3000, None)] and len(unit.pulses("gate 1")) == 2
    assert (unit.outcomes[0].recipe.number, unit.outcomes[3].recipe.number) == (1, 2)


@pytest.mark.parametrize("way", ["pins", "modbus"])
def test_a_missing_recipe_outlasts_reset_and_restart(way):
    unit = with_parts((3, GOOD))
    ask(unit, way, 3, 1)
    unit.at(2, unit.machine.changeover.refuse, 3, PickglassError("it is missing"))
    unit.at(2.5, unit.machine.reset)
    assert unit.run(4).reasons == [Reason.UNINSPECTED] and unit.pulses("ready") == [(0, 1000)] and unit.faults
    again = with_parts((1, GOOD), (3, GOOD))
    again.machine.restore(unit.machine.saved_state())
    ask(again, "pins", 1, 2)
    assert again.run(4).reasons == [Reason.UNINSPECTED, None]


def test_asking_for_the_recipe_that_runs_changes_nothing():
    unit = with_parts((1.01, GOOD))
    ask(unit, "modbus", 1, 1)
    ask(unit, "pins", 1, 1)
    assert unit.run(2).reasons == [None] and unit.pulses("ready") == [(0, None)]


def test_recipe_pins_count_once_they_stand_still():
    unit = VirtualUnit(SETTINGS)
    ask(unit, "pins", 2, 1)
    ask(unit, "pins", 3, 1.05)
    unit.at(1.12, lambda: None)
    assert [unit.run(until).machine.changeover.to_load for until in (1.12, 1.16)] == [0, 3]


def test_a_held_request_acts_once_even_over_a_restart():
    machine = with_parts().machine
    for _ in range(3):
        machine.requests.write(TRIGGER, [1, 1, 2], 1.0)
    assert len(machine.flow.pending) == 1 and machine.requests.snapshot().answers == (DONE, DONE, WORKING)
    with pytest.raises(PickglassError, match="still working"):
        machine.requests.write(RECIPE, [3], 1.0)
    again = with_parts().machine
    again.restore(machine.saved_state())
    again.requests.write(TRIGGER, [1, 0], 1.0)
    assert not again.flow.pending and again.requests.snapshot().answers == (REFUSED, IDLE, WORKING)


@pytest.mark.parametrize(("stops_in_order", "first_write", "parts"), [(True, 1, 1), (False, 1, 0), (False, 0, 1)])
def test_after_a_crash_a_trigger_counts_only_once_it_has_been_0(stops_in_order, first_write, parts):
    machine, again = with_parts().machine, with_parts().machine
    for value in (1, 0):
        machine.requests.write(TRIGGER, [value], 1.0)
    if stops_in_order:
        machine.finish()
    again.restore(machine.saved_state())
    for value in (first_write, 1):
        again.requests.write(TRIGGER, [value], 1.0)
    assert (len(again.flow.pending), again.requests.snapshot().answers[TRIGGER]) == (parts, DONE if parts else REFUSED)


def test_a_recipe_that_the_plc_still_names_is_asked_for_again_after_a_restart():
    machine, again = with_parts().machine, with_parts().machine
    machine.requests.write(RECIPE, [2], 1.0)
    machine.use(SECOND)
    again.restore(machine.saved_state())
    assert again.changeover.to_load == 2 and again.health.state != "ready"


def test_a_line_stop_and_a_trial_outlast_a_restart():
    unit = with_parts((1, BAD), (1.1, BAD)).run(2)
    unit.machine.set_trial(True)
    again = with_parts()
    again.machine.restore(unit.machine.saved_state())
    again.at(1, again.machine.reset)
    assert again.run(2).pulses("line stop") == [(0, 1000)] and again.machine.health.state == "trial"


@pytest.mark.parametrize(("first", "passes", "rejects"), [(GOOD, [1085, 1100], []), (BAD, [1100], [1085])])
def test_each_part_has_a_pulse_of_its_own_whichever_worker_finishes_first(first, passes, rejects):
    unit = with_parts((1, first, 0.08), (1.02, GOOD, 0.01)).run(2)
    assert unit.pulses("pass") == [(rise, rise + 10) for rise in passes]
    assert unit.pulses("reject") == [(rise, rise + 10) for rise in rejects]


def test_lanes_take_their_pulses_in_turn():
    unit = with_parts((1, BAD), line={"lanes": 3}).run(2)
    assert (unit.pulses("reject"), unit.pulses("pass")) == ([(1015, 1025)], [(1030, 1040), (1045, 1055)])


def test_rejects_that_are_due_fire_after_a_stop_and_the_rest_are_recorded_as_missed():
    gates = [
        {"pin": 17, "delay_ms": 500},
        {"pin": 18, "delay_ms": 60_000},
        {"pin": 19, "action": "pass", "delay_ms": 500},
    ]
    unit = with_parts((61, BAD), (61.1, GOOD), (61.2, BAD), gate=gates)
    machine = unit.machine
    unit.at(61.3, machine.stop, 61.3)
    assert unit.run(61.6).machine.has_rejects_due(by=70) and not unit.run(62).machine.has_rejects_due(by=70)
    assert unit.pulses("gate 1")[1:] == [(61_500, 61_520), (61_700, 61_720)] and not unit.pulses("gate 3")
    machine.finish()
    assert machine.counters.counts.missed_pulses == 2 and "2 reject(s) on the way" in machine.reports[0].text
