"""A batch's heat map: how many defects lay on each place of the part, drawn on the part's own picture."""

from collections.abc import Iterable

import cv2
import numpy as np

from edge.images import Array, size_of
from edge.panel.pictures import jpeg, tinted
from edge.records.rows import Flaw

_CELLS = 160  # along the frame's longer side


def count_defects(flaws: Iterable[Flaw], digest: str, size: tuple[int, int]) -> Array:
    """A grid over the frame. Each box grows by a cell, so that a small defect shows."""
    scale = _CELLS / max(size)
    counts = np.zeros((round(size[1] * scale) or 1, round(size[0] * scale) or 1), np.int32)
    for flaw in flaws:
        if (box := flaw.on_part) and box.digest == digest and not flaw.accepted:
            rows = _cells(box.top * scale, box.bottom * scale, counts.shape[0])
            cells = counts[rows, _cells(box.left * scale, box.right * scale, counts.shape[1])]
            shape = np.unpackbits(np.frombuffer(box.shape.to_bytes(8), np.uint8)).reshape(8, 8)
            cells += cv2.resize(shape, size_of(cells), interpolation=cv2.INTER_NEAREST_EXACT) > 0
    return counts


def draw_counts(picture: bytes, counts: Array) -> bytes:
    """Yellow is one defect, and red the most."""
    part = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR)
    assert part is not None
    counts = cv2.resize(counts.astype(np.float32), size_of(part), interpolation=cv2.INTER_NEAREST)
    share = (counts - 1) / (counts.max() - 1) if counts.max() > 1 else counts
    return jpeg(tinted(part, share, np.where(counts > 0, 0.45 + 0.3 * share, 0)))


def _cells(start: float, end: float, count: int) -> slice:
    return slice(min(max(int(start) - 1, 0), count - 1), max(int(end) + 2, 1))
