"""Tells label files from the other files that lie among frames, and gives each to its reader."""

import csv
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import cv2

from edge.errors import PickglassError
from export.data.labels import coco, create_ml, cvat, label_studio, labelme, tables, voc, yolo
from export.data.labels.entries import LabelFile
from export.data.labels.image_index import ImageIndex
from export.data.names import says_bad

_READ = {".json", ".xml", ".txt", ".csv", ".tsv"}
_UNREAD = {".xlsx", ".xlsm", ".xls", ".ods", ".tfrecord", ".parquet", ".mat"}
_JSON_LINES = {".ndjson", ".jsonl", ".manifest"}
YAML_SUFFIXES = {".yaml", ".yml"}
LABEL_SUFFIXES = _READ | _UNREAD | _JSON_LINES | YAML_SUFFIXES
_CELLS = re.compile(r"xl/(sharedStrings|worksheets/\w+)\.xml|content\.xml")  # inside a spreadsheet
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
        readings = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100)
    except OSError as error:
        raise PickglassError(f"cannot read {path}: {error.strerror}", "check its permissions") from error
    # Valid UTF-8 is never chance, but a few Chinese letters in it are guessed to be Windows-1252.
    found = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if found is None:
        raise UnicodeError("its text is not UTF-8, UTF-16 or Windows-1252")
    return str(found).removeprefix("\ufeff")


def is_named_as_labels(path: Path) -> bool:
    return bool(_LABEL_NAME.search(path.stem))


def read_label_file(
    path: Path, images: ImageIndex, in_label_folder: bool, names: Callable[[], Mapping[int, str]]
) -> LabelFile | None:
    """None for a file that holds no labels. `names` are YOLO's.

    Ignored labels would teach defects as good, so any file that seems to hold some must be understood.
    """
    suffix, is_named, is_namesake = path.suffix.lower(), is_named_as_labels(path), images.has_namesake(path)
    if path.name.lower().startswith(("readme", "licen")):
        return None
    if suffix in _UNREAD:
        if is_named or in_label_folder or _has_cells_of_pictures(path):
            raise _not_understood(path, f"{suffix} files are not read")
        return None
    text = ""
    try:
        text = read_text(path)
        if OWN_RESULTS.match(text) or _OWN_RECORDS.match(text):
            return None
        if suffix in YAML_SUFFIXES:  # data.yaml is read with the names of classes
            if _PICTURE.search(text) and (is_named or _has_words(text)) and not re.search("^names:", text, re.M):
                raise _not_understood(path, "YAML files are not read")
            return None
        if suffix in _JSON_LINES:
            if in_label_folder or _seems_labels(".json", text, is_namesake, is_named, images):
                raise _not_understood(path, f"{suffix} files are not read")
            return None
        if suffix in (".csv", ".json", ".xml") and not text.strip():
            raise _not_understood(path, "it is empty")
        if suffix == ".txt":
            is_settings = text.strip() and all(map(_SETTING.fullmatch, text.splitlines())) and not _has_words(text)
            if yolo.is_yolo(text) and (is_namesake or in_label_folder or _has_shares(text)):
                return yolo.read_yolo(text, names())
            if is_namesake and not is_settings:
                return yolo.read_yolo(text, names())
            if says_bad(path.stem) and _PICTURE.search(text.strip().partition("\n")[0]):
                raise _not_understood(path, "a list of faulty frames is not read")
            if not any(_PICTURE.search(line) and _has_more(line) for line in text.splitlines()[:50]):
                return None
        if found := _read(suffix, text):
            return found
    except (*_FAULTS, ElementTree.ParseError) as error:
        is_suspect = is_namesake or is_named or in_label_folder or _has_words(text) or _PICTURE.search(text)
        if is_suspect:
            raise _not_understood(path, f"{error} is missing" if isinstance(error, KeyError) else error) from error
        return None
    if _seems_labels(suffix, text, is_namesake, is_named or in_label_folder, images):
        tabular = suffix not in (".json", ".xml")
        raise _not_understood(
            path, "it has no headings such as filename and class" if tabular else "its form is not known"
        )
    return None


def refuse_packed_labels(archive: Path, images: ImageIndex) -> None:
    """Labelling tools hand their exports over as ZIP files."""
    with suppress(OSError, BadZipFile), ZipFile(archive) as packed:
        for member in map(Path, packed.namelist()):
            if member.suffix.lower() in _READ and (images.has_namesake(member) or _LABEL_NAME.search(str(member))):
                raise PickglassError(f"{archive} seems to hold labels", "unzip it there, or move it away")


def _has_cells_of_pictures(path: Path) -> bool:
    with suppress(OSError, BadZipFile), ZipFile(path) as book:
        sheets = (book.open(name).read(_MAX_BYTES) for name in book.namelist() if _CELLS.fullmatch(name))
        return any(_PICTURE.search(sheet.decode(errors="replace")) for sheet in sheets)
    return False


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


def _seems_labels(suffix: str, text: str, is_namesake: bool, is_named: bool, images: ImageIndex) -> bool:
    """Of a file that no reader knows."""
    if is_namesake:
        return is_named or _has_words(text)
    if suffix in (".json", ".xml"):
        names_frames = _PICTURE.search(text) or '"image_id"' in text or images.is_named_in(text)
        return is_named or bool(names_frames and (_has_words(text) or not _SETTING_WORDS.search(text)))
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
