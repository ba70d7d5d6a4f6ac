"""COCO's JSON: boxes, polygons and run lengths."""

from collections import defaultdict
from typing import Any

from export.data.labels.entries import Label, LabelFile, LabelledImage, label, stated_size
from export.data.labels.shapes import PixelShape, PointShape, Shape, box, points_of, turned


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and "images" in content and "annotations" in content


def read_coco(content: dict[str, Any]) -> LabelFile:
    names = {str(each["id"]): each["name"] for each in content.get("categories") or ()}
    images = {str(each["id"]): each for each in content["images"]}
    if len(images) < len(content["images"]):
        raise ValueError("two images have the same id")
    labels: dict[str, list[Label]] = defaultdict(list)
    for each in content["annotations"]:
        image, category = str(each["image_id"]), str(each["category_id"])
        if image not in images or (names and category not in names):
            raise ValueError(f"image {image} or category {category} has a label, but is not listed")
        labels[image].append(label(names.get(category, category), *_shapes(each)))
    return LabelFile(
        "COCO",
        [
            LabelledImage(each["file_name"], labels[key], stated_size(each.get("width"), each.get("height")))
            for key, each in images.items()
        ],
    )


def _shapes(annotation: dict[str, Any]) -> list[Shape]:
    outline = annotation.get("segmentation")
    if outline and isinstance(outline, dict):
        (rows, columns), counts = map(int, outline["size"]), outline["counts"]
        return [PixelShape(counts if isinstance(counts, str) else list(map(int, counts)), (columns, rows))]
    if outline and any(outline):
        polygons = outline if isinstance(outline[0], list) else [outline]
        return [PointShape(points_of(polygon)) for polygon in polygons if polygon]
    if not annotation.get("bbox"):
        return []
    x, y, width, height = map(float, annotation["bbox"])
    degrees = float((annotation.get("attributes") or {}).get("rotation") or 0)  # CVAT's
    return [turned(box(x, y, x + width, y + height), degrees)]
