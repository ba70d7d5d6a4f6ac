"""Names the kind of a found defect."""

from collections.abc import Sequence

from edge.evidence import Spot
from edge.recipe import Model
from edge.scene import Scene


class Grader:
    def __init__(self, model: Model) -> None:
        raise NotImplementedError

    def name(self, scene: Scene, spots: Sequence[Spot]) -> list[str | None]:
        """One taught kind per spot, or None where it is like none of them."""
        raise NotImplementedError
