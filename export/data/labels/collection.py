"""Gathers the labels of a folder's frames, from that folder and from where tools put them beside it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path, PurePosixPath

from edge.cameras.settings_file import CAMERA_FILE
from edge.errors import PickglassError
from edge.images import list_files, list_folders
from edge.sources import list_sources
from edge.videos import frame_path, is_video, locate
from export.data.labels.drawing import ShapeSet
from export.data.labels.entries import Label, LabelFile, LabelledImage
from export.data.labels.formats import LABEL_SUFFIXES, is_named_as_labels, read_label_file, refuse_packed_labels
from export.data.labels.image_index import ImageIndex
from export.data.labels.shapes import Shape
from export.data.labels.side_files import class_names, folder_splits, listed_splits
from export.data.masks import is_mask
from export.data.names import (
    SPLITS,
    folded,
    folders_above,
    is_container,
    is_good,
    is_label_folder,
    is_no_defect,
    is_unlabelled,
    names_labels_of,
    split_of,
)


@dataclass
class FrameLabels:
    """The defects that each label file gives a frame, with the picture's size as that file states it."""

    defects: list[tuple[Label, Path, tuple[int, int] | None]] = field(default_factory=list)

    def shapes(self, without: Sequence[str]) -> list[ShapeSet]:
        sets: dict[tuple[Path, tuple[int, int] | None], list[Shape]] = defaultdict(list)
        for label, source, size in self.defects:
            if label.kind not in without and label.shapes:
                sets[source, size].extend(label.shapes)
        return [ShapeSet(source, shapes, size) for (source, size), shapes in sets.items()]


class LabelCollection:
    """`frames` has every frame that a label file speaks of. `pictures` are those that exist only inside such a file.

    `splits` are those that lists and label files give, for frames that no folder's name puts in one.
    """

    def __init__(self, root: Path, frames: Sequence[Path], unread: Sequence[str]) -> None:
        """Label files of the splits in `unread` are not opened."""
        self.frames: dict[Path, FrameLabels] = {}
        self.unseen: set[Path] = set()
        self.pictures: list[Path] = []
        self.splits: dict[Path, str] = {}
        self.formats: dict[str, None] = {}
        self.lists_good = False
        self._root, self._unread = root, unread
        self._home = Path(os.path.normpath(root.absolute()))  # not resolved: labels lie beside a link
        # Each frame's whole path, with the path as the user spelt it.
        self._ours = {self._home / path.relative_to(root): path for path in frames}
        # A folder with a name of the user's own, such as boards/ or images/monday/, may have other projects beside it.
        self._has_own_name = not (is_container(self._home.name) or is_good(self._home.name))
        parent = self._home.parent
        self._above = [parent, *folders_above(parent)] if self._has_own_name else folders_above(self._home)
        self._top = self._above[-1] if self._above else self._home
        self._own_split = split_of(self._home.relative_to(self._top).parts)
        self._owners: dict[tuple[Path, object], tuple[Path, str]] = {}
        self._named_splits: dict[str, list[Path]] = defaultdict(list)
        self._names_in, self._split_of_file = cache(class_names), cache(partial(_split_of_file, self._top))
        self._index = ImageIndex(self._ours)
        inside = list_files(self._home, LABEL_SUFFIXES, deep=True)
        if files := [path for path in (*inside, *self._outside()) if path.name != CAMERA_FILE]:
            found = {path: content for path in files if (content := self._read(path))}
            if not all(path.is_relative_to(self._home) for path in found):
                self._index = ImageIndex(self._ours.keys() | self._neighbours())
            self._take_all(found)
            if self.formats and not (unread or self._own_split):
                self._read_splits(files)
        if not self.formats:  # beside its unpacked labels, an archive does no harm
            for archive in list_files(self._home, (".zip",), deep=True):
                refuse_packed_labels(archive, self._index)

    def _outside(self) -> Iterator[Path]:
        for parent in (parent for parent in self._above if os.access(parent, os.R_OK)):
            homes = [each for each in list_folders(parent) if is_label_folder(each.name) or each.name == "ImageSets"]
            loose = list_files(parent, LABEL_SUFFIXES)
            if self._has_own_name:
                homes = [each for each in homes if names_labels_of(each.name, self._home.name)]
                loose = [each for each in loose if names_labels_of(each.stem, self._home.name)]
            deep = (path for home in homes for path in list_files(home, LABEL_SUFFIXES, deep=True))
            for path in (*loose, *deep):
                is_for_others = self._own_split and self._split_of_file(path) not in (None, self._own_split)
                if not (is_for_others or path.is_relative_to(self._home)):
                    yield path

    def _neighbours(self) -> set[Path]:
        """The images that label files above the folder may also speak of."""
        folders = [each for parent in self._above for each in list_folders(parent) if is_container(each.name)]
        if self._has_own_name:
            folders += [each for each in list_folders(self._home.parent) if os.access(each, os.R_OK)]
        found = (path for folder in folders for path in list_sources(folder))
        return {path for path in found if not is_mask(path.relative_to(self._top))}

    def _read(self, path: Path) -> LabelFile | None:
        is_namesake, is_inside = self._index.has_namesake(path), path.is_relative_to(self._home)
        folders = path.relative_to(self._home if is_inside else self._top).parent.parts
        if is_inside and (split_of(folders) if is_namesake else self._split_of_file(path)) in self._unread:
            return None
        if path.name == "notes.json" and not is_namesake:  # Label Studio's names of classes
            return None
        in_label_folder = any(map(is_label_folder, folders))
        try:
            return read_label_file(path, self._index, in_label_folder, partial(self._names, path))
        except PickglassError:  # what merely lies above images/ may be anything
            if is_inside or is_namesake or in_label_folder or is_label_folder(path.stem) or self._has_own_name:
                raise
            return None

    def _names(self, path: Path) -> dict[int, str]:
        folders = (folder for folder in path.parents if folder.is_relative_to(self._top))
        return next(filter(None, map(self._names_in, folders)), {})

    def _take_all(self, files: Mapping[Path, LabelFile]) -> None:
        """Outside the folder, a label file counts if it, or a file for one image beside it, is about our frames."""
        images = {path: [self._find(path, found, each) for each in found.images] for path, found in files.items()}
        group = {path: path.parent if found.is_for_one else path for path, found in files.items()}
        relevant = {group[path] for path in files if any(map(self._is_ours, images[path]))}
        for path, found in files.items():
            is_sure = path.is_relative_to(self._home) and (not found.is_doubtful or is_named_as_labels(path))
            if is_sure or group[path] in relevant:
                self.formats[found.format] = None
                self.lists_good |= found.lists_good
                for entry, image in zip(found.images, images[path], strict=True):
                    self._take(path, found, entry, image)

    def _take(self, path: Path, found: LabelFile, entry: LabelledImage, image: Path | None) -> None:
        if image is None and found.has_picture and path.is_relative_to(self._home):
            image = path
            self.pictures.append(self._ours.setdefault(path, self._given(path)))
        if image and self._is_ours(image):
            self._add(self._given(image), entry, path, found)
            file = self._given(locate(image)[0])
            if entry.split and not self._own_split:
                self._put(file, entry.split)
            elif not found.is_for_one and (split := self._split_of_file(path)):
                self._named_splits[split].append(file)
        elif image is None and (entry.labels or not found.is_for_one):
            folder = PurePosixPath(entry.image.replace("\\", "/")).parent.name
            split = entry.split or split_of([folder])
            if not (split in self._unread or (split and self._own_split not in (None, split))):
                name = entry.image.strip("/") or f"an image called {path.stem}"
                raise PickglassError(
                    f"{path} has labels for {name}, which is not in {self._root}",
                    "put the image there, or remove its labels",
                )

    def _is_ours(self, image: Path | None) -> bool:
        return bool(image and locate(image)[0] in self._ours)

    def _find(self, path: Path, found: LabelFile, entry: LabelledImage) -> Path | None:
        split = entry.split or (None if found.is_for_one else self._split_of_file(path))
        image = self._index.find(entry.image, path, found.is_for_one, split)
        if image and is_video(image) and entry.frame is not None:
            return frame_path(image, entry.frame)
        return image

    def _add(self, image: Path, entry: LabelledImage, path: Path, found: LabelFile) -> None:
        # Two labels that land on one image were meant for two images of the same name, of which one is missing.
        owner = (path, "" if found.is_for_one else folded(PurePosixPath(entry.image.replace("\\", "/")).parent))
        first = self._owners.setdefault((image, found.format if found.is_for_one else path), owner)
        if first != owner:
            both = f"{first[0]} and {path}" if found.is_for_one else f"two folders' images in {path}"
            raise PickglassError(f"the labels of {both} both point at {image}", "add the missing image, or remove one")
        if entry.labels is None or [is_unlabelled(each.kind) for each in entry.labels] == [True]:
            self.unseen.add(image)
            return
        defects = [(each, path, entry.size) for each in entry.labels if not is_no_defect(each.kind)]
        self.frames.setdefault(image, FrameLabels()).defects.extend(defects)

    def _read_splits(self, files: Sequence[Path]) -> None:
        for split, images in self._named_splits.items() if len(self._named_splits) > 1 else ():
            for image in images:
                self._put(image, split)
        for name, split, path in listed_splits(files):
            if (listed := self._index.find(name, path)) and listed in self._ours:
                self._put(self._given(listed), split)
        by_folder = folder_splits(self._top)
        for image in self._ours if by_folder else ():
            for name in by_folder.keys() & set(map(folded, image.relative_to(self._top).parent.parts)):
                self._put(self._given(image), by_folder[name])

    def _put(self, image: Path, split: str) -> None:
        """A frame that is listed for testing is never taught. One for `train` is often listed for `val` too."""
        self.splits[image] = min(split, self.splits.get(image, split), key=(SPLITS[2], *SPLITS[:2]).index)

    def _given(self, path: Path) -> Path:
        """As the user's own path to the folder spells it."""
        return self._ours.get(path) or self._root / path.relative_to(self._home)


def _split_of_file(top: Path, path: Path) -> str | None:
    """By its folder, or by a name such as instances_train.json."""
    named = {split_of([word]) for word in re.split(r"[-_. ]", path.stem)} - {None}
    is_for_many = len(named) == 1 and path.suffix.lower() != ".txt"
    return split_of(path.relative_to(top).parent.parts) or (named.pop() if is_for_many else None)
