from edge.inspection.overlay import LIMIT
from edge.records.frame_file import read_snapshot
from edge.records.history import Filter
from tests.edge.runtime.live import wait_for


def test_each_lane_has_its_own_score_and_a_saved_frame_has_its_map(start):
    unit = start(line={"lanes": 3, "travel": "left"}, signals={"pass": None, "reject": None})
    # The faulty frames' bar lies in the middle lane.
    [bad] = wait_for(lambda: unit.history.page(Filter(reason="defect", saved=True), limit=1))
    beside = wait_for(lambda: unit.history.entry(bad.id + 1)), unit.history.entry(bad.id - 1)
    assert bad.lane == 2 and all(lane.reason is None and 0 < lane.score < 1 for lane in beside)
    anomaly_map = read_snapshot(bad.frame).anomaly_map
    assert anomaly_map.shape == (30, 40) and anomaly_map[14].max() > LIMIT >= anomaly_map[:8].max()
