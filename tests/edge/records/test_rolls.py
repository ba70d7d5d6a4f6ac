import csv
import io

import numpy as np
import pytest
from msgspec.structs import replace

from edge.config.schema import GradingConfig
from edge.errors import PickglassError
from edge.inspection.prepare import Preparation
from edge.inspection.verdict import Defect, Reason
from edge.line.messages import Note, Place, RollChange
from edge.panel.part_map import count_defects
from edge.recipe.manifest import Box, View
from edge.records.batch_writer import boxes_on_part
from edge.records.frame_file import Snapshot
from edge.records.history import Filter
from edge.records.rolls import ENDED, RollReport, Rolls
from edge.records.rows import Flaw, Roll, Stretch
from edge.records.spreadsheet import outcomes_csv, roll_csv
from tests.edge.records.feeding import TWILL, FedUnit, config_in, finding, outcome


def stretch(unit, start, end, reason=None, *findings):
    unit.tell(reason, start_mm=float(start), end_mm=float(end), findings=findings)


def rows(lines):
    return list(csv.DictReader(io.StringIO("".join(lines).encode().decode("utf-8-sig"), newline="")))


def test_a_roll_from_start_to_report(tmp_path):
    config = config_in(tmp_path)
    rolls = Rolls(config)
    with FedUnit(config) as unit:
        stretch(unit, 0, 5000, None, finding(1, along=4900, length=100))
        roll = rolls.start(unit.send, " Ballen  Nr. 7 ")
        stretch(unit, 5000, 6000, None, finding(1, along=4900, length=150), replace(finding(9, 4980), repeat=True))
        stretch(unit, 6000, 7000, None, finding(2, along=6950, length=50, kind="slub", score=3))
        stretch(unit, 7000, 8000, None, finding(2, along=6950, length=200, kind="stain", score=1.5))
        stretch(unit, 8000, 8100, Reason.LATE)
        stretch(unit, 8100, 8200, Reason.LATE)
        stretch(unit, 8200, 8300, Reason.NO_MATERIAL)
        stretch(unit, 8300, 14_444)
        unit.stored()
        assert rolls.report(roll.id).roll.grade.points == 4
        ended = rolls.end(unit.send, roll.id)
        stretch(unit, 14_444, 15_000)
    report = rolls.report(roll.id)
    assert (report.roll, rolls.current(), rolls.page()) == (ended, None, [ended])
    assert (ended.name, ended.length_mm, ended.defects, ended.recipes) == ("Ballen Nr. 7", 9444, 2, ["twill r1"])
    assert [(flaw.place.along_mm, flaw.place.length_mm, flaw.kind) for flaw in report.flaws] == [
        (0, 50, None),
        (1950, 200, "slub"),
    ]
    assert (report.stretches, ended.complete) == ([Stretch(3000, 3200, "late")], False)
    assert ended.grade.per_100_square_yards == pytest.approx(4 * 3600 / (10 * 60))
    assert ended.totals == unit.history.totals(Filter(roll=roll.id))
    table = rows(roll_csv(report))
    assert [(row["what"], row["along_mm"], row["length_mm"], row["points"]) for row in table] == [
        ("defect", "0.0", "50.0", "1"),
        ("defect", "1950.0", "200.0", "3"),
        ("uninspected", "3000.0", "200.0", ""),
        ("summary", "", "9444.0", ""),
    ]
    assert [row["verdict"] for row in rows(outcomes_csv(unit.history.page(limit=4)))] == [
        "pass",
        "pass",
        "gap",
        "reject",
    ]
    assert Rolls(config_in(tmp_path, grading=GradingConfig(max_points=1))).report(roll.id).roll.grade.passed


def test_a_roll_goes_on_over_a_restart_and_shows_what_was_missed(tmp_path):
    config = config_in(tmp_path)
    with FedUnit(config) as unit:
        roll = Rolls(config).start(unit.send, "R1", width_mm=900)
        stretch(unit, 500, 1500, None, finding(1, along=600))
        unit.part += 3
        stretch(unit, 1800, 2500)
    with FedUnit(config, run="run-2") as unit:
        stretch(unit, 0, 1000, None, finding(1, along=100))
    report = Rolls(config).report(roll.id)
    assert report.stretches == [Stretch(1000, 1300, "not recorded"), Stretch(2000, 2000, "restart")]
    assert [flaw.place.along_mm for flaw in report.flaws] == [100, 2100]
    assert (report.roll.length_mm, report.roll.unrecorded, report.roll.width_mm) == (3000, 3, 900)


def test_outcomes_lost_at_either_end_leave_a_batch_incomplete(tmp_path):
    rolls = Rolls(config_in(tmp_path))
    with FedUnit(config_in(tmp_path)) as unit:
        unit.part = 50
        rolls.start(unit.send, "A")
        unit.part += 2
        unit.tell()
        unit.part += 3
        batch = rolls.end(unit.send, 1)
    assert (batch.unrecorded, batch.complete) == (5, False)


def test_a_batch_has_exactly_its_own_parts_and_no_grade(tmp_path):
    rolls = Rolls(config_in(tmp_path))
    with FedUnit(config_in(tmp_path)) as unit:
        for ends, count in enumerate((3, 5)):
            rolls.start(unit.send, "A", ends=ends)
            unit.tell(findings=(finding(count, along=12),))
            for _ in range(count):
                unit.tell()
        rolls.end(unit.send, 2)
        with pytest.raises(PickglassError, match="no roll or batch is open"):
            rolls.end(unit.send, 0)
    assert [(roll.totals.passed, roll.defects, roll.grade, roll.complete) for roll in rolls.page()] == [
        (5, 1, None, True),
        (3, 1, None, True),
    ]
    assert rolls.report(2).flaws[0].place.along_mm == 12


@pytest.mark.parametrize(("name", "width"), [(" ", None), ("x" * 101, None), ("R", 0), ("R", float("nan"))])
def test_a_bad_name_or_width_is_refused(tmp_path, name, width):
    with pytest.raises(PickglassError):
        Rolls(config_in(tmp_path)).start(pytest.fail, name, width)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        *[(name, f"'{name}") for name in ("=1+1", "+1", "-1", "@SUM(A1)", " =1")],
        ("a;=1+1", "a;'=1+1"),
        *[(name, name) for name in ("../x", "<script>", 'trou, "é"\nb', "R-1")],
    ],
)
def test_names_stay_text_in_a_spreadsheet(name, cell):
    flaw = Flaw(1, 1, 0.0, 2.0, name, False, Place(0.0, -1.5, 1.0, 1.0))
    row, _ = rows(roll_csv(RollReport(Roll(1, name, 0.0), [flaw], [])))
    assert (row["roll"], row["kind"], row["across_mm"]) == (cell, cell, "-1.5")


def test_a_restart_marks_the_roll_though_no_outcome_follows(tmp_path):
    rolls = Rolls(config_in(tmp_path))
    with FedUnit(config_in(tmp_path)) as unit:
        rolls.start(unit.send, "R")
        stretch(unit, 0, 5000)
    with FedUnit(config_in(tmp_path), run="run-2") as unit:
        roll = rolls.end(unit.send, 1)
    assert (roll.result, [each.cause for each in roll.interruptions]) == ("Passed in part", ["restart"])


def test_a_lost_change_of_state_marks_the_roll_and_a_flapping_fault_stays_small(tmp_path):
    rolls = Rolls(config_in(tmp_path))
    with FedUnit(config_in(tmp_path)) as unit:
        rolls.start(unit.send, "lost")
        unit.coverage = replace(unit.coverage, number=unit.coverage.number + 2)
        rolls.end(unit.send, 1)
        rolls.start(unit.send, "flapping")
        for cause in ["camera fault", None] * 300:
            unit.become(cause)
        rolls.end(unit.send, 2)
    flapping, lost = rolls.page()
    assert (lost.complete, [each.cause for each in lost.interruptions]) == (False, ["not recorded"])
    assert (len(flapping.interruptions), sum(each.times for each in flapping.interruptions)) == (100, 300)


def test_an_end_that_arrives_late_leaves_the_next_roll_open(tmp_path):
    rolls = Rolls(config_in(tmp_path))
    with FedUnit(config_in(tmp_path)) as unit:
        rolls.start(unit.send, "A")
        rolls.start(unit.send, "B", ends=1)
        unit.send(Note(ENDED, "A", RollChange(1)))
    assert rolls.current().name == "B"


def test_a_strip_that_is_masked_does_not_thin_the_points(tmp_path):
    rolls = Rolls(config_in(tmp_path))
    with FedUnit(config_in(tmp_path)) as unit:
        unit.fields["recipe"] = replace(TWILL, masked_mm=762.0, strips_mm=700.0)
        rolls.start(unit.send, "R")
        stretch(unit, 0, 9144, None, finding())
        roll = rolls.end(unit.send, 1)
    assert (roll.grade.width_inches, roll.result) == (pytest.approx(30), "Passed in part")


def test_the_border_and_masks_from_end_to_end_are_not_inspected_width():
    strip, patch = ((0, 0), (19, 0), (19, 50), (0, 50)), ((60, 0), (90, 0), (90, 40))
    inner = ((30, 0), (39, 0), (39, 50), (30, 50))
    prepare = Preparation(View((100, 50), False, Box(0, 0, 100, 50), (100, 50), (strip, inner, patch)))
    assert prepare.unseen_shares(4, of_columns=True) == pytest.approx((0.34, 0.1))
    assert prepare.unseen_shares(4, of_columns=False) == pytest.approx((0.16, 0))


def test_the_heat_map_follows_the_anomaly_map_and_not_the_box():
    anomaly_map = np.zeros((16, 16), np.uint8)
    anomaly_map[np.arange(16), np.arange(16)] = 255  # a scratch from corner to corner
    found = replace(finding(), defect=Defect(0, 0, 64, 64, 2.0, "cues"))
    [box] = boxes_on_part(outcome(1, findings=(found,)), Snapshot(np.zeros((64, 64), np.uint8), anomaly_map)).values()
    counts = count_defects([Flaw(1, 1, 0.0, 2.0, None, False, None, box)] * 3, TWILL.digest, (64, 64))
    assert (counts[70, 70], counts[10, 150], counts[150, 10]) == (3, 0, 0)
