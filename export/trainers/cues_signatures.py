"""Which way a kind of defect pushes this material's texture.

A window's distance from good texture looks in 32 directions at once. Looking in one known direction sees much
fainter defects, so `cues` learns the directions of three painted ones, and of each kind that the user marked.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.detectors.cues import CELL
from edge.inspection.prepare import PreparedFrame
from export.data.training_set import Example, TrainingSet
from export.trainers.frames import spread

_MOST_KINDS = 6
_EVERY = np.s_[10::23]  # a step that drifts through the cells
_PROBES = {
    "dark_speck": ("texture_1x1", (_EVERY, _EVERY), 2.0),
    "dark_row": ("texture_1x10", (_EVERY, slice(None)), 1.0),
    "dark_column": ("texture_10x1", (slice(None), _EVERY), 1.0),
}

Residual = Callable[[PreparedFrame], Array]  # a frame's texture less that of good frames: (channels, rows, columns)


@dataclass(frozen=True)
class Signature:
    window: str
    push: Array


def signatures(training_set: TrainingSet, residual: Residual) -> dict[str, Signature]:
    found = {}
    for name, (window, places, sigma) in _PROBES.items():
        if (
            training_set.registered and window == "texture_1x1"
        ):  # on a part, single cells say more about pose than specks
            continue
        probes = [_probe(prepared, places, sigma) for prepared in spread(training_set.good, 3)]
        found[name] = Signature(window, _push(probes, residual))
    marked = [
        example
        for example in training_set.faulty
        if example.mask is not None and example.kind not in training_set.accept
    ]
    for index, (kind, _) in enumerate(Counter(example.kind for example in marked).most_common(_MOST_KINDS)):
        examples = spread([example for example in marked if example.kind == kind], 40)
        found[f"like_kind_{index}"] = Signature("texture_3x3", _push(examples, residual))
    return found


def _probe(prepared: PreparedFrame, places: tuple[slice, slice], sigma: float) -> Example:
    marks = np.zeros(prepared.grey.shape, np.float32)
    marks[places] = 1
    depth: Array = cv2.GaussianBlur(marks, (0, 0), sigma)
    depth /= depth.max()
    image = (prepared.image * (1 - 0.35 * (depth if prepared.image.ndim == 2 else depth[..., None]))).astype(np.uint8)
    return Example(replace(prepared, image=image), "probe", (depth > 0.5).astype(np.uint8) * np.uint8(255))


def _push(examples: Sequence[Example], residual: Residual) -> Array:
    """Each example counts alike, however large its defect."""
    pushes = []
    for example in examples:
        assert example.mask is not None
        texture, valid = residual(example.prepared), example.prepared.valid
        rows, columns = texture.shape[1:]
        mask = example.mask if valid is None else example.mask & valid
        cover = mask[: rows * CELL, : columns * CELL].reshape(rows, CELL, columns, CELL).mean(axis=(1, 3)) ** 2
        pushes.append(np.tensordot(texture, cover) / max(cover.sum(), 1))
    return np.asarray(np.mean(pushes, axis=0))
