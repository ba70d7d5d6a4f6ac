"""Shows that the panel answers quickly with a million outcomes and 1,000 rolls, and that viewers cost nothing.

First it times pages of a running unit over HTTP. Then it runs the soak benchmark with ten live viewers, one that has
stopped reading, and an MQTT broker that is down. Exits 1 if a page is slow, a frame is lost or a gate is late.
"""

import argparse
import multiprocessing
import socket
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime
from http.client import HTTPConnection
from pathlib import Path

import msgspec

from edge.config.schema import Config
from edge.runtime.client import UnitClient
from tests.benchmarks.soak import soak
from tests.edge.links.peers import HOST, free_port, is_listening
from tests.edge.panel.served import ServedUnit
from tests.edge.records.filling import PERIOD_S, fill
from tests.edge.runtime.live import make_product, settings_for, wait_for

VIEWERS, POLL_S = 10, 0.2
ALLOWED_MS, TRIES, ROLLS = 50, 9, 1000


def page_times(outcomes):
    """Median and slowest ms of each page, first visit included, while the unit inspects and records."""
    middle = datetime.fromtimestamp(time.time() - outcomes * PERIOD_S / 2).isoformat(timespec="minutes")
    filters = ["verdict=reject", "kind=moth", "reason=late", "mark=faulty", "roll=2", "before=500"]
    paths = ["/history", *(f"/history?{query}" for query in [*filters, f"recipe=denim&until={middle}"])]
    paths += ["/history/2", "/history/log", "/rolls", "/rolls/2", "/rolls/2/map.csv", "/recipes", "/setup"]
    paths += [
        "/rolls?find=R-0002",
        "/rolls?find=none",
        f"/rolls?since={middle[:10]}&until={middle[:10]}",
        "/rolls?before=40",
    ]
    paths += [
        "/",
        "/live/poll",
        "/history?hours=1",
        "/history/line-stop",
        "/teach?product=cloth",
        "/review?product=cloth",
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = make_product(Path(name))
        fill(Config(data=folder / "pickglass-data"), outcomes, outcomes // ROLLS)
        with closing(ServedUnit(folder, settings_for(folder))) as unit:
            times = {path: [_fetch_ms(unit.http, path) for _ in range(TRIES)] for path in paths}
    return {path: (statistics.median(ms), max(ms)) for path, ms in times.items()}


def _fetch_ms(client, path):
    return _elapsed_ms(client.get(path, follow_redirects=True).raise_for_status())


def _elapsed_ms(response):
    return sum(each.elapsed.total_seconds() for each in (*response.history, response)) * 1e3


def _view(port, stop):
    """Asks as the Live page does. Returns how many new live pictures it got a second."""
    connection, seen, pictures, began = HTTPConnection(HOST, port), set(), 0, time.monotonic()

    def fetch(path):
        connection.request("GET", path)
        return connection.getresponse().read()

    while not stop.wait(POLL_S):
        answer = msgspec.json.decode(fetch("/live/poll"))
        thumbnails = [word[5:-1] for word in answer["parts"]["rejects"].split() if word.startswith('src="')]
        for path in {answer["pictures"]["live"], *thumbnails} - seen - {None}:
            seen.add(path)
            pictures += fetch(path).startswith(b"\xff\xd8") and path not in thumbnails
    return pictures / (time.monotonic() - began)


def _crowd(port, stop, rates):
    with socket.socket() as stalled, ThreadPoolExecutor(VIEWERS) as pool:
        # It asks for far more than the sockets between can hold, and reads none of it.
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect((HOST, port))
        stalled.sendall(f"GET /live/picture.jpg HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode() * 500)
        rates.put(list(pool.map(lambda _: _view(port, stop), range(VIEWERS))))


@contextmanager
def viewers(config):
    port, spawn = config.panel.port, multiprocessing.get_context("spawn")
    wait_for(
        lambda: is_listening(port) and "mqtt" in [problem.kind for problem in UnitClient(config).status().warnings]
    )
    stop, rates = spawn.Event(), spawn.Queue()
    crowd = spawn.Process(target=_crowd, args=(port, stop, rates), daemon=True)
    crowd.start()
    time.sleep(5)  # they start up before anything is measured
    yield
    stop.set()
    print(f"the slowest of {VIEWERS} viewers got {min(rates.get(timeout=30)):.1f} new pictures a second")
    crowd.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120, help="of the soak; 0 times the pages only")
    parser.add_argument("--outcomes", type=int, default=1_000_000)
    options = parser.parse_args()

    times = page_times(options.outcomes)
    print(
        f"with {options.outcomes:,} outcomes stored, the median and the slowest of {TRIES} (allowed: {ALLOWED_MS} ms)"
    )
    for path, (median, slowest) in times.items():
        print(f"{median:7.1f} {slowest:7.1f} ms  {path}")
    is_quick = all(median <= ALLOWED_MS for median, _ in times.values())
    if not options.seconds:
        sys.exit(0 if is_quick else 1)

    links = {"panel": {"host": HOST, "port": free_port()}, "mqtt": {"host": HOST, "port": free_port(), "tls": False}}
    figures = soak(options.seconds, links, viewers)
    print(figures)
    sys.exit(0 if is_quick and figures.is_on_time and not figures.lost else 1)


if __name__ == "__main__":
    main()
