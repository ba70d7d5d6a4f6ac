"""CVAT's own XML, for images and for video."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from export.data.labels.entries import Label, LabelFile, LabelledImage, label, stated_size
from export.data.labels.shapes import PixelShape, PointShape, Shape, box, ellipse, points_of, turned
from export.data.names import split_of


def read_cvat(root: Element) -> LabelFile:
    images = [
        LabelledImage(
            image.attrib["name"],
            [label(each.attrib["label"], *_shapes(each)) for each in image],
            stated_size(image.get("width"), image.get("height")),
            split_of([image.get("subset", "")]),
        )
        for image in root.findall("image")
    ]
    tracked: dict[int, list[Label]] = defaultdict(list)
    for track in root.findall("track"):
        for each in (each for each in track if each.get("outside") != "1"):
            tracked[int(each.attrib["frame"])].append(label(track.attrib["label"], *_shapes(each)))
    images += [LabelledImage(f"frame_{number:06}", labels) for number, labels in tracked.items()]
    if not images and root.find("meta") is None:
        raise ValueError("it lists no images")
    return LabelFile("CVAT", images)


def _shapes(shape: Element) -> list[Shape]:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    degrees = float(shape.get("rotation", 0))
    match shape.tag:
        case "tag":
            return []
        case "box":
            left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
            return [turned(box(left, top, right, bottom), degrees)]
        case "ellipse":
            return [turned(ellipse(*numbers("cx", "cy", "rx", "ry")), degrees)]
        case "polygon" | "polyline" | "points":
            points = points_of(re.split("[,;]", shape.attrib["points"]))
            return [
                PointShape(points, "area" if shape.tag == "polygon" else "dots" if shape.tag == "points" else "line")
            ]
        case "mask":
            x, y, width, height = map(int, numbers("left", "top", "width", "height"))
            counts = list(map(int, shape.attrib["rle"].split(",")))
            return [PixelShape(counts, (width, height), (x, y), along_rows=True)]
        case other:
            raise ValueError(f"the shape <{other}> is not known")
