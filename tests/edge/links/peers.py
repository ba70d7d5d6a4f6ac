"""Independent peers on loopback: Debian's Mosquitto with its own subscriber, and mbpoll."""

import getpass
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import urllib.request
from contextlib import ExitStack

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.edge.records.feeding import wait_for

HOST = "127.0.0.1"


def program(name, package):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return found or pytest.skip(f"needs {name}: apt install {package}")


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def scrape(port):
    """Each sample's value, by its name followed by its labels' values."""
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{HOST}:{port}/metrics") as page:
        families = text_string_to_metric_families(page.read().decode())
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


class Plc:
    """A refused request returns mbpoll's words for the exception."""

    def __init__(self):
        self.port = free_port()
        self._mbpoll = program("mbpoll", "mbpoll")

    def read(self, address, count=1, table="4"):
        done = self._run("-r", address, "-c", count, "-t", table, "-B", HOST)
        return done.stderr or [int(value) for value in re.findall(r"^\[\d+\]:\s+(-?\d+)", done.stdout, re.MULTILINE)]

    def write(self, address, *values, table="4"):
        return self._run("-r", address, "-t", table, HOST, *values).stderr

    def _run(self, *words):
        command = [self._mbpoll, "-1", "-0", "-o", 10, "-p", self.port, *words]
        return subprocess.run(list(map(str, command)), capture_output=True, text=True)


class Broker(ExitStack):
    """It keeps sessions over a restart. A secure one wants TLS, and the user "unit" with the password "sécret"."""

    def __init__(self, folder, secure=False):
        super().__init__()
        self.port, self.certificate, self.key = free_port(), folder / "broker.crt", folder / "broker.key"
        self._mosquitto, self._config, self._login = program("mosquitto", "mosquitto"), folder / "broker.conf", []
        lines = [f"user {getpass.getuser()}", "persistence true", f"persistence_location {folder}/"]
        lines += ["max_queued_messages 0", f"listener {self.port} {HOST}", f"allow_anonymous {str(not secure).lower()}"]
        self._config.write_text("\n".join(lines + (self._secure(folder / "passwords") if secure else [])) + "\n")
        self.callback(self.stop)
        self.start()

    def _secure(self, passwords):
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker"
        request += f" -addext subjectAltName=IP:{HOST}"
        for command in (
            [program("openssl", "openssl"), *request.split(), "-keyout", self.key, "-out", self.certificate],
            [program("mosquitto_passwd", "mosquitto"), "-b", "-c", passwords, "unit", "sécret"],
        ):
            subprocess.run(command, check=True, capture_output=True)
        self._login = ["--cafile", self.certificate, "-u", "unit", "-P", "sécret"]
        self._login += ["--cert", self.certificate, "--key", self.key]
        files = {"certfile": self.certificate, "keyfile": self.key, "cafile": self.certificate}
        return ["require_certificate true", f"password_file {passwords}", *(f"{k} {v}" for k, v in files.items())]

    def start(self):
        self.process = subprocess.Popen([self._mosquitto, "-c", self._config], stderr=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port))

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def subscribe(self, name="plant"):
        """Returns a list that fills with (topic, payload), as a plant system with a lasting session would get them."""
        command = [program("mosquitto_sub", "mosquitto-clients"), "-h", HOST, "-p", str(self.port), *self._login]
        command += ["-t", "#", "-q", "1", "-c", "-i", name]
        subprocess.run([*command, "-E"], check=True)
        client = self.enter_context(subprocess.Popen([*command, "-F", r"%t\t%p"], stdout=subprocess.PIPE, text=True))
        heard = []

        def listen():
            for line in client.stdout:
                topic, payload = line.split("\t")
                heard.append((topic, json.loads(payload)))

        listener = threading.Thread(target=listen, daemon=True)
        listener.start()
        self.callback(listener.join)
        self.callback(client.kill)
        return heard


def payloads(heard, kind):
    return [payload for topic, payload in list(heard) if topic.endswith(f"/{kind}")]
