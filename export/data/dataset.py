"""Reads the layout of a folder of teaching or test frames."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge.cameras.settings_file import CAMERA_FILE, read_settings
from edge.errors import PickglassError
from edge.files import printable
from edge.images import Array, decode_image, is_near_size, list_folders, list_images, size_of
from edge.recipe.manifest import CameraSettings
from export.data.masks import SPLITS, is_mask, match_masks

# Not any name that starts so: "normal wear" and "good and bad" must never be taught as good.
_GOOD_NAME = re.compile(
    r"(good|ok|pass|passed|normal|defect.?free|no.?defects?)(.?(images|frames|parts|samples|run|lot|batch))?[\W\d_]*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Sample:
    """`kind` is None for a good frame."""

    path: Path
    kind: str | None = None
    mask_path: Path | None = None

    def read_mask(self, size: tuple[int, int]) -> Array | None:
        """255 on the defect; None without a mask, or if it marks nothing. `size` is the frame's width and height."""
        if self.mask_path is None:
            return None
        marked = _marked(self.mask_path)
        if not is_near_size(size_of(marked), size):
            raise PickglassError(f"mask {self.mask_path} is not the size of {self.path}", "draw it at the frame's size")
        return cv2.resize(marked, size, interpolation=cv2.INTER_NEAREST) if marked.any() else None


@dataclass(frozen=True)
class Dataset:
    good: list[Sample]
    faulty: list[Sample]
    camera: CameraSettings | None = None

    @property
    def kinds(self) -> list[str]:
        return sorted({sample.kind for sample in self.faulty if sample.kind})


def read_dataset(root: Path, split: str = "train") -> Dataset:
    """A plain folder of good frames, `good/` beside one folder per kind, or those inside `split` (MVTec)."""
    base = _base(root, split)
    images = list_images(base, deep=True)
    kinds = _kinds(base, [path for path in images if not is_mask(path.relative_to(base))])
    masks = match_masks(base, images, [path for path, kind in kinds.items() if kind or path.parent == base])
    good = [Sample(path) for path, kind in kinds.items() if not kind]
    faulty = [Sample(path, kind, masks.get(path)) for path, kind in kinds.items() if kind]
    data = Dataset(good, faulty, _camera({root, base, *(sample.path.parent for sample in good)}))
    for sample in good:
        if sample.path in masks and _marked(masks[sample.path]).any():
            raise PickglassError(
                f"{sample.path} would count as good, but {masks[sample.path].name} marks a defect in it",
                "give a folder that holds good/ beside one folder per kind of defect",
            )
    if faulty and not masks and len(images) > len(kinds):
        stray = next(path for path in images if path not in kinds)
        raise PickglassError(f"{stray} seems to be a mask, but no faulty frame has its name", "rename or remove it")
    if split == "train" and not good and not masks:
        raise PickglassError(
            f"{base} has no good/ folder and no masks, and any other folder, such as {data.kinds[0]}/, counts as "
            "a kind of defect",
            "put the good frames, or their folders, in good/",
        )
    return data


def _base(root: Path, split: str) -> Path:
    if not root.is_dir():
        raise PickglassError(f"{root} is not a folder", "give the folder that holds the frames")
    splits = {folder.name.lower(): folder for folder in list_folders(root) if folder.name.lower() in SPLITS}
    if splits and split not in splits:
        raise PickglassError(f"{root} has no {split}/ folder", "add one, or give the folder that holds the frames")
    return splits.get(split, root)


def _kinds(base: Path, frames: Sequence[Path]) -> dict[Path, str | None]:
    """Each frame's kind, from the folder of `base` that it lies in. None is good."""
    if not frames:
        raise PickglassError(f"{base} holds no images", "put PNG, JPEG, BMP, TIFF or WebP frames in it")
    folders = {path: printable(path.relative_to(base).parts[0]) for path in frames if path.parent != base}
    good = set(filter(_GOOD_NAME.fullmatch, folders.values()))
    if not good and _GOOD_NAME.fullmatch(base.resolve().name):  # good/ itself, with a folder for each run
        return dict.fromkeys(frames)
    if folders and len(folders) < len(frames):
        raise PickglassError(
            f"{base} holds both images and folders of images, such as {next(iter(folders.values()))}/",
            "move the good frames into good/ and keep one folder beside it per kind of defect",
        )
    return {path: None if folders.get(path) in good else folders.get(path) for path in frames}


def _marked(mask_path: Path) -> Array:
    """Masks come as 0/1, as small class numbers, or as 0/255 with JPEG's ripples around the edge."""
    pixels = decode_image(mask_path)
    levels = pixels if pixels.ndim == 2 else np.maximum.reduce(cv2.split(pixels))
    highest = levels.max()
    return np.multiply(levels > (highest // 4 if highest > 127 else 0), 255, dtype=np.uint8)


def _camera(folders: set[Path]) -> CameraSettings | None:
    paths = sorted(folder / CAMERA_FILE for folder in folders)
    found = {read_settings(path): path for path in paths if path.exists()}
    if len(found) > 1:
        first, second, *_ = found.values()
        raise PickglassError(f"{first} and {second} differ", "teach from frames captured with one camera setting")
    return next(iter(found), None)
