"""What a user may say about how to teach. Nothing needs saying."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from edge.images import Array
from edge.recipe.manifest import Box, CameraSettings, Polygon
from export.data.training_set import TrainingSet
from export.trainers.method import Train

USUAL_FPS = 30.0
# What is taken from red, green and blue of 0 to 1, and what they are then divided by.
PIXELS = {
    "0-1": ((0.0,), (1.0,)),
    "0-255": ((0.0,), (1 / 255,)),
    "signed": ((0.5,), (0.5,)),
    "imagenet": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
}


@dataclass(frozen=True)
class ForeignModel:
    """A model that was trained elsewhere: its file, a fitted scikit-learn estimator, or weight arrays by name.

    The rest is what the model itself may not tell. docs/own-models.md has each as an option of `teach`.
    """

    source: Any
    trusted: bool = False
    pixels: str | None = None
    bgr: bool = False
    view: Literal["whole", "tiles"] | None = None
    size: tuple[int, int] | None = None
    output: str | None = None
    good_class: str | None = None
    defect_is: Literal["high", "low"] | None = None
    activation: str | None = None


@dataclass(frozen=True)
class Options:
    """With no `detectors`, teaching chooses. `false_reject_rate` is a share of good frames.

    `smallest_defect` is in mm, or in pixels without `mm_per_pixel`. `bits` is the depth of 16-bit files.
    `camera` serves where the folder has no camera.json. `trainers` stands in for the built-in trainer of a detector,
    or of "grader": models made elsewhere enter here. `models` is a folder of pretrained weights.
    With `keep_all`, no good frame is left out for being odd. Without `allow_blind`, a recipe that sees almost nothing
    is refused.

    Teaching itself fills in the last three. Each of `checks` tries one of `trainers`' models, and gives a line for the
    user. `model_cost_ms` is what `model` takes for a frame. With `as_it_lies`, no part or belt is looked for.
    """

    detectors: Sequence[str] = ()
    accept: tuple[str, ...] = ()
    subject: Literal["web", "part"] | None = None
    material: Literal["continuous", "pieces"] | None = None
    region: Box | None = None
    ignore: tuple[Polygon, ...] = ()
    ignore_on: Array | None = field(default=None, compare=False)  # the frame that shows a part under `ignore`
    mm_per_pixel: float | None = None
    camera: CameraSettings | None = None
    false_reject_rate: float = 0.01
    frames_per_second: float | None = None
    budget_ms: float | None = None
    board: str = "pi5"
    workers: int | None = None
    smallest_defect: float | None = None
    bits: int | None = None
    models: Path | None = None
    keep_all: bool = False
    allow_blind: bool = False
    trainers: Mapping[str, Train] = field(default_factory=dict)
    model: ForeignModel | None = None
    checks: Sequence[Callable[[TrainingSet], str]] = ()
    model_cost_ms: float = 0.0
    as_it_lies: bool = False
