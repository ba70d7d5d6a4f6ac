"""A PLC, a broker and a scraper around a whole running unit."""

from contextlib import closing

import numpy as np

from edge.images import read_frame
from edge.recipe.archive import load_recipe
from edge.recipe.store import RecipeStore
from edge.records.rolls import Rolls
from tests.edge.links.peers import HOST, Broker, Plc, free_port, payloads, scrape
from tests.edge.records.feeding import wait_for
from tests.edge.runtime.live import LiveUnit, make_product, settings_for

DONE, REFUSED = 2, 3
LINE_STOP = 0b1000


def ask(plc, address, value=1):
    assert plc.write(address, value) == ""
    answer = wait_for(lambda: set(plc.read(address + 10)) & {DONE, REFUSED}).pop()
    plc.write(address, 0)
    return answer


def result_of_a_trigger(plc):
    assert ask(plc, 100) == DONE
    (part,) = plc.read(113, table="4:int")
    wait_for(lambda: plc.read(10, table="4:int") == [part])
    return plc.read(200 + 4 * part, 4)[1:]


def test_a_plc_runs_a_batch_while_the_broker_comes_and_goes(tmp_path):
    plc, metrics, product = Plc(), free_port(), make_product(tmp_path)
    for number in (0, 1, 5, 6, 7, 8, 9):  # leaves a good part, a bad one and a good one
        (product / "frames" / f"{number}.png").unlink()
    links = {"modbus": {"port": plc.port, "control": True}, "metrics": {"port": metrics}}
    line = {"trigger": {"source": "software"}, "line_stop": {"pin": 7, "rejects": 1, "within": 1}}
    line |= {"gate": None, "budget_ms": 3000}
    with Broker(tmp_path) as broker:
        heard = broker.subscribe()
        links["mqtt"] = {"host": HOST, "port": broker.port, "tls": False}
        with closing(LiveUnit(tmp_path, settings_for(product, **links, **line))) as unit:
            wait_for(lambda: plc.read(1) == [3] and payloads(heard, "state"), 90)
            (heartbeat,) = plc.read(3)
            number = Rolls(unit.config).start(unit.send, "batch 1").id
            assert result_of_a_trigger(plc) == [1, 1, 0]
            broker.stop()
            unit.until_warning("mqtt")
            assert result_of_a_trigger(plc) == [2, 2, 1]
            wait_for(lambda: plc.read(2)[0] & LINE_STOP)
            broker.start()
            assert ask(plc, 101) == DONE
            wait_for(lambda: not plc.read(2)[0] & LINE_STOP)

            revised = load_recipe(product / "cloth.recipe").revised("less keen", sensitivity=0.45)
            other = RecipeStore(unit.config.data).add("other", revised)
            assert ask(plc, 102, 99) == REFUSED
            assert ask(plc, 102, other.number) == DONE
            wait_for(lambda: plc.read(4) == [other.number])
            assert result_of_a_trigger(plc) == [3, 1, 0]
            wait_for(lambda: plc.read(20, 3, table="4:int") == [3, 2, 1] and plc.read(3) != [heartbeat])
            assert scrape(metrics)["pickglass_rejected_total", "defect"] == 1
            batch = Rolls(unit.config).end(unit.send, number)
            unit.until(lambda status: "mqtt" not in [warning.kind for warning in status.warnings])
            entries = unit.stop()
        wait_for(lambda: payloads(heard, "state")[-1]["state"] == "stopped")
    results = {result["part"]: (result["verdict"], result["recipe"]) for result in payloads(heard, "result")}
    assert results == {1: ("pass", "cloth"), 2: ("reject", "cloth"), 3: ("pass", "other")}
    assert results == {entry.part: (entry.verdict, entry.recipe) for entry in entries}
    assert (len(unit.edges("pass")), len(unit.edges("reject"))) == (4, 2)
    assert (batch.totals.passed, batch.totals.defective, batch.totals.unjudged, batch.unrecorded) == (2, 1, 0, 0)
    assert any(each.is_blind for each in batch.interruptions) and not batch.complete  # the refused recipe
    assert np.array_equal(read_frame(entries[1].frame), read_frame(product / "frames" / "3.png"))
