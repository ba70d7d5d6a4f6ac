"""Writes frames with their labels as each labelling tool lays them out. Paths inside point at a Windows computer."""

import json
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image
from pycocotools.mask import encode

ELSEWHERE = "C:\\Users\\qa\\Desktop\\line 2\\"


@dataclass
class Labelled:
    """`boxes` are kind, left, top, right and bottom, on the picture as the tool saw it, which had `size`."""

    name: str
    frame: np.ndarray
    boxes: list
    size: tuple
    turn: int = 1

    def save(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        exif = Image.Exif()
        exif[0x0112] = self.turn
        pixels = stored(self.frame if self.frame.ndim == 2 else self.frame[..., ::-1], self.turn)
        Image.fromarray(pixels).save(folder / self.name, quality=97, **({"exif": exif} if self.turn > 1 else {}))

    @property
    def stem(self):
        return self.name.rpartition(".")[0]


def stored(upright, turn):
    return np.ascontiguousarray(np.rot90(upright, {1: 0, 3: 2, 6: 1, 8: 3}[turn]))


def labelled(name, frame, mask=None, kind="hole", turn=1, as_stored=False):
    """A box around each blob of `mask`."""
    seen = stored(np.zeros(frame.shape[:2], np.uint8) if mask is None else mask, turn if as_stored else 1)
    blobs = cv2.connectedComponentsWithStats(seen)[2][1:, :4].tolist()
    return Labelled(name, frame, [(kind, x, y, x + w, y + h) for x, y, w, h in blobs], seen.shape[::-1], turn)


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding, newline="\r\n")


def _kinds(frames):
    return sorted({box[0] for each in frames for box in each.boxes})


def _corners(left, top, right, bottom):
    return [left, top, right, top, right, bottom, left, bottom]


def _coco(frames, outline, prefix=""):
    kinds, images, annotations = _kinds(frames), [], []
    for number, each in enumerate(frames):
        images.append({"id": number, "file_name": prefix + each.name, "width": each.size[0], "height": each.size[1]})
        for kind, left, top, right, bottom in each.boxes:
            mask = np.zeros(each.size[::-1], np.uint8, order="F")
            mask[top:bottom, left:right] = 1
            runs = np.diff(np.flatnonzero(np.diff(mask.ravel("F"), prepend=0, append=2)), prepend=0).tolist()
            outlines = {
                "box": [],
                "polygon": [_corners(left, top, right, bottom)],
                "runs": {"size": mask.shape, "counts": runs},
                "packed": {"size": mask.shape, "counts": encode(mask)["counts"].decode()},
            }
            box = [left, top, right - left, bottom - top] if outline == "box" else [0, 0, 1, 1]
            link = {"id": len(annotations), "image_id": number, "category_id": kinds.index(kind) + 1}
            annotations.append(link | {"bbox": box, "segmentation": outlines[outline]})
    categories = [{"id": number, "name": name} for number, name in enumerate(["defects", *kinds])]
    return json.dumps({"images": images, "annotations": annotations, "categories": categories}, indent=1)


def _yolo(each, kinds, polygons=False):
    lines = []
    for kind, *edges in each.boxes:
        left, top, right, bottom = np.divide(edges, each.size * 2)
        box = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
        numbers = _corners(left, top, right, bottom) if polygons else box
        lines.append(f"{kinds.index(kind)} {' '.join(f'{number:.6f}' for number in numbers)}\n")
    return "".join(lines)


def coco(outline):
    def save(root, frames):
        for each in frames:
            each.save(root / "images")
        write(root / "annotations" / "instances_default.json", _coco(frames, outline, ELSEWHERE))

    return save


def roboflow_coco(root, frames):
    for each in frames:
        each.save(root / "train")
    write(root / "train" / "_annotations.coco.json", _coco(frames, "box"))
    write(root / "README.roboflow.txt", "Defects are annotated in COCO format.\n")


def ultralytics(root, frames):
    """Good frames have an empty file, or none, in turn."""
    for number, each in enumerate(frames):
        each.save(root / "images" / "train")
        if each.boxes or number % 2:
            write(root / "labels" / "train" / f"{each.stem}.txt", _yolo(each, _kinds(frames), polygons=number % 2))
    names = "".join(f"  {number}: {kind}\n" for number, kind in enumerate(_kinds(frames)))
    write(root / "data.yaml", f"path: {ELSEWHERE}\ntrain: images/train\nval: images/train\nnames:\n{names}")


def label_img(root, frames):
    for each in frames:
        each.save(root)
        write(root / f"{each.stem}.txt", _yolo(each, _kinds(frames)))
    write(root / "classes.txt", "\n".join(_kinds(frames)), "utf-8-sig")


def voc(root, frames):
    for each in frames:
        each.save(root / "JPEGImages")
        edges = "<xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax>"
        things = "".join(
            f"<object><name>{kind}</name><bndbox>{edges.format(*box)}</bndbox></object>\n" for kind, *box in each.boxes
        )
        size = "<size><width>{}</width><height>{}</height></size>".format(*each.size)
        names = f"<filename>{each.name}</filename><path>{ELSEWHERE}{each.name}</path>"
        write(root / "Annotations" / f"{each.stem}.xml", f"<annotation>\n{names}{size}\n{things}</annotation>")


def labelme(root, frames):
    for each in frames:
        each.save(root)
        shapes = [
            {"label": kind, "points": [box[2:], box[:2]], "shape_type": "rectangle", "flags": {}}
            for kind, *box in each.boxes
        ]
        content = {"version": "5.5.0", "flags": {}, "shapes": shapes, "imagePath": f"..\\photos\\{each.name}"}
        content |= {"imageData": None, "imageWidth": each.size[0], "imageHeight": each.size[1]}
        if shapes:
            write(root / f"{each.stem}.json", json.dumps(content, indent=2))


def cvat(root, frames):
    images = []
    for each in frames:
        each.save(root / "images")
        boxes = "".join('<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>'.format(*box) for box in each.boxes)
        images.append('<image name="{}" width="{}" height="{}">{}</image>\n'.format(each.name, *each.size, boxes))
    write(
        root / "annotations.xml",
        f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>{"".join(images)}</annotations>',
    )


def label_studio(root, frames):
    tasks = []
    for each in frames:
        each.save(root)
        results = []
        for kind, left, top, right, bottom in each.boxes:
            shares = 100 * np.divide([left, top, right - left, bottom - top], each.size * 2)
            value = dict(zip(("x", "y", "width", "height"), shares, strict=True)) | {"rectanglelabels": [kind]}
            results.append({"original_width": each.size[0], "original_height": each.size[1], "value": value})
        tasks.append({"data": {"image": f"/data/upload/3/8f3a01bc-{each.name}"}, "annotations": [{"result": results}]})
    write(root / "project-3-at-2026-01-04.json", json.dumps(tasks))


def csv_boxes(root, frames):
    rows = ["filename,width,height,class,xmin,ymin,xmax,ymax"]
    for each in frames:
        each.save(root)
        rows += [",".join(map(str, (each.name, *each.size, *box))) for box in each.boxes]
    write(root / "_annotations.csv", "\n".join(rows))


def excel_boxes(root, frames):
    rows = ["Image;Label;X;Y;Width;Height"]
    for each in frames:
        each.save(root / "images")
        cells = [f"{kind};{x},0;{y},0;{right - x};{bottom - y}" for kind, x, y, right, bottom in each.boxes]
        rows += [f"{ELSEWHERE}{each.name};{rest}" for rest in cells or ["OK;;;;"]]
    write(root / "labels.csv", "\n".join(rows), "cp1252")


def csv_classes(root, frames):
    for each in frames:
        each.save(root)
    rows = [f"{each.name}\t{each.boxes[0][0] if each.boxes else 'good'}" for each in frames]
    write(root / "list.csv", "\n".join(["file\tlabel", *rows]), "utf-16")


WITH_SHAPES = {f"COCO {outline}": coco(outline) for outline in ("box", "polygon", "runs", "packed")} | {
    each.__name__: each
    for each in (roboflow_coco, ultralytics, label_img, voc, labelme, cvat, label_studio, csv_boxes, excel_boxes)
}
FORMATS = WITH_SHAPES | {"csv_classes": csv_classes}
