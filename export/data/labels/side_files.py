"""The files that go with labels: YOLO's names of classes, and lists of which frames are for teaching or testing."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from edge.errors import PickglassError
from edge.images import list_files
from export.data.labels.formats import NAME_LISTS, YAML_SUFFIXES, read_text
from export.data.names import SPLITS, folded, split_of


def class_names(folder: Path) -> dict[int, str]:
    """As a file in this very folder gives them. Empty if none does."""
    for settings in _data_files(folder):
        names = settings["names"]
        return {int(key): str(name) for key, name in (names.items() if isinstance(names, dict) else enumerate(names))}
    files = {path.name.lower(): path for path in list_files(folder, (".txt", ".names", ".labels", ".json"))}
    for name in (name for name in NAME_LISTS if name in files):
        return dict(enumerate(line.strip() for line in read_text(files[name]).strip().splitlines()))
    if "notes.json" in files:  # Label Studio's
        return {each["id"]: each["name"] for each in json.loads(read_text(files["notes.json"])).get("categories", ())}
    return {}


def listed_splits(files: Sequence[Path]) -> Iterator[tuple[str, str, Path]]:
    """Each image that a train.txt, val.txt or test.txt names, with its split and the list."""
    for path in files:
        if path.suffix.lower() == ".txt" and (split := split_of([path.stem])):
            yield from ((line.strip(), split, path) for line in read_text(path).splitlines() if line.strip())


def folder_splits(folder: Path) -> dict[str, str]:
    """The folders that a data.yaml names, such as `test: images/monday`, by the last of their names that tells."""
    splits: dict[str, str] = {}
    for settings in _data_files(folder):
        for split in SPLITS:  # one folder is often given for all three
            places = settings.get(split) or []
            for place in places if isinstance(places, list) else [places]:
                parts = [part for part in PurePosixPath(str(place).replace("\\", "/")).parts if part != "images"]
                if parts:
                    splits.setdefault(folded(parts[-1]), split)
    return splits


def _data_files(folder: Path) -> Iterator[dict[str, Any]]:
    for path in sorted(list_files(folder, YAML_SUFFIXES), key=lambda path: not path.stem.startswith("data")):
        try:
            text = read_text(path)
            settings = yaml.load(text, yaml.BaseLoader) if "names" in text else None  # all text: "no" is not False
        except (yaml.YAMLError, UnicodeError) as error:
            if path.stem.startswith("data"):
                raise PickglassError(
                    f"cannot understand {path}: {' '.join(str(error).split())}", "correct it"
                ) from error
            continue
        if isinstance(settings, dict) and isinstance(settings.get("names"), list | dict):
            yield settings
