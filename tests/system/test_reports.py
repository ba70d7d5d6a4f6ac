"""Reports against the truth of a simulated plant. tests/benchmarks/reports.py runs many more seeds."""

from collections import Counter

import pytest

from edge.line import coverage
from edge.records import roll_writer
from edge.records.rows import Roll
from tests.edge.panel.reports import from_csv, from_page, reader
from tests.system.roll_plant import RollPlant

LINES = ("encoder", "running", "parts")
PLAIN = ("Passed", "All inspected")


def check(plant):
    """Returns how many reports had each result."""
    truths, client = plant.run(), reader(plant.config)
    for truth in truths:
        roll = truth.report.roll
        if roll.complete:
            assert truth.was_all_inspected, roll
            assert any("trial" in each.cause for each in roll.interruptions) or not truth.had_trial, roll
        if roll.result == "Passed":
            assert roll.defects >= truth.defects, roll
        screen = from_page(client.get(f"/rolls/{roll.id}").text)
        assert screen == from_csv(client.get(f"/rolls/{roll.id}/map.csv").content)
        assert (screen["result"], sum(screen["points"])) == (roll.result, screen["total"])
        assert sum(each.end_mm - each.start_mm for each in truth.report.stretches) == pytest.approx(roll.uninspected_mm)
        assert roll.length_mm or sum(hour.total for hour in roll.hours.values()) == roll.totals.total
    return Counter(truth.report.roll.result for truth in truths)


@pytest.mark.parametrize("line", LINES)
def test_a_plain_pass_means_that_all_of_it_was_inspected(tmp_path, line):
    results = sum((check(RollPlant(tmp_path / str(seed), seed, line, 80)) for seed in (1, 2, 3, 4)), Counter())
    plain = sum(results[result] for result in PLAIN)
    assert plain >= 2 and results.total() - plain >= 2


@pytest.mark.parametrize("line", LINES)
def test_with_no_failure_every_report_is_plain_though_the_line_stops_and_starts(tmp_path, line):
    results = check(RollPlant(tmp_path, 1, line, 80, kinds=()))
    assert results.total() >= 4 and set(results) <= {*PLAIN, "Empty", "Failed"}


def trust_the_outcomes_alone(monkeypatch):
    monkeypatch.setattr(roll_writer, "follow_coverage", lambda *_: None)


def end_a_roll_at_once(monkeypatch):
    monkeypatch.setattr(coverage.CoverageMonitor, "ask", lambda self, note, _: self._announce(note, None))


def overlook_restarts(monkeypatch):
    monkeypatch.setattr(Roll, "complete", property(lambda roll: not (roll.uninspected_mm or roll.unrecorded)))


@pytest.mark.parametrize(
    ("kinds", "take_out_a_defence"),
    [
        (("sensor", "camera"), trust_the_outcomes_alone),
        (("camera",), end_a_roll_at_once),
        (("power cut",), overlook_restarts),
    ],
)
def test_the_plant_notices_when_a_defence_is_taken_out(tmp_path, monkeypatch, kinds, take_out_a_defence):
    take_out_a_defence(monkeypatch)
    with pytest.raises(AssertionError):
        for seed in range(10):
            check(RollPlant(tmp_path / str(seed), seed, "running", 80, kinds))
