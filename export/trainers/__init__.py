"""Each method's file defines `train(lesson) -> Model` and `COST_MS_PER_MEGAPIXEL`. The other files are their parts.

Training repeats exactly: every random choice is seeded. The cost is the detector's time on one core of the
reference workstation of docs/performance.md.
"""

from importlib import import_module
from typing import Protocol, cast

from edge.recipe import Model
from export.lesson import Lesson


class Trainer(Protocol):
    COST_MS_PER_MEGAPIXEL: float

    def train(self, lesson: Lesson) -> Model: ...


def trainer(name: str) -> Trainer:
    return cast(Trainer, import_module(f"export.trainers.{name}"))
