"""One draft for each product: nothing that is pending is lost, and no action lands on another object than it meant."""

import io
import shlex
import zipfile
from argparse import ArgumentParser

import numpy as np
import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from edge import cli
from edge.images import read_frame
from edge.inspection.inspector import Inspector
from edge.inspection.verdict import Reason
from edge.line.messages import LoadRecipe, Proposal
from edge.panel.differences import differences
from edge.recipe.archive import Recipe, load_recipe
from edge.recipe.manifest import Box, CameraSettings, Limit, LineSpeed, Manifest
from export.commands import teach as teach_command
from export.teaching.teach import Options, teach_again
from tests.edge.panel.browsing import drag, follow, middle_of, pixels_of, press, shows
from tests.edge.records.feeding import wait_for

REGION = '{"x": 8, "y": 0, "width": 144, "height": 120}'


@pytest.fixture
def recipe(product):
    return load_recipe(product / "cloth.recipe")


@pytest.fixture
def unit(stage, product, recipe):
    unit = stage()
    unit.run("cloth", recipe)
    unit.show(read_frame(product / "frames" / "0.png"))
    return unit


def upload(unit, recipe, name, **fields):
    return unit.http.post(
        "/recipes/upload", params={"file": "x.recipe", "name": name, **fields}, content=recipe.to_bytes()
    )


def draft(unit, name="cloth"):
    return unit.panel.catalogue.product(name).draft


def test_a_mask_lies_where_it_was_drawn_on_the_part(stage, open_page, brackets, tmp_path, monkeypatch):
    unit, (x, y) = stage("parts"), brackets.DOT
    unit.run("bracket", brackets.recipe)
    unit.show(brackets.part(13, dot=brackets.DOT))
    page = open_page(unit, path="/setup")
    press(page, "Ignore a box")
    drag(page, (x + 13 - 7, y - 7), (x + 13 + 7, y + 7), brackets.SIZE)
    brackets.write(unit.panel.catalogue.product("bracket").good, np.linspace(-14, 8, 12))  # with another mean pose
    press(page, "Save and teach")
    shows(page, "Ignored areas: 1")
    zipfile.ZipFile(io.BytesIO(unit.http.get("/teach/frames.zip?product=bracket").content)).extractall(tmp_path / "set")
    monkeypatch.chdir(tmp_path / "set")
    assert cli.main([*shlex.split((tmp_path / "set" / "teach.txt").read_text())[1:], "--detector", "cues"]) == 0
    masked = load_recipe(tmp_path / "set" / "bracket.recipe")
    brackets.write(tmp_path / "later", np.linspace(-4, 14, 12))
    again = teach_again(
        tmp_path / "later", Options(["cues"], subject="part", ignore=masked.manifest.view.ignore), masked
    )
    for inspector in map(Inspector, (masked, again)):
        assert inspector.manifest.sensitivity == brackets.recipe.manifest.sensitivity
        assert inspector.inspect(brackets.part(-2, dot=(x, y))).passed
        assert inspector.inspect(brackets.part(-2, dot=(x + 13, y))).reason is Reason.DEFECT

    unit.run("bracket", masked)  # as `pickglass deploy` would
    page.goto("/setup")
    expect(page.locator("main")).not_to_contain_text("not in force")
    for shift in (-10, 5):
        unit.judge(brackets.part(shift), Inspector(masked))
        page.goto("/")
        expect(page.locator("[data-picture]")).to_have_attribute(
            "src", f"/live/picture.jpg?n={unit.fields['last'].frame.serial}-{unit.part}"
        )
        live = pixels_of(page, page.locator("[data-picture]"))
        assert middle_of(live[..., 0] - live[..., 2] > 40) == pytest.approx((x + shift, y), abs=2)


def test_all_that_is_pending_stays_in_one_draft_and_review_lists_it(unit, open_page, recipe):
    first, second = (open_page(unit, path="/setup") for _ in range(2))
    press(first, "Ignore a box")
    drag(first, (10, 10), (30, 20))
    first.get_by_label("mm per pixel").fill("0,25")
    second.get_by_label("Sensitivity", exact=True).fill("0.8")
    press(second, "Save")
    shows(second, "Saved in the draft of cloth: sensitivity 0.8.")
    shows(first, "has changed since this page was opened")
    first.agrees = False
    with first.expect_event("dialog"):
        first.get_by_role("link", name="Rolls").click(no_wait_after=True)
    press(first, "Save and teach")
    shows(first, "The sensitivity stays at 0.8")
    second.get_by_label("mm per pixel").fill("3")
    second.get_by_label("Sensitivity", exact=True).fill("0.9")
    second.agrees = False
    with second.expect_event("dialog"):
        press(second, "Save")
    assert "mm per pixel was changed elsewhere, to 0.25" in second.questions[0]
    expect(second.get_by_label("mm per pixel")).to_have_value("3")

    assert upload(unit, recipe.revised("from the workstation", accept=("slub",), sensitivity=1.0), "cloth").is_success
    assert upload(unit, recipe, "denim").is_success
    unit.stop_serving()
    unit.serve()
    follow(first, "Review the draft")
    rows = ["Scale", "1 mm per pixel", "0.25 mm per pixel", "Sensitivity", "0.5", "0.9", "Lets pass", "no kind"]
    expect(first.locator(".differences td")).to_have_text([*rows, "slub"])
    shows(first, "not in this revision; it stays in the draft")
    press(first, "Make it live")
    first.wait_for_url("/")
    live = unit.store.load(unit.store.active()).manifest
    assert (live.mm_per_pixel, live.sensitivity, live.accept) == (0.25, 0.9, ("slub",))
    assert (draft(unit).settings, draft(unit).digest, len(draft(unit).ignore)) == ({}, None, 1)
    assert draft(unit, "denim").digest == recipe.digest


def test_every_setting_of_a_recipe_shows_as_a_difference(recipe):
    old = recipe.manifest
    view = {"size": (200, 200), "colour": True, "region": Box(0, 0, 170, 130), "working_size": (80, 60), "bits": 12}
    larger = replace(old, view=replace(old.view, size=(180, 180), tile_size=None))
    for name, value in (view | {"ignore": (((0, 0), (9, 0), (9, 9)),)}).items():
        assert differences(larger, replace(larger, view=replace(larger.view, **{name: value}))), name
    changes = {"subject": "part", "border_px": 99, "camera": CameraSettings(gain=2.0), "accept": ("slub",)}
    changes |= {"detectors": (Limit("projection", 0, 99),), "picture": replace(old.picture, brightness=1.0)}
    changes |= {"models": old.models | {"material": {}}, "taught_for": LineSpeed(2.0)}
    words = {"format", "revision", "view", "teaching", "taught_frames", "judgement", "changes"}
    for name in set(Manifest.__struct_fields__) - words:
        assert differences(old, replace(old, **{name: changes.get(name, 7.0)})), name
    assert not differences(old, replace(old, revision=9, changes=("a note",)))


def test_what_is_saved_during_teaching_outlasts_going_live(unit, product):
    good = unit.panel.catalogue.product("cloth").good
    good.mkdir(parents=True)
    for number, path in enumerate(sorted((product / "teach" / "good").iterdir())[:8]):
        (good / f"frame-{number}.png").write_bytes(path.read_bytes())
    unit.http.do("/teach/start", product="cloth")
    unit.http.set_up("cloth", region=REGION, mm_per_pixel=2)
    page, fields = unit.http.review("cloth")
    assert "Waits for teaching" in page and "from another teaching" in page
    unit.http.do("/review/live", **fields, accept_blind="on")
    live = unit.store.load(unit.store.active()).manifest
    assert (live.mm_per_pixel, live.sensitivity, draft(unit).region) == (2, 0.5, Box(8, 0, 144, 120))

    unit.http.do("/teach/start", product="cloth")
    unit.stop_serving()
    unit.serve()
    assert "stopped while it was teaching" in unit.http.review("cloth")[0]


def test_a_stale_action_is_refused(unit, open_page, recipe):
    unit.http.start_roll("A")
    unit.http.set_up("cloth", region=REGION)
    unit.store.add("denim", recipe)
    pages = {path: open_page(unit, path=path) for path in ("/rolls", "/review?product=cloth", "/recipes")}
    for page in pages.values():  # as on a phone that slept, they hear no more of the unit
        page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
        page.wait_for_load_state("networkidle")
    unit.http.start_roll("B")
    unit.http.set_up("cloth", mm_per_pixel=2)
    unit.store.choose(unit.store.add("denim", recipe.revised("laxer", sensitivity=0.1)))
    actions = {
        "End this roll": "B is open now",
        "Discard the draft": "has changed",
        "Switch to this": "now at revision",
    }
    for page, (button, words) in zip(pages.values(), actions.items(), strict=True):
        press(page, button)
        expect(page.locator("#notice.error")).to_contain_text(words)
    assert (unit.panel.rolls.current().name, draft(unit).mm_per_pixel, unit.status().recipe.name) == ("B", 2, "cloth")


def test_a_revision_number_never_comes_twice(unit, recipe):
    def edit(sensitivity):
        unit.http.set_up("cloth", sensitivity=sensitivity)
        page, fields = unit.http.review("cloth")
        unit.http.do("/review/live", **fields)
        assert f"edited, revision {unit.status().recipe.revision}<" in page

    edit(0.6)
    unit.http.do("/recipes/roll-back", **unit.http.fields("/recipes", "/recipes/roll-back"))
    edit(0.7)
    unit.store.add("cloth", Recipe(replace(recipe.manifest, revision=1), recipe.files))
    assert sorted(stored.revision for stored in unit.store.all()) == [2, 3, 4, 5]


def test_an_upload_takes_over_no_line_and_a_refused_one_is_not_kept(unit, open_page, recipe):
    unit.run("denim", recipe.revised("first", sensitivity=0.6))
    unit.run("cloth", recipe)
    upload(unit, newer := recipe.revised("second", sensitivity=0.7), "denim")
    page = open_page(unit, path="/review?product=denim")
    unit.refusal = "it takes too long"
    press(page, "Switch the line to it")
    shows(page, "It takes too long")
    assert newer.digest not in [stored.digest for stored in unit.store.all()]
    assert not unit.store.file_of(newer.digest).exists()
    expect(page.locator("button.main")).to_have_text("Store for later")
    press(page, "Store for later")
    page.wait_for_url("/recipes")
    assert (unit.status().recipe.name, unit.store.find(name="denim").digest) == ("cloth", newer.digest)
    assert unit.store.previous().digest != newer.digest, "a roll back goes to what ran"

    unit.refusal = None
    upload(unit, recipe.revised("larger", view=replace(recipe.manifest.view, size=(320, 240))), "wide")
    page, fields = unit.http.review("wide")
    assert "but this camera gives 160 by 120" in page and fields is None
    unit.http.discard("wide")
    assert unit.panel.catalogue.names() == ["cloth", "denim"]


def test_a_removed_product_leaves_no_marks_to_its_namesake(unit, recipe):
    unit.tell(Reason.DEFECT, framed=True)
    unit.http.do(f"/history/{unit.saved().id}/mark", mark="good")
    unit.run("denim", recipe)
    unit.http.do("/recipes/remove", **unit.http.fields("/recipes", "/recipes/remove"))
    assert unit.panel.catalogue.teaching_set(unit.panel.catalogue.product("cloth")) == {}
    assert unit.history.entry(1).mark is None


def test_review_follows_the_marks(unit, open_page):
    unit.tell(framed=True)
    unit.http.do(f"/history/{unit.saved().id}/mark", mark="faulty")
    unit.http.set_up("cloth", sensitivity=0.4)
    page = open_page(unit, path="/review?product=cloth")
    shows(page, "It misses 1 of 1 marked faults")
    unit.http.do("/history/1/mark", was="faulty")
    shows(page, 'No frame of cloth is marked "was faulty"')


def test_the_panel_teaches_for_the_units_own_workers(stage, product, recipe):
    unit, parser = stage(workers=1), ArgumentParser()
    unit.run("cloth", recipe)
    unit.judge(read_frame(product / "frames" / "0.png"), Inspector(recipe))
    unit.http.do(f"/history/{unit.saved().id}/mark", mark="good")
    command = zipfile.ZipFile(io.BytesIO(unit.http.get("/teach/frames.zip?product=cloth").content)).read("teach.txt")
    teach_command.configure(parser)
    options = teach_command._options(parser.parse_args(shlex.split(command.decode())[2:]), recipe.manifest)
    assert (options.frames_per_second, options.workers) == (unit.config.camera.fps, 1)


def test_the_trial_card_stays_true_and_its_proposal_ends_the_trial(unit, open_page):
    page = open_page(unit, path="/setup")
    page.get_by_label("mm per pixel").fill("2")
    press(page, "Start a trial")
    shows(page, "The gates are idle")
    unit.fields["proposal"] = Proposal(1000, 0.873, "sensitivity 0.873 should do")
    shows(page, "Sensitivity 0.873 should do")
    press(page, "End the trial and review its proposal")
    page.wait_for_url("/review?product=cloth")
    assert not unit.status().trial
    page.goto("/setup")
    shows(page, "The last trial found")
    press(page, "Save")
    wait_for(lambda: not page.locator("form[aria-busy]").count())
    assert draft(unit).settings == {"mm_per_pixel": 2, "sensitivity": 0.873}
    assert not [command for command in unit.commands[1:] if isinstance(command, LoadRecipe)]
