"""Guards accuracy on the public sets. The bounds lie a little under the figures in docs/performance.md."""

import numpy as np
import pytest

from edge.images import list_images, read_frame
from edge.inspection.inspector import Inspector
from export.teaching.teach import Options, teach
from tests.benchmarks.accuracy import measure
from tests.surfaces import stained, written


def frames_of(folder):
    return [read_frame(path) for path in list_images(folder)]


@pytest.mark.parametrize(
    ("name", "options", "least_auroc", "least_caught"),
    [
        ("aitex/02", Options(), 0.985, 0.75),
        ("screw", Options(frames_per_second=30), 0.94, 0.6),
        ("transistor", Options(frames_per_second=30), 0.93, 0.45),
    ],
    ids=["cloth", "a part on a fast line", "a part that is taken for a web"],
)
def test_accuracy(data, name, options, least_auroc, least_caught):
    found = measure(data / name, options)
    assert found["AUROC"][0] >= least_auroc
    assert np.mean(found["caught"]) >= least_caught and np.mean(found["false rejects"]) <= 0.07


def test_three_frames_of_another_cloth_do_not_let_it_pass(data, tmp_path):
    own, other = (frames_of(data / "aitex" / name / "train/good") for name in ("02", "01"))
    inspect = Inspector(teach(written(tmp_path, [*own[:36], *other[:3]]), Options())).inspect
    assert sum(inspect(frame).passed for frame in other[3:23]) <= 2


def test_a_wide_stain_on_real_boards_is_rejected(data):
    inspect = Inspector(teach(data / "wood/train/good", Options(["shading", "cues"]))).inspect
    good = [frame for frame in frames_of(data / "wood/test/good")[:24] if inspect(frame).passed]
    assert len(good) >= 22 and sum(inspect(stained(frame, 0.5)).passed for frame in good) <= 1
