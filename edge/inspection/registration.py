"""Moves a part onto its taught pose."""

import cv2
import numpy as np

from edge.images import Array, size_of
from edge.inspection.verdict import CannotJudge, Reason
from edge.recipe.archive import Model
from edge.recipe.manifest import Positive, Record
from edge.vision.pose import Locator, details, shrink

TEMPLATE = "template.png"


class RegistrationSettings(Record, frozen=True):
    """The template is the mean taught image, halved `halvings` times. `pivot` and `reach` are in its pixels.

    A part may lie `reach` from the pivot, be turned by `turn` radians, and must correlate by `least_match`.
    `contrast` is a typical part's. A `reach` of 0 leaves frames as they are: they showed nothing to hold on to.
    Outside the taught view, the picture may leave the belt's range by `surround` grey levels.
    With `judges_misfits`, a part that correlates by less is left to the detectors, in the best pose that was found.
    `cost_ms` is the time per frame on the reference workstation, from a table.
    """

    halvings: int
    pivot: tuple[float, float]
    reach: float
    turn: float
    least_match: float
    contrast: float
    cost_ms: float
    surround: Positive = 40.0
    judges_misfits: bool = False


def contrast_of(levels: list[Array]) -> float:
    """Taken on the thumbnail, where a belt's own texture has averaged out."""
    return float(cv2.norm(levels[-1]))


class Registration:
    def __init__(self, model: Model) -> None:
        self._taught = taught = model.read(RegistrationSettings)
        template = cv2.imdecode(np.frombuffer(model.files[TEMPLATE], np.uint8), cv2.IMREAD_GRAYSCALE)
        if template is None:
            raise ValueError("the registration template is damaged")
        self._locate = Locator(template, taught.pivot, taught.reach, taught.turn)

    def __call__(self, image: Array) -> tuple[Array, Array]:
        """The registered image (same shape), and the 2x3 matrix from its coordinates to those of `image`.

        Coordinates count from the top-left corner of the first pixel. Raises CannotJudge.
        """
        taught = self._taught
        if not taught.reach:
            return image, np.eye(2, 3)
        levels = details(shrink(image, taught.halvings))
        pose, contrast = self._locate(levels), contrast_of(levels) / taught.contrast
        fits = pose.match >= taught.least_match
        if contrast < (0.2 if fits else 0.45):
            raise CannotJudge(Reason.ABSENT)
        if not fits and not taught.judges_misfits:
            raise CannotJudge(Reason.UNREGISTERED)
        matrix = pose.matrix(taught.pivot, 2**taught.halvings)
        registered = pull_back(image, matrix)
        matrix[:, 2] += 0.5 - (matrix[:, 0] + matrix[:, 1]) / 2
        return registered, matrix


def pull_back(image: Array, matrix: Array) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, size_of(image), flags=flags, borderMode=cv2.BORDER_REPLICATE)
