"""CSV and its kin: a row for each box, or only a class for each file. Columns are known by their usual names."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePosixPath
from unicodedata import normalize

from edge.images import SUFFIXES
from edge.videos import VIDEO_SUFFIXES
from export.data.labels.entries import Label, LabelFile, LabelledImage, label, stated_size
from export.data.labels.label_studio import regions_labels
from export.data.labels.shapes import PixelShape, PointShape, Shape, box, centred_box
from export.data.names import DEFECT, is_bad, is_good, is_no_defect, split_of

# Each role with the headings that stand for it, the surest first, in small letters and without spaces or marks.
_HEADINGS = {
    "image": "imagepath filepath path filename imagename imagefilename imagefile file image img imgname imgpath fname "
    "imageid picture photo video videoname datei dateiname bild fichier archivo name id",
    "class": "defecttype defectclass defectname defectkind label labelname classname class labels classes kind "
    "defect defects fault anomaly category categoryname type tag tags choice classid categoryid labelid target "
    "klasse classe clase name",
    "result": "result status verdict quality groundtruth judgement ergebnis",
    "left": "xmin x1 left xtl minx bboxx bboxleft boxx x0 x",
    "top": "ymin y1 top ytl miny bboxy bboxtop boxy y0 y",
    "right": "xmax x2 right xbr maxx",
    "bottom": "ymax y2 bottom ybr maxy",
    "centre x": "xcenter xcentre centerx centrex cx xc",
    "centre y": "ycenter ycentre centery centrey cy yc",
    "box width": "bboxwidth boxwidth bboxw boxw w",
    "box height": "bboxheight boxheight bboxh boxh h",
    "width": "imagewidth imgwidth width",
    "height": "imageheight imgheight height",
    "box": "bbox box",
    "runs": "encodedpixels",
    "split": "split subset set",
    "frame": "frame framenumber frameno frameindex frameid",
}
_YES, _NO = ("1", "1.0", "true", "yes", "y", "x"), ("0", "0.0", "false", "no", "n", "")
_MOST_TITLE_ROWS = 20

Rows = list[tuple[int, list[str]]]


def read_table(text: str) -> LabelFile | None:
    """None if it has no column of files together with one of classes or boxes."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, cells) for row in reader if any(cells := [cell.strip() for cell in row])]
        if (found := _find_header(rows)) and (table := _Table(*found)).has_labels:
            return table.read()
    return None


def _key(heading: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"[(\[].*", "", heading)).casefold()


def _is_file(cell: str) -> bool:
    return PurePosixPath(cell).suffix.lower() in SUFFIXES | VIDEO_SUFFIXES


def _is_remark(cells: Sequence[str]) -> bool:
    """A row of units or of totals."""
    is_units = all(re.fullmatch(r"[(\[]?(px|pixels?|-)?[)\]]?|[(\[].*[)\]]", cell) for cell in cells)
    return is_units or bool(re.fullmatch(r"(grand |sub)?(total|sum):?", cells[0], re.IGNORECASE))


def _find_header(rows: Rows) -> tuple[list[str], Rows] | None:
    """The headings and the rows below them. A title may stand above; a file with no headings gets the usual ones."""
    known = {heading for headings in _HEADINGS.values() for heading in headings.split()}
    for index, (_, cells) in enumerate(rows[:_MOST_TITLE_ROWS]):
        if len(cells) > 1 and _is_file(cells[0]) and (index == 0 or sum(map(bool, rows[index - 1][1])) < 2):
            corners = ["xmin", "ymin", "xmax", "ymax"]
            usual = {2: ["file", "label"], 5: ["file", *corners], 6: ["file", *corners, "label"]}.get(len(cells))
            if usual and len(cells) == 6 and re.search(r"[^\d.,-]", cells[1]):
                usual = ["file", "label", *corners]
            return (usual, rows[index:]) if usual else None
        below = rows[index + 1][1] if index + 1 < len(rows) else []
        is_above_files = any(map(_is_file, below)) and not any(map(_is_file, cells))
        if sum(map(bool, cells)) > 1 and (is_above_files or sum(_key(cell) in known for cell in cells) > 1):
            return cells, [row for row in rows[index + 1 :] if row[1] != cells and not _is_remark(row[1])]
    return None


class _Table:
    def __init__(self, headings: list[str], rows: Rows) -> None:
        self._headings = headings
        self._rows = [(line, cells + [""] * (len(headings) - len(cells))) for line, cells in rows]
        self._at = self._roles()
        self._has_boxes = bool({"left", "centre x", "box", "runs"} & self._at.keys())
        self._flags = self._flag_columns()
        self._is_relative = self._has_boxes and all(
            re.fullmatch(r"-?(0|1|0?[.,]\d+|1[.,]0\d*|[\d.,]+[eE]-\d+)?", cell)
            for role in ("left", "top", "right", "bottom", "centre x", "centre y")
            if role in self._at
            for cell in self._column(self._at[role])
        )

    @property
    def has_labels(self) -> bool:
        return "image" in self._at and bool(self._has_boxes or self._flags or {"class", "result"} & self._at.keys())

    def read(self) -> LabelFile:
        images = []
        for line, cells in self._rows:
            try:
                if any(cells[len(self._headings) :]):
                    raise ValueError("it has more cells than there are headings")
                images.append(self._image(cells))
            except ValueError as error:
                raise ValueError(f"line {line}: {error}") from error
        if not self._has_boxes and not any(image.labels for image in images):
            raise ValueError("no row has a class")
        lists_good = not self._has_boxes and any(
            is_no_defect(each.kind) and not each.shapes for image in images for each in image.labels or ()
        )
        if lists_good:  # then an empty cell is a frame that nobody has looked at
            images = [image if image.labels else replace(image, labels=None) for image in images]
        is_doubtful = not (self._has_boxes or any(_is_file(image.image) for image in images))
        return LabelFile("CSV", images, lists_good=lists_good, is_doubtful=is_doubtful)

    def _column(self, index: int) -> list[str]:
        return [cells[index] for _, cells in self._rows]

    def _roles(self) -> dict[str, int]:
        keys = list(map(_key, self._headings))
        at: dict[str, int] = {}
        files = [index for index in range(len(keys)) if any(map(_is_file, self._column(index)[:5]))]
        for role, headings in _HEADINGS.items():
            named = [keys.index(each) for each in headings.split() if each in keys]
            free = [index for index in named if index not in at.values()]
            if role == "image":
                free = [index for index in free if index in files] or files or free
            if free:
                at[role] = free[0]
        for index in (index for index in range(len(keys)) if index not in at.values()):
            cells = self._column(index)  # a column of any name that says "good" or "NG" gives the result
            if "class" not in at and any(is_good(cell) or is_bad(cell) for cell in cells):
                at.setdefault("result", index)
        if "right" not in at and "box width" not in at and {"left", "centre x"} & at.keys():
            if not {"width", "height"} <= set(keys):
                return {role: index for role, index in at.items() if role != "left" or "class" in at}
            at |= {"box width": keys.index("width"), "box height": keys.index("height")}
            if at["width"] == at["box width"]:
                del at["width"], at["height"]
        return at

    def _flag_columns(self) -> list[int]:
        """Columns of yes and no whose heading is the class: one such as `defective`, or one for every class."""
        others = [index for index, name in enumerate(self._headings) if name and index not in self._at.values()]
        named = [self._at["class"]] if "class" in self._at else []
        flags = [index for index in others + named if {*map(str.casefold, self._column(index))} <= {*_YES, *_NO}]
        if self._has_boxes or not self._rows or "result" in self._at:
            return []
        if named and not (named[0] in flags and is_bad(self._class_of(named[0]))):
            return []
        if set(flags) >= set(others):
            return flags
        return [index for index in flags if is_bad(self._class_of(index)) or is_good(self._class_of(index))]

    def _class_of(self, index: int) -> str:
        return re.sub(r"^(is|has)[\W_]+", "", self._headings[index], flags=re.IGNORECASE)

    def _image(self, cells: list[str]) -> LabelledImage:
        row = {role: cells[index] for role, index in self._at.items()}
        if not row["image"]:
            raise ValueError("it names no image")
        size = stated_size(*(_number(row.get(role) or "0") for role in ("width", "height")))
        frame = int(_number(row["frame"])) if row.get("frame") else None
        labels = self._flagged(cells) if self._flags else self._labels(row)
        return LabelledImage(row["image"], labels, size, split_of([row.get("split", "")]), frame)

    def _flagged(self, cells: Sequence[str]) -> list[Label]:
        ticked = [label(self._class_of(index)) for index in self._flags if cells[index].casefold() in _YES]
        return ticked or [label(DEFECT if any(is_good(self._class_of(index)) for index in self._flags) else "good")]

    def _labels(self, row: dict[str, str]) -> list[Label]:
        kind, result = row.get("class", ""), row.get("result", "")
        if kind.startswith("[{"):
            return regions_labels(json.loads(kind))
        if shape := self._shape(row):
            return [label(kind, shape)]
        if "runs" in row:
            return []
        if result and (is_bad(result) or is_good(result)) and (not kind or is_no_defect(kind) != is_good(result)):
            return [label(DEFECT if kind and is_bad(result) else result if is_bad(result) else "good")]
        if (word := (kind or result).casefold()) in ("-1", *_YES[2:], *_NO[2:-1]) or (not kind and word in ("0", "1")):
            raise ValueError(f"{word!r} could mean good or faulty; write good, or the kind of defect")
        return [label("good" if word in ("0", "0.0") else kind or result)] if word else []

    def _shape(self, row: dict[str, str]) -> Shape | None:
        if row.get("runs"):  # Kaggle's pairs of start and length
            numbers = list(map(int, row["runs"].split()))
            edges = [edge for at, run in zip(numbers[::2], numbers[1::2], strict=True) for edge in (at, at + run)]
            return PixelShape([after - before for before, after in pairwise([1, *edges])])
        if cell := row.get("box", "").strip("[]() "):
            x, y, width, height = map(float, re.split(r"[,;\s]+", cell))
            return box(x, y, x + width, y + height)
        roles = ("centre x", "centre y") if "centre x" in row else ("left", "top")
        roles_after = ("right", "bottom") if "right" in row else ("box width", "box height") * ("box width" in row)
        cells = [row.get(role, "") for role in (*roles, *roles_after)]
        if all(not cell or is_no_defect(cell) for cell in cells):
            return None
        x, y, *rest = map(_number, cells)
        if not any((x, y, *rest)) or {x, y, *rest} == {-1}:  # stands for no box
            return None
        if not rest:
            return PointShape(box(x, y, x, y).points[:1], "dots", self._is_relative)
        is_relative = self._is_relative and max(rest) < 1.1
        if "centre x" in row:
            return centred_box(x, y, rest[0], rest[1], is_relative)
        right, bottom = rest if "right" in row else (x + rest[0], y + rest[1])
        return box(x, y, right, bottom, is_relative)


def _number(cell: str) -> float:
    if re.fullmatch(r"[1-9]\d?,\d{3}", cell):
        raise ValueError(f"{cell!r} could be a thousand or about one; write it without the comma")
    try:
        return float(re.sub(r"\s|px$", "", normalize("NFKC", cell)).replace(",", "."))
    except ValueError:
        raise ValueError(f"{cell!r} is not a number") from None
