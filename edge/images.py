"""Image files in, frames out. A frame is uint8: (height, width) grey or (height, width, 3) in B, G, R order."""

import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge import MAX_IMAGE_PIXELS
from edge.errors import PickglassError
from edge.files import write_whole

Array = NDArray[Any]

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
SIZE_TOLERANCE = 0.03


def list_images(folder: Path, *, deep: bool = False) -> list[Path]:
    """The image files of a folder, counted as people count (frame2 before frame10), without hidden files."""
    found = [
        path
        for path in folder.glob("**/*" if deep else "*")
        if path.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    ]
    return sorted(found, key=lambda path: (re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)), path))


def decode_image(path: Path) -> Array:
    """The file's pixels at their stored depth, turned upright, without alpha."""
    try:
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except OSError as error:
        raise PickglassError(f"cannot read {path}: {error.strerror}; check the path") from error
    except cv2.error:
        pixels = None
    if pixels is None:
        raise PickglassError(
            f"cannot read {path}: it is damaged, not an image, or over {MAX_IMAGE_PIXELS // 10**6} megapixels; "
            "replace or remove it"
        )
    return pixels


def read_frame(path: Path) -> Array:
    pixels = decode_image(path)
    if pixels.dtype == np.uint16:
        # Machine-vision cameras store 12 bits in 16. A true 16-bit frame that dark would be black.
        return (pixels >> (4 if pixels.max() < 4096 else 8)).astype(np.uint8)
    if pixels.dtype != np.uint8:
        raise PickglassError(f"cannot read {path}: its pixels are {pixels.dtype}; save it with 8 or 16 bits")
    return pixels


def write_image(path: Path, image: Array) -> None:
    write_whole(path, cv2.imencode(path.suffix, image)[1].tobytes())


def to_grey(frame: Array) -> Array:
    return frame if frame.ndim == 2 else cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)


def to_colour(frame: Array) -> Array:
    return frame if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)


def size_of(image: Array) -> tuple[int, int]:
    """(width, height), the order that OpenCV takes."""
    return image.shape[1], image.shape[0]


def is_near_size(size: tuple[int, int], taught: tuple[int, int]) -> bool:
    return all(abs(have - want) <= SIZE_TOLERANCE * want for have, want in zip(size, taught, strict=True))


def resize(image: Array, size: tuple[int, int]) -> Array:
    """Halve by averaging while that fits, then interpolate: close to area resampling, at a fraction of its cost.

    Both steps give the same pixels on ARM as on x86, which OpenCV's plain INTER_LINEAR does not.
    """
    while size_of(image) != size:
        width, height = size_of(image)
        step = (width // 2, height // 2) if width >= 2 * size[0] and height >= 2 * size[1] else size
        is_half = (width, height) == (2 * step[0], 2 * step[1])
        image = cv2.resize(image, step, interpolation=cv2.INTER_AREA if is_half else cv2.INTER_LINEAR_EXACT)
    return image
