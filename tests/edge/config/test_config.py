import random
import re
from pathlib import Path

import pytest

from edge.config.reader import load_config, parse_config
from edge.config.schema import Config
from edge.errors import PickglassError

MINIMAL = """\
recipe = "cloth.recipe"
[camera]
kind = "folder"
path = "frames"
fps = 30
[pins]
driver = "mock"
[[gate]]
pin = 17
delay_ms = 200
"""
GATE = {"pin": 17, "delay_ms": 200}
ENCODER = {"pin_a": 5, "pin_b": 6, "mm_per_count": 1}


def read(folder, content):
    (folder / "unit.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_config(folder / "unit.toml")


def test_paths_start_at_the_file_and_the_defaults_are_shut(tmp_path):
    config = read(tmp_path, MINIMAL)
    paths = config.recipe, config.camera.path, config.data
    assert paths == (tmp_path / "cloth.recipe", tmp_path / "frames", tmp_path / "pickglass-data")
    assert Config().pins.driver == "lgpio" and not any((config.panel, config.modbus, config.mqtt, config.metrics))


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + MINIMAL.replace("\n", "\r\n"),
        MINIMAL.replace('"folder"', '"Folder "').replace("mock", "MOCK"),
        MINIMAL.replace("30", '"30"').replace("17", "17.0"),
    ],
)
def test_a_file_as_people_save_or_type_it_means_the_same(tmp_path, typed):
    assert read(tmp_path, typed) == read(tmp_path, MINIMAL)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"camra": {}}, "did you mean camera?"),
        ({"gate": [GATE, {"pin": 1, "dely_ms": 3}]}, "'dely_ms' in [gate 2]; did you mean delay_ms?"),
        ({"camera": {"budget_ms": 1}}, "budget_ms, above the first section"),
        ({"fps": 1}, "fps in [camera]"),
        ({"camera": {"kind": "webcam"}}, "'usb'"),
        ({"gate": GATE}, "[[gate]]"),
        ({"gate": [{"delay_ms": 200}]}, "[gate 1] has no pin"),
        ({"budget_ms": float("nan")}, "budget_ms is wrong"),
        ({"format": 2, "novelty": 1}, "upgrade pickglass"),
        ({"gate": [GATE], "signals": {"ready": 17}}, "gate 1 and ready are both on pin 17"),
        ({"encoder": ENCODER, "inputs": {"recipe": [4, 6]}}, "recipe bit 1 and encoder B"),
        ({"gate": [{"pin": 17, "delay_ms": 99}]}, "99 ms from the camera, but a verdict may take 100 ms"),
        ({"gate": [{"pin": 17, "delay_mm": 50}], "line": {"speed_mm_s": 1000}}, "50 ms from the camera"),
        ({"gate": [{"pin": 17, "delay_ms": 120}], "trigger": {"source": "software"}}, "may take 133.3 ms"),
        ({"gate": [{**GATE, "pulse_ms": 40}]}, "would hit the next part"),
        ({"gate": [{**GATE, "delay_mm": 40}]}, "needs one delay"),
        ({"gate": [{**GATE, "lanes": [1]}], "line": {"lanes": 2}}, "no gate serves lane 2"),
        ({"gate": [GATE], "line": {"kind": "web"}, "encoder": ENCODER}, "set delay_mm"),
        ({"line": {"kind": "web"}}, "needs a position"),
        ({"trigger": {"pin": 4}}, "trigger.source"),
        ({"trigger": {"source": "pin", "pin": 4}, "camera": {"triggered": True}}, "set inputs.running"),
    ],
)
def test_a_refusal_names_the_cause(settings, words):
    with pytest.raises(PickglassError, match=re.escape(words)):
        parse_config(settings, Path("/"))


@pytest.mark.parametrize(
    ("content", "words"),
    [(MINIMAL.encode("utf-16"), "UTF-8"), ("#" * 2**21, "over 1 MB"), ("a = " + "[" * 9999, "TOML")],
    ids=range(3),
)
def test_what_is_no_settings_file_is_refused(tmp_path, content, words):
    with pytest.raises(PickglassError, match=words):
        read(tmp_path, content)


def test_any_mangled_file_loads_or_is_refused_in_one_line(tmp_path):
    whole = MINIMAL + '[line]\nlanes = 1\n[signals]\nready = 5\n[mqtt]\nhost = "localhost"\n[inputs]\nrecipe = [6]\n'
    junk = [
        "0",
        "-1",
        "1e999",
        "nan",
        "9" * 30,
        '""',
        '"\\u0000"',
        '"a\\nb"',
        "true",
        "[]",
        "{}",
        "[[1]]",
        "2027-01-01",
    ]
    junk += ["\n", "=", "[", '"', ".", "é", "pin", "gate", "web", "camera"]
    chance, refused = random.Random(0), 0
    for _ in range(1500):
        words = re.findall(r'"[^"]*"|\w+|\W', whole)
        for _ in range(chance.choice([1, 1, 2, 3])):
            words[chance.randrange(len(words))] = chance.choice(junk)
        try:
            config = read(tmp_path, "".join(words))
        except PickglassError as error:
            refused += 1
            assert "\n" not in str(error) and "unit.toml" in str(error)
        else:
            assert len(set(config.outputs.values())) == len(config.outputs)
            assert all(gate.delay_ms >= config.budget_for(None) for gate in config.gates)
    assert 100 < refused < 1490
