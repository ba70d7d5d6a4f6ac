import numpy as np
import pytest

from edge.errors import PickglassError
from edge.images import read_frame
from edge.inspection.verdict import Reason
from edge.records import recorder
from edge.records.history import Filter
from edge.records.marks import Marks
from edge.records.rolls import Rolls
from tests.edge.records.feeding import FedUnit, config_in, finding, picture, wait_for
from tests.edge.records.filling import fill

THIRD_MB = (333, 333, 3)


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def test_every_defect_is_saved_and_a_sample_of_the_rest(tmp_path):
    with FedUnit(config_in(tmp_path)) as unit:
        for at in (100.0, 101.0, 110.0):
            for reason in (None, Reason.DEFECT, Reason.BLACK):
                unit.tell(reason, framed=True, at=at)
        unit.saved()
    saved = unit.history.page(Filter(saved=True))
    assert [entry.part for entry in saved] == [9, 8, 7, 5, 3, 2, 1]
    for entry in saved:
        assert np.array_equal(read_frame(entry.frame), picture(entry.part))


def test_the_oldest_frames_make_room_but_never_a_marked_one(tmp_path):
    config = config_in(tmp_path, quota_mb=6)
    for run in ("before a restart", "after"):
        with FedUnit(config, run, THIRD_MB) as unit:
            unit.tell(Reason.DEFECT, framed=True, source=run)
            Marks(config).set(unit.saved().id, "faulty")
            for _ in range(25):
                unit.tell(Reason.DEFECT, framed=True)
            unit.saved()
        assert 3 < megabytes(tmp_path) <= 6
    kept = unit.history.page(Filter(saved=True))
    assert [entry.id for entry in kept] == [*range(52, 54 - len(kept), -1), 27, 1]
    assert all(entry.frame for entry in kept)
    assert np.array_equal(read_frame(kept[-1].frame), picture(1, THIRD_MB))


def test_passes_do_not_push_rejects_out(tmp_path):
    with FedUnit(config_in(tmp_path, quota_mb=6, save_pass_every_s=0), shape=THIRD_MB) as unit:
        for reason in [Reason.DEFECT] * 4 + [None] * 30:
            unit.tell(reason, framed=True)
        unit.saved()
    assert unit.history.totals(Filter(saved=True)).defective == 4
    assert megabytes(tmp_path) <= 6


def test_marks_cannot_take_the_whole_quota(tmp_path):
    config = config_in(tmp_path, quota_mb=20)
    with FedUnit(config, shape=(2000, 1000, 3)) as unit:
        for _ in range(2):
            unit.tell(Reason.DEFECT, framed=True)
        unit.saved()
    Marks(config).set(1, "good")
    with pytest.raises(PickglassError, match="raise quota_mb"):
        Marks(config).set(2, "good")


def test_old_outcomes_go_before_their_rolls_and_marks(tmp_path):
    roomy = config_in(tmp_path)
    with FedUnit(roomy) as unit:
        unit.tell(Reason.DEFECT, framed=True)
        Marks(roomy).set(unit.saved().id, "faulty")
    fill(roomy, 30_000, per_roll=3000, defect_rate=0.1)
    before = Rolls(roomy).report(5)
    with FedUnit(config_in(tmp_path, quota_mb=3)) as unit:
        wait_for(lambda: not unit.history.totals(Filter(roll=5)).total)
        unit.tell()
        unit.stored()
    history = unit.history
    assert megabytes(tmp_path) < 1.6
    assert 1000 < history.totals().total == len(list(history.entries())) < 16_000
    assert history.entry(1).mark == "faulty"
    assert history.entry(2) is None
    assert Rolls(roomy).report(1) is None
    assert Rolls(roomy).report(5) == before


def test_a_roll_that_nobody_ends_cannot_outgrow_the_quota(tmp_path):
    config = config_in(tmp_path, quota_mb=1)
    with FedUnit(config) as unit:
        wait_for(lambda: "records" in unit.warnings)
        Rolls(config).start(unit.send, "endless")
        for number in range(1000):
            unit.tell(findings=(finding(number),))
    newest = Rolls(config).current()
    assert newest.name == "endless (continued)"
    assert 0 < newest.defects < 1000


def test_frames_that_the_disk_cannot_take_are_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_FRAME_BYTES", 0)
    with FedUnit(config_in(tmp_path)) as unit:
        unit.tell(Reason.DEFECT, framed=True)
        unit.warning("records", "0 records and 1 frames have been lost")
        assert unit.stored().frame is None
