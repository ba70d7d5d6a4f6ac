"""Random lines, run on the virtual clock and held against what physically happened on them."""

import itertools
import math
import random
from bisect import bisect_left, bisect_right
from collections import Counter

import numpy as np

from edge.inspection.verdict import Reason
from tests.edge.line.virtual import GOOD, SIDE, VirtualUnit, faulty

BUDGET_S, PERIOD_S, START_S = 0.05, 0.01, 1.0
NUDGE = 1e-5
MM_PER_COUNT = 5.0


def _settings(**sections):
    camera, line_stop = {"kind": "simulated", "fps": 1 / PERIOD_S}, {"pin": 1, "rejects": 8, "within": 10}
    return {"budget_ms": BUDGET_S * 1e3, "workers": 3, "camera": camera, "line_stop": line_stop, **sections}


def _work(chance):
    """Mostly quick, and so out of order; sometimes late; sometimes never."""
    draw = chance.random()
    return math.inf if draw < 0.01 else chance.uniform(0, 0.6) if draw < 0.04 else chance.uniform(0.001, 0.04)


def _stalls(chance, end):
    edges, moment = [], START_S
    while (moment := moment + chance.expovariate(0.3)) < end:
        edges += [moment, moment := moment + chance.choice([0.003, 0.03, 0.3]) * chance.uniform(0.5, 1)]
    return edges


def _counts(chance, unit, end, backwards):
    """An encoder on a line that changes speed and stops. Returns the times of its counts, and the mm after each."""
    times, places, moment, place = [0.0], [0.0], 0.0, 0.0
    while moment < end:
        speed = chance.choice([0, 200, 500, 1500, 4000, *([-500] if backwards and moment > START_S else [])])
        until = moment + chance.uniform(0.1, 0.6)
        while speed and moment < until:
            moment += MM_PER_COUNT / abs(speed) * chance.uniform(0.9, 1.1)
            step = math.copysign(MM_PER_COUNT, speed)
            place += step
            times.append(moment)
            places.append(place)
            unit.at(moment, unit.machine.moved, moment, step)
        moment = max(moment, until)
    return times, places


def check_parts(seed, count):
    """Runs `count` parts, asserts every promise, and returns the number of outcomes by reason."""
    chance = random.Random(seed)
    lanes, source = chance.choice([1, 1, 2, 3]), chance.choice(["pin", "software", "free"])
    by_distance = source != "free" and chance.random() < 0.4
    is_triggered = source != "free" and chance.random() < 0.5
    delay_s = 0 if source == "free" else chance.choice([0, 0.02])
    gates = [
        {
            "pin": 10 + lane,
            "lanes": [lane],
            "action": chance.choice(["reject", "pass"]),
            "pulse_ms": chance.uniform(2, 9.5 if source == "free" else 40),
            **({"delay_mm": chance.uniform(100, 600)} if by_distance else {"delay_ms": chance.uniform(60, 900)}),
        }
        for lane in range(1, lanes + 1)
    ]
    trigger = {"source": source, "debounce_ms": 1, "delay_ms": delay_s * 1e3} | ({"pin": 4} if source == "pin" else {})
    settings = _settings(line={"lanes": lanes}, trigger=trigger, gate=gates)
    settings["camera"]["triggered"] = is_triggered
    if by_distance:
        settings["inputs"] = {"running": 7}  # so that each stop is believed, though no picture shows it
        settings["encoder"] = {"pin_a": 5, "pin_b": 6, "mm_per_count": MM_PER_COUNT}
    unit = VirtualUnit(settings)

    gaps = [PERIOD_S if source == "free" else 0.004 + chance.expovariate(30) for _ in range(count)]
    exposures = [START_S + offset for offset in itertools.accumulate(gaps)]
    bad = [{lane for lane in range(1, lanes + 1) if chance.random() < 0.2} for _ in exposures]
    end = exposures[-1] + 2
    unit.stalls = _stalls(chance, exposures[-1])
    times, places = _counts(chance, unit, end, backwards=False) if by_distance else ([], [])
    if source == "free":
        unit.at(exposures[-1] + 0.006, unit.machine.end_input)
    for exposure in exposures if source != "free" else ():
        at = exposure - delay_s
        if source == "software":
            unit.at(at, unit.machine.trigger, at)
        for bounce, level in ((0, True), (2e-4, False), (4e-4, True), (2e-3, False)) if source == "pin" else ():
            unit.at(at + bounce, unit.machine.input, "trigger", level, at + bounce)

    # A frame shows whichever part came last.
    streamed = (START_S + PERIOD_S * (step + 0.37) for step in range(int((end - START_S) / PERIOD_S)))
    shown = {}
    for moment in exposures if is_triggered or source == "free" else streamed:
        part = bisect_right(exposures, moment) - 1
        if part < 0 or (chance.random() < 0.03 and 0 < part < count - 1):
            continue
        boxes = [(SIDE * (lane - 1) // lanes + 5, 50, 10, 10) for lane in bad[part]]
        work = _work(chance)
        shown[unit.frame(moment, faulty(*boxes) if boxes else GOOD, work=work)] = part, work
    unit.run(end)

    outcomes = unit.outcomes
    assert [outcome.part for outcome in outcomes] == list(range(1, count * lanes + 1)), "one outcome each, in order"
    for index, outcome in enumerate(outcomes):
        part, lane = divmod(index, lanes)
        assert outcome.lane == lane + 1 and math.isclose(outcome.at, exposures[part], abs_tol=1e-6)
        if outcome.passed:
            seen, work = shown[outcome.frame.serial]
            assert seen == part and work <= BUDGET_S and outcome.lane not in bad[part], "only the inspected pass"
        elif outcome.reason is Reason.DEFECT:
            assert outcome.lane in bad[part]

    for lane, gate in enumerate(gates):
        if by_distance:
            marks = (places[bisect_right(times, moment) - 1] + gate["delay_mm"] for moment in exposures)
            moments = [*times, math.inf]
            arrivals = [moments[bisect_left(places, mark)] for mark in marks]
            purged = moments[bisect_left(places, gate["delay_mm"])]
        else:
            arrivals = [moment + gate["delay_ms"] / 1e3 for moment in exposures]
            purged = gate["delay_ms"] / 1e3
        _check_gate(unit, lane + 1, gate, arrivals, outcomes[lane::lanes], purged, end)
    return Counter(outcome.reason for outcome in outcomes)


def _check_gate(unit, number, gate, arrivals, outcomes, purged, end):
    """Whenever the controller runs, the pin is exactly what the parts at the gate call for."""
    name, pulse, opens = f"gate {number}", gate["pulse_ms"] / 1e3, gate["action"] == "pass"
    good, bad = (
        [at for at, outcome in zip(arrivals, outcomes, strict=True) if outcome.passed == wanted]
        for wanted in (True, False)
    )

    def at_gate(starts, moment):
        index = bisect_right(starts, moment)
        return index > 0 and moment < starts[index - 1] + pulse

    edges = [*unit.edges[name], *arrivals, *(at + pulse for at in arrivals)]
    for moment in (edge + side for edge in edges for side in (-NUDGE, NUDGE)):
        if 0 < moment < end and not unit.is_stalled(moment):
            rejecting = moment < purged or at_gate(bad, moment)
            assert unit.level(name, moment) == ((at_gate(good, moment) and not rejecting) if opens else rejecting)
    for at in bad:
        if at + pulse < end and all(unit.level(name, at + share * pulse) == opens for share in (1e-4, 0.5, 1 - 1e-6)):
            assert unit.machine.health.has_fault("gate"), "a reject that a stall let by raises a fault"


def check_web(seed, seconds):
    """Runs a web that stops, races and runs back. Returns the number of outcomes by reason."""
    chance = random.Random(seed)
    travel, action = chance.choice(["down", "up", "left", "right"]), chance.choice(["reject", "pass"])
    gate = {"pin": 17, "action": action, "delay_mm": chance.uniform(100, 900), "pulse_ms": 5}
    encoder = {"pin_a": 5, "pin_b": 6, "mm_per_count": MM_PER_COUNT}
    unit = VirtualUnit(_settings(line={"kind": "web", "travel": travel}, encoder=encoder, gate=[gate]))
    unit.stalls = _stalls(chance, seconds)
    times, places = _counts(chance, unit, seconds, backwards=True)
    flaws = [start + chance.randrange(100) for start in range(200, int(max(places)), 400)]

    shown, dark_until = {}, 0.0
    for step in range(int(seconds / PERIOD_S)):
        moment = (step + 0.37) * PERIOD_S
        if chance.random() < 0.003:
            dark_until = moment + chance.uniform(0.02, 1.5)
        if moment < dark_until or chance.random() < 0.03:
            continue
        leading = places[bisect_right(times, moment) - 1] - SIDE / 2
        visible = [flaw for flaw in flaws if leading <= flaw <= leading + SIDE - 10]
        boxes = [_box(round(flaw - leading), travel) for flaw in visible]
        work = _work(chance)
        shown[unit.frame(moment, faulty(*boxes) if boxes else GOOD, work=work)] = leading, visible, work
    unit.run(times[-1] + 2)

    outcomes, numbers, bad = unit.outcomes, {}, [(-math.inf, 0.0)]
    assert all(one.end_mm == other.start_mm <= other.end_mm for one, other in itertools.pairwise(outcomes)), "tiled"
    assert outcomes[0].start_mm <= 0 and outcomes[-1].end_mm >= places[-1] - SIDE / 2, "all that went by"
    for outcome in outcomes:
        if outcome.reason not in (None, Reason.DEFECT):
            bad.append((outcome.start_mm, outcome.end_mm))
            continue
        leading, visible, work = shown[outcome.frame.serial]
        is_at_rest = outcome.start_mm == outcome.end_mm
        assert work <= BUDGET_S and (is_at_rest or leading <= outcome.start_mm < outcome.end_mm <= leading + SIDE)
        visible = visible[-len(outcome.findings) :] if is_at_rest else visible  # not those that it has run back over
        assert [finding.place.along_mm for finding in outcome.findings] == visible
        for flaw, finding in zip(visible, outcome.findings, strict=True):
            assert finding.repeat == (flaw in numbers), "a defect is new only once"
            assert numbers.setdefault(flaw, finding.number) == finding.number
            assert finding.repeat or not outcome.passed
            bad.append((flaw, flaw + 10))
    assert len(set(numbers.values())) == len(numbers) == unit.machine.counters.counts.defects

    last_bad = doubted_until = -math.inf
    for index, (moment, place) in enumerate(zip(times, places, strict=True)):
        # Counts that suddenly slow down may be a broken wire, and these plain frames cannot show that they are not.
        gaps = np.diff(times[max(index - 2, 0) : index + 1])
        if len(gaps) < 2 or gaps[1] > 2.9 * gaps[0]:
            doubted_until = max(doubted_until, place + SIDE)
        under_gate = place - gate["delay_mm"]
        is_bad = any(start <= under_gate < end for start, end in bad)
        if is_bad or unit.is_stalled(moment) or unit.is_stalled(moment - 0.03):
            last_bad = moment
        is_rejecting = unit.level("gate 1", moment + NUDGE) == (action == "reject")
        if not unit.is_stalled(moment):
            assert is_rejecting or not is_bad, "nothing bad or unseen goes by the gate"
            near_bad = any(start - MM_PER_COUNT <= under_gate < end + 35 for start, end in bad)
            near_bad |= under_gate < doubted_until
            assert not is_rejecting or near_bad or moment - last_bad < 0.03, "good web is left alone"
    return Counter(outcome.reason for outcome in outcomes)


def _box(from_leading_edge, travel):
    along = SIDE - 10 - from_leading_edge if travel in ("down", "right") else from_leading_edge
    return (30, along, 10, 10) if travel in ("down", "up") else (along, 30, 10, 10)
