import re
import tomllib
from pathlib import Path

import pytest

from edge.board import BOOT, CONFIG, DATA, SHIPPED
from edge.board.settings import FIRMWARE, MODULES, firmware_files, settings_files
from edge.config.reader import load_config, parse_config
from edge.errors import PickglassError
from tests.cards import write_tree

EXAMPLE = SHIPPED / "firmware_config/unit.toml"


def firmware(**settings):
    files = firmware_files(parse_config(settings, Path()), b"")
    lines = files[FIRMWARE].decode().splitlines()
    return [line for line in lines if not line.startswith("#") and line != "dtoverlay="], files[MODULES].decode()


def test_the_example_is_fail_safe_and_keeps_off_the_pins_that_start_high():
    config = load_config(EXAMPLE)
    assert [gate.action for gate in config.gates] == ["pass"]
    assert config.signals.heartbeat
    assert min(config.outputs.values()) > 8
    assert config.data == DATA


def test_the_example_still_loads_with_every_option_switched_on():
    text = re.sub(r"(?m)^# (?=\[|\w+ = )", "", EXAMPLE.read_text())
    config = parse_config(tomllib.loads(text), Path())
    assert config.encoder
    assert config.modbus


def test_pins_come_from_unit_toml():
    lines, _ = firmware(
        gate=[{"pin": 19, "delay_mm": 200}],
        signals={"heartbeat": 12},
        inputs={"reset": 13},
        encoder={"pin_a": 5, "pin_b": 6, "mm_per_count": 1},
    )
    assert "dtparam=strict_gpiod" in lines
    assert lines[-3:] == ["[all]", "gpio=12,19=op,dl", "dtoverlay=rotary-encoder,pin_a=5,pin_b=6,relative_axis=1"]


def test_with_nothing_named_the_firmware_finds_the_camera():
    lines, modules = firmware()
    assert lines[-1] == "[all]"
    assert "trigger_mode=0" in modules


def test_a_named_sensor_ends_detection():
    lines, _ = firmware(camera={"sensor": "ov9281", "connector": 0})
    assert lines[-2:] == ["camera_auto_detect=0", "dtoverlay=ov9281,cam0"]


def test_a_triggered_camera_is_the_global_shutter_one():
    lines, modules = firmware(trigger={"source": "software"}, signals={"camera_trigger": 12})
    assert lines[-1] == "dtoverlay=imx296,always-on"
    assert modules == "options imx296 trigger_mode=1\n"


@pytest.mark.parametrize("stock", [b"[cm5]\nx=1", b"[cm5]\r\nx=1\r\n", b"[pi4]\n[all]\n", b"#include pickglass.txt\n"])
def test_config_txt_gains_one_line_for_all_boards_once(stock):
    config = load_config(EXAMPLE)
    once = firmware_files(config, stock)[BOOT / "config.txt"]
    assert once.startswith(stock.rstrip())
    assert once.endswith(b"\n[all]\ninclude pickglass.txt\n")
    for saved in (once, once.replace(b"\n", b"\r\n")):
        assert firmware_files(config, saved)[BOOT / "config.txt"] == saved


def test_files_named_by_a_relative_path_go_along(tmp_path):
    text = (
        'recipe = "a.recipe"\ncamera = { kind = "folder", path = "frames" }\nmqtt = { host = "b", ca_file = "/etc/ca" }'
    )
    write_tree(tmp_path, {"line 3.toml": text, "a.recipe": "a", "frames/1.png": "1", "other": ""})
    assert settings_files(tmp_path / "line 3.toml") == {
        CONFIG: text.encode(),
        CONFIG.parent / "a.recipe": b"a",
        CONFIG.parent / "frames/1.png": b"1",
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('data = "/home/pi"', "write only in"),
        ('recipe = "no"', "beside"),
        ('recipe = "../a"', "beside"),
        ('recipe = "/home/me/a"', "relative path"),
        ('pins.trace = "a"', "pins.trace"),
    ],
)
def test_settings_that_cannot_work_on_a_board_are_refused(tmp_path, text, words):
    write_tree(tmp_path, {"unit/unit.toml": text, "a": ""})
    with pytest.raises(PickglassError, match=words):
        settings_files(tmp_path / "unit/unit.toml")
