"""HEIC and AVIF, as phones save them. Their decoders come with the export extra, and not with the board's install."""

import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from edge import MAX_IMAGE_PIXELS
from edge.errors import PickglassError

if TYPE_CHECKING:
    from PIL.Image import Image


def open_photo(path: Path, content: bytes | None = None) -> "Image":
    """Reads only the header."""
    try:
        from PIL import Image
        from pillow_heif import register_heif_opener
    except ModuleNotFoundError as error:
        raise PickglassError(
            f"cannot read {path}: such photos need the export extra",
            "save it as PNG or JPEG, or in the pickglass source folder run: pip install '.[export]'",
        ) from error
    register_heif_opener()
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # the limit here is lower, and is an error
    return Image.open(path if content is None else io.BytesIO(content))


def decode_photo(path: Path, content: bytes) -> NDArray[Any] | None:
    """Upright, with 8 bits, in B, G, R order. None if it is damaged or too large."""
    try:
        with open_photo(path, content) as photo:
            from PIL.ImageOps import exif_transpose

            if photo.width * photo.height > MAX_IMAGE_PIXELS:
                return None
            upright = exif_transpose(photo)
            if upright.mode == "I;16":  # grey of 10 or 12 bits, which `convert` would clip
                return np.asarray(np.asarray(upright) >> 8, np.uint8)
            return np.ascontiguousarray(np.asarray(upright.convert("RGB"))[..., ::-1])
    except (PickglassError, MemoryError):
        raise
    except Exception:  # the decoders' errors share no narrower base
        return None
