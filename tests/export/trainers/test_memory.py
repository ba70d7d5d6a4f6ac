"""The memory of good patches, on features that are made up so that the right answer is known."""

import numpy as np
import pytest

from edge.inspection.graph import Graph
from export.trainers.memory import Memory, Tuning, memory_graph
from export.trainers.memory_metric import fit_metric

GRID, PATCHES, FEATURES = (8, 8), 64, 12
TUNING = Tuning(size=32, steadying=1.0, place_weight=0.0, blur=0.01)


def heat(memories, patches):
    return Graph(memory_graph(memories))(np.asarray(patches, np.float32))[0].ravel()


def by_hand(random, count, tuning=TUNING):
    kept = random.normal(size=(count, FEATURES)).astype(np.float16).astype(np.float32)
    gains = random.uniform(0.5, 2, count).astype(np.float32)
    return Memory(GRID, tuning, np.eye(FEATURES), np.zeros((PATCHES, FEATURES)), kept, gains)


@pytest.mark.parametrize("count", [1, 3, 40])
def test_the_distance_is_that_of_a_ridge_fit_to_the_six_nearest(count):
    random = np.random.default_rng(count)
    memory, patches, expected = by_hand(random, count), random.normal(size=(PATCHES, FEATURES)), []
    for patch in patches:
        nearest, *others = np.argsort(np.linalg.norm(memory.kept - patch, axis=1))[:6]
        spans, residual = memory.kept[others] - memory.kept[nearest], patch - memory.kept[nearest]
        shares = np.linalg.solve(spans @ spans.T + 0.6 * np.eye(len(others)), spans @ residual)
        expected.append(memory.gains[nearest] * (np.sum((residual - shares @ spans) ** 2) + 0.6 * shares @ shares))
    assert heat([memory], patches) == pytest.approx(np.sqrt(expected), rel=1e-3)


def test_the_maps_of_two_memories_are_added_by_their_say():
    random = np.random.default_rng(0)
    first, second = by_hand(random, 20), by_hand(random, 20, Tuning(32, 1.0, 0.0, 0.01, say=0.5))
    one, other = random.normal(size=(2, PATCHES, FEATURES))
    both = heat([first, second], np.hstack([one, other]))
    assert both == pytest.approx(heat([first], one) + heat([second], other), rel=1e-4)


@pytest.mark.parametrize(("marked", "other"), [(0, 1), (1, 0)])
def test_a_feature_that_marks_change_counts_for_more(marked, other):
    random = np.random.default_rng(0)
    patches = random.normal(size=(2000, FEATURES)).astype(np.float32)
    changes = 0.1 * random.normal(size=(6, PATCHES, FEATURES)).astype(np.float32)
    changes[:, :10, marked] = 5
    weights = np.linalg.norm(fit_metric(patches, changes, 1.0), axis=1)
    assert weights[marked] > 1.5 * weights[other]
