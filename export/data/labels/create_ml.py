"""Create ML's JSON, which labelImg and Roboflow also write."""

from typing import Any

from export.data.labels.entries import Label, LabelFile, LabelledImage, label
from export.data.labels.shapes import centred_box


def is_create_ml(content: Any) -> bool:
    first = content[0] if content and isinstance(content, list) else None
    return isinstance(first, dict) and {"image", "annotations"} <= first.keys()


def read_create_ml(content: list[dict[str, Any]]) -> LabelFile:
    images = [LabelledImage(each["image"], list(map(_label, each["annotations"]))) for each in content]
    return LabelFile("Create ML", images)


def _label(annotation: dict[str, Any]) -> Label:
    x, y, width, height = (float(annotation["coordinates"][key]) for key in ("x", "y", "width", "height"))
    return label(annotation["label"], centred_box(x, y, width, height))
