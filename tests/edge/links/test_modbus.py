import socket
import struct
import time

import pytest
from msgspec.structs import replace

from edge.config.schema import ModbusConfig
from edge.inspection.verdict import Reason
from edge.line.messages import Counts, Reply, Requests, Status, WriteRequests
from edge.links import registers
from tests.edge.links.peers import HOST, Plc, is_listening
from tests.edge.records.feeding import TWILL, FedUnit, config_in, finding, wait_for


@pytest.fixture
def plc():
    return Plc()


def unit_for(plc, folder, **settings):
    return FedUnit(config_in(folder, modbus=ModbusConfig(port=plc.port, **settings)))


def test_state_counters_and_results(plc, tmp_path):
    counts = Counts(outcomes=70_009, passed=70_000, rejected={"defect": 4, "late": 3, "black": 2}, defects=6)
    with unit_for(plc, tmp_path) as unit:
        recipe = replace(TWILL, name="x" + "é" * 20, number=7, revision=3)
        unit.tell_status(counts=counts, heartbeat=65_537, busy=True, position_mm=-12.0, recipe=recipe)
        unit.part = 70_015
        unit.tell()
        unit.tell(Reason.LATE, score=1e6)
        unit.tell(findings=(finding(), finding()), lane=2)
        unit.drain()
        assert plc.read(0, 6) == plc.read(0, 6, table="3") == [1, 3, 0b11, 1, 7, 3]
        assert plc.read(10, table="4:int") + plc.read(12, 6) == [70_018, 2, 1, 2, 2, 2000, 70]
        assert plc.read(20, 6, table="4:int") == [70_009, 70_000, 4, 5, 6, -12]
        assert struct.pack(">16H", *plc.read(40, 16)).rstrip(b"\0").decode() == "x" + "é" * 15
        assert plc.read(200 + 4 * (70_016 % 64), 8) == [1, 4480, 1, 0, 1, 4481, 3, 13]
        assert "Illegal data address" in plc.read(583, 2)
    assert not is_listening(plc.port)


def test_every_reason_has_a_code():
    assert set(registers.REASONS) == {None, *Reason}


def test_a_frozen_controller_does_not_read_as_ready(plc, tmp_path):
    with unit_for(plc, tmp_path) as unit:
        unit.tell_status(at=time.monotonic() - 3)
        unit.drain()
        assert plc.read(1, 2) == [0, 0]


def test_it_is_read_only_by_default(plc, tmp_path):
    with unit_for(plc, tmp_path) as unit:
        for refusal in (plc.write(100, 1), plc.write(100, 1, 1, 1), plc.write(100, 1, table="0")):
            assert "Illegal function" in refusal
        assert (plc.read(100, 3), unit.commands) == ([0, 0, 0], [])


def test_only_a_change_of_a_request_reaches_the_unit(plc, tmp_path):
    def answer(command):
        requests = Requests(command.values, (2, 0, 0), 65_540)
        unit.fields |= {"requests": requests, "serial": len(unit.commands)}
        return Reply(not command.first, status=None if command.first else Status(at=time.monotonic(), **unit.fields))

    with unit_for(plc, tmp_path, control=True) as unit:
        unit.answer = answer
        assert "Illegal data address" in plc.write(1, 3)
        assert "Illegal data address" in plc.write(102, 1, 1)
        for _ in range(2):
            assert plc.write(100, 1, 0, 0) == ""
        assert plc.read(110, 5) == [2, 0, 0, 1, 4]
        assert "busy" in plc.write(102, 6)
    assert unit.commands == [WriteRequests(0, (1, 0, 0)), WriteRequests(2, (6,))]


def test_a_taken_port_is_shown_and_tried_again(plc, tmp_path):
    with socket.create_server((HOST, plc.port)) as other, unit_for(plc, tmp_path) as unit:
        unit.warning("modbus", "cannot listen")
        unit.tell()
        unit.stored()
        other.close()
        wait_for(lambda: unit.warnings["modbus"] == "")
        assert plc.read(0) == [1]


def test_a_client_that_talks_nonsense_harms_no_other(plc, tmp_path):
    with unit_for(plc, tmp_path), socket.create_connection((HOST, plc.port)) as browser:
        browser.sendall(b"GET / HTTP/1.1\r\n\r\n" * 50)
        assert plc.read(1) == [3]
