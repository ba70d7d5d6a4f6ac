"""Reads a report back from its page and from its CSV, as a customer would."""

import csv
import re

from starlette.testclient import TestClient

from edge.panel.app import create_app
from edge.panel.panel import Panel
from edge.runtime.client import UnitClient


def reader(config):
    """Calls the panel in this process, with no unit behind it."""
    return TestClient(create_app(Panel(config, UnitClient(config))), "http://localhost", client=("127.0.0.1", 1))


def csv_rows(content):
    return list(csv.DictReader(content.decode("utf-8-sig").splitlines()))


def from_csv(content):
    *rows, summary = csv_rows(content)
    return {
        "result": summary["result"],
        "points": [int(row["points"]) for row in rows if row["points"]],
        "total": int(summary["total_points"] or 0),
        "stretches": sum(row["what"] == "uninspected" for row in rows),
        "interruptions": sum(row["what"] in ("uninspected time", "note") for row in rows),
    }


def from_page(html):
    def rows(table):
        found = re.search(rf'<table class="{table}">.*?</thead>(.*?)</table>', html, re.S)
        return found[1].count("<tr") if found else 0

    total = re.search(r"<dt>Points</dt><dd>(\d+)", html)
    return {
        "result": re.search(r'class="grade">.*?</svg>(.*?)</span>', html, re.S)[1],
        "points": [int(points) for points in re.findall(r'class="number counted">(\d+)', html)],
        "total": int(total[1]) if total else 0,
        "stretches": rows("stretches"),
        "interruptions": rows("interruptions"),
    }
