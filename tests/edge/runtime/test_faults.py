"""Faults of camera, sensors, workers and controller, injected into a real unit: pins, records and recovery."""

import os
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import onnx

from edge.line.messages import LoadRecipe, Reset, RollBack, SetInput, Trigger
from edge.recipe.archive import Recipe, load_recipe
from edge.recipe.store import RecipeStore
from tests.edge.runtime.live import DELAY_S, PULSE_S, children_of, wait_for


def assert_shut(unit):
    """Waits until the pins show a unit that rejects everything."""
    for name, level in (("ready", False), ("fault", True), ("gate 2", True), ("gate 1", False)):
        unit.until_level(name, level)


def faults_logged(unit):
    return {event.kind for event in unit.events() if event.level == "fault"}


def test_a_hung_camera_is_replaced_and_nothing_passes_meanwhile(start):
    unit = start()
    unit.until_passing()
    unit.signal("capture", signal.SIGSTOP)
    hung_at = time.monotonic()
    unit.until_fault("camera")
    back_at = unit.until_state("ready").at
    unit.until_passing()
    entries = unit.stop()

    unit.assert_only_good_parts_passed(entries)
    fell, rose = unit.edges("ready")[1:3]
    assert hung_at < fell < rose <= back_at + 0.1
    assert not [edge for edge in unit.edges("heartbeat") if fell + 0.01 < edge < rose - 0.01]
    assert unit.level("fault", (fell + rose) / 2) and unit.level("gate 2", (fell + rose) / 2 + DELAY_S)
    assert "dropped" in [entry.reason for entry in entries if hung_at < entry.at < fell]
    assert "camera" in faults_logged(unit)


def test_a_lost_camera_is_tried_until_it_is_back(start, product, tmp_path):
    frames = Path(shutil.copytree(product / "frames", tmp_path / "frames"))
    unit = start(camera={"path": str(frames)})
    frames.rename(tmp_path / "away")
    unit.signal("capture", signal.SIGKILL)
    unit.until(lambda status: status.counts.restarts >= 2)
    assert_shut(unit)
    (tmp_path / "away").rename(frames)
    unit.until_state("ready")
    unit.until_passing()
    unit.assert_only_good_parts_passed(unit.stop())
    assert "camera" in faults_logged(unit)


def test_hung_inference_is_late_and_its_worker_is_replaced(start):
    unit = start()
    hung = unit.pids("worker")
    unit.signal("worker", signal.SIGSTOP)
    unit.until(lambda status: status.counts.restarts and status.workers and status.last.passed)
    unit.until_state("ready")
    unit.until_passing()
    assert not set(hung) & set(unit.pids("worker"))
    entries = unit.stop()

    unit.assert_only_good_parts_passed(entries)
    late = [entry for entry in entries if entry.reason == "late"]
    assert len(late) >= 8 and all(unit.level("gate 2", entry.at + DELAY_S + PULSE_S / 2) for entry in late[:8])
    assert "workers" in faults_logged(unit) and len(unit.edges("ready")) >= 4


def test_a_worker_that_hangs_between_parts_is_replaced_before_the_next(start):
    unit = start(trigger={"source": "software"})
    unit.signal("worker", signal.SIGSTOP)
    unit.until(lambda status: status.counts.restarts)
    unit.until_state("ready")
    unit.send(Trigger()).check()
    assert unit.until(lambda status: status.last).last.passed and len(unit.edges("ready")) == 3


def test_a_dead_encoder_shuts_the_gates_until_reset(start, wheel):
    with wheel.turning():
        unit = start(
            **wheel.settings,
            gate=[{"pin": 17, "action": "pass", "delay_mm": 400}, {"pin": 27, "delay_mm": 400}],
        )
        unit.until_passing()
    unit.until_fault("encoder")  # the pictures go on changing
    assert_shut(unit)
    with wheel.turning():
        unit.until(lambda status: status.last.reason == "uninspected")
        assert_shut(unit)
        assert unit.send(Reset()).ok
        unit.until_state("ready")
        unit.until_passing()
        entries = unit.stop()
    assert [entry.start_mm for entry in entries[1:]] == [entry.end_mm for entry in entries[:-1]]
    assert "encoder" in faults_logged(unit)


def test_a_dead_trigger_shuts_the_gates_until_reset(start):
    unit = start(
        camera={"triggered": False}, trigger={"source": "pin", "pin": 4, "timeout_s": 1.5}, inputs={"reset": 22}
    )

    def press(pin):
        assert unit.send(SetInput(pin, True)).ok and unit.send(SetInput(pin, False)).ok

    unit.until_fault("trigger")
    assert_shut(unit)
    assert unit.status().counts.outcomes == 0 and not unit.edges("gate 1")
    press(22)
    wait_for(lambda: press(4) or time.sleep(0.1) or unit.edges("gate 1"))
    unit.until_state("ready")
    unit.assert_only_good_parts_passed(unit.stop())
    assert "trigger" in faults_logged(unit)


def test_a_controller_frozen_during_a_pass_pulse_stops_its_heartbeat_and_owns_up(start):
    unit = start(camera={"fps": 5}, gate=[{"pin": 17, "action": "pass", "delay_ms": 300, "pulse_ms": 190}])

    def freeze_while_open():
        unit.until_level("gate 1", True)
        unit.process.send_signal(signal.SIGSTOP)
        os.waitpid(unit.process.pid, os.WUNTRACED)
        return unit.level("gate 1", time.monotonic()) or unit.process.send_signal(signal.SIGCONT)

    wait_for(freeze_while_open)
    frozen_at = time.monotonic()
    time.sleep(2.8)  # the fault itself
    woken_at = time.monotonic()
    unit.process.send_signal(signal.SIGCONT)
    assert unit.until_fault("gate").counts.missed_pulses
    unit.until_level("fault", True)
    unit.send(Reset())
    unit.until_state("ready")
    unit.until_passing()
    entries = unit.stop()

    assert not [edge for edge in unit.edges("heartbeat") if frozen_at < edge < woken_at]
    first_after = next(edge for edge in unit.edges("gate 1") if edge > woken_at)
    assert not unit.level("gate 1", first_after), "the pulse ends, and no missed pulse is made up for"
    meanwhile = [entry.reason for entry in entries if frozen_at < entry.at < woken_at - 0.4]
    assert meanwhile and set(meanwhile) <= {"late", "dropped"}
    assert faults_logged(unit) == {"gate"} and "the controller was held up" in [event.text for event in unit.events()]
    assert "gate" in faults_logged(unit)


def test_a_restart_rejects_the_parts_in_flight_and_leaves_no_process_behind(start):
    first = start()
    first.until_passing()
    wait_for(first.entries)
    children = children_of(first.process.pid)
    first.process.kill()
    wait_for(lambda: not any(is_running(pid) for pid in children))
    before = len(first.entries())

    unit = start()
    unit.until_passing()
    entries = unit.stop()
    unit.assert_only_good_parts_passed(entries)
    held, released = unit.edges("gate 2")[:2]
    assert held < unit.edges("ready")[0] and released >= entries[0].at + DELAY_S - 1e-5
    assert unit.edges("gate 1")[0] >= released - 0.01
    assert len(unit.entries()) == before + len(entries)


def is_running(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


def test_sigterm_drops_every_output_and_records_every_part(start):
    unit = start()
    unit.until_passing()
    counted, children = unit.status().counts.outcomes, children_of(unit.process.pid)
    assert len(unit.stop()) >= counted
    assert unit.edges("ready") and not any(is_running(pid) for pid in children)


def test_a_swap_under_load_loses_no_frame_and_a_bad_recipe_changes_nothing(start):
    gates = [{"pin": 17, "action": "pass", "delay_ms": DELAY_S * 1e3, "pulse_ms": 10}]
    unit = start(workers=2, camera={"fps": 50}, gate=gates, budget_ms=DELAY_S * 1e3)
    store, old = RecipeStore(unit.config.data), load_recipe(unit.config.recipe)
    new = store.add("cloth", old.revised("a little keener", sensitivity=0.55))
    broken = store.add("broken", Recipe(old.manifest, dict.fromkeys(old.files, b"not a graph")))

    refusal = unit.send(LoadRecipe(name=broken.name))
    assert not refusal.ok and "will not load" in refusal.cause + refusal.cure
    assert unit.status().recipe.digest == store.active().digest == old.digest
    assert unit.send(LoadRecipe(digest=new.digest)).ok and store.active() == new
    unit.until_passing()
    assert len(wait_for(lambda: len(pids := unit.pids("worker")) == 2 and pids)) == unit.status().workers
    entries = unit.stop()

    unit.assert_only_good_parts_passed(entries)
    digests = [entry.digest for entry in entries if entry.digest]
    swap = digests.index(new.digest)
    assert set(digests[:swap]) == {old.digest} and set(digests[swap:]) == {new.digest}
    assert "late" not in [entry.reason for entry in entries] and faults_logged(unit) <= {"gate"}


def test_nan_rejects_with_its_own_reason_until_the_recipe_is_rolled_back(start):
    unit = start()
    recipe = load_recipe(unit.config.recipe)
    poisoned = Recipe(recipe.manifest, {name: with_nan(content) for name, content in recipe.files.items()})
    RecipeStore(unit.config.data).add("poisoned", poisoned)
    assert unit.send(LoadRecipe(name="poisoned")).ok
    assert "not a number" in unit.until_fault("picture").faults[0].cause
    unit.until_level("ready", False)
    assert unit.send(RollBack()).ok
    unit.until_state("ready")
    unit.until_passing()
    entries = unit.stop()
    unit.assert_only_good_parts_passed(entries)
    assert {entry.reason for entry in entries if entry.recipe == "poisoned"} - {"late"} == {"not a number"}


def with_nan(content):
    model = onnx.load_from_string(content)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            tensor.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor) * np.nan, tensor.name))
    return model.SerializeToString()
