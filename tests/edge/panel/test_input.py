"""Uploads, names and numbers as they may arrive, sent over HTTP to a real unit."""

import csv
import io
import shlex
import zipfile
from contextlib import closing
from dataclasses import replace

import pytest

from edge import cli
from edge.panel.app import ROUTES
from edge.recipe.archive import MAX_RECIPE_BYTES, load_recipe
from edge.recipe.manifest import Box, Judgement
from edge.recipe.store import RecipeStore
from edge.records.history import Filter
from tests.edge.panel.served import AWKWARD_NAMES, ServedUnit
from tests.edge.runtime.live import settings_for, wait_for


@pytest.fixture(scope="module")
def unit(product, tmp_path_factory):
    settings = settings_for(product, budget_ms=2000, gate=[{"pin": 17, "delay_ms": 3000}])
    with closing(ServedUnit(tmp_path_factory.mktemp("unit"), settings)) as unit:
        unit.until_state("ready")
        yield unit


@pytest.fixture
def recipe(product):
    return load_recipe(product / "cloth.recipe")


def upload(unit, content, name=""):
    return unit.http.post("/recipes/upload", params={"file": "new.recipe", "name": name}, content=content)


def assert_runs_on(unit, recipe):
    passed = unit.status().counts.passed
    assert unit.until(lambda status: status.counts.passed > passed).recipe.digest == recipe.digest


def new_fault(unit):
    def unmarked():
        return [entry for entry in unit.history.page(Filter(reason="defect", saved=True)) if not entry.mark]

    entry = wait_for(unmarked)[0]
    unit.http.do(f"/history/{entry.id}/mark", mark="faulty")
    return entry


def test_an_oversized_or_damaged_upload_is_refused_and_the_recipe_runs_on(unit, recipe):
    content = recipe.to_bytes()
    assert upload(unit, bytes(MAX_RECIPE_BYTES + 1)).status_code == 413
    assert upload(unit, (bytes(1 << 20) for _ in range((MAX_RECIPE_BYTES >> 20) + 1))).status_code == 413, (
        "its size is not announced"
    )
    flipped = content[:200] + bytes([content[200] ^ 1]) + content[201:]
    for damaged in (content[:-30], flipped, b"not a recipe"):
        response = upload(unit, damaged)
        assert (response.status_code, "is damaged" in response.text) == (400, True)
    assert "empty" in upload(unit, b"").text
    assert unit.http.post("/rolls/start", data={"name": "x" * 100_000}).status_code == 413
    assert_runs_on(unit, recipe)


def test_a_recipe_whose_models_do_not_load_is_refused_and_not_kept(unit, recipe):
    broken = replace(recipe, files=dict.fromkeys(recipe.files, b"no graph"))
    assert upload(unit, broken.to_bytes(), "broken").status_code == 200
    page, fields = unit.http.review("broken")
    assert fields is None and "will not load" in page
    assert "broken" not in [stored.name for stored in RecipeStore(unit.config.data).all()]
    assert_runs_on(unit, recipe)


def test_an_approval_covers_only_the_draft_and_the_faults_that_were_reviewed(unit, recipe):
    unit.http.set_up("cloth", mm_per_pixel="0,5")
    _, stale = unit.http.review("cloth")
    unit.http.set_up("cloth", sensitivity="0.01")
    _, fields = unit.http.review("cloth")
    assert "have changed" in unit.http.refusal("/review/live", **stale, accept_misses="on")
    entry = new_fault(unit)
    assert "have changed" in unit.http.refusal("/review/live", **fields, accept_misses="on")
    page, fields = unit.http.review("cloth")
    assert f"/history/{entry.id}/small.jpg" in page
    assert "misses marked faults" in unit.http.refusal("/review/live", **fields)
    unit.http.discard("cloth")
    assert_runs_on(unit, recipe)


def test_downloaded_frames_teach_the_next_revision_on_a_workstation(unit, tmp_path, monkeypatch):
    entry = new_fault(unit)
    region, mask = '{"x": 8, "y": 0, "width": 144, "height": 120}', "[[[8, 0], [20, 0], [20, 9]]]"
    unit.http.set_up("cloth", region=region, ignore=mask)
    unit.http.do("/teach/capture", product="cloth", count=8, passed_only="on")
    wait_for(lambda: "Remove all" in unit.http.get("/teach?product=cloth").text)
    assert "continuous or in pieces" in unit.http.refusal("/teach/start", product="cloth", material="--bits")
    zipfile.ZipFile(io.BytesIO(unit.http.get("/teach/frames.zip?product=cloth").content)).extractall(tmp_path)
    assert (tmp_path / "faulty" / f"marked-{entry.id}.png").exists()
    assert len(list(tmp_path.glob("good/*.png"))) == 8

    monkeypatch.chdir(tmp_path)
    assert cli.main(["inspect", "current.recipe", "good"]) == 0, "no rejected frame was captured"
    assert cli.main(shlex.split((tmp_path / "teach.txt").read_text())[1:]) == 0
    manifest = load_recipe(tmp_path / "cloth.recipe").manifest
    assert (manifest.revision, manifest.view.region, manifest.mm_per_pixel) == (3, Box(8, 0, 144, 120), 1.0)
    assert manifest.sensitivity == 0.5, "teaching again keeps what was tuned"

    assert "not in force" in unit.http.get("/setup").text
    sent = unit.http.post("/recipes/upload?file=cloth.recipe", content=(tmp_path / "cloth.recipe").read_bytes())
    assert sent.json()["go"] == "/review?product=cloth"
    page, _ = unit.http.review("cloth")
    assert "Differences from revision 2" in page and "Waits for teaching" not in page
    assert "not in force" not in unit.http.get("/setup").text
    unit.http.discard("cloth")


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_a_name_is_never_a_path_or_a_formula(unit, name):
    around = set(unit.config.data.parent.iterdir())
    unit.http.set_up(name, mm_per_pixel=1)
    plans = list(unit.config.data.rglob("plan.json"))
    assert plans and all(plan.parent.name.isalnum() and plan.parent.parent.name == "teaching" for plan in plans)
    assert set(unit.config.data.parent.iterdir()) == around

    unit.http.start_roll(name)
    defects = unit.status().counts.defects
    unit.until(lambda status: status.counts.defects > defects)
    response = unit.http.get(unit.http.end_roll() + "/map.csv")
    assert not set(response.headers["content-disposition"].partition("''")[2]) & set("/<>\"'=")
    cells = {row["roll"] for row in csv.DictReader(response.content.decode("utf-8-sig").splitlines())}
    assert cells == {"'=1+1" if name == "=1+1" else name}


def test_nonsense_in_any_field_gets_an_answer_and_changes_nothing(unit, recipe):
    names = "before roll since until verdict mark frame sensitivity mm_per_pixel count region ignore digest width"
    names += " hours ends known was n find proposed recipe"
    # These take nothing but a product's name, and would act on it.
    for route in (route for route in ROUTES if route.path not in ("/teach/start", "/teach/clear", "/recipes/switch")):
        for value in ("nan", "-1", "9" * 30, "\x00", "0001-01-01"):
            fields = {"product": "cloth"} | dict.fromkeys(names.split(), value)
            path = route.path.replace("{id:int}", "9" * 30)
            if "POST" in route.methods:
                response = unit.http.post(path, data=fields)
            else:
                response = unit.http.get(path, params=fields, headers={"accept": "text/html"})
            assert response.status_code < 500, (path, value)
    assert_runs_on(unit, recipe)


def test_review_shows_the_judgement_and_holds_back_a_blind_recipe(unit, recipe):
    blind = recipe.revised("forced", judgement=Judgement("blind", ("Result: nearly blind.", "It caught 1 of 27.")))
    assert upload(unit, blind.to_bytes(), "dim").status_code == 200
    page, fields = unit.http.review("dim")
    assert "Result: nearly blind." in page and "It caught 1 of 27." in page
    assert "nearly blind" in unit.http.refusal("/review/keep", **fields)
    unit.http.do("/review/keep", **fields, accept_blind="on")
