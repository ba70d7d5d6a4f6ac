"""The shape of unit.toml: all that belongs to one installation. reader.py reads and checks it.

Pins are BCM numbers, and all are active high. A section that may be None is off until the file names it.
"""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, field

from edge.recipe.manifest import Bits, CameraSettings, Record, Side

FORMAT = 1
STARTING_PULSES = 8  # a triggered sensor may spend this many on starting up
DEFAULT_BUDGET_MS = 100.0

# The upper bounds also keep out TOML's inf and nan.
Amount = Annotated[float, Meta(gt=0, le=1e9)]
AmountOrZero = Annotated[float, Meta(ge=0, le=1e9)]
Count = Annotated[int, Meta(ge=1, le=1_000_000)]
Pin = Annotated[int, Meta(ge=0, le=27)]
Port = Annotated[int, Meta(ge=1, le=65_535)]
Lane = Annotated[int, Meta(ge=1, le=16)]


class CameraConfig(Record, frozen=True):
    """`size`, `colour`, `bits` and `lock` apply until a recipe brings its own. `scene` is the simulated camera's."""

    kind: Literal["picamera2", "usb", "video", "folder", "simulated"] = "picamera2"
    device: Annotated[int, Meta(ge=0)] = 0
    path: Path | None = None
    loop: bool = False
    fps: Annotated[float, Meta(ge=0.01, le=10_000)] = 30.0
    size: tuple[Side, Side] | None = None
    colour: bool = False
    bits: Bits | None = None
    lock: CameraSettings | None = None
    triggered: bool | None = None
    sensor: Literal["imx219", "imx296", "imx477", "imx708", "ov9281"] | None = None
    connector: Literal[0, 1] = 1
    timeout_ms: Amount = 1000.0
    scene: dict[str, Any] = field(default_factory=dict)


class LineConfig(Record, frozen=True):
    """`travel` is the way that material moves in the picture."""

    kind: Literal["parts", "web"] = "parts"
    travel: Literal["down", "up", "left", "right"] = "down"
    lanes: Lane = 1
    speed_mm_s: Amount | None = None
    mm_per_pixel: Amount | None = None
    max_light_drift: Amount = 0.3
    max_gap_mm: Amount = 1000.0
    check_travel: bool = True


class TriggerConfig(Record, frozen=True):
    source: Literal["free", "pin", "software", "distance"] = "free"
    pin: Pin | None = None
    edge: Literal["rising", "falling"] = "rising"
    debounce_ms: AmountOrZero = 5.0
    delay_ms: AmountOrZero = 0.0
    every_mm: Amount | None = None
    timeout_s: Amount = 10.0


class EncoderConfig(Record, frozen=True):
    pin_a: Pin
    pin_b: Pin
    mm_per_count: Amount
    reverse: bool = False
    device: Path | None = None


class GateConfig(Record, frozen=True):
    """A "reject" gate is driven to throw material out. A "pass" gate rests on reject and is driven to let it by."""

    pin: Pin
    action: Literal["reject", "pass"] = "reject"
    delay_ms: Amount | None = None
    delay_mm: Amount | None = None
    pulse_ms: Amount = 20.0
    lanes: tuple[Lane, ...] = ()
    kinds: tuple[str, ...] = ()


class LineStopConfig(Record, frozen=True):
    pin: Pin
    rejects: Count
    within: Count


class PinsConfig(Record, frozen=True):
    driver: Literal["lgpio", "mock"] = "lgpio"
    chip: Annotated[int, Meta(ge=0)] | None = None
    trace: Path | None = None


class SignalsConfig(Record, frozen=True, rename={"passed": "pass"}):
    ready: Pin | None = None
    busy: Pin | None = None
    passed: Pin | None = None
    reject: Pin | None = None
    fault: Pin | None = None
    heartbeat: Pin | None = None
    camera_trigger: Pin | None = None
    pulse_ms: Amount = 10.0
    heartbeat_ms: Annotated[float, Meta(ge=5, le=1e9)] = 250.0


class InputsConfig(Record, frozen=True):
    running: Pin | None = None
    reset: Pin | None = None
    recipe: tuple[Pin, ...] = ()


class TrialConfig(Record, frozen=True):
    enabled: bool = False
    alarms_per_hour: Amount = 1.0
    alarms_per_100m: Amount | None = None


class RecordsConfig(Record, frozen=True):
    enabled: bool = True
    quota_mb: Annotated[float, Meta(ge=20, le=1e9)] = 2000.0
    save_pass_every_s: AmountOrZero = 10.0


class GradingConfig(Record, frozen=True):
    """The four-point grade of a roll. `max_points` is per 100 square yards."""

    max_points: Amount = 40.0
    width_mm: Amount | None = None
    hole_kinds: tuple[str, ...] = ("hole", "holes")
    holes: Literal["by size", "always four", "by length"] = "by size"


class PanelConfig(Record, frozen=True):
    """`host` applies once a password is set. Until then the panel listens on loopback only."""

    host: str = "0.0.0.0"
    port: Port = 8080


class ModbusConfig(Record, frozen=True):
    host: str = "127.0.0.1"
    port: Port = 5020
    control: bool = False

    def __post_init__(self) -> None:
        _check_host(self.host)


class MqttConfig(Record, frozen=True):
    host: str
    port: Port | None = None
    topic: Annotated[str, Meta(min_length=1, max_length=200)] = "pickglass"
    username: str | None = None
    password: str | None = None
    tls: bool = True
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    buffer: Count = 10_000

    def __post_init__(self) -> None:
        _check_host(self.host)
        if self.password and not self.username:
            raise ValueError("`password` needs a `username`")
        if (self.ca_file or self.cert_file) and not self.tls:
            raise ValueError("`ca_file` and `cert_file` need `tls = true`")
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs a `cert_file`")


class MetricsConfig(Record, frozen=True):
    host: str = "127.0.0.1"
    port: Port = 9464

    def __post_init__(self) -> None:
        _check_host(self.host)


class Config(Record, frozen=True, rename={"gates": "gate"}):
    format: Annotated[int, Meta(ge=1)] = FORMAT
    name: str | None = None
    recipe: Path | None = None
    data: Path = Path("pickglass-data")
    budget_ms: Amount | None = None
    workers: Annotated[int, Meta(ge=1, le=64)] | None = None
    camera: CameraConfig = CameraConfig()
    line: LineConfig = LineConfig()
    trigger: TriggerConfig = TriggerConfig()
    encoder: EncoderConfig | None = None
    pins: PinsConfig = PinsConfig()
    gates: tuple[GateConfig, ...] = ()
    line_stop: LineStopConfig | None = None
    signals: SignalsConfig = SignalsConfig()
    inputs: InputsConfig = InputsConfig()
    trial: TrialConfig = TrialConfig()
    records: RecordsConfig = RecordsConfig()
    grading: GradingConfig = GradingConfig()
    panel: PanelConfig | None = None
    modbus: ModbusConfig | None = None
    mqtt: MqttConfig | None = None
    metrics: MetricsConfig | None = None

    @property
    def outputs(self) -> dict[str, int]:
        """Each output's pin, by the name that traces and messages use."""
        signals = self.signals
        return _wired(
            {f"gate {number}": gate.pin for number, gate in enumerate(self.gates, 1)}
            | {"ready": signals.ready, "busy": signals.busy, "pass": signals.passed, "reject": signals.reject}
            | {"fault": signals.fault, "heartbeat": signals.heartbeat, "camera trigger": signals.camera_trigger}
            | {"line stop": self.line_stop.pin if self.line_stop else None}
        )

    @property
    def input_pins(self) -> dict[str, int]:
        """The inputs that the unit reads itself. The kernel reads the encoder's."""
        return _wired(
            {"trigger": self.trigger.pin, "running": self.inputs.running, "reset": self.inputs.reset}
            | {f"recipe bit {bit}": pin for bit, pin in enumerate(self.inputs.recipe)}
        )

    @property
    def camera_is_triggered(self) -> bool:
        """Whether the camera exposes only when triggered. Otherwise it streams, and triggers pick their frames."""
        if self.camera.triggered is not None:
            return self.camera.triggered
        wired = self.signals.camera_trigger is not None
        return wired or (self.camera.kind == "folder" and self.trigger.source != "free")

    @property
    def camera_is_on_demand(self) -> bool:
        """A triggered camera that has no wire for it: each picture is asked for."""
        return self.camera_is_triggered and self.camera.kind not in ("picamera2", "usb")

    @property
    def worker_count(self) -> int:
        """By default up to three, leaving one core to controller, capture and records."""
        return self.workers or min(max(len(os.sched_getaffinity(0)) - 1, 1), 3)

    def budget_for(self, recipe_ms: float | None) -> float:
        """The budget in force, in ms, under a recipe that asks for `recipe_ms`."""
        return self.budget_ms or recipe_ms or DEFAULT_BUDGET_MS

    def distance_mm(self, gate: GateConfig) -> float:
        """How far a web's gate is from the picture's centre."""
        return gate.delay_mm or (gate.delay_ms or 0) * (self.line.speed_mm_s or 0) / 1e3

    @property
    def is_replay(self) -> bool:
        """Files played once with no line behind them, so that nothing lies between camera and gate at the start."""
        is_files = self.camera.kind in ("folder", "video") and not self.camera.loop
        return is_files and self.trigger.source == "free" and self.encoder is None


def _check_host(host: str) -> None:
    is_name = all(re.fullmatch(r"[\w-]{1,63}", label, re.ASCII) for label in host.removesuffix(".").split("."))
    if not is_name and not re.fullmatch(r"[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*", host):
        raise ValueError("`host` must be a name or an IP address alone, with no scheme or port")


def _wired(pins: dict[str, int | None]) -> dict[str, int]:
    return {name: pin for name, pin in pins.items() if pin is not None}
