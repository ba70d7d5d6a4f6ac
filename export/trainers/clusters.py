"""Sums up many patches in a few, without losing the rare ones."""

import numpy as np
from scipy import sparse

from edge.images import Array

_MOST_CANDIDATES = 8_000
_SKETCH = 48  # dimensions that are enough to tell far from near


def clusters(patches: Array, most: int) -> tuple[Array, Array]:
    """The centres, and the index of each patch's own. They are chosen farthest first, then moved to their means."""
    candidates = patches[:_MOST_CANDIDATES]
    sketch = np.random.default_rng(0).standard_normal((_SKETCH, patches.shape[1]), np.float32) @ candidates.T
    lengths, distances, chosen = np.square(sketch).sum(axis=0), np.full(len(candidates), np.inf, np.float32), [0]
    for _ in range(min(most, len(patches) // 2) - 1):
        np.minimum(distances, lengths + lengths[chosen[-1]] - 2 * sketch[:, chosen[-1]] @ sketch, out=distances)
        chosen.append(int(distances.argmax()))
    _, nearest, counts = np.unique(_nearest(patches, candidates[chosen]), return_inverse=True, return_counts=True)
    members = sparse.csr_array((np.ones(len(patches), np.float32), (nearest, np.arange(len(patches)))))
    return np.asarray(members @ patches / counts[:, None], np.float32), nearest


def _nearest(patches: Array, centres: Array) -> Array:
    halves = np.square(centres).sum(axis=1) / 2
    batches = np.array_split(patches, len(patches) // 512 + 1)
    return np.concatenate([(batch @ centres.T - halves).argmax(axis=1) for batch in batches])
