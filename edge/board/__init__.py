"""The board around the unit: where its files lie, its firmware settings, arriving recipes, and its health."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]

# A wheel holds firmware_config/ and systemd/ inside `edge`; a source tree holds them beside it.
SHIPPED = _PACKAGE if (_PACKAGE / "systemd").is_dir() else _PACKAGE.parent
CONFIG = Path("/etc/pickglass/unit.toml")
DATA = Path("/var/lib/pickglass")
BOOT = Path("/boot/firmware")
