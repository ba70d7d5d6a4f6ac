"""A model that was trained elsewhere, once it has been read: a network or a linear predictor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from edge.errors import PickglassError
from edge.images import Array

AGREEMENT = 1e-4
_MOST_SCALED_LEVEL = 3.0  # white, in any range but 0 to 255


@dataclass(frozen=True)
class Network:
    """`graph` has one input, of `shape`, where None is any length. `original` gives the source's own first outputs.

    `outputs` names the outputs that may say what is bad, by their numbers. With `low_is_defect`, the source is known
    to score how normal a picture is. A reconstruction may repeat output number `target` in place of the input.
    `logits` has, for each output that flattens, as probabilities do, the number of the one to read in its place.
    Weight arrays that name no activation give one network for each guess, which `guess` puts into words.
    `anomalib` has the numbers of the raw map, the raw score and the threshold of an export from anomalib.
    `pixels` is the range that it was trained on, as far as the model itself tells.
    """

    graph: bytes
    shape: tuple[int | None, ...]
    original: Callable[[Array], Sequence[Array]]
    outputs: dict[int, str]
    dtype: str = "float32"
    classes: tuple[str, ...] = ()
    low_is_defect: bool = False
    target: int | None = None
    logits: dict[int, int] = field(default_factory=dict)
    guess: str = ""
    anomalib: tuple[int, int, int] | None = None
    pixels: str = "0-1"


@dataclass(frozen=True)
class LinearPredictor:
    """`weights` are oldest step first. `original` gives the source's own predictions for (samples, steps)."""

    weights: Array
    bias: float
    original: Callable[[Array], Array]


def range_of(remembered: Array) -> str:
    """The range of pixels, from some that a model has kept: a scaler's means, or the centres of its units."""
    return "0-255" if np.mean(remembered) > _MOST_SCALED_LEVEL else "0-1"


def compared(ours: Sequence[Array], theirs: Sequence[Array]) -> float:
    """The largest difference between outputs. Raises PickglassError if it is more than rounding explains."""
    pairs = [
        (np.ravel(one).astype(float), np.ravel(other).astype(float)) for one, other in zip(ours, theirs, strict=False)
    ]
    if not all(np.isfinite(other).all() for _, other in pairs):
        raise PickglassError(
            "the model answers NaN or infinity on your good frames", "check --pixels, or train it again"
        )
    return max(checked(float(np.abs(one - other).max()), float(np.abs(other).max())) for one, other in pairs)


def checked(difference: float, largest: float = 1.0) -> float:
    if not difference <= AGREEMENT * max(largest, 1):
        raise PickglassError(
            f"the converted model's outputs differ from the original's by {difference:.2g}",
            "export it without random steps such as dropout or sampling, or give its weights as arrays",
        )
    return difference


def agreement(what: str, difference: float) -> str:
    return f"Converted {what}. Its outputs differ from the original's by at most {difference:.1e}."


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__
