"""Learns from faulty frames what their defects look like, with masks or without.

A logistic regression weighs each patch and its difference from the nearest good one. A frame's defect is taken to be
its oddest patches, inside the mask if there is one, and they are chosen again as the regression improves.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from edge.images import Array
from edge.inspection.graph import Graph
from export.trainers.memory import Head, Memory

_ROUNDS = 3
_PATCHES_PER_DEFECT = 3
_GOOD_PATCHES = 1500  # the oddest so many, and as many again from all over
_TRUST = 2.0  # in the examples, against small weights
_SAY = 0.7  # the head's spread on good frames, against that of the distance
_FLOOR = 1.5  # spreads below its usual peak; a defect of another kind loses no more than this


def fit_head(memory: Memory, good: Sequence[Array], faulty: Sequence[Array], marked: Sequence[Array]) -> Head:
    """`good` and `faulty` are the backbone's outputs. `marked` says in which patches each defect may lie."""
    heat, evidence = _measure(memory, good, faulty)
    count, patches = len(good), heat.shape[1]
    scale = 1 / np.sqrt(np.square(evidence[:count, ::7], dtype=np.float32).sum(axis=2).mean())
    rows = evidence.reshape(-1, evidence.shape[2])
    spread = heat[:count].max(axis=1).std() + 0.02 * heat[:count].mean()
    everywhere = np.linspace(0, count * patches - 1, _GOOD_PATCHES).astype(int)
    sound, oddness = np.union1d(np.argsort(-heat[:count].ravel())[:_GOOD_PATCHES], everywhere), heat
    for _ in range(_ROUNDS):
        oddest = np.argsort(-np.where(marked, oddness[count:], -np.inf), axis=1)[:, :_PATCHES_PER_DEFECT]
        defects = (oddest + patches * np.arange(count, len(heat))[:, None])[
            np.take_along_axis(np.array(marked), oddest, 1)
        ]
        weights = scale * _regress(scale * rows[sound], scale * rows[defects])
        likeness = np.array([_blurred(frame @ weights, memory) for frame in evidence])
        peaks = likeness[:count].max(axis=1)
        gain = spread / (peaks.std() + 0.1)
        oddness = heat + gain * likeness
        sound = np.union1d(sound, np.argsort(-likeness[:count].ravel())[: _GOOD_PATCHES // 5])
    return Head(_SAY * gain * weights, float(_SAY * (_FLOOR * spread - gain * np.median(peaks))))


def _measure(memory: Memory, good: Sequence[Array], faulty: Sequence[Array]) -> tuple[Array, Array]:
    """Each frame's map and evidence. A good frame must look new too, so it is not compared with its own patches."""
    graph, size = Graph(memory.graph(for_teaching=True)), len(memory.kept)
    free = np.zeros(size, np.float32)
    uses = np.array([np.bincount(graph(frame, free)[2], minlength=size) for frame in good])
    own = (uses > 0) & (uses * min(4, len(good)) > uses.sum(axis=0))
    frames, bans = [*good, *faulty], [*(own * np.float32(1e6)), *[free] * len(faulty)]
    heat = np.empty((len(frames), len(good[0])), np.float32)
    evidence = np.empty((*heat.shape, 3 * memory.kept.shape[1]), np.float32)
    for index, (frame, ban) in enumerate(zip(frames, bans, strict=True)):
        grid, evidence[index], _ = graph(frame, ban)
        heat[index] = grid.ravel()
    return heat, evidence


def _regress(sound: Array, defects: Array) -> Array:
    """The weights of a logistic regression in which both classes count alike."""
    labels = np.repeat([0, 1], [len(sound), len(defects)])
    regression = LogisticRegression(C=_TRUST, class_weight="balanced", tol=1e-3, max_iter=500)
    return np.asarray(regression.fit(np.vstack([sound, defects]), labels).coef_[0], np.float32)


def _blurred(values: Array, memory: Memory) -> Array:
    grid = values.reshape(memory.grid[::-1])
    return cv2.GaussianBlur(grid, (0, 0), memory.tuning.blur).ravel()
