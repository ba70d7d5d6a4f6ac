import io
import time

import numpy as np
import pytest

from edge.cameras import Frame, open_camera, sampling
from edge.cameras.settings_file import read_settings
from edge.cameras.weave import Weave
from edge.cli import main
from edge.config.reader import parse_config
from edge.errors import PickglassError
from edge.gpio.pins import Pins
from edge.images import list_images, read_frame, write_image
from export.data.dataset import read_dataset
from tests.edge.cameras import fake_picamera2

PI = "[camera]\nsize = [100, 60]\n"


@pytest.fixture
def capture(tmp_path):
    def capture(folder, settings=PI, count=2):
        (tmp_path / "unit.toml").write_text(settings)
        options = ["--config", tmp_path / "unit.toml", "--count", count, "--every-ms", 0]
        return main(["capture", *map(str, [tmp_path / folder, *options])])

    return capture


@pytest.fixture
def new_sensor(monkeypatch):
    def new_sensor(light=1.0):
        sensor = fake_picamera2.install(monkeypatch)
        sensor.light, sensor.timestamp_ns = light, time.monotonic_ns() + 10**12
        return sensor

    return new_sensor


def test_teaching_gets_the_settings_that_the_camera_settled_on(tmp_path, capture, new_sensor):
    sensor = new_sensor()
    assert capture("frames/good") == 0
    dataset = read_dataset(tmp_path / "frames")
    assert len(dataset.good) == 2
    assert dataset.camera.exposure_us == sensor.controls["ExposureTime"] == pytest.approx(4000, rel=0.03)
    assert sensor.closed


@pytest.mark.parametrize(("later", "is_shared"), [("set/good", True), ("set/hole", True), ("other/good", False)])
def test_frames_of_one_set_share_their_settings(tmp_path, capture, new_sensor, later, is_shared):
    for folder, light in (("set/good", 1), (later, 0.5)):
        sensor = new_sensor(light)
        assert capture(folder) == 0
    first = read_settings(tmp_path / "set/good/camera.json")
    assert (sensor.controls["ExposureTime"] == first.exposure_us) == is_shared
    assert (read_settings(tmp_path / later / "camera.json") == first) == is_shared


def test_a_set_goes_on_with_a_gain_that_the_sensor_raised(capture, new_sensor):
    for _ in range(2):
        new_sensor().camera_controls["AnalogueGain"] = (1.123, 16.0, None)
        assert capture("good", PI + "lock = {gain = 1.0}") == 0


def test_a_set_that_was_begun_with_no_sensor_mode_goes_on_as_it_began(tmp_path, capture, new_sensor):
    write_image(tmp_path / "good/frame-1.png", np.zeros((60, 100), np.uint8))
    settings = '{"exposure_us": 900, "gain": 2.0, "colour_gains": [1.8, 1.6], "lens_position": 3.0}'
    (tmp_path / "good/camera.json").write_text(settings)
    sensor = new_sensor()
    assert capture("hole") == 0 and sensor.tuning is None
    assert read_settings(tmp_path / "hole/camera.json") == read_settings(tmp_path / "good/camera.json")


def test_settings_go_with_their_frames(tmp_path, capture, new_sensor):
    new_sensor()
    capture("good")
    for path in list_images(tmp_path / "good"):
        path.unlink()
    new_sensor(light=0.5)
    capture("good")
    assert read_settings(tmp_path / "good/camera.json").exposure_us == pytest.approx(8000, rel=0.03)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [(PI + "lock = {gain = 4}", "camera.lock.gain is 4"), ("[camera]\nsize = [200, 60]", "holds 100x60 frames")],
)
def test_frames_that_would_not_match_are_refused(tmp_path, capture, new_sensor, capsys, settings, cause):
    new_sensor()
    capture("good")
    new_sensor()
    assert capture("good", settings) == 2
    assert cause in capsys.readouterr().err
    assert len(list_images(tmp_path / "good")) == 2


def test_earlier_frames_stay_and_new_ones_follow_them(tmp_path, capture, monkeypatch):
    for name, level in {"good/frame-7.png": 1, "good/frame-99999.png": 2, "in/1.png": 3, "in/2.png": 4}.items():
        write_image(tmp_path / name, np.full((8, 8), level, np.uint8))
    monkeypatch.setattr("sys.stdin", io.StringIO("\n" * 9))
    assert capture("good", '[camera]\nkind = "folder"\npath = "in"\n[trigger]\nsource = "software"', count=5) == 0
    assert [read_frame(path)[0, 0] for path in list_images(tmp_path / "good")] == [1, 2, 3, 4]


def test_a_stopped_web_is_not_saved_over_and_over(tmp_path, monkeypatch, capsys):
    weave = Weave((320, 240))
    for exposure, y in enumerate([0, 0, 0, 500, 500, 1000]):
        write_image(tmp_path / "in" / f"{exposure}.png", weave.frame(y, exposure=exposure))
    config = parse_config({"camera": {"kind": "folder", "path": "in"}}, tmp_path)
    monkeypatch.setattr(sampling, "_PAUSE_S", -1)
    assert [frame.source for frame in sampling.shots(open_camera(config.camera), config)] == ["0.png", "3.png", "5.png"]
    assert capsys.readouterr().err.count("Waiting for the picture to move") == 1


def test_bad_requests_get_one_line(tmp_path, capture, capsys):
    (tmp_path / "file").write_text("mine")
    assert [capture("good", count=0), capture("file", '[camera]\nkind = "simulated"')] == [2, 2]
    assert len(capsys.readouterr().err.splitlines()) == 2
    assert (tmp_path / "file").read_text() == "mine"


class Streaming:
    """Exposes every 10 ms, from 20 s ago on, however fast it is read."""

    def __init__(self):
        self.at = time.monotonic() - 20

    def read(self, timeout):
        self.at += 0.01
        return Frame(None, self.at)


def test_each_part_gives_one_frame_after_its_delay(tmp_path, monkeypatch):
    start = time.monotonic() + 100
    missed = [(True, -110), (False, -109)]
    bouncing = [(True, 0), (False, 0.001), (True, 0.002), (False, 0.5), (True, 0.501), (False, 0.502)]

    def wired(config, on_input):
        for level, at in [*missed, *bouncing, (True, 1), (False, 1.5)]:
            on_input("trigger", level, start + at)
        return Pins(config)

    monkeypatch.setattr(sampling, "Pins", wired)
    settings = {"pins": {"driver": "mock"}, "trigger": {"source": "pin", "pin": 4, "delay_ms": 200}}
    frames = sampling.shots(Streaming(), parse_config(settings, tmp_path), 0)
    assert [next(frames).exposed_at - start for _ in range(2)] == pytest.approx([0.205, 1.205], abs=0.0051)
    frames.close()


def test_a_triggered_sensor_is_fired_until_it_answers_or_is_given_up(tmp_path, monkeypatch):
    levels = []

    class Sensor:
        locked = None

        def read(self, timeout):
            return Frame(None, 0.0) if levels.count(True) == 3 else None

    monkeypatch.setattr(Pins, "set", lambda _, name, level: levels.append(level))
    monkeypatch.setattr("sys.stdin", io.StringIO("\n" * 99))
    settings = {"pins": {"driver": "mock"}, "trigger": {"source": "software"}, "signals": {"camera_trigger": 5}}
    frames = sampling.shots(Sensor(), parse_config(settings, tmp_path), 0)
    next(frames)
    assert levels == [True, False] * 3
    with pytest.raises(PickglassError, match="sends no frames"):
        next(frames)
