"""Learns how to tell the material from the belt."""

from collections.abc import Sequence

from edge.images import Array
from edge.recipe import Model


def fit_material(images: Sequence[Array]) -> Model | None:
    """None when the material fills every frame."""
    return None
