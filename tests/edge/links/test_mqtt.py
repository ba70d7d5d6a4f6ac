import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from edge.config.schema import MqttConfig
from edge.line.messages import Note
from edge.line.problems import Problem, ProblemKind
from edge.links.payloads import topic_level
from tests.edge.links.peers import HOST, Broker, payloads
from tests.edge.records.feeding import FedUnit, config_in, finding, wait_for


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as broker:
        yield broker


def unit_for(broker, folder, name="loom 3", **settings):
    return FedUnit(config_in(folder, name=name, mqtt=MqttConfig(HOST, broker.port, **{"tls": False} | settings)))


def states(heard):
    return [payload["state"] for payload in payloads(heard, "state")]


def test_results_events_and_retained_state(broker, tmp_path):
    heard = broker.subscribe()
    with unit_for(broker, tmp_path, name="../x/+#", topic="plant/hall 1/") as unit:
        unit.tell(findings=(finding(kind="<script>"),))
        unit.send(Note("edit", "=1+1"))
        unit.tell_status(state="fault", faults=(Problem(ProblemKind.CAMERA, "no frames", "check the cable"),))
        wait_for(lambda: "fault" in states(heard))
        assert payloads(heard, "state")[-1]["faults"][0]["cure"] == "check the cable"
    wait_for(lambda: "stopped" in states(heard))
    assert {topic for topic, _ in heard} == {
        f"plant/hall 1/..%2Fx%2F%2B%23/{end}" for end in ("state", "result", "event")
    }
    (result,), (event,) = payloads(heard, "result"), payloads(heard, "event")
    assert (result["unit"], result["part"], result["verdict"], result["recipe"]) == ("../x/+#", 1, "reject", "twill")
    assert (result["defects"][0]["kind"], result["defects"][0]["place"]["across_mm"]) == ("<script>", 100)
    assert (event["kind"], event["text"]) == ("edit", "=1+1")
    late = broker.subscribe("latecomer")
    assert wait_for(lambda: states(late))[0] == "stopped"


def test_no_two_names_share_a_topic():
    assert [topic_level(name) for name in ("a/b", "a%2Fb", "$SYS", "é\n\0")] == [
        "a%2Fb",
        "a%252Fb",
        "%24SYS",
        "é%0A%00",
    ]


def test_the_buffer_bridges_a_restart_of_the_broker_within_its_bound(broker, tmp_path):
    heard = broker.subscribe()
    with unit_for(broker, tmp_path, buffer=300) as unit:
        unit.tell()
        wait_for(lambda: payloads(heard, "result"))
        broker.stop()
        unit.warning("mqtt", "no MQTT broker")
        unit.send(Note("edit", "older than all those results"))
        for _ in range(305):
            unit.tell()
        unit.warning("mqtt", "5 messages have been lost")
        assert unit.stored().part == 306
        broker.start()
        wait_for(lambda: payloads(heard, "result")[-1]["part"] == 306)
        unit.warning("mqtt", "buffer ran over; 5 messages")
    once_each = dict.fromkeys(result["part"] for result in payloads(heard, "result"))
    assert list(once_each) == [1, *range(7, 307)]
    assert payloads(heard, "event")[0]["kind"] == "edit"


def test_a_frozen_controller_is_announced(broker, tmp_path):
    heard = broker.subscribe()
    with unit_for(broker, tmp_path) as unit:
        unit.tell_status(at=time.monotonic() - 3)
        wait_for(lambda: "not answering" in states(heard))


def test_a_killed_controller_does_not_leave_a_retained_ready(broker, tmp_path):
    heard = broker.subscribe()
    with unit_for(broker, tmp_path) as unit:
        wait_for(lambda: "ready" in states(heard))
        unit.cut_off()
    wait_for(lambda: states(heard)[-1] == "offline")


def test_a_broker_that_hangs_holds_nothing_up(broker, tmp_path):
    heard = broker.subscribe()
    with unit_for(broker, tmp_path, buffer=50) as unit:
        wait_for(lambda: heard)
        broker.process.send_signal(signal.SIGSTOP)
        try:
            for _ in range(500):
                unit.tell()
            assert unit.stored().part == 500
            unit.warning("mqtt", "messages have been lost")
        finally:
            broker.process.send_signal(signal.SIGCONT)
        wait_for(lambda: 500 in [result["part"] for result in payloads(heard, "result")])


@pytest.mark.parametrize("host", ["", "mqtt://broker", "broker:1883", "a..b", "x" * 64])
def test_a_host_that_cannot_be_one_is_refused(host):
    with pytest.raises(ValueError, match="no scheme or port"):
        MqttConfig(host)
    assert MqttConfig("::1").host and MqttConfig("my_broker.example.").host


def test_the_will_says_that_a_killed_unit_is_offline(broker, tmp_path):
    heard = broker.subscribe()
    script = f"""
from pathlib import Path
from edge.config.schema import MqttConfig
from tests.edge.records.feeding import FedUnit, config_in
with FedUnit(config_in(Path({str(tmp_path)!r}), mqtt=MqttConfig({HOST!r}, {broker.port}, tls=False))):
    input()
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[3], stdin=subprocess.PIPE
    ) as child:
        wait_for(lambda: "ready" in states(heard))
        child.kill()
    wait_for(lambda: states(heard)[-1] == "offline")
    late = broker.subscribe("latecomer")
    assert wait_for(lambda: states(late))[0] == "offline"


@pytest.mark.parametrize(
    ("mistake", "shown"),
    [
        ({}, None),
        ({"password": "wrong"}, "it refuses"),
        ({"ca_file": None}, "certificate verify failed"),
        ({"ca_file": Path("missing.crt")}, "cannot load the certificates"),
    ],
    ids=["right", "wrong password", "unknown certificate", "missing file"],
)
def test_tls_and_credentials(tmp_path, mistake, shown):
    with Broker(tmp_path, secure=True) as broker:
        heard = broker.subscribe()
        files = {"ca_file": broker.certificate, "cert_file": broker.certificate, "key_file": broker.key}
        with unit_for(
            broker, tmp_path, tls=True, **{"username": "unit", "password": "sécret"} | files | mistake
        ) as unit:
            unit.tell()
            if shown:
                unit.warning("mqtt", shown)
            else:
                wait_for(lambda: payloads(heard, "result"))
        assert bool(heard) == (shown is None)
        assert unit.stored()
