"""LabelMe's JSON, one file for each image."""

import base64
import math
from typing import Any

import cv2
import numpy as np

from export.data.labels.entries import LabelFile, LabelledImage, label, stated_size
from export.data.labels.shapes import PixelShape, PointShape, Shape, box, ellipse, points_of

_NOT_CLASSES = ("__ignore__", "checked", "done", "reviewed", "verified")


def is_labelme(content: Any) -> bool:
    return isinstance(content, dict) and "shapes" in content


def read_labelme(content: dict[str, Any]) -> LabelFile:
    labels = [label(shape["label"], _shape(shape)) for shape in content["shapes"] if shape["label"] != "__ignore__"]
    flags = [name for name, is_set in (content.get("flags") or {}).items() if is_set and name not in _NOT_CLASSES]
    size = stated_size(content.get("imageWidth"), content.get("imageHeight"))
    image = LabelledImage(content.get("imagePath") or "", labels or list(map(label, flags)), size)
    return LabelFile("LabelMe", [image], is_for_one=True, has_picture=bool(content.get("imageData")))


def _shape(shape: dict[str, Any]) -> Shape:
    points = points_of(shape["points"])
    match shape.get("shape_type") or "polygon":
        case "mask" if shape.get("mask"):
            return _pixels(shape["mask"], int(points[:, 0].min()), int(points[:, 1].min()))
        case "rectangle" | "mask":
            return box(*points.min(axis=0).tolist(), *points.max(axis=0).tolist())
        case "polygon" | "rotation" | "oriented_rectangle" | "quadrilateral":
            return PointShape(points)
        case "circle":
            (x, y), rim = points
            return ellipse(x, y, math.dist((x, y), rim), math.dist((x, y), rim))
        case "line" | "linestrip":
            return PointShape(points, "line")
        case "point" | "points":
            return PointShape(points, "dots")
        case other:
            raise ValueError(f"the shape {other!r} is not known")


def _pixels(png: str, left: int, top: int) -> PixelShape:
    pixels = cv2.imdecode(np.frombuffer(base64.b64decode(png), np.uint8), cv2.IMREAD_GRAYSCALE)
    if pixels is None:
        raise ValueError("a mask is damaged")
    changes = np.flatnonzero(np.diff(pixels.T.ravel() > 0, prepend=False, append=False))
    return PixelShape(np.diff(changes, prepend=0).tolist(), (pixels.shape[1], pixels.shape[0]), (left, top))
