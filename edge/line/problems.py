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
    PICTURE = "picture"
    ENCODER = "encoder"
    ENCODER_DEVICE = "encoder device"
    RUNNING_INPUT = "running input"
    TRIGGER = "trigger"
    GATE = "gate"
    LINE_STOP = "line stop"

    LIGHT = "light"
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


# Something is known to have gone wrong, so a person must acknowledge these.
LATCHED = frozenset(
    {
        ProblemKind.ENCODER,
        ProblemKind.RUNNING_INPUT,
        ProblemKind.TRIGGER,
        ProblemKind.GATE,
        ProblemKind.LINE_STOP,
        ProblemKind.RECIPE_PINS,
    }
)
# Material has moved unseen, so nobody knows what lies at the gates.
LOST_TRACK = frozenset(
    {ProblemKind.ENCODER, ProblemKind.ENCODER_DEVICE, ProblemKind.RUNNING_INPUT, ProblemKind.TRIGGER}
)
FAULTS = LATCHED | LOST_TRACK | {ProblemKind.CAMERA, ProblemKind.WORKERS, ProblemKind.RECIPE, ProblemKind.PICTURE}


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
