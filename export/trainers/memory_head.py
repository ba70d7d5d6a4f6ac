"""Learns from faulty frames what their defects look like, with masks or without.

Each frame gives one direction: the way in which its defect differs from the nearest good patch, discounted by the ways
in which good patches do. Its defect is taken to be its oddest patches, inside the mask if there is one. They are chosen
again with the help of the other frames' directions.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.graph import Graph
from export.trainers.memory import Head, Memory

_ROUNDS = 3
_PATCHES_PER_DEFECT = 3
_ODD_GOOD_PATCHES = 2000
_SAY = 0.5  # the head's spread on good frames, against that of the distance


def fit_head(memory: Memory, good: Sequence[Array], faulty: Sequence[Array], marked: Array) -> Head:
    """`good` and `faulty` are the backbone's outputs. `marked` says in which patches each defect may lie."""
    heat, residuals = _measure(memory, good, faulty)
    (good_heat, faulty_heat), (sound, defective) = (np.split(each, [len(good)]) for each in (heat, residuals))
    rows = sound.reshape(-1, sound.shape[2])
    odd = rows[np.argsort(-good_heat.ravel())[:_ODD_GOOD_PATCHES]]
    centre, covariance = odd.mean(axis=0), np.cov(np.vstack([odd, rows[::10]]).T)
    whitening = np.linalg.inv(covariance + covariance.diagonal().mean() * np.eye(len(covariance))).astype(np.float32)
    spread, oddness = _spread(good_heat), faulty_heat
    for _ in range(_ROUNDS):
        oddest = np.argsort(-np.where(marked, oddness, -np.inf), axis=1)[:, :_PATCHES_PER_DEFECT]
        defects = [
            frame[places[mask[places]]].mean(axis=0)
            for frame, places, mask in zip(defective, oddest, marked, strict=True)
        ]
        directions = (np.array(defects) - centre) @ whitening
        shared = directions.mean(axis=0)
        others = (len(defects) * shared - directions) / max(len(defects) - 1, 1)
        likeness = _blurred(np.einsum("fpc,fc->fp", defective, others), memory)
        oddness = faulty_heat + spread / _spread(_blurred(sound @ shared, memory)) * likeness
    weights = directions.T / np.sqrt(np.sum(directions @ covariance * directions, axis=1) + 1e-12).astype(np.float32)
    likeness = _blurred(np.maximum((sound @ weights - centre @ weights).max(axis=2), 0), memory)
    gain = _SAY * spread / _spread(likeness)
    return Head(gain * weights, -gain * centre @ weights, gain * float(np.median(likeness.max(axis=1))))


def _measure(memory: Memory, good: Sequence[Array], faulty: Sequence[Array]) -> tuple[Array, Array]:
    """Each frame's map and residuals. A good frame must look new too, so it is not compared with its own patches."""
    graph, size = Graph(memory.teaching_graph()), len(memory.kept)
    free = np.zeros(size, np.float32)
    uses = np.array([np.bincount(graph(frame, free)[2], minlength=size) for frame in good])
    own = (uses > 0) & (uses * min(4, len(good)) > uses.sum(axis=0))
    frames, bans = [*good, *faulty], [*(own * np.float32(1e6)), *[free] * len(faulty)]
    heat = np.empty((len(frames), len(good[0])), np.float32)
    residuals = np.empty((*heat.shape, memory.kept.shape[1]), np.float32)
    for index, (frame, ban) in enumerate(zip(frames, bans, strict=True)):
        grid, residuals[index], _ = graph(frame, ban)
        heat[index] = grid.ravel()
    return heat, residuals


def _spread(maps: Array) -> float:
    """Of their peaks. A few frames may agree by chance, so it is never taken for less than a small share of them."""
    peaks = maps.max(axis=1)
    return max(float(peaks.std()), 0.03 * abs(float(peaks.mean())), 1e-6)


def _blurred(maps: Array, memory: Memory) -> Array:
    grids = maps.reshape(-1, *memory.grid[::-1])
    return np.array([cv2.GaussianBlur(grid, (0, 0), memory.tuning.blur).ravel() for grid in grids])
