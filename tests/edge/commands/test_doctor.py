import os
import re
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from edge.board import report
from edge.board.checks import system, wiring
from edge.cli import main
from edge.gpio.pins import Pins
from edge.images import write_image
from edge.panel.passwords import read_hashes, set_password
from edge.recipe.store import RecipeStore
from edge.records.history import History
from tests.boards import SIZE, running, small_recipe, write_unit
from tests.edge.cameras import fake_picamera2
from tests.edge.runtime.live import wait_for
from tests.weaving import good_frames

WIRED = {"gate": "[{ pin = 17, delay_ms = 4000 }]", "signals": "{ ready = 27 }", "inputs": "{ reset = 25 }"}


@pytest.fixture
def doctor(tmp_path, capsys):
    """Gives the status and the lines of the report, each with its cure joined on."""

    def run(*options, taught=True, **keys):
        if taught:
            store = RecipeStore(tmp_path / "pickglass-data")
            store.activate(store.add("cloth", small_recipe()))
        status = main(["doctor", "--config", str(write_unit(tmp_path, **WIRED | keys)), *options])
        said = "".join(capsys.readouterr())
        assert len(re.findall(r"(?m)^(FAIL|warn).*\n +Cure: \w", said)) == len(re.findall(r"(?m)^(FAIL|warn) ", said))
        return status, re.sub(r"\n +| +", " ", said)

    return run


@pytest.fixture
def raised(monkeypatch):
    """Every level that is set on an output."""
    levels, real = [], Pins.set
    monkeypatch.setattr(Pins, "set", lambda pins, *edge: levels.append(edge) or real(pins, *edge))
    monkeypatch.setattr(wiring, "PULSE_S", 0)
    return levels


def test_a_sound_unit_passes_and_no_output_moves(doctor, raised):
    status, said = doctor()
    assert status == 0
    for line in (
        "ok versions",
        "ok disk",
        "reset is low",
        "160x120",
        "ok camera exposure",
        "ok camera focus",
        "ok budget",
    ):
        assert line in said
    assert not any(level for _, level in raised)


def test_outputs_are_pulsed_one_at_a_time_on_request(doctor, raised):
    assert doctor("--pulse-outputs")[0] == 0
    first = raised.index(("gate 1", True))
    assert raised[first : first + 4] == [("gate 1", True), ("gate 1", False), ("ready", True), ("ready", False)]
    assert sum(level for _, level in raised) == 2


@pytest.mark.parametrize(
    ("spoil", "taught", "line"),
    [
        (lambda frame: frame // 3, True, "FAIL camera exposure .* at teaching"),
        (lambda frame: cv2.GaussianBlur(frame, (0, 0), 4), True, "(FAIL|warn) camera focus .* focus ring"),
        (lambda frame: frame[:100], True, "FAIL camera frames are 160x100"),
        (np.zeros_like, False, "FAIL camera exposure .* lens cap"),
        (lambda frame: cv2.multiply(frame, 2), False, "FAIL camera exposure .* shorten"),
        (lambda frame: cv2.GaussianBlur(frame, (0, 0), 4), False, "warn camera focus .* soft"),
        (lambda frame: frame, False, "ok camera focus"),
    ],
)
def test_the_picture_is_judged(doctor, tmp_path, spoil, taught, line):
    write_image(tmp_path / "frames/0.png", spoil(good_frames(1, SIZE)[0]))
    assert re.search(line, doctor(taught=taught, camera='{ kind = "folder", path = "frames" }')[1])


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        ({"budget_ms": 0.001}, "FAIL budget .* raise budget_ms"),
        ({"taught": False}, "FAIL budget there is no recipe"),
        ({"camera": '{ kind = "video", path = "none.avi" }'}, "FAIL camera"),
        ({"encoder": '{ pin_a = 20, pin_b = 21, mm_per_count = 1, device = "none" }'}, "FAIL encoder"),
    ],
)
def test_one_failure_does_not_hide_the_other_checks(doctor, keys, line):
    status, said = doctor(**keys)
    assert status == 2
    assert re.search(line, said)
    assert "warn unit it is not running" in said


@pytest.mark.parametrize(
    ("flags", "line"),
    [("0x0", "ok power"), ("0x50005", "FAIL power the supply"), ("0x80000", "warn power at times the processor")],
)
def test_throttling_is_decoded(doctor, tmp_path, monkeypatch, flags, line):
    (tmp_path / "vcgencmd").write_text(f"#!/bin/sh\necho throttled={flags}\n")
    (tmp_path / "vcgencmd").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert line in doctor()[1]


@pytest.mark.parametrize(("free", "line"), [(5e7, "FAIL disk only 50 MB"), (1e9, "warn disk")])
def test_a_small_disk_is_named(doctor, monkeypatch, free, line):
    monkeypatch.setattr(system.shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    assert line in doctor(records="{ quota_mb = 2000 }")[1]


def test_an_output_that_is_high_at_power_on_is_named(doctor):
    assert "ready is on pin 4" in doctor(signals="{ ready = 4 }")[1]


def test_a_running_unit_is_asked_and_keeps_its_outputs(doctor, tmp_path):
    doctor(records="{ quota_mb = 20 }")
    with running(tmp_path / "unit.toml", "ready"):
        wait_for(lambda: History(tmp_path / "pickglass-data").events())
        status, said = doctor("--report", "-")
        assert status == 0 and "info recipe: running cloth" in said and "This failed" not in said
        assert all(line in said for line in ("holds its pins", "ok camera focus", "ok budget 99%", "state: ready"))
        status, said = doctor("--pulse-outputs")
        assert status == 2
        assert "systemctl stop" in said


def test_the_report_tells_of_a_pi_that_will_not_start_and_holds_no_password(doctor, tmp_path, monkeypatch):
    fake_picamera2.install(monkeypatch)
    monkeypatch.setattr(report, "chip_labels", lambda: {15: "pinctrl-rp1"})
    (tmp_path / "journalctl").write_text("#!/bin/sh\necho Watchdog timeout\n")
    (tmp_path / "journalctl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    set_password(tmp_path / "pickglass-data", "engineer", "panel secret")
    mqtt = '{ host = "broker", username = "unit", password = "broker secret" }'
    assert doctor("--report", str(tmp_path / "report.txt"), camera="{ fps = 5 }", mqtt=mqtt, budget_ms=0.001)[0] == 2
    text = (tmp_path / "report.txt").read_text()
    wanted = (
        "FAIL  budget",
        "onnxruntime 1.",
        "15 pinctrl-rp1",
        "[2028, 1520, 12]: 40.01",
        "AnalogueGain: (1.0, 22.26",
    )
    for words in (*wanted, "projection takes", "30 frames came", "Watchdog timeout", '"host":"broker"', "name='cloth'"):
        assert words in text
    assert "secret" not in text and "This failed" not in text
    assert read_hashes(tmp_path / "pickglass-data")["engineer"] not in text


def test_the_report_is_made_even_of_settings_that_cannot_be_read(tmp_path, capsys):
    (tmp_path / "unit.toml").write_text('[mqtt]\npassword = "secret\n')
    assert main(["doctor", "--config", str(tmp_path / "unit.toml"), "--report", "-"]) == 2
    text = capsys.readouterr().out
    assert "is not valid TOML" in text and "== Versions ==" in text and "secret" not in text
