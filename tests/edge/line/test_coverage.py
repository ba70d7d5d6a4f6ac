"""What the line tells the records beside its outcomes. tests/system/test_reports.py holds it against a plant."""

from dataclasses import replace

from edge.line.coverage import HURRIED, NO_FRAMES, NO_OVERLAP
from edge.line.health import Raised
from edge.line.machine import MISSED_REJECT
from edge.line.messages import Note, Outcome, RollChange
from tests.edge.line.virtual import VirtualUnit, faulty

WEB = {"camera": {"kind": "simulated", "fps": 10}, "line": {"kind": "web", "travel": "up", "speed_mm_s": 1000}}
END = Note("roll ended", "R", RollChange(1))


def run(frames, end_at):
    """`frames` has the verdict of each, or None for a good one. Returns all reports in their order."""
    unit = VirtualUnit(WEB)
    unit.outcomes = unit.events = []
    for number, verdict in enumerate(frames):
        unit.frame(number / 10, *filter(None, [verdict]), work=0.08)
    unit.at(end_at, unit.machine.coverage.ask, END, end_at)
    return unit.run(5).events


def test_a_roll_ends_after_the_verdict_of_its_last_frame():
    reports = run([None, None, faulty((0, 60, 5, 5)), None], end_at=0.21)
    end = next(index for index, report in enumerate(reports) if getattr(report, "roll", None))
    assert reports[end - 1].findings and reports[end].coverage.doubt is None


def test_a_roll_that_ends_just_after_the_camera_has_died_is_told_so():
    [end] = [report for report in run([None] * 3, end_at=0.6) if getattr(report, "roll", None)]
    assert (end.coverage.doubt, end.coverage.has_missed) == (NO_FRAMES, True)


def test_a_hurried_search_is_noted_once_in_a_roll():
    reports = run([replace(faulty((0, 60, 5, 5)), hurried=True)] * 6, end_at=0.25)
    assert [report.text for report in reports if not isinstance(report, Outcome) and report.coverage][1:] == [
        HURRIED,
        "R",
        HURRIED,
    ]


def test_a_fault_does_not_hide_a_trial():
    unit = VirtualUnit(WEB)
    unit.machine.report(Raised(MISSED_REJECT))
    unit.machine.set_trial(True)
    assert unit.run(0).events[-1].coverage.causes == {"gate fault": False, "trial, with the gates idle": False}


def test_frames_that_abut_by_the_counts_may_have_web_between_them():
    unit = VirtualUnit(WEB | {"encoder": {"pin_a": 5, "pin_b": 6, "mm_per_count": 4}})
    for count in range(1, 60):
        unit.at(count / 100, unit.machine.moved, count / 100, 4.0)
    for at in (0.005, 0.295, 0.595):  # 116 and 120 mm apart, in a view of 120 mm
        unit.frame(at)
    assert [(event.text, event.at > 0.5) for event in unit.run(0.61).events if event.kind == "state"][1:] == [
        (NO_OVERLAP, True)
    ]
