"""Reads a roll's width as people type it."""

import re

from edge.errors import PickglassError

_MM_PER = {"": 1.0, "mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4, "inch": 25.4, "inches": 25.4, '"': 25.4}
_TYPED = re.compile(r"([0-9]{1,6})(?:([.,'\s])([0-9]{3})(?![0-9]))?(?:[.,]([0-9]{1,6}))?\s*(\D*)")


def read_width(text: str) -> float | None:
    """In mm, or None if nothing was typed. A mark before three digits parts thousands, unless the unit is not mm."""
    if not text.strip():
        return None
    typed = _TYPED.fullmatch(text.strip().lower())
    if typed is None or typed[5] not in _MM_PER or (typed[3] and typed[4] and _MM_PER[typed[5]] > 1):
        raise PickglassError(f'cannot read "{text}" as a width', "type it like 1500, 1.5 m or 60 in")
    whole, _, three, fraction, unit = typed.groups("")
    number = f"{whole}.{three or fraction}" if _MM_PER[unit] > 1 else f"{whole}{three}.{fraction}"
    return round(float(number) * _MM_PER[unit], 1)
