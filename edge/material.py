"""Finds the material in a frame, so that the belt around it is not judged."""

from edge.images import Array
from edge.recipe import Model


class Material:
    def __init__(self, model: Model) -> None:
        raise NotImplementedError

    def __call__(self, image: Array) -> Array | None:
        """The mask of what to judge (255), or None for all. Raises CannotJudge(NO_MATERIAL) on an empty belt."""
        raise NotImplementedError
