"""Faults and warnings, as values. A fault keeps the unit from being ready; a warning does not."""

from enum import StrEnum
from typing import Self

from msgspec import Struct

from edge.errors import PickglassError


class ProblemKind(StrEnum):
    """The values are stored in the history and sent on the links, so they never change."""

    CAMERA = "camera"
    WORKERS = "workers"
    RECIPE = "recipe"
    RECIPE_PINS = "recipe pins"
    RECIPE_REQUEST = "recipe request"
    PICTURE = "picture"
    MATERIAL = "material"
    SPEED = "speed"
    SAVED_STATE = "saved state"
    ENCODER = "encoder"
    ENCODER_DEVICE = "encoder device"
    RUNNING_INPUT = "running input"
    TRIGGER = "trigger"
    GATE = "gate"
    LINE_STOP = "line stop"

    CHANGEOVER = "changeover"
    LIGHT = "light"
    SHADE = "shade"
    NO_GATE = "no gate"
    OVERLAP = "overlap"
    UNSAVED_STATE = "unsaved state"
    LINKS_PROCESS = "links process"
    DIRECTION = "direction"
    PRIORITY = "priority"
    LOG = "log"
    RECIPE_CHANGE = "recipe change"
    RECIPE_STORE = "recipe store"
    RECORDER_PROCESS = "recorder process"
    PANEL_PROCESS = "panel process"
    LOST_REPORTS = "lost reports"
    RECORDS = "records"
    MODBUS = "modbus"
    MQTT = "mqtt"
    METRICS = "metrics"


_DEAD_SENSORS = {ProblemKind.ENCODER, ProblemKind.RUNNING_INPUT, ProblemKind.SPEED, ProblemKind.TRIGGER}

# Something is known to have gone wrong, so a person must acknowledge these. They outlast a restart.
LATCHED = _DEAD_SENSORS | {ProblemKind.GATE, ProblemKind.LINE_STOP, ProblemKind.SAVED_STATE}
# Material has moved unseen, so nobody knows what lies at the gates.
LOST_TRACK = _DEAD_SENSORS | {ProblemKind.ENCODER_DEVICE, ProblemKind.SAVED_STATE}
FAULTS = {
    *LATCHED,
    *LOST_TRACK,
    ProblemKind.CAMERA,
    ProblemKind.WORKERS,
    ProblemKind.RECIPE,
    ProblemKind.RECIPE_PINS,
    ProblemKind.RECIPE_REQUEST,
    ProblemKind.PICTURE,
    ProblemKind.MATERIAL,
}


class Problem(Struct, frozen=True):
    kind: ProblemKind
    cause: str
    cure: str

    @classmethod
    def of(cls, kind: ProblemKind, error: PickglassError, context: str = "") -> Self:
        """`context` goes before the error's cause."""
        return cls(kind, context + error.cause, error.cure or "see the log")

    def __str__(self) -> str:
        return f"{self.cause}; {self.cure}"
