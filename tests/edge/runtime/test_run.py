"""`run` and `bench` as people use them."""

import csv
import json
import re
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest

from edge.cli import main
from edge.config.reader import load_config, parse_config
from edge.errors import PickglassError
from edge.images import write_image
from edge.line.messages import LoadRecipe, Note, SetInput, SetTrial, Trigger
from edge.recipe.archive import load_recipe
from edge.recipe.store import RecipeStore
from edge.records.history import History
from edge.runtime.budget import prove
from edge.runtime.client import UnitNotRunning
from edge.runtime.unit import run_unit
from export.teaching.teach import Options, teach
from tests.edge.runtime.live import BAD_FRAMES, wait_for, write_toml
from tests.weaving import write_frames


def pickglass(*words):
    return subprocess.run([sys.executable, "-m", "edge", *map(str, words)], capture_output=True, text=True, timeout=120)


def minimal(folder, recipe, frames, fps=30, **more):
    settings = {
        "recipe": str(recipe),
        "camera": {"kind": "folder", "path": str(frames), "fps": fps},
        "pins": {"driver": "mock", "trace": "pins.csv"},
        "gate": [{"pin": 17, "delay_ms": 500}],
        "budget_ms": 500,
    }
    return write_toml(folder / "unit.toml", settings | more)


def assert_trace_equals_inspect(folder, recipe, frames, fps):
    """The times of exposure come from the records. Returns what `inspect` said."""
    pulse_s = 0.6 / fps
    gate = {"pin": 17, "delay_ms": 500, "pulse_ms": pulse_s * 1e3}
    result = pickglass("run", "--config", minimal(folder, recipe, frames, fps, gate=[gate]))
    verdicts = [json.loads(line) for line in pickglass("inspect", recipe, frames, "--json").stdout.splitlines()]
    entries = list(History(folder / "pickglass-data").entries())[::-1]
    assert result.returncode == 0 and f"{len(verdicts)} frames" in result.stdout
    assert [(str(frames / entry.source), entry.reason) for entry in entries] == [
        (verdict["path"], verdict["reason"]) for verdict in verdicts
    ]
    trace = list(csv.DictReader((folder / "pins.csv").read_text().splitlines()))
    due = [entry.at + delay for entry in entries if entry.reason for delay in (0.5, 0.5 + pulse_s)]
    assert [(row["pin"], row["level"]) for row in trace] == [("17", "1"), ("17", "0")] * (len(due) // 2)
    assert all(-1e-5 < float(row["seconds"]) - at < 1 / fps for row, at in zip(trace, due, strict=True))
    return verdicts


def test_the_minimal_file_pulses_once_for_each_reject(product, tmp_path):
    verdicts = assert_trace_equals_inspect(tmp_path, product / "cloth.recipe", product / "frames", fps=8)
    assert tuple(number for number, verdict in enumerate(verdicts) if verdict["reason"]) == BAD_FRAMES


def test_on_real_cloth_the_trace_of_three_detectors_equals_inspect(data, tmp_path):
    teach(data / "aitex/02", Options(detectors=["projection", "ffn", "gabor"])).save(tmp_path / "cloth.recipe")
    verdicts = assert_trace_equals_inspect(tmp_path, tmp_path / "cloth.recipe", data / "aitex/02/test", fps=8)
    assert {verdict["verdict"] for verdict in verdicts} == {"pass", "reject"}


def test_four_detectors_run_together_on_the_unit_and_name_the_kind(tmp_path):
    kinds, size = ("hole", "stain"), (160, 120)
    training_set = write_frames(tmp_path / "teach", kinds=kinds, each=8, size=size)
    teach(training_set, Options(detectors=["projection", "ffn", "gabor", "rbf"])).save(tmp_path / "cloth.recipe")
    for kind in kinds:  # the first eight of each are the ones that were taught
        fresh = sorted((write_frames(tmp_path / "more", 0, kinds, 14, size) / kind).iterdir())
        (tmp_path / "frames" / kind).mkdir(parents=True)
        for path in fresh[8:]:
            shutil.copy(path, tmp_path / "frames" / kind)
    outcomes = run_unit(load_config(minimal(tmp_path, "cloth.recipe", "frames", gate=[], budget_ms=3000))).outcomes
    assert len(outcomes) == 12 and {outcome.reason for outcome in outcomes} <= {None, "defect"}
    named = [
        outcome
        for outcome in outcomes
        if outcome.rejected and outcome.source.startswith(str(outcome.findings[0].defect.kind))
    ]
    assert len(named) >= 9


def test_bad_files_are_rejected_and_the_run_ends_in_one_line(product, tmp_path):
    frames = shutil.copytree(product / "frames", tmp_path / "frames")
    (frames / "1.png").write_text("no picture")
    write_image(frames / "2.png", np.full((50, 50), 99, np.uint8))
    write_image(frames / "4.png", np.zeros((120, 160), np.uint8))
    shutil.copy(frames / "5.png", frames / "6.png")
    result = pickglass("run", "--config", minimal(tmp_path, product / "cloth.recipe", frames))
    assert "(1 unreadable, 1 wrong size, 3 defect, 1 black, 1 frozen)" in result.stdout
    assert result.returncode == 2 and re.fullmatch(r"pickglass: frame 1.png .* cannot be read; .*\n", result.stderr)


@pytest.mark.parametrize("words", ["is damaged", "holds no images", "cannot open the GPIO pins"])
def test_a_unit_that_cannot_start_says_why_in_one_line(product, tmp_path, words):
    (tmp_path / "empty").mkdir()
    recipe = product / ("frames/0.png" if "damaged" in words else "cloth.recipe")
    frames = tmp_path / "empty" if "images" in words else product / "frames"
    real_pins = {"pins": {"chip": 999}} if "GPIO" in words else {"signals": {"fault": 6}}
    result = pickglass("run", "--config", minimal(tmp_path, recipe, frames, **real_pins))
    assert result.returncode == 2 and result.stderr.count("\n") == 1 and words in result.stderr


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"budget_ms": 0.001}, r"takes \d+\.\d ms a frame here, too much for the budget of 0.001 ms; raise budget_ms"),
        ({"line": {"kind": "web", "speed_mm_s": 100}, "gate": [{"pin": 1, "delay_mm": 50}]}, r"is 50 mm .* need 6\d"),
    ],
)
def test_a_recipe_that_cannot_fit_is_refused_with_the_figures(product, settings, words):
    with pytest.raises(PickglassError, match=words):
        prove(load_recipe(product / "cloth.recipe"), parse_config(settings, product))


def test_with_no_recipe_the_unit_waits_shows_its_picture_and_feeds_the_watchdog(start, product, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind("")  # an unused abstract name
        name = "@" + systemd.getsockname()[1:].decode()
        unit = start("no recipe", environment={"NOTIFY_SOCKET": name}, recipe=None)
        systemd.settimeout(30)
        wait_for(lambda: systemd.recv(999).startswith(b"READY=1\nWATCHDOG=1\nSTATUS=no recipe: there is no recipe yet"))
    assert unit.client.frame(unit.until(lambda status: status.newest_frame).newest_frame).shape == (120, 160)
    assert not unit.edges("ready") and not unit.edges("heartbeat") and len(unit.edges("gate 2")) == 1
    assert "already running" in pickglass("run", "--config", unit.file).stderr

    RecipeStore(unit.config.data).add("cloth", load_recipe(product / "cloth.recipe"))
    assert unit.send(LoadRecipe(name="cloth")).ok
    unit.until_passing()
    unit.assert_only_good_parts_passed(unit.stop())
    with pytest.raises(UnitNotRunning):
        unit.status()


def test_commands_are_acknowledged_and_a_switch_by_pins_outlasts_a_restart(start):
    changes = {"trigger": {"source": "software"}, "inputs": {"recipe": [23, 24]}}
    unit = start(**changes)
    assert [unit.send(Trigger()).part for _ in range(4)] == [1, 2, 3, 4]
    assert unit.until(lambda status: status.counts.outcomes == 4).last.source == "3.png"
    assert not unit.send(SetInput(17, True)).ok and not unit.send(LoadRecipe(number=9)).ok
    assert unit.send(Note("shift", "night")).ok and unit.send(SetTrial(True)).ok
    assert unit.until_state("trial").proposal.sensitivity is None

    RecipeStore(unit.config.data).add("other", load_recipe(unit.config.recipe).revised("keener", sensitivity=0.6))
    unit.send(SetTrial(False))
    unit.send(SetInput(23, True))
    unit.send(SetInput(24, True))
    assert "no recipe 3" in unit.until_fault("recipe pins").faults[-1].cause
    unit.until_level("ready", False)
    unit.send(SetInput(23, False))
    assert unit.until_state("ready").recipe.name == "other"
    unit.stop()
    assert "night" in [event.text for event in unit.events()]
    assert start(**changes).status().recipe.name == "other"


def test_a_trial_saves_the_recipe_that_it_proposes(start, tmp_path):
    camera = {"kind": "simulated", "fps": 500, "path": None}
    unit = start("trial", options=["--trial", "--save", tmp_path / "tuned.recipe"], camera=camera, gate=None)
    proposed = unit.until(lambda status: status.proposal.sensitivity).proposal.sensitivity
    unit.stop()
    saved = load_recipe(tmp_path / "tuned.recipe").manifest
    assert saved.sensitivity == pytest.approx(proposed, rel=0.3) and "1 false alarms per hour" in saved.changes[-1]


def test_the_controller_loads_no_image_library():
    code = "import sys, edge.commands.run; sys.exit(bool({'numpy', 'cv2', 'onnxruntime'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_stop_hook_needs_only_the_pins(tmp_path):
    assert main(["run", "--config", str(minimal(tmp_path, "missing", "missing")), "--outputs-off"]) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["unit.toml"]


def test_bench_gives_each_stage_and_what_the_board_can_hold(product):
    result = pickglass("bench", product / "cloth.recipe", "--frames", product / "frames", "--seconds", 0.2)
    for stage in ("prepare", "projection", "whole frame"):
        p50, p99, most = map(float, re.search(rf"{stage} +(\S+) +(\S+) +(\S+)", result.stdout).groups())
        assert 0 <= p50 <= p99 <= most > 0
    assert re.search(r"holds [\d.]+ frames a second.*\n.*line speed of \d+ mm/s", result.stdout)
