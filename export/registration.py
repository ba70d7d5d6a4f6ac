"""Learns a part's pose."""

from collections.abc import Sequence

from edge.images import Array
from edge.recipe import Model


def fit_registration(images: Sequence[Array]) -> Model | None:
    """None when the frames share no layout, as on a web."""
    return None
