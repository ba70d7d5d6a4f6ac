"""What a method declares about itself, so that teaching never has to know it by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from edge.inspection.detectors import Detector
from edge.recipe.archive import Model
from export.data.training_set import TrainingSet

Subject = Literal["web", "boards", "part"]  # boards are a web that lies on a belt
Train = Callable[[TrainingSet], Model]
USUAL_WORTH = 6


@dataclass(frozen=True)
class Method:
    """`train` repeats exactly: every random choice is seeded. Its cost is on one core of the reference workstation."""

    train: Train
    cost_ms_per_megapixel: float
    looks_for: str
    """In plain words, to follow "It looks for"."""
    starts: tuple[Subject, ...] = ()
    """Teaching begins with it for these subjects."""
    joins: tuple[Subject, ...] = ()
    """Teaching tries adding it for these subjects."""
    needs_part: bool = False
    sees_wrong_product: bool = False
    """It rejects another object in the part's place, so a part that fits its template badly can be left to it."""
    most_pixels: float = float("inf")
    """Its model grows with the frame, and past this would outgrow the recipe."""
    steady: bool = True
    """It reads alike whichever frames it is fitted on, so it may be measured in folds and then fitted on all."""
    backstop: bool = False
    """It finds only gross faults. Beside another method it gets few of the false rejects."""
    usual_spread: float = 0.06
    """Of its peak's square root, as a share of the median."""
    usual_worth: float = USUAL_WORTH
    """How many of the user's frames the usual spread counts as."""
    least_spread: float = 0.0
    """Good frames may agree more closely than this by chance, but the next ones will not."""
    tail: float = 1.2
    """How far out its rare peaks lie, against a normal distribution. The peak of many fine places has a long tail."""
    minds_skew: bool = False
    """It takes a slightly turned web for another one, unless it has been shown one."""
    trust: Mapping[Subject, float] = field(default_factory=dict)
    """Its say for a subject, from 0 to 1, before any defect has been tried. Where none is given, 1."""
    cost_ms: float = 0.0
    """The part of its cost that does not depend on the frame's size."""
    int8: bool = False
    """Most of its time goes to 8-bit matrix products, which only some processors do quickly."""
    load: Callable[[Model, TrainingSet], Detector] | None = None
    """Gives teaching a detector that shares its work with `train`, and gives the same maps as the unit's."""
    least_limit: float = 0.0
