"""What a user may say about how to teach. Nothing needs saying."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from edge.images import Array
from edge.recipe.manifest import Box, CameraSettings, Polygon
from export.trainers.method import Train

USUAL_FPS = 30.0


@dataclass(frozen=True)
class Options:
    """With no `detectors`, teaching chooses. `false_reject_rate` is a share of good frames.

    `smallest_defect` is in mm, or in pixels without `mm_per_pixel`. `bits` is the depth of 16-bit files.
    `camera` serves where the folder has no camera.json. `trainers` stands in for the built-in trainer of a detector,
    or of "grader": models made elsewhere enter here. `models` is a folder of pretrained weights.
    With `keep_all`, no good frame is left out for being odd. Without `allow_blind`, a recipe that sees almost nothing
    is refused.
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
