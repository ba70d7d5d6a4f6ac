"""The files on a board that follow from its unit.toml. Run as root with that file's path, it puts them in place."""

import re
import sys
import tomllib
from pathlib import Path
from string import Template

from edge.board import BOOT, CONFIG, DATA, SHIPPED
from edge.config.reader import load_config, parse_config
from edge.config.schema import Config
from edge.errors import PickglassError
from edge.files import replacing

FIRMWARE = BOOT / "pickglass.txt"
MODULES = Path("/etc/modprobe.d/pickglass.conf")
REBOOT_FLAG = Path("/run/reboot-required")
_SEEN_BY_SERVICE = ("/boot", "/dev", "/etc", "/media", "/mnt", "/opt", "/srv", "/usr", "/var")
_INCLUDE = b"include pickglass.txt"


def firmware_files(config: Config, config_txt: bytes) -> dict[Path, bytes]:
    """`config_txt` is the board's own, which gains one line."""
    if not re.search(rb"(?m)^%b\s*$" % re.escape(_INCLUDE), config_txt):
        config_txt = config_txt.rstrip() + (b"\n" if config_txt.rstrip().endswith(b"\n[all]") else b"\n\n[all]\n")
        config_txt += _INCLUDE + b"\n"
    trigger = f"options imx296 trigger_mode={int(_has_shutter_trigger(config))}\n"
    return {FIRMWARE: _firmware(config).encode(), BOOT / "config.txt": config_txt, MODULES: trigger.encode()}


def settings_files(path: Path) -> dict[Path, bytes]:
    """unit.toml, and the files that it names by a relative path, by their places on the board."""
    load_config(path)
    files = {CONFIG: path.read_bytes()}
    config = parse_config(tomllib.loads(files[CONFIG].decode("utf-8-sig")), CONFIG.parent)  # as the board will
    if config.data not in (DATA, CONFIG.parent / Config().data):
        raise PickglassError(f"{path}: the service can write only in {DATA}", f'set data = "{DATA}"')
    if config.pins.trace and not config.pins.trace.is_relative_to(DATA):
        raise PickglassError(f"{path}: the service can write only in {DATA}", "remove pins.trace, or put it there")
    mqtt = (config.mqtt.ca_file, config.mqtt.cert_file, config.mqtt.key_file) if config.mqtt else ()
    for named in filter(None, (config.recipe, config.camera.path, *mqtt)):
        cure = f"put it beside {path.name}, and name it by a relative path"
        if ".." in named.parts or not any(map(named.is_relative_to, _SEEN_BY_SERVICE)):
            raise PickglassError(f"{path}: the service could not reach {named.name}", cure)
        if named.is_relative_to(CONFIG.parent):
            source = path.parent / named.relative_to(CONFIG.parent)
            if not source.exists():
                raise PickglassError(f"{path} names {source}, which is missing", cure)
            for file in filter(Path.is_file, [source, *source.rglob("*")]):
                files[named / file.relative_to(source)] = file.read_bytes()
    return files


def stale(files: dict[Path, bytes]) -> list[Path]:
    return [path for path, content in files.items() if not path.is_file() or path.read_bytes() != content]


def _firmware(config: Config) -> str:
    text = _fragment("board")
    if config.outputs:
        text += _fragment("outputs", pins=",".join(map(str, sorted(config.outputs.values()))))
    if config.encoder:
        text += _fragment("encoder", pin_a=config.encoder.pin_a, pin_b=config.encoder.pin_b)
    if sensor := config.camera.sensor or ("imx296" if _has_shutter_trigger(config) else None):
        always_on = ",always-on" if sensor == "imx296" and _has_shutter_trigger(config) else ""
        text += _fragment("sensor", sensor=sensor + always_on + (",cam0" if config.camera.connector == 0 else ""))
    return text


def _has_shutter_trigger(config: Config) -> bool:
    return config.camera.kind == "picamera2" and config.camera_is_triggered


def _fragment(name: str, **values: object) -> str:
    return Template((SHIPPED / f"firmware_config/boot/{name}.txt").read_text()).substitute(values)


def _apply(path: Path) -> None:
    """Writes only what differs, so it is harmless at each start and on a read-only root."""
    settings = settings_files(path) if path != CONFIG else {}
    files = settings | firmware_files(load_config(path), (BOOT / "config.txt").read_bytes())
    for place in stale(files):
        with replacing(place) as scratch:
            scratch.write_bytes(files[place])
        if place not in settings:
            REBOOT_FLAG.touch()
            print(f"{place} has changed; reboot for it to take effect")


if __name__ == "__main__":
    try:
        _apply(Path(sys.argv[1]))
    except PickglassError as error:
        sys.exit(f"pickglass: {error}")
