"""Reads a folder of teaching or test frames: its layout, its videos, and its masks or labels."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2

from edge.cameras.settings_file import CAMERA_FILE, read_settings
from edge.errors import PickglassError
from edge.files import printable
from edge.images import SUFFIXES, Array, is_near_size, size_of
from edge.recipe.manifest import CameraSettings
from edge.sources import list_sources
from edge.videos import frame_path, is_video, locate, survey
from export.data.labels.collection import FrameLabels, LabelCollection
from export.data.labels.drawing import LabelMask, oriented
from export.data.masks import is_mask, marked_in, match_masks
from export.data.names import DEFECT, is_bad, is_container, is_good, is_label_folder, says_bad, some_of
from export.data.splits import choose_split, unread_splits

_MOST_NAMED = 3


@dataclass(frozen=True)
class Sample:
    """`kind` is None for a good frame. The `path` of a video's frame is such as clip.mp4#12."""

    path: Path
    kind: str | None = None
    mask_path: Path | None = None
    labels: LabelMask | None = None
    is_key: bool = False

    def read_mask(self, size: tuple[int, int]) -> Array | None:
        """255 on the defect; None without a mask, or if it marks nothing. `size` is the frame's width and height."""
        if self.labels:
            marked = self.labels.draw(size)
        elif self.mask_path:
            marked = marked_in(self.mask_path)
        else:
            return None
        if not is_near_size(size_of(marked), size):
            raise PickglassError(f"mask {self.mask_path} is not the size of {self.path}", "draw it at the frame's size")
        return cv2.resize(marked, size, interpolation=cv2.INTER_NEAREST) if marked.any() else None


@dataclass(frozen=True)
class Dataset:
    """`notes` tell the user how the folder was read, where that is not plain to see."""

    good: list[Sample]
    faulty: list[Sample]
    camera: CameraSettings | None = None
    notes: tuple[str, ...] = ()

    @property
    def kinds(self) -> list[str]:
        return sorted({sample.kind for sample in self.faulty if sample.kind})


def read_dataset(root: Path, split: str = "train", accept: Collection[str] = ()) -> Dataset:
    """A video, or a folder: of good frames, of `good/` beside one folder per kind, or of frames with label files.

    Where it is divided, only what serves for `split` is read. A frame with defects of several kinds goes by one that
    is not in `accept`.
    """
    if is_video(root) and root.is_file():
        return Dataset(list(_frames_of(Sample(root), split)), [])
    if not root.is_dir():
        raise PickglassError(f"{root} is not a folder or a video", "give the folder that holds the frames")
    files = list_sources(root)
    frames = [path for path in files if not is_mask(path.relative_to(root))]
    labels = LabelCollection(root, frames, unread_splits(root, frames, split))
    if not frames and not labels.pictures:
        raise PickglassError(f"{root} holds no images or videos", "put frames in it, such as PNG, JPEG or MP4 files")
    part = choose_split(root, [*frames, *labels.pictures], split, labels.splits, bool(labels.formats))
    images = [path for path in files if path.suffix.lower() in SUFFIXES and path.is_relative_to(part.base)]
    if labels.formats or _is_sorted_by_masks(part.base, part.frames, images):
        samples, notes = _by_labels(part.base, part.frames, images, labels, accept, split)
    else:
        found = _by_folders(part.base, part.frames, images, split)
        samples, notes = [frame for sample in found for frame in _frames_of(sample, split)], []
    if part.others:
        notes.append(f"Did not read {_some(part.others, root)}: outside train, val and test.")
    good, faulty = ([sample for sample in samples if bool(sample.kind) == wanted] for wanted in (False, True))
    camera = _camera({root, part.base, *(sample.path.parent for sample in good)})
    return Dataset(good, faulty, camera, tuple(map(printable, notes)))


def _is_sorted_by_masks(base: Path, frames: Sequence[Path], images: Sequence[Path]) -> bool:
    """As in images/ beside masks/, where no folder names a kind."""
    homes = {frame.parent for frame in frames}
    names = {name for home in homes for name in home.relative_to(base).parts or [base.resolve().name]}
    return all(map(is_container, names)) and bool(match_masks(base, images, frames))


def _check_names(good: Sequence[Path]) -> None:
    """Where some names say NG or defect, and nothing else sorts the frames, the names do."""
    bad = [path for path in good if says_bad(path.stem)]
    if 0 < len(bad) < len(good):
        raise PickglassError(
            f"{bad[0]} would count as good, but its name says that it is faulty",
            "put the good frames in good/, and the faulty ones in a folder beside it",
        )


def _by_folders(base: Path, frames: Sequence[Path], images: Sequence[Path], split: str) -> list[Sample]:
    kinds = _kinds(base, frames)
    masks = match_masks(base, images, [path for path, kind in kinds.items() if kind or path.parent == base])
    for path, kind in kinds.items():
        if not kind and path in masks and marked_in(masks[path]).any():
            raise PickglassError(
                f"{path} would count as good, but {masks[path].name} marks a defect in it",
                "give a folder that holds good/ beside one folder per kind of defect",
            )
    if not is_good(base.resolve().name):
        _check_names([path for path, kind in kinds.items() if not kind and path.parent == base])
    stray = next((path for path in images if is_mask(path.relative_to(base))), None)
    if any(kinds.values()) and not masks and stray:
        raise PickglassError(f"{stray} seems to be a mask, but no faulty frame has its name", "rename or remove it")
    if split == "train" and all(kinds.values()) and not masks:
        raise PickglassError(
            f"{base} has no good/ folder, no labels and no masks, and any other folder, such as "
            f"{min(filter(None, kinds.values()))}/, counts as a kind of defect",
            "put the good frames, or their folders, in good/",
        )
    return [Sample(path, kind, masks.get(path) if kind else None) for path, kind in kinds.items()]


def _kinds(base: Path, frames: Sequence[Path]) -> dict[Path, str | None]:
    """Each frame's kind, from the folder of `base` that it lies in. None is good."""
    folders = {path: printable(path.relative_to(base).parts[0]) for path in frames if path.parent != base}
    good = set(filter(is_good, folders.values()))
    own_name = base.resolve().name
    is_all_good = not good and is_good(own_name)  # good/ itself, with a folder for each run
    for path in (path for path in frames if is_all_good or folders.get(path) in good):
        if bad := next(filter(is_bad, path.relative_to(base).parts[:-1]), None):
            raise PickglassError(
                f"{path} lies among the good frames, but its folder {bad}/ says that it is faulty",
                "move that folder beside the good one, or rename it",
            )
    if is_all_good:
        return dict.fromkeys(frames)
    if not folders and is_bad(own_name):
        return dict.fromkeys(frames, printable(own_name))
    if folders and len(folders) < len(frames):
        raise PickglassError(
            f"{base} holds both images and folders of images, such as {next(iter(folders.values()))}/",
            "move the good frames into good/ and keep one folder beside it per kind of defect",
        )
    return {path: None if folders.get(path) in good else folders.get(path) for path in frames}


def _by_labels(
    base: Path,
    files: Sequence[Path],
    images: Sequence[Path],
    labels: LabelCollection,
    accept: Collection[str],
    split: str,
) -> tuple[list[Sample], list[str]]:
    """A frame that has no label is good, unless its folder or a mask says otherwise, or the labels list good frames."""
    frames = [frame for path in files for frame in _frames_of(Sample(path), split)]
    _check_frame_numbers(labels, files, frames)
    masks = match_masks(base, images, files)
    named = {label.kind for each in labels.frames.values() for label, _, _ in each.defects}
    folders = _folder_kinds(base, files, named)
    samples, drawn, unlabelled, unknown = [], {}, [], []
    for frame in frames:
        file = locate(frame.path)[0]
        own, mask = labels.frames.get(frame.path) or labels.frames.get(file), masks.get(file)
        kind = _main_kind(own, accept) if own else None
        if kind and own and file in folders and not folders[file]:
            raise PickglassError(
                f"{frame.path} lies among the good frames, but {own.defects[0][1]} marks a defect in it",
                "move it out of that folder, or remove the label",
            )
        kind = kind or folders.get(file) or (DEFECT if mask and marked_in(mask).any() else None)
        if not (kind or own or file in folders):
            if labels.lists_good or file in labels.unseen:
                unknown.append(frame.path)
                continue
            unlabelled.append(frame.path)
        if own and (sets := own.shapes(without=() if kind in accept else list(accept))):
            drawn[frame.path] = LabelMask(sets)
        samples.append(replace(frame, kind=kind, mask_path=mask if kind else None))
    drawn = oriented(drawn)
    faulty = sum(bool(sample.kind) for sample in samples)
    source = f"{' and '.join(labels.formats)} labels" if labels.formats else "masks"
    notes = [f"Read {source}: {faulty} of {len(samples)} frames have a defect."]
    if unlabelled:
        notes.append(f"Took frames with no label as good: {_some(unlabelled, base)}.")
    if unknown:
        notes.append(f"Left out {_some(unknown, base)}: the labels say neither good nor faulty.")
    if any(each.as_stored for each in drawn.values()):
        notes.append("The labels fit the photos as they are stored, so they were turned upright with them.")
    if not samples:
        raise PickglassError(
            f"the labels in {base} do not mark any frame as good or faulty", "label them, and export again"
        )
    return [replace(sample, labels=drawn.get(sample.path)) for sample in samples], notes


def _main_kind(labels: FrameLabels, accept: Collection[str]) -> str | None:
    counts = Counter(label.kind for label, _, _ in labels.defects)
    return min(counts, key=lambda kind: (kind in accept, is_bad(kind), -counts[kind], kind), default=None)


def _folder_kinds(base: Path, files: Sequence[Path], named: Collection[str]) -> dict[Path, str | None]:
    """For frames whose folder tells. Beside labels, a folder is more often a day or a lot than a kind."""

    def telling(folder: Path) -> list[str]:
        return [printable(name) for name in folder.relative_to(base).parts if not is_container(name)]

    names = {folder: telling(folder) for folder in {path.parent for path in files}}
    has_good = any(is_good(each[0]) for each in names.values() if each)
    kinds: dict[Path, str | None] = {}
    for folder, each in names.items():
        if bad := [name for name in each if is_bad(name) or name in named]:
            kinds[folder] = bad[-1]
        elif any(map(is_good, each)):
            kinds[folder] = None
        elif has_good and each and not is_label_folder(each[0]):
            kinds[folder] = each[0]
    return {path: kinds[path.parent] for path in files if path.parent in kinds}


def _frames_of(sample: Sample, split: str) -> Iterator[Sample]:
    """A video that breaks off stops teaching. In a test it ends with a frame that cannot be read, like a bad image."""
    if not is_video(sample.path):
        yield sample
        return
    keys, fault = survey(sample.path)
    if fault and split == "train":
        raise fault
    for number, is_key in enumerate([*keys, False] if fault else keys):
        yield Sample(frame_path(sample.path, number), sample.kind, is_key=is_key)


def _check_frame_numbers(labels: LabelCollection, files: Sequence[Path], frames: Sequence[Sample]) -> None:
    videos, paths = set(filter(is_video, files)), {frame.path for frame in frames}
    for path in labels.frames.keys() - paths - videos if videos else ():
        video, number = locate(path)
        if video in videos:
            raise PickglassError(
                f"there are labels for frame {number} of {video}, but the video is shorter", "count from 0"
            )


def _some(paths: Sequence[Path], base: Path) -> str:
    return some_of([path.relative_to(base).as_posix() for path in paths], _MOST_NAMED)


def _camera(folders: set[Path]) -> CameraSettings | None:
    paths = sorted(folder / CAMERA_FILE for folder in folders)
    found = {read_settings(path): path for path in paths if path.exists()}
    if len(found) > 1:
        first, second, *_ = found.values()
        raise PickglassError(f"{first} and {second} differ", "teach from frames captured with one camera setting")
    return next(iter(found), None)
