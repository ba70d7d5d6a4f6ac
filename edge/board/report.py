"""All that it takes to diagnose a unit from afar, as one text. It holds no password and no picture."""

import os
import platform
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import msgspec
import numpy as np

from edge.board import BOOT
from edge.board.checks import Installation
from edge.board.checks.camera import open_as_the_unit_does
from edge.cameras import EndOfInput
from edge.cameras.pi import describe_cameras
from edge.gpio.chips import chip_labels
from edge.inspection.inspector import Inspector
from edge.recipe.store import RecipeStore
from edge.records.history import History
from edge.runtime.budget import stage_times, stand_in_frame, warm_up

_OS_PACKAGES = ("libcamera*", "python3-*cam*", "python3-lgpio", "python3-gpiozero", "raspi-firmware", "systemd")
_FRAMES, _FRAMES_S = 30, 3.0
_SLEEPS, _SLEEP_S = 200, 0.002
_PATIENCE_S = 20
_CAMERA_IS_HELD = "The running unit holds the camera. Stop it and report again for this."


def write_up(checks: list[str], installation: Installation | None) -> str:
    """With no `installation`, unit.toml could not be read. A part that fails says so, and the others go on."""
    parts = {"Checks": "\n".join(checks)}
    parts |= {title: _text(lines()) for title, lines in _OF_THE_BOARD.items()}
    if installation:
        parts |= {title: _text(lines(installation)) for title, lines in _OF_THE_UNIT.items()}
    heading = f"pickglass doctor, {datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC\n"
    return heading + "".join(f"\n== {title} ==\n{text}\n" for title, text in parts.items())


def _text(lines: Iterator[str]) -> str:
    gathered: list[str] = []
    try:
        gathered.extend(lines)
    except Exception as error:  # whatever a strange board raises is what the report is for
        gathered.append(f"This failed: {type(error).__name__}: {error}")
    return "\n".join(gathered) or "none"


def _board() -> Iterator[str]:
    yield f"{platform.platform()}, {len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.2f}"
    for name in ("/proc/device-tree/model", "/etc/rpi-issue", "/proc/uptime", "/sys/class/thermal/thermal_zone0/temp"):
        yield from _file(Path(name))
    yield platform.freedesktop_os_release()["PRETTY_NAME"]
    yield from Path("/proc/meminfo").read_text().splitlines()[:3]
    for command in (("id",), ("vcgencmd", "get_throttled"), ("vcgencmd", "version")):
        yield _output(*command)


def _versions() -> Iterator[str]:
    yield f"Python {platform.python_version()}"
    yield ", ".join(sorted({f"{each.name} {each.version}" for each in metadata.distributions()}, key=str.lower))
    yield _output("dpkg-query", "--show", *_OS_PACKAGES)


def _firmware() -> Iterator[str]:
    for path in (BOOT / "config.txt", BOOT / "pickglass.txt", Path("/etc/modprobe.d/pickglass.conf")):
        yield from _file(path)


def _devices() -> Iterator[str]:
    labels = chip_labels()
    yield "GPIO chips: " + (", ".join(f"{number} {label or 'closed'}" for number, label in labels.items()) or "none")
    for pattern in ("video4linux/*/name", "input/event*/device/name"):
        for path in sorted(Path("/sys/class").glob(pattern)):
            yield from _file(path)


def _system_log() -> Iterator[str]:
    journal = ("journalctl", "--no-pager", "--output=short-iso")
    yield _output(*journal, "--unit=pickglass*", "--lines=300")
    yield _output(*journal, "_TRANSPORT=kernel", "--priority=warning", "--lines=100")


def _settings(installation: Installation) -> Iterator[str]:
    config = installation.config
    if config.mqtt and config.mqtt.password:
        config = msgspec.structs.replace(config, mqtt=msgspec.structs.replace(config.mqtt, password="(not shown)"))
    yield from _fields(config)


def _state(installation: Installation) -> Iterator[str]:
    yield from _fields(installation.status) if installation.status else ["It is not running."]
    yield from _file(installation.config.data / "state.json")


def _recipes(installation: Installation) -> Iterator[str]:
    yield from map(str, RecipeStore(installation.config.data).all())
    if installation.recipe:
        manifest = installation.recipe.manifest
        yield from map(str, (manifest.view, manifest.picture, manifest.camera, *manifest.teaching))


def _sensor(installation: Installation) -> Iterator[str]:
    camera = installation.config.camera
    if camera.kind == "usb":
        yield _output("v4l2-ctl", f"--device={camera.path or camera.device}", "--list-formats-ext", "--list-ctrls")
    elif camera.kind == "picamera2":
        is_held = installation.status and installation.status.camera
        yield from [_CAMERA_IS_HELD] if is_held else describe_cameras(camera.device)


def _timings(installation: Installation) -> Iterator[str]:
    late_ms = []
    for _ in range(_SLEEPS):
        due = time.monotonic() + _SLEEP_S
        time.sleep(_SLEEP_S)
        late_ms.append(1e3 * (time.monotonic() - due))
    yield f"A timer with no priority is late by {_spread(late_ms)}"
    if installation.recipe:
        inspector, frame = Inspector(installation.recipe), stand_in_frame(installation.recipe.manifest)
        warm_up(inspector)
        runs = [stage_times(inspector, frame) for _ in range(5)]
        yield from (f"{stage} takes {_spread([run[stage] for run in runs])}" for stage in runs[0])


def _frames(installation: Installation) -> Iterator[str]:
    if installation.status:
        yield _CAMERA_IS_HELD
        return
    exposures: list[float] = []
    ages_ms, dropped = [], 0
    with closing(open_as_the_unit_does(installation)) as camera, suppress(EndOfInput):
        yield f"Locked to {camera.locked}"
        until = time.monotonic() + _FRAMES_S
        while len(exposures) < _FRAMES and (frame := camera.read(max(until - time.monotonic(), 0))):
            exposures.append(frame.exposed_at)
            ages_ms.append(1e3 * (time.monotonic() - frame.exposed_at))
            dropped += frame.dropped
    yield f"{len(exposures)} frames came, and {dropped} were dropped"
    if len(exposures) > 1:
        yield f"From one exposure to the next: {_spread((1e3 * np.diff(exposures)).tolist())}"
        yield f"From exposure to arrival: {_spread(ages_ms)}"


def _events(installation: Installation) -> Iterator[str]:
    for line in reversed(History(installation.config.data).events(limit=100)):
        yield f"{datetime.fromtimestamp(line.time, UTC):%Y-%m-%d %H:%M:%S} {line.level} {line.kind}: {line.text}"


def _spread(ms: list[float]) -> str:
    return f"{np.median(ms):.2f} ms, and at most {max(ms):.2f} ms"


def _fields(record: msgspec.Struct) -> Iterator[str]:
    for name, value in msgspec.to_builtins(record, enc_hook=str).items():
        yield f"{name}: {msgspec.json.encode(value).decode()}"


def _file(path: Path) -> Iterator[str]:
    with suppress(FileNotFoundError):
        try:
            lines = path.read_text(errors="replace").strip("\0\n").splitlines()
        except PermissionError:
            lines = ["(closed to this user)"]
        yield f"{path}: " + "\n    ".join(line for line in lines if line and not line.startswith("#"))


def _output(*command: str) -> str:
    try:
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", timeout=_PATIENCE_S
        )
        said = done.stdout.strip()
    except (OSError, subprocess.TimeoutExpired) as error:
        said = "(not installed)" if isinstance(error, FileNotFoundError) else str(error)
    return f"$ {' '.join(command)}\n{said}"


_OF_THE_BOARD: dict[str, Callable[[], Iterator[str]]] = {
    "Board": _board,
    "Versions": _versions,
    "Firmware settings": _firmware,
    "Devices": _devices,
    "System log": _system_log,
}
_OF_THE_UNIT: dict[str, Callable[[Installation], Iterator[str]]] = {
    "Settings": _settings,
    "State": _state,
    "Recipes": _recipes,
    "Sensor modes and controls": _sensor,
    "Frames": _frames,
    "Timings": _timings,
    "The unit's log, in UTC": _events,
}
