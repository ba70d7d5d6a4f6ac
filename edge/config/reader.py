"""Reads unit.toml, and refuses one that cannot work before any pin moves."""

import difflib
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from edge.config.schema import FORMAT, Config, GateConfig
from edge.errors import PickglassError

MAX_CONFIG_BYTES = 2**20

_AMPLE_MS = 1000  # more than any recipe asks for by itself


def load_config(path: Path) -> Config:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CONFIG_BYTES + 1)
        if len(text) > MAX_CONFIG_BYTES:
            raise PickglassError(f"{path} is over {MAX_CONFIG_BYTES >> 20} MB", "give the unit's settings file")
        settings = tomllib.loads(text)
    except OSError as error:
        raise PickglassError(f"cannot read {path}: {error.strerror}", "check the path") from error
    except UnicodeDecodeError as error:
        raise PickglassError(f"{path} is not UTF-8 text", "save it as UTF-8") from error
    except (ValueError, RecursionError) as error:
        raise PickglassError(f"{path} is not valid TOML: {error}", "correct that line") from error
    return parse_config(settings, path.absolute().parent, str(path))


def parse_config(settings: dict[str, Any], folder: Path, name: str = "unit.toml") -> Config:
    """`settings` is the file's content. Relative paths start at `folder`, and error messages say `name`."""

    def to_path(_: type, text: Any) -> Path:
        if not isinstance(text, str | Path) or "\0" in str(text):
            raise TypeError("Expected a path in quotes")
        return folder / os.path.expanduser(text)  # noqa: PTH111  (Path's raises on an unknown user)

    version = settings.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise PickglassError(f"{name} has format {version}, newer than {FORMAT}", "upgrade pickglass")
    try:
        config = msgspec.convert(
            _lower_choices({"data": Config().data, **settings}), Config, strict=False, dec_hook=to_path
        )
    except msgspec.ValidationError as error:
        raise PickglassError(f"{name}: {_explain(str(error))}") from error
    if problem := next(_problems(config), None):
        raise PickglassError(f"{name}: {problem}")
    return config


def _lower_choices(value: Any, key: str = "") -> Any:
    """So that kind = "USB" means "usb". Names and paths keep their case."""
    if isinstance(value, dict) and key.count(".") < 2:
        return {name: _lower_choices(inner, f"{key}.{name}".lstrip(".")) for name, inner in value.items()}
    if isinstance(value, list) and key == "gate":
        return [_lower_choices(inner, key) for inner in value]
    return value.strip().lower() if isinstance(value, str) and _choices(key) else value


def _choices(key: str) -> tuple[object, ...]:
    shape = _KEYS.get(key)
    shape = shape.types[0] if isinstance(shape, inspect.UnionType) else shape
    return shape.values if isinstance(shape, inspect.LiteralType) else ()


def _explain(message: str) -> str:
    """msgspec's complaint in the words of the file, with the nearest key or the choices."""
    complaint, _, where = message.partition(" - at `$.")
    where = where.removesuffix("`")
    key = re.sub(r"\[\d+\]", "", where)
    where = re.sub(r"(?<=gate)\[(\d+)\]", lambda index: f" {int(index[1]) + 1}", where)
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", complaint, re.DOTALL):
        place = f" in [{where}]" if where else ""
        return f"unknown key {unknown[1]!r}{place}; did you mean {_nearest(unknown[1], key)}?"
    if missing := re.fullmatch(r"Object missing required field `(.*)`", complaint):
        return f"[{where}] has no {missing[1]}; add it"
    if key == "gate":
        return "each gate needs a section of its own, headed [[gate]] with double brackets"
    if choices := _choices(key):
        return f"{where} must be one of {', '.join(map(repr, choices))}"
    return f"{where} is wrong ({complaint.replace(' | null', '')}); correct it"


def _keys(shape: inspect.Type, section: str = "") -> Iterator[tuple[str, inspect.Type]]:
    if isinstance(shape, inspect.UnionType):
        yield from _keys(shape.types[0], section)
    elif isinstance(shape, inspect.VarTupleType):
        yield from _keys(shape.item_type, section)
    elif isinstance(shape, inspect.StructType):
        for field in shape.fields:
            key = f"{section}.{field.encode_name}".lstrip(".")
            yield key, field.type
            yield from _keys(field.type, key)


_KEYS = dict(_keys(inspect.type_info(Config)))


def _nearest(word: str, section: str) -> str:
    def likeness(key: str) -> float:
        home, _, name = key.rpartition(".")
        return difflib.SequenceMatcher(None, word.lower(), name).ratio() + 0.2 * (home == section)

    home, _, name = max(_KEYS, key=likeness).rpartition(".")
    return name if home == section else f"{name} in [{home}]" if home else f"{name}, above the first section"


def _problems(config: Config) -> Iterator[str]:
    yield from _pin_clashes(config)
    yield from _source_problems(config)
    for number, gate in enumerate(config.gates, 1):
        yield from (f"gate {number} {problem}" for problem in _gate_problems(config, gate))
    for lane in range(1, config.line.lanes + 1):
        if config.gates and not any(lane in gate.lanes or not gate.lanes for gate in config.gates):
            yield f"no gate serves lane {lane}, so its rejects would pass; add it to a gate's lanes"
    if config.line_stop and config.line_stop.rejects > config.line_stop.within:
        yield "line_stop.rejects is more than line_stop.within, so the line would never stop; lower it"
    if config.trial.alarms_per_100m and config.line.kind != "web":
        yield "trial.alarms_per_100m is for a web; use alarms_per_hour"


def _pin_clashes(config: Config) -> Iterator[str]:
    encoder = {"encoder A": config.encoder.pin_a, "encoder B": config.encoder.pin_b} if config.encoder else {}
    users: dict[int, str] = {}
    for name, pin in (config.outputs | config.input_pins | encoder).items():
        if users.setdefault(pin, name) != name:
            yield f"{users[pin]} and {name} are both on pin {pin}; give each its own"


def _source_problems(config: Config) -> Iterator[str]:
    camera, trigger, is_web = config.camera, config.trigger, config.line.kind == "web"
    if (camera.kind in ("folder", "video")) != (camera.path is not None) and camera.kind != "usb":
        yield 'camera.path goes with camera.kind = "folder" or "video"; set both or neither'
    if (trigger.source == "pin") != (trigger.pin is not None):
        yield 'trigger.pin goes with trigger.source = "pin"; set both or neither'
    if (trigger.source == "distance") != (trigger.every_mm is not None):
        yield 'trigger.every_mm goes with trigger.source = "distance"; set both or neither'
    if trigger.source not in (("free", "distance") if is_web else ("free", "pin", "software")):
        yield f'trigger.source = "{trigger.source}" does not suit line.kind = "{config.line.kind}"; change one'
    if is_web and not (config.encoder or config.line.speed_mm_s):
        yield "a web needs a position; add an [encoder] or set line.speed_mm_s"
    if config.camera_is_triggered and trigger.source == "free":
        yield "a triggered camera needs triggers; set trigger.source"
    if config.camera_is_triggered and camera.kind in ("picamera2", "usb"):
        if trigger.source != "pin" and config.signals.camera_trigger is None:
            yield "nothing fires the triggered camera; set signals.camera_trigger"
        if trigger.source == "pin" and config.inputs.running is None:
            yield "with a triggered camera, a dead trigger would look like a stopped line; set inputs.running"


def _gate_problems(config: Config, gate: GateConfig) -> Iterator[str]:
    line, period_ms = config.line, 1e3 / config.camera.fps
    if (gate.delay_ms is None) == (gate.delay_mm is None):
        yield "needs one delay; set delay_ms or delay_mm"
    if gate.delay_mm and not (config.encoder or line.speed_mm_s):
        yield "has its delay in mm; add an [encoder] or set line.speed_mm_s"
    if gate.delay_ms and line.kind == "web" and config.encoder:
        yield "must follow the web's encoder; set delay_mm in place of delay_ms"
    if max(gate.lanes, default=1) > line.lanes:
        yield f"names lane {max(gate.lanes)}, but line.lanes is {line.lanes}; correct one"
    if gate.kinds and gate.action == "pass":
        yield "opens for good material only, so it cannot sort by kind; remove its kinds"
    if line.kind == "parts" and config.trigger.source == "free" and gate.pulse_ms >= period_ms:
        yield f"would hit the next part, {period_ms:.3g} ms behind, with a {gate.pulse_ms:g} ms pulse; lower pulse_ms"
    yield from gate_too_near(config, gate, config.budget_for(None))


def demands(config: Config) -> tuple[float | None, float | None]:
    """The frames a second and the budget that this line asks of a recipe. None where it leaves one open."""
    delays = [delay - _wait_ms(config) for gate in config.gates if (delay := _delay_ms(config, gate))]
    nearest_ms = min((delay for delay in delays if delay < _AMPLE_MS), default=None)
    return None if config.trigger.source in ("pin", "software") else config.camera.fps, config.budget_ms or nearest_ms


def _wait_ms(config: Config) -> float:
    """A trigger may wait a whole frame period for a streaming camera."""
    waits = config.trigger.source in ("pin", "software") and not config.camera_is_triggered
    return 1e3 / config.camera.fps if waits else 0


def _delay_ms(config: Config, gate: GateConfig) -> float | None:
    speed = config.line.speed_mm_s
    return 1e3 * gate.delay_mm / speed if gate.delay_mm and speed else gate.delay_ms


def gate_too_near(config: Config, gate: GateConfig, budget_ms: float) -> Iterator[str]:
    needed_ms, delay_ms = budget_ms + _wait_ms(config), _delay_ms(config, gate)
    if delay_ms and delay_ms < needed_ms:
        yield (
            f"is {delay_ms:.4g} ms from the camera, but a verdict may take {needed_ms:.4g} ms; "
            "move the gate further on, or lower budget_ms and teach for that budget"
        )
