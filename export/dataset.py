"""Reads the layout of a folder of teaching or test frames."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge.cameras.settings_file import CAMERA_FILE, read_settings
from edge.errors import PickglassError
from edge.images import Array, decode_image, is_near_size, list_images, size_of
from edge.manifest import CameraSettings

GOOD_NAMES = {"good", "ok", "pass", "normal"}
MASK_FOLDER = "ground_truth"


@dataclass(frozen=True)
class Sample:
    """`kind` is None for a good frame."""

    path: Path
    kind: str | None = None
    mask_path: Path | None = None

    def read_mask(self, size: tuple[int, int]) -> Array | None:
        """255 on the defect. `size` is the frame's width and height."""
        if self.mask_path is None:
            return None
        pixels = decode_image(self.mask_path)
        levels = pixels if pixels.ndim == 2 else pixels.max(axis=2)
        if not is_near_size(size_of(levels), size):
            raise PickglassError(f"mask {self.mask_path} is not the size of {self.path}; draw it at the frame's size")
        # Masks come as 0/1, as small class numbers, or as 0/255 with JPEG's ripples around the edge.
        marked = levels > (levels.max() // 4 if levels.max() > 127 else 0)
        return cv2.resize(marked.astype(np.uint8) * np.uint8(255), size, interpolation=cv2.INTER_NEAREST)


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
    if not root.is_dir():
        raise PickglassError(f"{root} is not a folder; give the folder that holds the frames")
    splits = {folder.name.lower(): folder for folder in _folders(root) if folder.name.lower() in ("train", "test")}
    if splits and split not in splits:
        raise PickglassError(f"{root} has no {split}/ folder; add one, or give the folder that holds the frames")
    base = splits.get(split, root)
    folders = {folder: _frames(folder, deep=True) for folder in _folders(base) if folder.name.lower() != MASK_FOLDER}
    folders = {folder: paths for folder, paths in folders.items() if paths}
    loose = _frames(base, deep=False)
    if loose and folders:
        raise PickglassError(
            f"{base} holds both images and folders of images, such as {next(iter(folders)).name}/; "
            "move the good frames into good/ and keep one folder beside it per kind of defect"
        )
    good, faulty = [Sample(path) for path in loose], []
    for folder, paths in folders.items():
        if folder.name.lower() in GOOD_NAMES:
            good += map(Sample, paths)
        else:
            masks = _masks(root, folder)
            faulty += [Sample(path, folder.name, masks.get(path.stem)) for path in paths]
    if not good and not faulty:
        raise PickglassError(f"{base} holds no images; put PNG, JPEG, BMP, TIFF or WebP frames in it")
    return Dataset(good, faulty, _camera({root, base, *(sample.path.parent for sample in good)}))


def _folders(parent: Path) -> list[Path]:
    return sorted(path for path in parent.iterdir() if path.is_dir() and not path.name.startswith((".", "__")))


def _frames(folder: Path, *, deep: bool) -> list[Path]:
    return [path for path in list_images(folder, deep=deep) if not path.stem.lower().endswith("_mask")]


def _masks(root: Path, kind: Path) -> dict[str, Path]:
    """By frame stem. Masks lie in ground_truth/<kind>/, or beside their frames as <stem>_mask."""
    beside = [path for path in list_images(kind, deep=True) if path.stem.lower().endswith("_mask")]
    # Given a train/ or test/ folder itself, the masks are one level up.
    homes = [root, *([root.resolve().parent] if root.resolve().name.lower() in ("train", "test") else [])]
    apart = [path for home in homes for path in list_images(home / MASK_FOLDER / kind.name)]
    return {path.stem[:-5] if path.stem.lower().endswith("_mask") else path.stem: path for path in [*beside, *apart]}


def _camera(folders: set[Path]) -> CameraSettings | None:
    paths = sorted(folder / CAMERA_FILE for folder in folders)
    found = {read_settings(path): path for path in paths if path.exists()}
    if len(found) > 1:
        first, second, *_ = found.values()
        raise PickglassError(f"{first} and {second} differ; teach from frames captured with one camera setting")
    return next(iter(found), None)
