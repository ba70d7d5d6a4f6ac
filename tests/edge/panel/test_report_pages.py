"""Reports in Chromium, as an operator makes them and a customer reads them."""

import subprocess
from datetime import date, timedelta

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from edge.config.schema import GradingConfig
from edge.errors import PickglassError
from edge.inspection.verdict import Defect, Reason
from edge.panel.widths import read_width
from edge.records.rolls import Rolls
from tests.edge.panel.browsing import PHONE, follow, pixels_of, press, shows
from tests.edge.panel.reports import csv_rows, from_csv, from_page, from_print, needs_pdftotext, pdf_text
from tests.edge.panel.served import set_passwords
from tests.edge.panel.staged import StagedUnit
from tests.edge.records.feeding import TWILL, FedUnit, config_in, finding, replace


def cloth(unit, start, end, *findings):
    unit.tell(start_mm=float(start), end_mm=float(end), findings=findings)


def result(page):
    return page.locator(".grade")


def test_any_time_out_of_ready_marks_the_roll(stage, open_page):
    unit = stage()
    page = open_page(unit)
    for cause, is_blind, due in (
        (None, False, "Passed"),
        ("running input fault", True, "Passed in part"),
        ("trial, with the gates idle", False, "Passed with notes"),
    ):
        unit.become(None)
        unit.http.start_roll(due)
        cloth(unit, 0, 5000)
        unit.become(cause, is_blind)
        page.goto(unit.http.end_roll())
        expect(result(page)).to_have_text(due)
        expect(page.locator(".interruptions .cause")).to_have_text([cause] if cause else [])


def test_a_width_is_graded_as_it_was_seen_and_can_be_corrected(stage, open_page):
    unit = stage()
    unit.fields["recipe"] = replace(TWILL, width_mm=640.0)
    page = open_page(unit, path="/rolls")
    page.get_by_label("Name or number").fill("R-71")
    page.get_by_label("Width").fill("1.5")
    press(page, "Start")
    shows(page, "1.5 mm is not a possible width")
    page.get_by_label("Width").fill("1,500")
    press(page, "Start")
    shows(page, "open since")
    assert "inspects 640 mm of the 1500 mm" in page.questions[0]
    cloth(unit, 0, 9144, finding(1, 100, 240))
    press(page, "End this roll")
    expect(result(page)).to_have_text("Failed")  # 57 points per 100 square yards; 24 by the typed width
    shows(page, "The camera inspected 640 mm of its width of 1 500 mm".replace("1 5", "1\N{NARROW NO-BREAK SPACE}5"))

    other = open_page(unit, path="/rolls/1")
    stale = unit.http.fields("/rolls/1", "/rolls/1/correct")
    page.get_by_text("Correct the name").click()
    page.get_by_label("Name or number").fill("R-17")
    page.get_by_label("Width").fill("60 cm")
    press(page, "Correct")
    for words in ("Roll report: R-17", 'name corrected from "R-71"', "width corrected from 1500 mm to 600 mm", "60.96"):
        shows(other, words)
    assert "corrected it since" in unit.http.refusal("/rolls/1/correct", **stale, name="R-1")
    assert [row["what"] for row in csv_rows(unit.http.get("/rolls/1/map.csv").content)][-2:] == [
        "correction",
        "summary",
    ]
    assert [roll.name for roll in Rolls(unit.config).page(name="r-71")] == ["R-17"]

    set_passwords(unit.config.data)
    unit.http.cookies["pickglass"] = unit.panel.logins.open_session("operator")
    assert "only an engineer" in unit.http.refusal("/rolls/1/correct", known=1, name="R-1").lower()


@pytest.mark.parametrize(
    "typed",
    [
        "1500",
        "1,500",
        "1.500",
        "1 500",
        "1\N{NO-BREAK SPACE}500",
        "1'500",
        "1,500.0",
        "1500 mm",
        "1.5 m",
        "1,500m",
        "150CM",
    ],
)
def test_a_width_is_read_as_people_type_it(typed):
    assert read_width(typed) == 1500


@pytest.mark.parametrize("typed", ["wide", "1e3", "-5", "15 00", "1,5,0", "5 yd"])
def test_what_is_no_width_is_refused(typed):
    with pytest.raises(PickglassError, match="cannot read"):
        read_width(typed)


def test_a_report_adds_up_and_outlasts_a_change_of_the_rules(tmp_path, open_page):
    defects = [finding(1, 3000, 2500), finding(2, 100, 10, kind="hole"), finding(3, 300, 200), finding(4, 4000, 100)]
    with FedUnit(config_in(tmp_path)) as unit:
        Rolls(unit.config).start(unit.send, "R")
        cloth(unit, 0, 91_440, *defects)
        Rolls(unit.config).end(unit.send, 1)
    with StagedUnit(tmp_path, grading=GradingConfig(max_points=1, holes="always four")) as unit:
        page = open_page(unit, path="/rolls/1")
        rows = [row.locator("td").all_inner_texts() for row in page.locator(".defects .opens").all()]
        assert [row[-3:] for row in rows] == [["1", "2", "2"], ["1", "3", "2"], ["4 to 7", "4", "16"], ["5", "2", "0"]]
        expect(page.locator(".total td").last).to_have_text("20")
        shows(page, "Rule for holes: by size")
        content = unit.http.get("/rolls/1/map.csv").content
        assert from_page(page.content()) == from_csv(content)
        page.close()
    summary = csv_rows(content)[-1]
    figures = [summary[name] for name in ("result", "total_points", "points_per_100_yd2", "length_mm", "width_mm")]
    assert figures == ["Passed", "20", "12.0", "91440.0", "1524.0"]


def test_a_batch_has_a_heat_map_on_the_part_and_its_yield_by_hour_and_kind(stage, open_page, brackets):
    unit, (x, y) = stage("parts"), brackets.DOT
    unit.run("bracket", brackets.recipe)
    unit.http.start_roll("B-1")
    for shift in (-12, 0, 12):
        assert unit.judge(brackets.part(shift), brackets.inspector).passed
        unit.judge(
            brackets.part(shift, dot=(x, y)), brackets.inspector, Defect(x + shift - 4, y - 4, 8, 8, 9.0, "cues")
        )
    unit.tell(findings=(replace(finding(9000, kind="chip"), place=None),), recipe=None)
    unit.tell(Reason.LATE)
    page = open_page(unit, PHONE, unit.http.end_roll())

    heat = pixels_of(page, page.locator(".heat img"))
    assert heat.shape[:2] == brackets.part().shape
    rows, columns = np.nonzero(heat[..., 2] - heat[..., 1] > 60)
    assert np.abs(columns - x).max() < 10 and np.abs(rows - y).max() < 10, "in the frames, they lay 24 px apart"
    assert np.abs(heat[90:, :, 1] - brackets.part()[90:]).mean() < 12, "it lies on the part's own picture"
    expect(page.locator(".heat figcaption")).to_contain_text("3")
    expect(page.locator(".hours .total td")).to_have_text(["Total", "8", "3", "4", "1", "37.5%"])
    kinds = ["defect of no named kind", "3", "37.50%", "chip", "1", "12.50%", "not judged: late", "1", "12.50%"]
    expect(page.locator(".kinds td")).to_have_text([*kinds, "Total", "5", "62.50%"])
    expect(result(page)).to_have_text("Not all inspected")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE


def test_history_names_the_lane_and_gives_no_score_to_what_was_not_judged(stage, open_page):
    unit = stage("parts", 2)
    unit.tell(Reason.LATE, score=1e6)
    unit.tell(score=1.0)  # known only to be within the limit
    unit.tell(lane=2, score=0.4)
    unit.stored()
    assert [row["score"] for row in csv_rows(unit.http.get("/history.csv").content)] == ["0.4", "", ""]
    expect(open_page(unit, PHONE, "/history").locator("td.text").first).to_contain_text("lane 2")


def test_an_old_roll_is_found_on_a_phone_and_no_slip_ends_the_open_one(stage, open_page):
    unit = stage()
    for name in ("Köper 100%", "denim 7", "running"):
        unit.http.start_roll(name)
    page = open_page(unit, PHONE, "/rolls")
    page.agrees = False
    page.get_by_label("Name or number").fill("Denim 7")
    with page.expect_event("dialog"):
        press(page, "Start")
    assert "This ends running. There is already a roll called Denim 7" in page.questions[0]
    assert Rolls(unit.config).current().name == "running"

    page.get_by_label("Find a roll").fill("KÖPER 100%")
    page.get_by_label("To", exact=True).fill(str(date.today() + timedelta(1)))
    press(page, "Find")
    expect(page.locator("tr.opens a")).to_have_text(["Köper 100%"])
    expect(page.locator("tr.opens time")).to_be_in_viewport()
    page.get_by_label("From").fill(str(date.today() + timedelta(1)))
    press(page, "Find")
    shows(page, "None fits this search")
    follow(page, "End the search")
    expect(page.locator("tr.opens")).to_have_count(3)


@needs_pdftotext
def test_a_long_report_prints_whole(tmp_path, open_page):
    name, places = 'R-9 "long" \\ é', np.random.default_rng(0).permutation(np.arange(0, 40_000, 400)).tolist()
    with FedUnit(config_in(tmp_path), run="before") as unit:
        Rolls(unit.config).start(unit.send, name)
        cloth(unit, 0, 40_000, *(finding(number, along, 1, 1) for number, along in enumerate(places)))
    with StagedUnit(tmp_path) as unit:
        cloth(unit, 0, 20_000)
        page = open_page(unit, path=unit.http.end_roll())
        screen = from_page(page.content())
        assert page.locator(".strip .restart").count() == 1
        expect(page.get_by_label("Legend")).to_contain_text("restart")
        pdf = page.pdf(path=tmp_path / "report.pdf", format="A4")
        page.close()
    text = pdf_text(pdf)
    sheets = text.split("\f")[:-1]
    assert len(sheets) > 2 and all(name in sheet and f"of {len(sheets)}" in sheet for sheet in sheets)
    rows = [
        line.replace("\N{NARROW NO-BREAK SPACE}", "").split()
        for line in text.splitlines()
        if "1.0 \N{MULTIPLICATION SIGN} 1.0" in line
    ]
    assert [int("".join(row[1:-8])) for row in rows] == sorted(places)
    assert from_print(pdf) == screen

    subprocess.run(
        ["pdftoppm", "-f", "1", "-l", "1", "-r", "144", "-png", "-singlefile", "report.pdf", "first"], cwd=tmp_path
    )
    sheet = cv2.imread(str(tmp_path / "first.png")).astype(int)
    _, _, dots, _ = cv2.connectedComponentsWithStats((sheet[..., 2] - sheet[..., 1] > 100).astype(np.uint8))
    width, height = min(dots[1:].tolist())[2:4]
    assert width >= height - 1, "the dot on the map's left edge is round, not cut"
