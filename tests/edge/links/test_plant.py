"""A PLC, a broker and a scraper around a whole running unit."""

from edge.line.store import RecipeStore
from tests.edge.links.peers import HOST, Broker, Plc, free_port, payloads, scrape
from tests.edge.records.feeding import wait_for
from tests.edge.records.real_unit import RealUnit

DONE, REFUSED = 2, 3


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


def test_a_plc_runs_the_unit_while_the_broker_comes_and_goes(tmp_path):
    plc, metrics = Plc(), free_port()
    with Broker(tmp_path) as broker:
        heard = broker.subscribe()
        links = {
            "modbus": {"port": plc.port, "control": True},
            "mqtt": {"host": HOST, "port": broker.port, "tls": False},
            "metrics": {"port": metrics},
            "line_stop": {"pin": 7, "rejects": 1, "within": 1},
        }
        with RealUnit(tmp_path, **links) as unit:
            wait_for(lambda: plc.read(1) == [3] and payloads(heard, "state"))
            (heartbeat,) = plc.read(3)
            assert result_of_a_trigger(plc) == [1, 1, 0]
            broker.stop()
            wait_for(lambda: unit.warning("mqtt"))
            assert result_of_a_trigger(plc) == [2, 2, 1]
            wait_for(lambda: plc.read(2)[0] & 0b1000)
            broker.start()
            assert ask(plc, 101) == DONE
            wait_for(lambda: not plc.read(2)[0] & 0b1000)

            other = RecipeStore(unit.config.data).add("other", unit.recipe.revised("less keen", sensitivity=0.9))
            assert ask(plc, 102, 99) == REFUSED
            assert ask(plc, 102, other.number) == DONE
            wait_for(lambda: plc.read(4) == [other.number])
            assert result_of_a_trigger(plc) == [3, 1, 0]
            wait_for(lambda: plc.read(20, 3, table="4:int") == [3, 2, 1] and plc.read(3) != [heartbeat])
            assert scrape(metrics)["pickglass_rejected_total", "defect"] == 1
            wait_for(lambda: not unit.warning("mqtt"))
        wait_for(lambda: payloads(heard, "state")[-1]["state"] == "stopped")
    results = {result["part"]: (result["verdict"], result["recipe"]) for result in payloads(heard, "result")}
    assert results == {1: ("pass", "strip"), 2: ("reject", "strip"), 3: ("pass", "other")}
    assert [name for name in unit.pulses if name != "line stop"] == ["pass", "reject", "pass"]
