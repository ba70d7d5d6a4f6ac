"""Reports against the truth of a simulated plant. tests/benchmarks/reports.py runs many more seeds."""

from collections import Counter

import pytest

from edge.line import coverage
from edge.records import roll_writer
from edge.records.rows import Roll
from tests.edge.panel.conftest import browser  # noqa: F401  (a fixture)
from tests.edge.panel.reports import from_csv, from_page, from_print, needs_pdftotext, printed, reader
from tests.system.roll_plant import RollPlant

LINES = ("encoder", "running", "parts")
PLAIN = ("Passed", "All inspected")


def check(plant, printer=None, prints_all=False):
    """Returns how many reports had each result. The `printer` is a browser, for all or for the first of each result."""
    truths, client, results = plant.run(), reader(plant.config), Counter()
    for truth in truths:
        roll = truth.report.roll
        if roll.complete:
            assert truth.was_all_inspected, roll
            assert any("trial" in each.cause for each in roll.interruptions) or not truth.had_trial, roll
        if roll.result == "Passed":
            assert roll.defects >= truth.defects, roll
        screen = from_page(client.get(f"/rolls/{roll.id}").text)
        assert screen == from_csv(client.get(f"/rolls/{roll.id}/map.csv").content)
        if printer and (prints_all or not results[roll.result]):
            assert screen == from_print(printed(printer, client, f"/rolls/{roll.id}"))
        results[roll.result] += 1
        assert (screen["result"], sum(screen["points"])) == (roll.result, screen["total"])
        assert sum(each.end_mm - each.start_mm for each in truth.report.stretches) == pytest.approx(roll.uninspected_mm)
        assert roll.length_mm or sum(hour.total for hour in roll.hours.values()) == roll.totals.total
    return results


@pytest.mark.parametrize("line", LINES)
def test_a_plain_pass_means_that_all_of_it_was_inspected(tmp_path, line):
    results = sum((check(RollPlant(tmp_path / str(seed), seed, line, 80)) for seed in (1, 2, 3, 4)), Counter())
    plain = sum(results[result] for result in PLAIN)
    assert plain >= 2 and results.total() - plain >= 2


@pytest.mark.parametrize("line", LINES)
def test_with_no_failure_every_report_is_plain_though_the_line_stops_and_starts(tmp_path, line):
    results = check(RollPlant(tmp_path, 1, line, 80, kinds=()))
    assert results.total() >= 4 and set(results) <= {*PLAIN, "Empty", "Failed"}


@needs_pdftotext
@pytest.mark.parametrize("line", ["encoder", "parts"])
def test_the_print_says_what_screen_and_csv_say(tmp_path, line, browser):  # noqa: F811
    assert len(check(RollPlant(tmp_path, 5, line, 80), browser)) >= 2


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
