"""The MQTT client: results, events and retained state, with a bounded buffer for when the broker is away."""

import math
import ssl
import sys
import threading
import time
from collections import deque
from contextlib import suppress

from msgspec.json import encode
from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from edge.config.schema import MqttConfig
from edge.errors import PickglassError
from edge.line.messages import Event, Outcome
from edge.line.problems import Problem, ProblemKind
from edge.links import payloads
from edge.links.live import MQTT_LOSSES, Link, Live

IN_FLIGHT = 100
KEEPALIVE_S = 10
STATE_EVERY_S = 2.0
CLOSE_S = 1.0
LOSS_SHOWN_S = 60.0


class MqttLink(Link):
    """Results and events wait apart, so that a fast line cannot push a fault out. The oldest are lost first."""

    def __init__(self, config: MqttConfig, live: Live) -> None:
        self._live = live
        self._topic = "/".join(map(payloads.topic_level, [*config.topic.strip("/").split("/"), live.name]))
        self._waiting: dict[str, deque[bytes]] = {kind: deque(maxlen=config.buffer) for kind in ("event", "result")}
        self._in_flight: set[int] = set()
        self._acknowledged: deque[int] = deque()
        self._held: tuple[str, bytes] | None = None
        self._trouble: str | None = None
        self._lost_at = -math.inf
        self._state_sent: tuple[object, float] = (None, 0.0)
        self._wake, self._deadline = threading.Event(), math.inf
        live.losses[MQTT_LOSSES] = 0
        self._client = _new_client(config, self._topic)
        self._will = encode({"unit": live.name, "state": "offline"})
        self._client.will_set(f"{self._topic}/state", self._will, qos=1, retain=True)
        self._client.on_connect = lambda _client, _data, _flags, reason, _properties: self._answered(reason)
        self._client.on_connect_fail = lambda *_: self._lose(str(sys.exception()))  # paho calls it while handling that
        self._client.on_disconnect = lambda *_: self._lose(self._trouble or "the connection was closed")
        self._client.on_publish = lambda _client, _data, mid, *_: self._acknowledge(mid)
        self._client.loop_start()
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._thread.start()

    @property
    def is_answering(self) -> bool:
        return self._thread.is_alive() or self._deadline < math.inf

    @property
    def has_unsent(self) -> bool:
        return bool(self._held or any(self._waiting.values()) or self._in_flight)

    def tell(self, report: Outcome | Event, wall_time: float) -> None:
        if isinstance(report, Outcome):
            queue, payload = self._waiting["result"], payloads.result(self._live, report, wall_time)
        else:
            queue, payload = self._waiting["event"], payloads.event(self._live, report, wall_time)
        if len(queue) == queue.maxlen:
            self._live.losses[MQTT_LOSSES] += 1
            self._lost_at = time.monotonic()
        queue.append(encode(payload))
        self._wake.set()

    def problem(self) -> Problem | None:
        broker, lost = f"{self._client.host} port {self._client.port}", self._live.losses[MQTT_LOSSES]
        losses = f"; {lost} messages have been lost" if lost else ""
        if self._trouble:
            cure = "check the broker, and the address, `tls` and credentials in [mqtt]"
            return Problem(ProblemKind.MQTT, f"no MQTT broker at {broker} ({self._trouble}){losses}", cure)
        if time.monotonic() - self._lost_at < LOSS_SHOWN_S:
            return Problem(
                ProblemKind.MQTT, f"the MQTT buffer ran over{losses}", "check the broker, or raise `buffer` in [mqtt]"
            )
        return None

    def close(self) -> None:
        """Hand over what is left and the last state. An absent broker is not waited for."""
        self._deadline = time.monotonic() + CLOSE_S
        self._wake.set()
        self._thread.join(2 * CLOSE_S)

    def _run(self) -> None:
        while time.monotonic() < self._deadline:
            self._wake.wait(0.1)
            self._wake.clear()
            while self._acknowledged:
                self._in_flight.discard(self._acknowledged.popleft())
            is_closing = self._deadline < math.inf
            if self._client.is_connected():
                self._send_state()
                if self._send_waiting() and is_closing and self._send_last_state():
                    self._in_flight.clear()
                    self._client.disconnect()
                    self._client.loop_stop()
                    return
            elif is_closing and self._trouble:
                break
        if not self._client.is_connected():  # a goodbye to a slow broker would cancel the will
            self._client.disconnect()

    def _send_state(self) -> None:
        """At QoS 0, so that an old state is never sent again after a newer one."""
        status, (sent, sent_at) = self._live.status, self._state_sent
        news = (self._live.state, status.faults, status.warnings, status.recipe, status.line_stop)
        if news != sent or time.monotonic() - sent_at > STATE_EVERY_S:
            self._state_sent = (news, time.monotonic())
            self._publish("state", encode(payloads.state(self._live, time.time())), qos=0)

    def _send_last_state(self) -> bool:
        """True once the broker has it, and so all that went before. A killed controller sends no last status."""
        last = encode(payloads.state(self._live, time.time())) if self._live.state == "stopped" else self._will
        with suppress(ValueError, RuntimeError):  # paho's window is full, or the connection has just gone
            sent = self._publish("state", last)
            sent.wait_for_publish(CLOSE_S)
            return sent.is_published()
        return False

    def _send_waiting(self) -> bool:
        """Fill paho's window. True if nothing is left."""
        while self._held or any(self._waiting.values()):
            self._held = self._held or next((kind, queue.popleft()) for kind, queue in self._waiting.items() if queue)
            if (sent := self._publish(*self._held)).rc == MQTTErrorCode.MQTT_ERR_QUEUE_SIZE:
                return False
            self._in_flight.add(sent.mid)
            self._held = None
        return True

    def _publish(self, kind: str, payload: bytes, qos: int = 1) -> MQTTMessageInfo:
        return self._client.publish(f"{self._topic}/{kind}", payload, qos, retain=kind == "state")

    def _acknowledge(self, mid: int) -> None:
        self._acknowledged.append(mid)
        self._wake.set()

    def _answered(self, reason: ReasonCode) -> None:
        self._trouble = f"it refuses: {reason}" if reason.is_failure else None
        self._state_sent = (None, 0.0)
        self._wake.set()

    def _lose(self, trouble: str) -> None:
        self._trouble = trouble


def _new_client(config: MqttConfig, topic: str) -> Client:
    client = Client(CallbackAPIVersion.VERSION2, client_id=topic.replace("/", "-"))
    client.max_inflight_messages = client.max_queued_messages = IN_FLIGHT
    client.reconnect_delay_set(1, 5)
    client.username_pw_set(config.username, config.password)
    if config.tls:
        try:
            context = ssl.create_default_context(cafile=config.ca_file)
            if config.cert_file:
                context.load_cert_chain(config.cert_file, config.key_file, password="")  # never ask at a terminal
        except OSError as error:
            raise PickglassError(
                f"cannot load the certificates for MQTT ({error})", "check ca_file, cert_file and key_file in [mqtt]"
            ) from error
        client.tls_set_context(context)
    client.connect_async(config.host, config.port or (8883 if config.tls else 1883), KEEPALIVE_S)
    return client
