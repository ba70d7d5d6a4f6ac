import pytest

from edge.cameras.simulated import SimulatedCamera
from edge.gpio.pins import Edge
from edge.inspection.verdict import Defect, Reason
from edge.line.messages import Finding, Outcome
from export.demo import line
from export.demo.tally import gate_was_on, tally


def outcome(frame, reason=None, *boxes):
    findings = tuple(Finding(1, Defect(*box, 2.0, "cues")) for box in boxes)
    return Outcome(part=frame, at=frame / line.FPS, reason=reason, score=1, findings=findings, source=str(frame))


def test_only_a_box_on_the_flaw_counts_and_lost_frames_hide_nothing(tmp_path):
    line.write_settings(tmp_path / "unit.toml", seed=1)
    camera = SimulatedCamera(line.one_roll(tmp_path / "unit.toml", 30).camera)
    outcomes = {frame: outcome(frame) for frame in range(30)}
    hit, beside, lost = tally(camera, list(outcomes.values())).planted
    clean = [frame for frame in outcomes if not camera.flaws(frame)]
    outcomes[hit.frame] = outcome(hit.frame, Reason.DEFECT, (hit.box.x, hit.box.y, 4, 4))
    outcomes[beside.frame] = outcome(beside.frame, Reason.DEFECT, (beside.box.x - 4, beside.box.y, 4, 4))
    del outcomes[lost.frame]
    outcomes[clean[0]] = outcome(clean[0], Reason.DEFECT, (0, 0, 9, 9))
    outcomes[clean[1]] = outcome(clean[1], Reason.LATE)

    counts = tally(camera, list(outcomes.values()))

    assert [seen.caught for seen in counts.planted] == [True, False, False]
    assert counts.planted[2].exposed_at == pytest.approx(lost.frame / line.FPS)
    assert (counts.falsely_rejected, counts.good_frames, counts.unjudged) == (1, len(clean) - 1, {"late": 1})


def test_the_gate_is_read_from_the_trace():
    trace = [Edge(1, "gate 1", 17, True), Edge(2, "gate 1", 17, False), Edge(2.5, "ready", 4, True)]
    assert [gate_was_on(trace, moment) for moment in (0.5, 1.5, 3)] == [False, True, False]
