"""YOLO's text files, one for each image: boxes and polygons in shares of the picture's size."""

import re
from collections.abc import Mapping

from export.data.labels.entries import Label, LabelFile, LabelledImage, label
from export.data.labels.shapes import PointShape, centred_box, points_of

_ROW = re.compile(r"\s*\d+(\.0*)?([ \t]+[-+.,\deE]+){4,}\s*$", re.MULTILINE)
_OVERHANG = 0.5


def is_yolo(text: str) -> bool:
    return bool(_ROW.match(text))


def read_yolo(text: str, names: Mapping[int, str]) -> LabelFile:
    """Without `names`, classes go by their numbers."""
    labels = []
    for number, line in enumerate(text.splitlines(), 1):
        if words := line.partition("#")[0].replace(", ", " ").replace(",", ".").split():
            try:
                labels.append(_label(words, names))
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from error
    return LabelFile("YOLO", [LabelledImage("", labels)], is_for_one=True)


def _label(words: list[str], names: Mapping[int, str]) -> Label:
    if len(words) < 5:
        raise ValueError("it is not a class with a box or a polygon")
    kind, numbers = words[0], list(map(float, words[1:]))
    numbers = numbers[: len(numbers) // 2 * 2]  # an odd one at the end is a confidence
    if not all(-_OVERHANG <= number <= 1 + _OVERHANG for number in numbers):
        raise ValueError("its coordinates are not shares of the picture, from 0 to 1")
    if whole := re.fullmatch(r"(\d+)(\.0*)?", kind):
        if names and int(whole[1]) not in names:
            raise ValueError(f"class {whole[1]} is not among the {len(names)} that have names")
        kind = names.get(int(whole[1]), whole[1])
    if len(numbers) > 4:
        return label(kind, PointShape(points_of(numbers), relative=True))
    x, y, width, height = numbers
    return label(kind, centred_box(x, y, width, height, relative=True))
