"""Each method's file defines `train(training_set)` and `COST_MS_PER_MEGAPIXEL`. The other files are their parts.

Training repeats exactly: every random choice is seeded. The cost is the detector's time on one core of the
reference workstation of docs/performance.md.
"""

from importlib import import_module
from typing import Protocol, cast

from edge.recipe.archive import Model
from export.data.training_set import TrainingSet


class Trainer(Protocol):
    COST_MS_PER_MEGAPIXEL: float

    def train(self, training_set: TrainingSet) -> Model: ...


def trainer(name: str) -> Trainer:
    return cast(Trainer, import_module(f"export.trainers.{name}"))
