import shutil

import numpy as np
import pytest

from edge.errors import PickglassError
from edge.images import read_frame
from edge.inspection.verdict import Reason
from edge.line.messages import FrameRef
from edge.records.history import Filter
from edge.records.marks import Marks
from export.data.dataset import read_dataset
from tests.edge.records.feeding import FedUnit, config_in, picture


def marked(tmp_path, *outcomes):
    """Each is (reason, mark), and optionally the exposure that it shares with another lane."""
    config = config_in(tmp_path / "data", save_pass_every_s=0)
    with FedUnit(config) as unit:
        for part, (reason, _, *shared) in enumerate(outcomes, 1):
            unit.tell(reason, frame=FrameRef(0, part), at=float(*shared or [part]))
        unit.saved()
    for part, (_, mark, *_) in enumerate(outcomes, 1):
        Marks(config).set(part, mark)
    return Marks(config), unit.history


def test_marks_become_a_folder_that_teaching_reads(tmp_path):
    marks, _ = marked(tmp_path, (Reason.DEFECT, "good"), (None, "faulty"), (None, None), (Reason.BLACK, "good"))
    for name, source in marks.teaching_set("twill").items():
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tmp_path / "set" / name)
    dataset = read_dataset(tmp_path / "set")
    (good,), (faulty,) = dataset.good, dataset.faulty
    assert np.array_equal(read_frame(good.path), picture(1))
    assert np.array_equal(read_frame(faulty.path), picture(2))
    assert marks.teaching_set("another recipe") == {}


@pytest.mark.parametrize(
    ("beside", "taught"),
    [((None, None), ["good"]), ((Reason.DEFECT, None), []), ((None, "faulty"), ["faulty"]), ((None, "good"), ["good"])],
)
def test_a_frame_is_taught_as_good_only_if_all_its_lanes_are(tmp_path, beside, taught):
    marks, _ = marked(tmp_path, (None, "good", 50), (*beside, 50))
    assert [name.split("/")[0] for name in marks.teaching_set()] == taught


def test_a_mark_can_be_changed_and_cleared(tmp_path):
    marks, history = marked(tmp_path, (Reason.DEFECT, "good"))
    marks.set(1, "faulty")
    assert marks.all("twill", "faulty") == history.page(Filter(mark="faulty")) != []
    assert marks.all(mark="good") == []
    marks.set(1, None)
    assert marks.all() == history.page(Filter(mark="any")) == list(history.folder.marked.iterdir()) == []
    assert history.entry(1).frame.exists()


def test_only_a_stored_frame_can_be_marked(tmp_path):
    with FedUnit(config_in(tmp_path)) as unit:
        unit.tell()
    with pytest.raises(PickglassError, match="was not kept"):
        Marks(unit.config).set(1, "faulty")
    with pytest.raises(PickglassError, match="not in the history"):
        Marks(unit.config).set(2, "faulty")
