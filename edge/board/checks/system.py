"""Checks on the computer: its software, firmware settings, power, heat and disk."""

import os
import platform
import shutil
import subprocess
from collections.abc import Iterator
from importlib.metadata import version

import cv2
import numpy as np
import onnxruntime

from edge.board import BOOT, settings
from edge.board.checks import CheckResult, Installation

_SUPPLY = "use the official supply and a short cable"
_COOLING = "fit a fan and let air through the case"
_THROTTLE_BITS = {0b0001: ("the supply voltage is too low", _SUPPLY), 0b1110: ("the processor is throttled", _COOLING)}
_MIN_FREE_MB = 200


def versions(_: Installation) -> Iterator[CheckResult]:
    yield CheckResult(
        "ok",
        f"pickglass {version('pickglass')}, Python {platform.python_version()} on {platform.machine()}, "
        f"numpy {np.__version__}, OpenCV {cv2.__version__}, onnxruntime {onnxruntime.__version__}",
    )


def firmware(installation: Installation) -> Iterator[CheckResult]:
    config_txt = BOOT / "config.txt"
    if not config_txt.exists():
        yield CheckResult("skip", "this is not a Raspberry Pi")
    elif stale := settings.stale(settings.firmware_files(installation.config, config_txt.read_bytes())):
        yield CheckResult(
            "FAIL", f"{stale[0]} does not follow unit.toml", "run `sudo systemctl restart pickglass`, then reboot"
        )
    elif settings.REBOOT_FLAG.exists():
        yield CheckResult("FAIL", "settings have changed since the board started", "reboot")
    else:
        yield CheckResult("ok", "config.txt follows unit.toml")


def throttling(_: Installation) -> Iterator[CheckResult]:
    if not shutil.which("vcgencmd"):
        yield CheckResult("skip", "there is no vcgencmd to ask")
        return
    answer = subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True).stdout
    if not answer.startswith("throttled=0x"):
        yield CheckResult("warn", "vcgencmd gives no answer", "join the video group")
        return
    flags = int(answer.partition("=")[2], 16)
    for bits, (cause, cure) in _THROTTLE_BITS.items():
        if flags & bits:
            yield CheckResult("FAIL", cause, cure)
        elif flags >> 16 & bits:  # the same flags again, for any time since the start
            yield CheckResult("warn", f"at times {cause}", cure)
    if not flags:
        yield CheckResult("ok", "no low voltage or throttling since the board started")


def disk(installation: Installation) -> Iterator[CheckResult]:
    data, records = installation.config.data, installation.config.records
    folder = next(folder for folder in (data, *data.parents) if os.access(folder, os.F_OK))
    free_mb = shutil.disk_usage(folder).free / 1e6
    used_mb = sum(file.stat().st_size for file in data.rglob("*") if file.is_file()) / 1e6
    if not os.access(folder, os.W_OK):
        yield CheckResult(
            "FAIL", f"cannot write in {folder}", "run as the unit's user, or replace a card that is read-only"
        )
    elif free_mb < _MIN_FREE_MB:
        yield CheckResult("FAIL", f"only {free_mb:.0f} MB are free in {folder}", "delete files or use a larger card")
    elif records.enabled and free_mb + used_mb < records.quota_mb + _MIN_FREE_MB:
        yield CheckResult(
            "warn", f"{free_mb:.0f} MB free is too little for the history's quota", "lower records.quota_mb"
        )
    else:
        yield CheckResult("ok", f"{free_mb / 1e3:.1f} GB free in {folder}")
