"""Label Studio's own JSON, whole or in its short form. Its coordinates are percentages."""

from pathlib import PurePosixPath
from typing import Any

import numpy as np

from edge.images import SUFFIXES, Array
from export.data.labels.entries import Label, LabelFile, LabelledImage, label, stated_size
from export.data.labels.shapes import PointShape, box, ellipse, points_of, turned

_BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "label"}


def is_label_studio(content: Any) -> bool:
    first = content[0] if content and isinstance(content, list) else None
    return isinstance(first, dict) and ({"data", "annotations"} <= first.keys() or "annotation_id" in first)


def read_label_studio(tasks: list[dict[str, Any]]) -> LabelFile:
    return LabelFile("Label Studio", [_whole(task) if "data" in task else _short(task) for task in tasks])


def regions_labels(regions: list[dict[str, Any]]) -> list[Label]:
    """A brush stroke gives its class, but no shape."""
    labels = []
    for region in regions:
        kinds = [kind for key, kinds in region.items() if key.endswith(("labels", "choices")) for kind in kinds]
        shapes = _shapes(region)
        labels += [label(kind, *shapes) for kind in kinds or [""] * bool(shapes or "rle" in region)]
    return labels


def _whole(task: dict[str, Any]) -> LabelledImage:
    done = [each for each in task["annotations"] if not each.get("was_cancelled")]
    regions: dict[object, dict[str, Any]] = {}  # a shape and its class may be two results with one id
    for result in (result for each in done for result in each["result"] if "value" in result):
        regions.setdefault(result.get("id") or id(result), {}).update(result | result["value"])
    return _image(task["data"], list(regions.values()), is_done=bool(done))


def _short(task: dict[str, Any]) -> LabelledImage:
    regions = [each for value in task.values() if isinstance(value, list) for each in value if isinstance(each, dict)]
    if choice := task.get("choice"):
        regions.append(choice if isinstance(choice, dict) else {"choices": [choice]})
    elif not regions and len(task.keys() - _BOOKKEEPING) > 1:
        raise ValueError("its short form does not say which field is the class")
    return _image(task, regions, is_done=bool(task.get("annotation_id")))


def _image(data: dict[str, Any], regions: list[dict[str, Any]], is_done: bool) -> LabelledImage:
    pictures = (value for value in data.values() if PurePosixPath(str(value)).suffix.lower() in SUFFIXES)
    sizes = (stated_size(each.get("original_width"), each.get("original_height")) for each in regions)
    image = next(pictures, None) or data["image"]
    return LabelledImage(image, regions_labels(regions) if is_done else None, next(filter(None, sizes), None))


def _shapes(region: dict[str, Any]) -> list[PointShape]:
    if "points" not in region and "x" not in region:
        return []

    def in_pixels(*names: str) -> Array:
        return np.asarray(np.multiply([float(region[name]) for name in names], size / 100))

    size = np.array([region["original_width"], region["original_height"]], float)
    if "points" in region:
        shape = PointShape(points_of(region["points"]) * size / 100)
    else:
        corner = in_pixels("x", "y")
        if "radiusX" in region:
            shape = ellipse(*corner, *in_pixels("radiusX", "radiusY"))
        elif "height" in region:
            shape = box(*corner, *(corner + in_pixels("width", "height")))
        else:
            shape = PointShape(points_of(corner), "dots")
        shape = turned(shape, float(region.get("rotation") or 0), corner)
    return [PointShape(shape.points / size, shape.form, relative=True)]
