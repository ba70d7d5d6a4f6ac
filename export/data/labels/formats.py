"""Tells label files from the other files that lie among frames, and gives each to its reader."""

import csv
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from xml.etree import ElementTree

import cv2

from edge.errors import PickglassError
from export.data.labels import coco, create_ml, cvat, label_studio, labelme, tables, voc, yolo
from export.data.labels.entries import LabelFile

_UNREAD = {".xlsx", ".xls", ".ods", ".ndjson", ".jsonl", ".tfrecord", ".parquet", ".mat"}
LABEL_SUFFIXES = {".json", ".xml", ".txt", ".csv", ".tsv"} | _UNREAD
NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt", "predefined_classes.txt")
_MAX_BYTES = 512 * 2**20
_LABEL_NAME = re.compile(r"label|annot|coco|instances|ground.?truth|bbox|boxes|classes|defect", re.IGNORECASE)
_LABEL_WORDS = re.compile(
    r"annotation|label|bbox|bndbox|polygon|shape[s_]|categor|class|defect|xmin|objects|<object>", re.IGNORECASE
)
_SETTING_WORDS = re.compile(r"exposure|gain|shutter|camera|time|date|size|bytes|checksum|sha\d|md5", re.IGNORECASE)
_PICTURE = re.compile(r"\w\.(png|jpe?g|bmp|tiff?|webp|heic|avif|mp4|mov|avi)\b", re.IGNORECASE)
OWN_RESULTS = re.compile(r'\{\s*"pickglass":|path,frame,kind,should,')  # how the files of `evaluate` begin
_OWN_RECORDS = re.compile(
    r'\{"path": .*"verdict": |(pass|REJECT)  +[-\d]|\{"entry":'
)  # `inspect`, and the unit's marks
_SETTING = re.compile(r"\s*([\[#;].*|[^\W\d][^=:]*[=:].*)?")
_FAULTS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError, csv.Error, cv2.error)


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    try:
        if path.stat().st_size > _MAX_BYTES:
            raise PickglassError(f"{path} is over {_MAX_BYTES >> 20} MB", "split it, or move it if it holds no labels")
        found = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100).best()
    except OSError as error:
        raise PickglassError(f"cannot read {path}: {error.strerror}", "check its permissions") from error
    if found is None:
        raise UnicodeError("its text is not UTF-8, UTF-16 or Windows-1252")
    return str(found).removeprefix("\ufeff")


def is_named_as_labels(path: Path) -> bool:
    return bool(_LABEL_NAME.search(path.stem))


def read_label_file(
    path: Path, is_namesake: bool, in_label_folder: bool, names: Callable[[], Mapping[int, str]]
) -> LabelFile | None:
    """None for a file that holds no labels. `is_namesake` says that an image has its name. `names` are YOLO's.

    Ignored labels would teach defects as good, so any file that seems to hold some must be understood.
    """
    suffix, is_named = path.suffix.lower(), is_named_as_labels(path)
    if path.name.lower().startswith(("readme", "licen")):
        return None
    if suffix in _UNREAD:
        if is_named or in_label_folder:
            raise _not_understood(path, f"{suffix} files are not read")
        return None
    text = ""
    try:
        text = read_text(path)
        if OWN_RESULTS.match(text) or _OWN_RECORDS.match(text):
            return None
        if suffix == ".csv" and not text.strip():
            raise _not_understood(path, "it is empty")
        if suffix == ".txt":
            is_settings = text.strip() and all(map(_SETTING.fullmatch, text.splitlines())) and not _has_words(text)
            if yolo.is_yolo(text) and (is_namesake or in_label_folder or _has_shares(text)):
                return yolo.read_yolo(text, names())
            if is_namesake and not is_settings:
                return yolo.read_yolo(text, names())
            if not any(_PICTURE.search(line) and _has_more(line) for line in text.splitlines()[:50]):
                return None
        if found := _read(suffix, text):
            return found
    except (*_FAULTS, ElementTree.ParseError) as error:
        is_suspect = is_namesake or is_named or in_label_folder or _has_words(text) or _PICTURE.search(text)
        if is_suspect:
            raise _not_understood(path, f"{error} is missing" if isinstance(error, KeyError) else error) from error
        return None
    if _seems_labels(suffix, text, is_namesake, is_named or in_label_folder):
        tabular = suffix not in (".json", ".xml")
        raise _not_understood(
            path, "it has no headings such as filename and class" if tabular else "its form is not known"
        )
    return None


def _read(suffix: str, text: str) -> LabelFile | None:
    if suffix == ".xml":
        root = ElementTree.fromstring(text.lstrip())
        return {"annotation": voc.read_voc, "annotations": cvat.read_cvat}.get(root.tag, lambda _: None)(root)
    if suffix != ".json":
        return tables.read_table(text)
    content = json.loads(text)
    for is_format, read in (
        (coco.is_coco, coco.read_coco),
        (labelme.is_labelme, labelme.read_labelme),
        (label_studio.is_label_studio, label_studio.read_label_studio),
        (create_ml.is_create_ml, create_ml.read_create_ml),
    ):
        if is_format(content):
            return read(content)
    return None


def _seems_labels(suffix: str, text: str, is_namesake: bool, is_named: bool) -> bool:
    """Of a file that no reader knows."""
    if is_namesake:
        return is_named or _has_words(text)
    if suffix in (".json", ".xml"):
        return is_named or bool(_PICTURE.search(text) and (_has_words(text) or not _SETTING_WORDS.search(text)))
    lines = text.strip().splitlines()
    if is_named or not _PICTURE.search(text):
        return is_named
    if suffix == ".txt" and sum(bool(_PICTURE.search(line)) for line in lines) < 0.8 * len(lines) - 1:
        return False  # prose that mentions a picture
    return any(map(_has_more, lines[1:])) and (_has_words(lines[0]) or not _SETTING_WORDS.search(lines[0]))


def _has_words(text: str) -> bool:
    return bool(_LABEL_WORDS.search(text))


def _has_shares(text: str) -> bool:
    return all(word.startswith(("0", "1.0", ".")) for word in text.split()[1:5])


def _has_more(line: str) -> bool:
    """Than a picture's path, as in a plain list of files."""
    found = _PICTURE.search(line)
    return bool(found and (line[found.end() :].strip('" ') or re.search(r"[,;\t]", line)))


def _not_understood(path: Path, why: object) -> PickglassError:
    return PickglassError(
        f"cannot understand the labels in {path}: {why}",
        "correct it, export it again as COCO, YOLO, Pascal VOC, LabelMe or CSV, or move it away if it holds no labels",
    )
