"""What panel and report make of a failing camera or encoder, with every process of a real unit running."""

from playwright.sync_api import expect

from edge.line.messages import Reset
from edge.recipe.archive import load_recipe
from edge.recipe.manifest import CameraSettings
from edge.recipe.store import RecipeStore
from edge.records.history import Filter
from tests.edge.cameras.plugged_sensor import environment_for
from tests.edge.panel.browsing import follow, pixels_of, press, shows, state
from tests.edge.panel.reports import csv_rows
from tests.edge.runtime.live import make_product, wait_for

PI_CAMERA = {"kind": "picamera2", "path": None, "loop": None, "lock": {"exposure_us": 1500, "gain": 1.0}}


def result_with(unit, cause):
    """Ends the roll. Its report must give this cause for material that may be unseen."""
    rows = csv_rows(unit.http.get(f"{unit.http.end_roll()}/map.csv").content)
    assert cause in [row["kind"] for row in rows if row["what"] == "uninspected time"]
    return rows[-1]["result"]


def test_a_camera_lost_at_boot_and_again_at_30_frames_a_second_with_a_line_stop(start, open_page, tmp_path):
    environment, plug = environment_for(tmp_path)
    unit = start(
        environment,
        camera=PI_CAMERA | {"fps": 30, "timeout_ms": 3000},
        gate=[{"pin": 17, "delay_ms": 2500}],
        signals={"pass": None, "reject": None},
        line_stop={"pin": 22, "rejects": 5, "within": 20},
    )
    page = open_page(unit)
    expect(state(page)).to_contain_text("camera", ignore_case=True)
    expect(page.locator("[data-picture]")).to_be_hidden()
    unit.http.start_roll("from boot")
    plug.touch()
    unit.until(lambda status: status.last and status.last.passed)
    assert result_with(unit, "camera fault") == "Not all inspected"

    unit.http.start_roll("outage")
    wait_for(lambda: unit.send(Reset()) and (status := unit.status()).state == "ready" and status.last.passed)
    plug.unlink()
    faults = unit.until_fault("camera").faults
    kinds = [fault.kind for fault in faults if fault.kind != "gate"]
    assert kinds == ["line stop", "camera"], "the stop comes first, as an effect"
    expect(state(page)).to_contain_text("camera")
    expect(state(page).locator("p").first).not_to_contain_text("of the last")
    expect(page.locator("[data-picture]")).to_be_hidden()
    assert result_with(unit, "camera fault") == "Not all inspected"

    plug.touch()
    shows(page, "5 of the last 20 were rejected (dropped: 5)")
    follow(page, "See the rejects")
    expect(page.locator("tr.opens").first).to_contain_text("dropped")
    page.goto("/")
    press(page, "Reset")
    shows(page, "will come back")
    page.goto("/history/log")
    shows(page, "reset by the engineer on the panel, during these faults:")


def test_a_dead_encoder_marks_the_open_roll(start, wheel):
    with wheel.turning():
        unit = start(
            **wheel.settings,
            gate=[{"pin": 17, "delay_mm": 4000}],
            grading={"max_points": 1e6},
        )
        unit.until_state("ready")
        unit.http.start_roll("R-1")
        wait_for(lambda: unit.history.totals(Filter(roll=1)).passed)
    unit.until_fault("encoder")  # the pictures go on changing
    assert result_with(unit, "encoder fault") == "Passed in part"


def test_a_change_of_recipe_changes_the_cameras_size_and_settings(start, open_page, tmp_path):
    environment, plug = environment_for(tmp_path)
    plug.touch()
    unit = start(environment, camera=PI_CAMERA | {"fps": 10})
    larger = load_recipe(make_product(tmp_path / "larger", (224, 160)) / "cloth.recipe")
    larger = larger.revised("its own light", camera=CameraSettings(exposure_us=3000, gain=2.0))
    unit.until_state("ready")
    unit.http.start_roll("B-1")
    unit.http.post("/recipes/upload?file=wide.recipe", content=larger.to_bytes())
    unit.http.do("/review/live", **unit.http.review("wide")[1], accept_blind="on")
    status = unit.until(lambda status: status.last.recipe.name == "wide" and status.last.passed)
    assert (status.camera.exposure_us, status.camera.gain) == (3000, 2.0)
    page = open_page(unit)
    assert pixels_of(page, page.locator("[data-picture]")).shape[:2] == (160, 224)
    assert result_with(unit, "starting") == "Not all inspected"

    impossible = larger.revised("beyond the sensor", camera=CameraSettings(exposure_us=3000, gain=500.0))
    unit.http.post("/recipes/upload?file=wide.recipe", content=impossible.to_bytes())
    assert "wide runs again" in unit.http.refusal("/review/live", **unit.http.review("wide")[1], accept_blind="on")
    assert unit.until_state("ready").recipe.digest == larger.digest
    assert impossible.digest not in [stored.digest for stored in RecipeStore(unit.config.data).all()]
