import subprocess
import sys

from msgspec.structs import replace

from edge.config.schema import Config, MetricsConfig, RecordsConfig
from edge.line.messages import Counts, Latency
from edge.line.problems import Problem, ProblemKind
from tests.edge.links.peers import free_port, is_listening, scrape
from tests.edge.records.feeding import TWILL, FedUnit, config_in, wait_for


def test_a_scrape_gives_the_status_and_names_stay_text(tmp_path):
    port, name = free_port(), 'a"} 1\n<script>\\'
    with FedUnit(config_in(tmp_path, name=name, metrics=MetricsConfig(port=port))) as unit:
        unit.tell_status(
            state="fault",
            faults=(Problem(ProblemKind.CAMERA, "no frames", "check the cable"),),
            recipe=replace(TWILL, name="=1+1"),
            counts=Counts(passed=9, rejected={"late": 2}, uninspected_mm=1500, lost_reports=3),
            latency=Latency(100, p99_ms=40),
        )
        unit.drain()
        wait_for(lambda: ("pickglass_lost_total", "frames") in scrape(port))
        samples = scrape(port)
    expected = {
        ("pickglass_info", "=1+1", "1", name): 1,
        ("pickglass_state", "fault"): 1,
        ("pickglass_state", "ready"): 0,
        ("pickglass_faults", "camera"): 1,
        ("pickglass_passed_total",): 9,
        ("pickglass_rejected_total", "late"): 2,
        ("pickglass_rejected_total", "defect"): 0,
        ("pickglass_uninspected_meters_total",): 1.5,
        ("pickglass_lost_total", "reports"): 3,
        ("pickglass_latency_seconds", "p99"): 0.04,
    }
    assert {key: samples.get(key) for key in expected} == expected
    assert not is_listening(port)


def test_links_work_with_records_off(tmp_path):
    metrics = MetricsConfig(port=free_port())
    with FedUnit(Config(data=tmp_path, records=RecordsConfig(enabled=False), metrics=metrics)) as unit:
        unit.tell()
        assert scrape(metrics.port)["pickglass_state", "ready"] == 1
    assert not list(tmp_path.iterdir())


def test_links_are_off_by_default_and_cost_nothing_then():
    assert (Config().modbus, Config().mqtt, Config().metrics) == (None, None, None)
    script = (
        "import sys, edge.links.process; print({'numpy', 'pymodbus', 'paho', 'prometheus_client'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
