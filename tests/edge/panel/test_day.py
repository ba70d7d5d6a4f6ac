"""Whole days at the panel, in Chromium, against a real unit on mock pins."""

import csv
import shutil
import signal
import zipfile
from pathlib import Path

from playwright.sync_api import expect

from edge.line.messages import Trigger
from edge.recipe.archive import load_recipe
from edge.recipe.manifest import Box
from edge.recipe.store import RecipeStore
from edge.records.history import Filter
from tests.edge.panel.browsing import PHONE, drag, follow, is_loaded, log_in, press, shows, state
from tests.edge.panel.served import AWKWARD_NAMES, PASSWORDS, set_passwords
from tests.edge.runtime.live import BAD_FRAMES, wait_for

WEB = {"kind": "web", "speed_mm_s": 1800}


def send_parts(unit, count):
    for _ in range(count):
        part = unit.send(Trigger()).part
        wait_for(lambda part=part: [entry.frame for entry in unit.entries() if entry.part == part and entry.frame])


def test_an_operator_runs_a_roll_from_a_phone(start, open_page, product, tmp_path):
    camera = shutil.copytree(product / "frames", tmp_path / "camera")
    unit = start(line=WEB, camera={"path": str(camera)})
    set_passwords(unit.config.data)
    RecipeStore(unit.config.data).add("denim", load_recipe(product / "cloth.recipe").revised("finer", sensitivity=0.6))
    page = open_page(unit, PHONE)
    page.get_by_label("password").fill("not the password")
    press(page, "Log in")
    shows(page, "neither the operator's password nor the engineer's")
    log_in(page, "operator")

    follow(page, "Recipes")
    expect(page.get_by_role("button")).to_have_text(["Switch to this"])
    press(page, "Switch to this")
    shows(page, "Switched to denim")
    assert unit.status().recipe.name == "denim"

    follow(page, "Rolls")
    page.get_by_label("Name or number").fill("R-17")
    press(page, "Start")
    shows(page, "open since")

    follow(page, "Live")
    for text in ("denim", "R-17", "Yield", "Score trend", "Time budget", "Latest defects"):
        shows(page, text)
    wait_for(lambda: is_loaded(page.locator("[data-picture]")))

    # The camera is lost for a while, and the cloth runs on unseen.
    unplugged = camera.rename(tmp_path / "unplugged")
    unit.signal("capture", signal.SIGKILL)
    expect(state(page)).to_contain_text("Fault")
    fault = unit.until_fault("camera").faults[0]
    for words in (fault.cause, fault.cure):
        expect(state(page)).to_contain_text(words, ignore_case=True)
    unplugged.rename(camera)
    expect(state(page)).to_contain_text("Reject")

    follow(page, "History")
    page.get_by_text("Filters").click()
    page.get_by_label("Verdict").select_option("reject")
    page.get_by_label("Picture").select_option("kept")
    page.get_by_label("Reason").select_option("defect")
    press(page, "Filter")
    shows(page, "found")
    expect(page.locator("table .tag.pass")).to_have_count(0)
    page.locator("tr.opens a").first.click()
    press(page, "Was faulty")
    expect(page.get_by_role("button", name="Was faulty")).to_have_attribute("aria-pressed", "true")
    follow(page, "Next older")
    press(page, "Was good")
    shows(page, "it was good")
    assert [entry.mark for entry in unit.history.page(Filter(mark="any"))] == ["faulty", "good"]

    follow(page, "Rolls")
    press(page, "End this roll")
    for text in ("Roll report: R-17", "Four-point grade", "went by uninspected", "Uninspected stretches"):
        shows(page, text)
    assert page.locator(".strip .flaw").count() and page.locator(".strip .unseen").count()
    with page.expect_download() as download:
        follow(page, "CSV")
    rows = list(csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines()))
    assert {(row["roll"], row["what"]) for row in rows} == {
        ("R-17", what) for what in ("defect", "uninspected", "uninspected time", "summary")
    }
    page.emulate_media(media="print")
    expect(page.locator("nav")).to_be_hidden()
    expect(page.locator(".map")).to_be_visible()
    page.emulate_media(media="screen")

    page.goto("/history/log")
    shows(page, "operator: Switched to denim")
    follow(page, "Operator")
    press(page, "Log out")
    page.wait_for_url("/login")
    page.goto("/history")
    assert "/login" in page.url


def test_live_follows_each_part_and_never_looks_alive_when_it_is_not(start, open_page):
    unit = start(trigger={"source": "software", "timeout_s": 3600}, line_stop={"pin": 22, "rejects": 2, "within": 10})
    page = open_page(unit)
    expect(state(page)).to_contain_text("Ready")
    send_parts(unit, 3)
    expect(state(page)).to_contain_text("Pass")
    send_parts(unit, 1)
    expect(state(page)).to_contain_text("A defect was found")
    expect(page.locator(".totals dd")).to_have_text(["3", "1", "0", "75.0%"])
    send_parts(unit, 4)
    expect(state(page)).to_contain_text("Line stop")
    press(page, "Reset")
    unit.until(lambda status: not status.line_stop)

    send_parts(unit, 2)
    expect(state(page)).to_contain_text("Pass")
    unit.process.kill()
    expect(state(page)).to_contain_text("No contact")


def test_an_engineer_teaches_a_new_unit_its_first_recipe(start, open_page, product):
    good = {"path": str(product / "teach" / "good"), "fps": 10}
    unit = start(recipe=None, camera=good)
    page = open_page(unit)
    expect(state(page)).to_contain_text("No recipe")
    follow(page, "Set a password")
    for label in ("New password", "Once more"):
        page.get_by_label(label).fill(PASSWORDS["engineer"])
    press(page, "Set password")
    shows(page, "Logged in as engineer")

    follow(page, "Recipes")
    page.get_by_label("Name of the new product").fill("poplin")
    press(page, "Begin")
    follow(page, "Open Set-up")
    shows(page, "Sharpness")
    shows(page, "Grey level")
    press(page, "Measure")
    drag(page, (20, 60), (120, 60))
    page.get_by_label("Length of the line").fill("12,5")
    expect(page.get_by_label("mm per pixel")).to_have_value("0.125")
    press(page, "Draw region")
    drag(page, (152, 112), (8, 4))
    press(page, "Ignore a box")
    drag(page, (10, 10), (30, 20))
    drag(page, (60, 60), (90, 90))
    press(page, "Undo ignore")
    press(page, "Ignore a shape")
    for corner in ((130, 90), (150, 90), (150, 110)):
        drag(page, corner, corner)
    press(page, "Save and teach")

    page.get_by_label("Number of frames").fill("13")
    press(page, "Capture")
    expect(page.locator(".captured img")).to_have_count(13)
    page.get_by_role("button", name="Remove", exact=True).first.click()
    expect(page.locator(".captured img")).to_have_count(12)
    page.get_by_label("Belt that shows").select_option("pieces")
    with page.expect_download() as download:
        press(page, "Download frames")
    assert "--material pieces" in zipfile.Path(download.value.path(), "teach.txt").read_text()
    page.get_by_label("Belt that shows").select_option("continuous")
    press(page, "Teach on the unit")
    expect(page.get_by_text("How it was taught")).to_be_visible(timeout=300_000)
    assert unit.status().recipe is None
    press(page, "Make it live")
    expect(state(page)).to_contain_text("Pass")

    store = RecipeStore(unit.config.data)
    manifest = store.load(store.active()).manifest
    assert (store.active().name, manifest.mm_per_pixel, manifest.view.region) == ("poplin", 0.125, Box(8, 4, 144, 108))
    assert manifest.view.ignore == (((10, 10), (30, 10), (30, 20), (10, 20)), ((130, 90), (150, 90), (150, 110)))


def test_an_engineer_sees_what_an_edit_would_miss_and_rolls_it_back(start, open_page):
    unit = start(trigger={"source": "software", "timeout_s": 3600})
    send_parts(unit, 10)
    for entry in unit.history.page(Filter(verdict="reject")):
        unit.http.do(f"/history/{entry.id}/mark", mark="faulty")
    faults = len(BAD_FRAMES)
    page = open_page(unit)
    follow(page, "Set-up")
    shows(page, f"rejected {faults} of the last 10")
    page.get_by_label("Sensitivity", exact=True).fill("2")
    shows(page, "that passed would have been rejected")
    page.get_by_label("Sensitivity", exact=True).fill("0.01")
    shows(page, f"{faults} that were rejected would have passed")
    press(page, "Save and review")

    shows(page, f"It misses {faults} of {faults} marked faults")
    wait_for(lambda: is_loaded(page.locator(".gallery img").first))
    press(page, "Make it live")
    shows(page, "tick the box")
    assert unit.status().recipe.sensitivity == 0.5
    page.get_by_label("I accept").check()
    press(page, "Make it live")
    shows(page, "revision 3")
    page.wait_for_url("/")
    assert unit.status().recipe.sensitivity == 0.01
    wait_for(lambda: any("sensitivity 0.5 to 0.01). It misses 3" in event.text for event in unit.events()))

    follow(page, "Recipes")
    press(page, "Roll back to cloth, revision 2")
    shows(page, "Rolled back")
    assert unit.status().recipe.sensitivity == 0.5


def test_names_stay_text_and_every_page_fits_a_phone(start, open_page, product):
    name = "".join(AWKWARD_NAMES)
    unit = start(name=name, line=WEB)
    page = open_page(unit, PHONE)
    follow(page, "Recipes")
    page.get_by_label("Recipe file").set_input_files(product / "cloth.recipe")
    page.get_by_label("Product, if not").fill(name)
    press(page, "Upload")
    shows(page, f"Review {name}")
    press(page, "Switch the line to it")
    page.wait_for_url("/")
    unit.http.start_roll(name)
    unit.http.set_up(name, mm_per_pixel="2")
    [entry] = wait_for(lambda: unit.history.page(Filter(reason="defect", saved=True, roll=1), limit=1))

    teach = unit.http.build_request("GET", "/teach", params={"product": name}).url.raw_path.decode()
    paths = [
        "/",
        "/setup",
        "/recipes",
        teach,
        teach.replace("teach", "review", 1),
        "/history",
        f"/history/{entry.id}",
        "/history/log",
    ]
    for path in [*paths, "/rolls", "/rolls/1"]:
        page.goto(path)
        expect(page.locator("main")).to_contain_text(name)
        assert page.locator("img[src=x], main script:not([src])").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE, path
