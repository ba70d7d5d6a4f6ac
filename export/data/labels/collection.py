"""Gathers the labels of a folder's frames, from that folder and from where tools put them beside it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from os.path import normpath
from pathlib import Path, PurePosixPath

from edge.cameras.settings_file import CAMERA_FILE
from edge.errors import PickglassError
from edge.images import list_files, list_folders
from edge.sources import list_sources
from edge.videos import frame_path, is_video, locate
from export.data.labels.drawing import ShapeSet
from export.data.labels.entries import Label, LabelFile, LabelledImage
from export.data.labels.formats import LABEL_SUFFIXES, is_named_as_labels, read_label_file
from export.data.labels.image_index import ImageIndex
from export.data.labels.shapes import Shape
from export.data.labels.side_files import class_names, folder_splits, listed_splits
from export.data.masks import is_mask
from export.data.names import SPLITS, folded, is_container, is_label_folder, is_no_defect, split_of

_MOST_LEVELS = 3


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
        self._home = Path(normpath(root.absolute()))  # not resolved: labels lie beside a link, and not its target
        self._ours = {self._home / path.relative_to(root) for path in frames}
        self._above = _above(self._home)
        self._top = self._above[-1] if self._above else self._home
        self._owners: dict[tuple[Path, object], tuple[Path, str]] = {}
        self._names_in = cache(class_names)
        inside = list_files(self._home, LABEL_SUFFIXES, deep=True)
        outside = list(self._outside())
        if files := [path for path in inside + outside if path.name != CAMERA_FILE]:
            self._index = ImageIndex([*self._ours, *(self._neighbours() if outside else ())])
            for path in files:
                self._read(path, is_ours=path.is_relative_to(self._home))
            self._read_splits(files)

    def _outside(self) -> Iterator[Path]:
        own_split = split_of(self._home.relative_to(self._top).parts)
        for parent in self._above:
            homes = [each for each in list_folders(parent) if is_label_folder(each.name) or each.name == "ImageSets"]
            deep = (path for home in homes for path in list_files(home, LABEL_SUFFIXES, deep=True))
            for path in (*list_files(parent, LABEL_SUFFIXES), *deep):
                is_for_others = own_split and self._split_of_file(path) not in (None, own_split)
                if not (is_for_others or path.is_relative_to(self._home)):
                    yield path

    def _neighbours(self) -> set[Path]:
        """The images that label files above the folder may also speak of."""
        folders = [each for parent in self._above for each in list_folders(parent) if is_container(each.name)]
        found = (path for folder in folders for path in list_sources(folder))
        return {path for path in found if not is_mask(path.relative_to(self._top))} - self._ours

    def _split_of_file(self, path: Path) -> str | None:
        words = path.stem.replace("-", "_").replace(".", "_").split("_")
        by_name = None if path.suffix.lower() in (".txt", ".xml") and len(words) > 1 else split_of(words)
        return split_of(path.relative_to(self._top).parent.parts) or by_name

    def _read(self, path: Path, is_ours: bool) -> None:
        is_namesake = self._index.has_namesake(path)
        in_folder = split_of(path.relative_to(self._home if is_ours else self._top).parent.parts)
        split = in_folder or (None if is_namesake else self._split_of_file(path))
        if is_ours and split in self._unread:
            return
        if path.name == "notes.json" and not is_namesake:  # Label Studio's names of classes
            return
        try:
            found = read_label_file(path, is_namesake, partial(self._names, path))
        except PickglassError:
            if is_ours or is_namesake or _is_surely_labels(path):
                raise
            return
        if found:
            self._take(path, found, split if is_ours else None, is_ours)

    def _names(self, path: Path) -> dict[int, str]:
        folders = (folder for folder in path.parents if folder.is_relative_to(self._top))
        return next(filter(None, map(self._names_in, folders)), {})

    def _take(self, path: Path, found: LabelFile, split: str | None, is_ours: bool) -> None:
        images = [(each, self._find(path, found, each)) for each in found.images]
        is_relevant = any(image and locate(image)[0] in self._ours for _, image in images)
        if found.is_doubtful and not (is_relevant or is_named_as_labels(path)):
            return
        for entry, image in images:
            if image is None and found.has_picture and is_ours:
                image = path
                self._ours.add(path)
                self.pictures.append(self._given(path))
            if image is None:
                stated_split = entry.split or split_of(PurePosixPath(entry.image.replace("\\", "/")).parent.parts[-1:])
                is_wanted = is_ours or is_relevant or (found.is_for_one and is_label_folder(path.parent.name))
                if is_wanted and stated_split not in self._unread and (entry.labels or not found.is_for_one):
                    name = entry.image.strip("/") or f"an image called {path.stem}"
                    raise PickglassError(
                        f"{path} has labels for {name}, which is not in {self._root}",
                        "put the image there, or remove its labels",
                    )
            elif locate(image)[0] in self._ours:
                self._add(self._given(image), entry, path, found)
                if stated := entry.split or split:
                    self._put(self._given(locate(image)[0]), stated)
        self.lists_good |= found.lists_good and is_relevant

    def _find(self, path: Path, found: LabelFile, entry: LabelledImage) -> Path | None:
        image = self._index.find(entry.image, path, found.is_for_one)
        if image and is_video(image) and entry.frame is not None:
            return frame_path(image, entry.frame)
        return image

    def _add(self, image: Path, entry: LabelledImage, path: Path, found: LabelFile) -> None:
        self.formats[found.format] = None
        # Two labels that land on one image were meant for two images of the same name, of which one is missing.
        owner = (path, "" if found.is_for_one else folded(PurePosixPath(entry.image.replace("\\", "/")).parent))
        first = self._owners.setdefault((image, found.format if found.is_for_one else path), owner)
        if first != owner:
            both = f"{first[0]} and {path}" if found.is_for_one else f"two folders' images in {path}"
            raise PickglassError(f"the labels of {both} both point at {image}", "add the missing image, or remove one")
        if entry.labels is None:
            self.unseen.add(image)
            return
        defects = [(each, path, entry.size) for each in entry.labels if not is_no_defect(each.kind)]
        self.frames.setdefault(image, FrameLabels()).defects.extend(defects)

    def _read_splits(self, files: Sequence[Path]) -> None:
        if not self.formats:
            return
        for name, split, path in listed_splits([each for each in files if each.is_relative_to(self._home)]):
            if (image := self._index.find(name, path)) in self._ours:
                assert image
                self._put(self._given(image), split)
        if by_folder := folder_splits(self._root):
            for image in map(self._given, self._ours):
                for split in filter(
                    None, (by_folder.get(folded(name)) for name in image.relative_to(self._root).parts)
                ):
                    self._put(image, split)

    def _put(self, image: Path, split: str) -> None:
        """A frame that is listed for testing is never taught. One for `train` is often listed for `val` too."""
        self.splits[image] = min(split, self.splits.get(image, split), key=(SPLITS[2], *SPLITS[:2]).index)

    def _given(self, path: Path) -> Path:
        """As the user's own path to the folder spells it."""
        return self._root / path.relative_to(self._home)


def _above(root: Path) -> list[Path]:
    """The labels of images/train lie in labels/train, and those of JPEGImages in Annotations."""
    above: list[Path] = []
    while is_container(root.name) and len(above) < _MOST_LEVELS:
        above.append(root := root.parent)
    return above


def _is_surely_labels(path: Path) -> bool:
    return any(map(is_label_folder, (path.stem, path.parent.name, path.parent.parent.name)))
