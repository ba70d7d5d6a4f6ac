import numpy as np

from edge.inspection.inspector import Inspector
from export.teaching.teach import Options, teach
from tests.surfaces import board, smooth_noise, stained, written


def with_heartwood(seed):
    """Bands along the grain that are as dark as a stain, and redder."""
    bands = smooth_noise(np.random.default_rng(seed), (224, 612), (2000, 120)).clip(0, 1.5)[..., None]
    return (board(seed) * (1 - bands * (0.3, 0.25, 0.15))).astype(np.uint8)


def test_a_wide_stain_is_told_from_the_woods_own_shading(tmp_path):
    recipe = teach(written(tmp_path, map(with_heartwood, range(7))), Options(["shading"], allow_blind=True))
    inspect = Inspector(recipe).inspect
    for frame in map(with_heartwood, range(20, 28)):
        assert inspect(frame).passed
        assert any(box.x < 300 < box.x + box.width for box in inspect(stained(frame, 0.5)).defects)
