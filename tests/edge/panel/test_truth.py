"""Pages in Chromium stay true, or say that they have no contact."""

import io
import sys
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from edge import cli
from edge.inspection.verdict import Reason
from edge.line.problems import Problem, ProblemKind
from edge.panel.passwords import FILE_NAME
from edge.records.history import History
from tests.edge.panel.browsing import PHONE, follow, log_in, middle_of, pixels_of, press, shows, state
from tests.edge.panel.served import PASSWORDS, set_passwords
from tests.edge.records.feeding import FedUnit, config_in, wait_for

LINE_STOP = Problem(ProblemKind.LINE_STOP, "5 of the last 20 were rejected (black: 5)", "check the light, then reset")


def test_the_anomaly_map_shows_why_on_live_and_on_the_outcome(stage, open_page, brackets):
    unit = stage("parts")
    unit.run("bracket", brackets.recipe)
    unit.judge(brackets.part(9, dot=brackets.DOT), brackets.inspector)
    page = open_page(unit)
    for path in ("/", f"/history/{unit.saved().id}"):
        page.goto(path)
        with_map = pixels_of(page, page.locator(".screen img"))
        follow(page, "Hide the map")
        tint = abs(with_map - pixels_of(page, page.locator(".screen img"))).max(axis=2) > 25
        x, y = brackets.DOT[0] + 9, brackets.DOT[1]
        assert tint[y - 2 : y + 3, x - 2 : x + 3].any() and middle_of(tint) == pytest.approx((x, y), abs=16)


def test_a_fault_leaves_no_green_edge_and_leads_a_line_stop(stage, open_page, brackets):
    unit = stage("parts")
    unit.run("bracket", brackets.recipe)
    unit.judge(brackets.part(), brackets.inspector)
    page, picture = open_page(unit), "[data-picture]"

    def is_green():
        blue, green, _ = pixels_of(page, page.locator(picture))[0].mean(axis=0)
        return green > blue + 30

    expect(state(page)).to_contain_text("Pass")
    assert is_green()
    unit.fields |= {"state": "fault", "faults": (LINE_STOP,), "line_stop": True}
    expect(state(page)).to_contain_text("black: 5")
    assert not is_green()
    unit.fields["faults"] = (LINE_STOP, Problem(ProblemKind.CAMERA, "the camera gives no frames", "check its cable"))
    expect(state(page)).to_contain_text("The camera gives no frames")
    expect(page.locator(picture)).to_be_hidden()


def test_every_page_says_when_it_has_no_contact_and_a_wall_screen_comes_back(stage, open_page):
    unit = stage()
    set_passwords(unit.config.data)
    wall = open_page(unit)
    log_in(wall, "engineer")
    pages = [wall]
    for path in ("/rolls", "/history", "/recipes", "/teach?product=a", "/review?product=a", "/setup"):
        pages.append(wall.context.new_page())
        pages[-1].goto(path)
    pages[1].get_by_label("Name or number").fill("typed")
    unit.panel.rolls.start(unit.send, "R-1")
    unit.tell(start_mm=0.0, end_mm=12_300.0)
    shows(pages[1], "12.3")
    unit.stop_serving()
    for page in pages:
        expect(page.get_by_role("alert").filter(has_text="No contact")).to_be_visible()
    unit.serve()
    expect(state(wall)).to_contain_text("Ready")
    for page in pages:
        expect(page.get_by_role("alert").filter(has_text="No contact")).to_be_hidden()
    expect(pages[1].get_by_label("Name or number")).to_have_value("typed")


def test_a_frozen_controller_gives_one_steady_headline_and_a_lost_save_frees_its_buttons(stage, open_page):
    unit = stage()
    page, rolls = open_page(unit), open_page(unit, path="/rolls")
    unit.is_frozen = True
    expect(state(page)).to_contain_text("No answer")
    shows(rolls, "controller does not answer")
    headlines = {page.wait_for_timeout(250) or state(page).locator("h2").text_content() for _ in range(24)}
    assert headlines == {"No answer"}
    unit.is_frozen = False

    rolls.route("**/*", lambda _: None)  # the network swallows every request
    rolls.get_by_label("Name or number").fill("R-1")
    press(rolls, "Start")
    shows(rolls, "The unit did not answer")
    expect(rolls.locator("form[aria-busy]")).to_have_count(0)
    rolls.unroute_all(behavior="ignoreErrors")


def test_a_link_outlasts_the_login_and_nothing_outlasts_the_logout(stage, open_page):
    unit = stage()
    set_passwords(unit.config.data)
    page = open_page(unit, path="/history?verdict=reject")
    log_in(page, "operator")
    assert page.url.endswith("/history?verdict=reject")
    follow(page, "Operator")
    press(page, "Log out")
    page.wait_for_url("/login")
    page.go_back()
    page.go_back()
    expect(page.get_by_role("heading")).to_have_text("Log in")
    wait_for(lambda: "operator: Logged out from 127.0.0.1." in [line.text for line in unit.history.events()])
    for elsewhere in ("//other.invalid", "/\\other.invalid", "https://other.invalid"):
        assert unit.http.do("/login", password=PASSWORDS["operator"], next=elsewhere).json()["go"] == "/"


def test_a_mark_is_not_lost_by_a_slip_or_to_an_operator(stage, open_page):
    unit = stage()
    unit.tell(Reason.DEFECT, framed=True)
    original = unit.saved().frame
    page = open_page(unit, path="/history/1")
    press(page, "Was faulty")
    shows(page, "was faulty, by the engineer")
    original.unlink()  # as the quota does
    page.agrees = False
    with page.expect_event("dialog"):
        press(page, "Clear mark")
    assert "only copy" in page.questions[0] and unit.history.entry(1).frame
    assert "changed this mark" in unit.http.refusal("/history/1/mark", mark="good")

    set_passwords(unit.config.data)
    log_in(page, "operator")
    shows(page, "only an engineer can change that")
    unit.http.cookies["pickglass"] = unit.panel.logins.open_session("operator")
    assert "An engineer has marked" in unit.http.refusal("/history/1/mark", was="faulty", mark="good")


def test_history_keeps_the_time_of_a_phone_in_another_zone(stage, open_page):
    unit, zone = stage(), "Asia/Kathmandu"
    unit.tell()
    local = datetime.fromtimestamp(unit.stored().time, ZoneInfo(zone))
    page = open_page(unit, PHONE, "/history", timezone_id=zone)
    page.get_by_text("Filters").click()
    for label, minutes in (("From", -5), ("Until", 5)):
        page.get_by_label(label).fill(f"{local + timedelta(minutes=minutes):%Y-%m-%dT%H:%M}")
    press(page, "Filter")
    shows(page, "; until")
    expect(page.locator("tr.opens a")).to_have_text(f"{local:%H:%M:%S}")
    expect(page.locator("tr.opens")).to_be_in_viewport()
    follow(page, "Last hour")
    expect(page.locator("tr.opens")).to_have_count(1)


def test_the_password_command_mends_a_damaged_file_and_is_logged(tmp_path, monkeypatch):
    with FedUnit(config_in(tmp_path / "data")) as unit:
        unit.tell()
    (tmp_path / "data" / FILE_NAME).write_text("{")
    (tmp_path / "unit.toml").write_text('data = "data"')
    monkeypatch.setattr(sys, "stdin", io.StringIO("from a script\n"))
    assert cli.main(["password", "engineer", "--config", str(tmp_path / "unit.toml")]) == 0
    assert History(tmp_path / "data").events()[0].text == "command line: Set the engineer's password."
