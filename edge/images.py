"""Image files in, frames out. A frame is uint8: (height, width) grey or (height, width, 3) in B, G, R order."""

import base64
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from edge import MAX_IMAGE_PIXELS
from edge.errors import PickglassError
from edge.files import write_whole
from edge.photos import decode_photo

Array = NDArray[Any]

PHONE_SUFFIXES = {".heic", ".heif", ".hif", ".avif"}
_MANY_PAGES = {".tif", ".tiff", ".gif"}
SUFFIXES = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".webp", ".pgm", ".ppm"} | _MANY_PAGES | PHONE_SUFFIXES
# Pictures of these kinds are listed too, so that one which cannot be decoded is named and never passed over.
SUFFIXES |= {".jxl", ".jp2", ".j2k", ".jpe", ".mpo", ".pnm", ".pbm", ".pam", ".pfm", ".dib", ".tga", ".pcx", ".psd"}
SUFFIXES |= {".exr", ".hdr", ".dcm", ".raw", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2"}
SIZE_TOLERANCE = 0.03
_MAX_FILE_BYTES = 9 * MAX_IMAGE_PIXELS  # four 16-bit channels, uncompressed, and room for the rest
# What operating systems and file servers keep among people's files. Some of it holds thumbnails.
_CLUTTER = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")


def list_images(folder: Path, *, deep: bool = False) -> list[Path]:
    return list_files(folder, SUFFIXES, deep=deep)


def list_files(folder: Path, suffixes: Collection[str], *, deep: bool = False) -> list[Path]:
    """Counted as people count (frame2 before frame10). A missing folder has none."""
    found = _files_in(folder, suffixes, deep, ()) if folder.is_dir() else ()
    return sorted(found, key=lambda path: (re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)), path))


def list_folders(parent: Path) -> list[Path]:
    return sorted(parent / entry.name for entry in _entries(parent) if entry.is_dir())


def _files_in(folder: Path, suffixes: Collection[str], deep: bool, above: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # a link back to a folder that is being listed
        return
    for entry in _entries(folder):
        path = folder / entry.name
        if not entry.is_dir():
            if path.suffix.lower() in suffixes:
                yield path
        elif deep:
            yield from _files_in(path, suffixes, deep, (*above, real))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    """Unlike `glob`, this does not pass over a folder that it may not read: its frames would go uninspected."""
    try:
        return [entry for entry in os.scandir(folder) if not entry.name.startswith(_CLUTTER)]
    except OSError as error:
        raise PickglassError(f"cannot read {folder}: {error.strerror}", "check the path and its permissions") from error


def decode_image(path: Path) -> Array:
    """The file's pixels at their stored depth, turned upright, without alpha."""
    try:
        content = np.fromfile(path, np.uint8, 0 if path.stat().st_size > _MAX_FILE_BYTES else -1)
        pixels = _decode(path, content)
    except OSError as error:
        cause = error.strerror or "it is not a file"
        raise PickglassError(f"cannot read {path}: {cause}", "check the path and its permissions") from error
    except (cv2.error, ValueError, msgspec.MsgspecError):
        pixels = None
    if pixels is None:
        raise PickglassError(
            f"cannot read {path}: it is damaged, not an image, or over {MAX_IMAGE_PIXELS // 10**6} megapixels",
            "replace it with a PNG, JPEG or TIFF file, or remove it",
        )
    if pixels.dtype not in (np.uint8, np.uint16):
        raise PickglassError(f"cannot read {path}: its pixels are {pixels.dtype}", "save it with 8 or 16 bits")
    return pixels


def _decode(path: Path, content: Array) -> Array | None:
    suffix, flags = path.suffix.lower(), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    if suffix in PHONE_SUFFIXES:
        return decode_photo(path, content.tobytes())
    if suffix == ".json":  # LabelMe keeps a copy of the picture with its labels
        copy = msgspec.json.decode(content.data, type=_WithPicture).picture
        content = np.frombuffer(base64.b64decode(copy), np.uint8)
    if suffix not in _MANY_PAGES:
        return cv2.imdecode(content, flags)
    pages = cv2.imdecodemulti(content, flags, range=(0, 2))[1]
    if len(pages) > 1 and size_of(pages[1]) == size_of(pages[0]):  # a smaller one is a preview
        raise PickglassError(f"cannot read {path}: it holds several pictures", "save each as a file of its own")
    return pages[0] if pages else None


class _WithPicture(msgspec.Struct):
    picture: str = msgspec.field(name="imageData")


def read_frame(path: Path, bits: int | None = None) -> Array:
    """`bits` is the depth that a recipe holds for 16-bit files. Without it, 12 or 16 is told from the file itself."""
    pixels = decode_image(path)
    if pixels.dtype == np.uint8:
        return pixels
    if bits in (None, 8):
        is_shallow = depth_of(pixels) <= 12
        if bits and is_shallow:
            raise PickglassError(
                f"cannot read {path}: it is very dark or uses only some of its 16 bits, and the recipe was taught "
                "on 8-bit files",
                "check the light, or teach with --bits",
            )
        bits = 12 if is_shallow else 16
    assert bits
    frame: Array = (np.minimum(pixels, 2**bits - 1) >> (bits - 8)).astype(np.uint8)
    return frame


def depth_of(pixels: Array) -> int:
    """The fewest bits, of those that cameras use, that hold all but a few hot pixels."""
    sample = pixels.ravel()[:: pixels.size // 50_000 | 1]
    brightest = int(np.quantile(sample, 0.999, method="lower"))
    return next(bits for bits in (8, 10, 12, 14, 16) if brightest < 2**bits)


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
