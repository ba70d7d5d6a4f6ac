"""A real unit whose processes, files and power fail. What was latched or asked for stands, and nothing acts twice."""

import os
import re
import shutil
import signal
import socket
import sys
import time
from contextlib import ExitStack

import pytest

from edge.line.messages import LoadRecipe, Reset, Trigger
from edge.recipe.archive import load_recipe
from edge.recipe.store import RecipeStore
from tests.edge.links.peers import HOST, Plc, free_port, is_listening
from tests.edge.runtime.live import DELAY_S, wait_for

LINE = {"trigger": {"source": "software"}, "workers": 2, "line": {"lanes": 2}, "budget_ms": 390}
LINE_STOP = {"pin": 7, "rejects": 1, "within": 1}


def quick_to_notice(folder):
    """An environment in which a silent process counts as hung after 2 s."""
    (folder / "sitecustomize.py").write_text(
        "import sys\nif 'run' in sys.orig_argv:\n    from edge.runtime import services\n    services.HUNG_S = 2\n"
    )
    return {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}


def test_held_requests_do_not_act_again_and_a_line_stop_stands(start):
    plc = Plc()
    changes = {**LINE, "line_stop": LINE_STOP, "modbus": {"port": plc.port, "control": True}}
    unit = start(**changes)
    wait_for(lambda: plc.write(100, 1, 1) == "")
    for _ in range(3):  # the fourth frame is faulty
        unit.send(Trigger()).check()
    unit.until_fault("line stop")
    results = wait_for(lambda: plc.read(10, table="4:int") == [8] and plc.read(204, 32))
    assert plc.read(18, 2) == plc.read(456 + 2 * 8, 2) == [1, 2], "each result names its recipe and revision"
    for role in ("recorder", "links"):
        unit.signal(role, signal.SIGKILL)
    unit.until(lambda status: status.counts.restarts == 2)
    wait_for(lambda: plc.write(100, 1, 1) == "")
    assert (plc.read(110, 2), plc.read(204, 32)) == ([2, 2], results)
    assert unit.status().line_stop and unit.status().counts.outcomes == 8
    unit.close()

    again = start("fault", **changes)
    wait_for(lambda: plc.write(100, 1, 1) == "")
    status = again.until(lambda status: status.workers)
    assert status.line_stop and not status.counts.outcomes and not status.busy
    again.until_level("line stop", True)
    assert plc.write(101, 0) == plc.write(101, 1) == ""
    again.until_state("ready")


def test_a_changeover_by_modbus_is_a_handshake(start):
    plc = Plc()
    unit = start(**LINE, modbus={"port": plc.port, "control": True})
    other = RecipeStore(unit.config.data).add("other", load_recipe(unit.config.recipe).revised("x", sensitivity=0.6))
    wait_for(lambda: plc.write(100, 1, 0, 9) == "")
    assert not plc.read(2)[0] & 1 and plc.read(6) == [9]
    wait_for(lambda: plc.read(112) == [3] and plc.read(12, 2) == [3, 15])
    assert unit.send(Reset()).ok and unit.status().state == "fault"
    assert "asked for recipe number 9" in unit.send(LoadRecipe(name="other")).cause
    wait_for(lambda: plc.write(100, 0, 0, other.number) == "" and plc.read(112) == [2])
    assert plc.read(1, 4)[::3] == [3, other.number] and not unit.edges("gate 1")


def test_idle_connections_do_not_lock_the_plc_out(start):
    plc = Plc()
    start(modbus={"port": plc.port})
    wait_for(lambda: is_listening(plc.port))
    with ExitStack() as idle:
        connections = [idle.enter_context(socket.create_connection((HOST, plc.port), 30)) for _ in range(150)]
        assert plc.read(0) == [1] and connections[0].recv(1) == b""


def test_each_process_that_hangs_is_replaced_and_no_record_is_lost(start, tmp_path):
    plc = Plc()
    unit = start(environment=quick_to_notice(tmp_path), modbus={"port": plc.port}, panel={"port": free_port()})
    wait_for(lambda: unit.entries() and is_listening(plc.port) and is_listening(unit.config.panel.port))
    time.sleep(1.2)  # until each has said that it is alive
    unit.signal("recorder", signal.SIGSTOP)
    heartbeat = plc.read(3)
    wait_for(lambda: plc.read(3) > heartbeat)
    hung = {pid for role in ("recorder", "links", "panel") for pid in unit.pids(role)}
    unit.signal("links", signal.SIGSTOP)
    unit.signal("panel", signal.SIGSTOP)
    status = unit.until(lambda status: status.counts.restarts >= 3)
    wait_for(
        lambda: not hung & set(unit.pids()) and plc.read(0) == [1] and unit.entries()[-1].part > status.counts.outcomes
    )
    parts, lost = [entry.part for entry in unit.entries()], unit.status().counts.lost_reports
    assert parts == sorted(set(parts)) and parts[-1] - len(parts) <= lost < 10  # only a commit that was under way


def test_what_cannot_be_recorded_by_the_stop_is_counted(start, tmp_path, capfd):
    (tmp_path / "pickglass-data").mkdir()
    (tmp_path / "pickglass-data/history").write_text("a file where the folder should be")
    unit = start()
    unit.until_warning("records")
    unit.process.terminate()
    assert unit.process.wait(60) == 0
    said = capfd.readouterr().out
    assert int(re.search(r"lost records: (\d+)", said)[1]) >= int(re.search(r"(\d+) outcomes:", said)[1]) > 0


def test_sigterm_waits_for_the_rejects_that_are_on_their_way(start):
    unit = start(**LINE | {"line": {}}, gate=[{"pin": 27, "delay_ms": 3 * DELAY_S * 1e3, "pulse_ms": 75}])
    unit.until_level("gate 1", False)
    wait_for(lambda: len(unit.edges("gate 1")) == 2)
    for _ in range(4):
        unit.send(Trigger()).check()
    unit.until(lambda status: status.counts.outcomes == 4)
    last = unit.stop()[-1]
    assert last.reason and unit.level("gate 1", last.at + 3 * DELAY_S + 0.06)
    assert unit.edges("ready")[-1] < unit.edges("gate 1")[-2]


@pytest.mark.parametrize("damage", ["index", "recipe", "named recipe", "state"])
def test_a_damaged_file_is_a_fault_with_the_panel_up_and_never_another_recipe(start, product, tmp_path, damage):
    named, data = shutil.copy(product / "cloth.recipe", tmp_path), tmp_path / "pickglass-data"
    store, lax = RecipeStore(data), load_recipe(product / "cloth.recipe")
    store.activate(store.add("cloth", lax), seed=True)
    store.activate(strict := store.add("strict", lax.revised("stricter", sensitivity=0.6)))
    paths = {"index": data / "recipes/index.json", "recipe": store.path(strict), "state": data / "state.json"}
    paths.get(damage, tmp_path / "cloth.recipe").write_bytes(b"{}")
    plc, state = Plc(), "fault" if damage == "state" else "no recipe"
    unit = start(state, recipe=named, panel={"port": free_port()}, modbus={"port": plc.port})
    wait_for(lambda: plc.read(2) in ([4], [4 | 16]))  # the fault bit, as the FAULT pin
    wait_for(lambda: is_listening(unit.config.panel.port))
    assert "damaged" in unit.status().faults[0].cause and not unit.edges("ready") and not unit.edges("gate 1")
    store.add("strict", lax.revised("stricter", sensitivity=0.6))
    unit.send(Reset() if damage == "state" else LoadRecipe(name="strict")).check()
    assert unit.until_state("ready").recipe.name == store.to_start_with(lax).name == "strict"
