import json
import os
import sys
from pathlib import Path

import pytest

from edge.cameras import open_camera
from edge.config.schema import CameraConfig
from edge.errors import PickglassError
from edge.recipe.manifest import CameraSettings
from tests.edge.cameras import fake_picamera2

LOCK = CameraSettings(
    exposure_us=800, gain=1.5, colour_gains=(1.2, 2.1), lens_position=0.0, sensor_mode=(1332, 990, 10)
)


@pytest.fixture
def sensor(monkeypatch):
    return fake_picamera2.install(monkeypatch)


def pi_camera(triggered=False, **settings):
    return open_camera(CameraConfig(**{"size": (100, 60), **settings}), triggered=triggered)


def test_grey_is_full_range_without_padding_or_colour_planes(sensor):
    pixels = pi_camera().read(1).pixels
    assert pixels.shape == (60, 100)
    assert (pixels == 124).all()
    assert sensor.held == 0


def test_colour_is_blue_green_red(sensor):
    pixels = pi_camera(colour=True).read(1).pixels
    assert pixels.shape == (60, 100, 3)
    assert (pixels == (50, 100, 200)).all()
    assert pixels.flags.c_contiguous


def test_the_default_size_keeps_the_whole_view(sensor):
    assert pi_camera(size=None).read(1).pixels.shape == (1520, 2028)


@pytest.mark.parametrize(
    ("model", "settings", "mode"),
    [
        ("imx708", {"size": None}, (2304, 1296, 10)),
        ("imx708", {"size": (640, 480), "fps": 5}, (2304, 1296, 10)),
        ("imx708", {"size": (3000, 1688), "fps": 5}, (4608, 2592, 10)),
        ("imx219", {"size": (640, 480)}, (1640, 1232, 10)),
        ("imx219", {"size": (640, 480), "fps": 60}, (1640, 1232, 8)),
        ("imx477", {"size": (640, 480)}, (2028, 1520, 12)),
        ("imx296", {"size": None}, (1456, 1088, 10)),
    ],
)
def test_the_sensors_mode_shows_its_whole_width_and_is_recorded(sensor, model, settings, mode):
    sensor.camera_properties["Model"] = model
    assert pi_camera(**settings).locked.sensor_mode == mode
    assert sensor.mode["crop_limits"][2] == sensor.sensor_resolution[0]


def test_nothing_in_the_tuning_follows_the_picture(sensor):
    pi_camera()
    assert sensor.tuning["algorithms"] == [
        {"rpi.alsc": {"n_iter": 0, "omega": 1.3}},
        {"rpi.contrast": {"ce_enable": 0}},
    ]


def test_settings_that_were_recorded_with_no_mode_give_the_picture_that_was_taught(sensor):
    sensor.camera_properties["Model"], old = "imx219", CameraSettings(800, 1.5, (1.2, 2.1), 0.0)
    assert pi_camera(size=(640, 480), lock=old.as_recorded()).locked == old
    assert (sensor.mode["size"], sensor.tuning, sensor.controls.get("Sharpness")) == ((640, 480), None, None)


@pytest.mark.parametrize("triggered", [False, True])
def test_a_gain_of_1_is_the_least_that_the_sensor_has(sensor, triggered):
    sensor.camera_controls["AnalogueGain"] = (1.1228070259094238, 16.0, None)
    camera = pi_camera(triggered, lock=CameraSettings(500, None if triggered else 1.0))
    assert camera.locked.gain == 1.123 and camera.read(1)


def test_given_settings_hold_from_the_start(sensor):
    camera = pi_camera(lock=LOCK, fps=50)
    assert camera.locked == LOCK
    assert sensor.frames <= 2
    assert sensor.controls == {
        "ExposureTime": 800,
        "AnalogueGain": 1.5,
        "AwbEnable": False,
        "ColourGains": (1.2, 2.1),
        "AfMode": 0,
        "LensPosition": 0.0,
        "NoiseReductionMode": 0,
        "Sharpness": 0,
        "FrameDurationLimits": (20_000, 20_000),
    }


def test_what_is_not_given_settles_and_then_ignores_the_light(sensor):
    camera = pi_camera(lock=CameraSettings(gain=1.5))
    assert camera.locked.gain == 1.5
    assert camera.locked.exposure_us == pytest.approx(4000, rel=0.03)
    assert camera.locked.colour_gains == pytest.approx((1.8, 1.6), rel=0.03)
    assert camera.locked.lens_position == pytest.approx(3, rel=0.03)
    sensor.light = 0.5
    assert all(camera.read(1) for _ in range(20))


def test_focus_is_locked_though_the_first_frames_do_not_report_it(sensor):
    camera = pi_camera(lock=CameraSettings(800, 1.5, (1.2, 2.1)))
    assert camera.locked.lens_position == pytest.approx(3, rel=0.03)
    assert sensor.controls["AfMode"] == 0


def test_a_slow_line_settles_fast_and_then_runs_at_its_own_rate(sensor):
    started = sensor.timestamp_ns
    camera = pi_camera(fps=1)
    assert sensor.timestamp_ns - started < 3e9
    *_, before, last = (camera.read(1) for _ in range(10))
    assert (last.exposed_at - before.exposed_at, last.dropped) == (pytest.approx(1), 0)


def test_a_mono_sensor_with_a_fixed_lens_locks_what_it_has(sensor):
    for name in ("ColourGains", "AwbEnable", "AfMode", "LensPosition"):
        del sensor.camera_controls[name]
    assert pi_camera(lock=LOCK).locked == CameraSettings(800, 1.5, sensor_mode=LOCK.sensor_mode)


def test_exposure_starts_before_the_timestamp(sensor):
    frame = pi_camera(lock=LOCK).read(1)
    assert sensor.timestamp_ns / 1e9 - frame.exposed_at == pytest.approx(795e-6)


def test_drops_are_counted(sensor):
    camera = pi_camera(lock=LOCK, fps=50)
    camera.read(1)
    sensor.timestamp_ns += 3 * 20_000_000 - 900_000
    assert [camera.read(1).dropped for _ in range(2)] == [3, 0]


def test_a_timeout_swallows_no_frame_and_does_not_block_closing(sensor):
    camera = pi_camera(lock=LOCK)
    sensor.silent = True
    assert [camera.read(0.1) for _ in range(3)] == [None] * 3
    sensor.silent = False
    assert camera.read(1).dropped == 0
    sensor.silent = True
    assert camera.read(0.1) is None
    camera.close()
    assert sensor.closed


@pytest.mark.parametrize(
    ("fault", "cause"), [({"reports": {"AnalogueGain": 3.0}}, "gain 3.0 in place of 1.5"), ({"lost": True}, "is lost")]
)
def test_a_camera_that_fails_later_gives_no_frame(sensor, fault, cause):
    camera = pi_camera(lock=LOCK)
    vars(sensor).update(fault)
    with pytest.raises(PickglassError, match=cause):
        camera.read(1)


def test_a_triggered_camera_opens_without_frames_and_outwaits_a_stopped_line(sensor):
    sensor.silent = True
    camera = pi_camera(triggered=True, lock=CameraSettings(exposure_us=500))
    assert camera.locked == CameraSettings(500, 1.0, (2.0, 2.0), 0.0, (2028, 1520, 12))
    settings = json.loads(Path(os.environ["LIBCAMERA_RPI_CONFIG_FILE"]).read_text())
    assert settings["target"] == "pisp"
    assert settings["pipeline_handler"]["camera_timeout_value_ms"] > 7 * 24 * 3600e3
    sensor.silent = False
    camera.read(1)
    sensor.timestamp_ns += 60 * 10**9
    assert camera.read(1).dropped == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"size": (101, 60)}, "offers 100x60 YUV420 in place of 101x60"),
        ({"lock": CameraSettings(exposure_us=50_000)}, "exposure_us 33330 in place of 50000"),
        ({"fps": 200, "lock": LOCK}, "only 120.0 frames a second"),
        ({"fps": 60}, r"only 40.0 frames a second of its whole view; .*sensor_mode to \[1332, 990, 10\]"),
        ({"lock": CameraSettings(sensor_mode=(2304, 1296, 10))}, r"has no mode \[2304, 1296, 10\]"),
        ({"lock": CameraSettings(gain=30)}, "gain runs from 1 to 22.26"),
        ({"device": 1}, "cannot open Pi camera 1"),
        ({"triggered": True}, "needs its exposure"),
    ],
)
def test_what_cannot_work_is_refused_at_opening(sensor, settings, cause):
    with pytest.raises(PickglassError, match=cause):
        pi_camera(**settings)
    assert sensor.closed or not sensor.started


def test_a_camera_that_never_starts_is_named(sensor):
    sensor.silent = True
    with pytest.raises(PickglassError, match="sends no frames"):
        pi_camera()
    assert sensor.closed


def test_without_picamera2_the_cure_is_named(sensor, monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(PickglassError, match="python3-picamera2"):
        pi_camera()
