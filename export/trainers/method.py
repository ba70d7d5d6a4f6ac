"""What a method declares about itself, so that teaching never has to know it by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from edge.recipe.archive import Model
from export.data.training_set import TrainingSet

Subject = Literal["web", "boards", "part"]  # boards are a web that lies on a belt
Train = Callable[[TrainingSet], Model]


@dataclass(frozen=True)
class Method:
    """`train` repeats exactly: every random choice is seeded. Its cost is on one core of the reference workstation."""

    train: Train
    cost_ms_per_megapixel: float
    starts: tuple[Subject, ...] = ()
    """Teaching begins with it for these subjects."""
    joins: tuple[Subject, ...] = ()
    """Teaching tries adding it for these subjects."""
    needs_part: bool = False
    most_pixels: float = float("inf")
    """Its model grows with the frame, and past this would outgrow the recipe."""
    steady: bool = True
    """It reads alike whichever frames it is fitted on, so it may be measured in folds and then fitted on all."""
    backstop: bool = False
    """It finds only gross faults. Beside another method it gets few of the false rejects."""
    usual_spread: tuple[float, float] = (0.06, 6)
    """The spread of its peak's square root as a share of the median, and how many frames that assumption is worth."""
    least_limit: float = 0.0
