"""Tells masks from frames, and finds each frame's mask."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from edge.errors import PickglassError
from edge.images import Array, decode_image, list_folders, list_images
from export.data.names import folded, folders_above, is_mask_folder

_MASK_ENDING = re.compile(r"[-_](mask|gt)$", re.IGNORECASE)

Place = tuple[str, ...]


def is_mask(path: Path) -> bool:
    """`path` starts below the folder that the user gave."""
    return bool(_MASK_ENDING.search(path.stem)) or any(map(is_mask_folder, path.parts[:-1]))


def marked_in(mask_path: Path) -> Array:
    """Masks come as 0/1, as small class numbers, or as 0/255 with JPEG's ripples around the edge."""
    pixels = decode_image(mask_path)
    levels = pixels if pixels.ndim == 2 else np.maximum.reduce(cv2.split(pixels))
    highest = levels.max()
    return np.multiply(levels > (highest // 4 if highest > 127 else 0), 255, dtype=np.uint8)


def match_masks(base: Path, images: Sequence[Path], frames: Sequence[Path]) -> dict[Path, Path]:
    """The mask of each of `frames` that has one. `images` are all the files under `base`.

    A mask has its frame's name, and lies beside it or in a folder of masks at any level above it.
    """
    masks = _masks_outside(base) | {
        _place(path.relative_to(base)): path for path in images if is_mask(path.relative_to(base))
    }
    owners: dict[Path, Path] = {}
    for frame in frames:
        *folders, name = _place(frame.relative_to(base))
        places = ((*folders[:depth], name) for depth in range(len(folders), -1, -1))
        mask = next((masks[place] for place in places if place in masks), None)
        if mask and owners.setdefault(mask, frame) != frame:
            raise PickglassError(
                f"mask {mask} could belong to {owners[mask]} or to {frame}", "put each mask beside its frame"
            )
    return {frame: mask for mask, frame in owners.items()}


def _masks_outside(base: Path) -> dict[Place, Path]:
    """The folder of masks lies beside images/, or in the MVTec layout beside train/ and test/."""
    real = base.resolve()
    parents = [parent for parent in folders_above(real) if os.access(parent, os.R_OK)]
    homes = [folder for parent in parents for folder in list_folders(parent) if is_mask_folder(folder.name)]
    masks = {_place(path.relative_to(home)): path for home in homes for path in list_images(home, deep=True)}
    return {place[1:] if place[0] == real.name.lower() else place: path for place, path in masks.items()}


def _place(path: Path) -> Place:
    """What a frame's path and its mask's have in common."""
    folders = [name for name in path.parts[:-1] if not is_mask_folder(name)]
    return tuple(folded(name) for name in (*folders, _MASK_ENDING.sub("", path.stem)))
