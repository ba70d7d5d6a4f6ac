"""Which differences between patches count: those that marks make, and not those that good patches show anyway."""

import numpy as np
from scipy.linalg import eigh

from edge.images import Array
from export.trainers.clusters import clusters

_MOST_PATCHES = 6_000
_MARKED_SHARE = 1 / 8  # of a painted frame's patches
_DOUBT = 0.5  # added to the variances, as a share of their mean


def fit_metric(patches: Array, changes: Array, steadying: float) -> Array:
    """The matrix after which a usual patch lies 1 from its like. `changes` is (frames, patches, features)."""
    patches = patches[:_MOST_PATCHES]
    whitening = _whitening(patches, steadying)
    usual, changes = _residuals(patches @ whitening, 400), changes @ whitening
    lengths = np.linalg.norm(changes, axis=2, keepdims=True)
    is_marked = lengths >= np.quantile(lengths, 1 - _MARKED_SHARE, axis=1, keepdims=True)
    ratios, axes = eigh(_covariance((changes / (lengths + 1e-6))[is_marked[..., 0]]), _covariance(usual))
    # A real defect need not look like a painted one, so no direction may count for much more than the rest.
    weighing = (axes * np.sqrt(ratios / (1 + ratios))).astype(np.float32)
    return np.asarray(whitening @ weighing / np.sqrt(np.square(usual @ weighing).sum(axis=1).mean() + 1e-2))


def _whitening(patches: Array, steadying: float) -> Array:
    scale = 1 / (patches.std(axis=0) + 1e-3 * patches.std() + 1e-6)
    residuals = _residuals(patches * scale, 200)
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    variances = variances.clip(0) + 1e-4
    gains = 1 / (variances + steadying * variances.mean())
    return np.asarray(scale[:, None] * axes * np.sqrt(gains / (gains @ variances)), np.float32)


def _residuals(patches: Array, groups: int) -> Array:
    """How like patches differ."""
    centres, nearest = clusters(patches, groups)
    return np.asarray(patches - centres[nearest])


def _covariance(rows: Array) -> Array:
    products = rows.T @ rows
    return np.asarray((products / (products.diagonal().mean() + 1e-9) + _DOUBT * np.eye(len(products))) / (1 + _DOUBT))
