"""Pascal VOC's XML, one file for each image."""

import math
from xml.etree.ElementTree import Element

from export.data.labels.entries import LabelFile, LabelledImage, label, stated_size
from export.data.labels.shapes import PointShape, box, centred_box, points_of, turned


def read_voc(root: Element) -> LabelFile:
    objects = [each for each in root.findall("object") if _text(each, "deleted") != "1"]
    labels = [label(_text(each, "name"), *_shapes(each)) for each in objects]
    image = _text(root, "path") or f"{_text(root, 'folder')}/{_text(root, 'filename')}"
    size = stated_size(_text(root, "size/width"), _text(root, "size/height"))
    return LabelFile("Pascal VOC", [LabelledImage(image, labels, size)], is_for_one=True)


def _shapes(thing: Element) -> list[PointShape]:
    def numbers(parent: str, *names: str) -> list[float]:
        if missing := [name for name in names if not _text(thing, f"{parent}/{name}")]:
            raise ValueError(f"a <{parent}> has no <{missing[0]}>")
        return [float(_text(thing, f"{parent}/{name}").replace(",", ".")) for name in names]

    # Roboflow writes <x1>, <y1> and so on, and LabelMe's web tool a <pt> for each corner.
    corners = [each.text for each in thing.iterfind("polygon//") if each.tag[0] in "xy"]
    if corners:
        return [PointShape(points_of(corners))]
    if thing.find("robndbox") is not None:
        x, y, width, height, angle = numbers("robndbox", "cx", "cy", "w", "h", "angle")
        return [turned(centred_box(x, y, width, height), math.degrees(angle))]
    if thing.find("bndbox") is not None:
        left, top, right, bottom = numbers("bndbox", "xmin", "ymin", "xmax", "ymax")
        return [box(left, top, right, bottom)]
    return []


def _text(parent: Element, path: str) -> str:
    return (parent.findtext(path) or "").strip()
