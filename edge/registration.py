"""Moves a part onto its taught pose."""

from edge.images import Array
from edge.recipe import Model


class Registration:
    def __init__(self, model: Model) -> None:
        raise NotImplementedError

    def __call__(self, image: Array) -> tuple[Array, Array]:
        """The registered image (same shape), and the 2x3 matrix from its coordinates to those of `image`."""
        raise NotImplementedError
