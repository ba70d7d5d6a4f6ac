"""Reads a report back from its page, its print and its CSV, as a customer would."""

import csv
import re
import shutil
import subprocess

import pytest
from starlette.testclient import TestClient

from edge.panel.app import create_app
from edge.panel.panel import Panel
from edge.runtime.client import UnitClient

needs_pdftotext = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext: apt install poppler-utils")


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


def pdf_text(pdf):
    """Laid out as on the sheets, which end in form feeds."""
    return subprocess.run(
        ["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True, check=True
    ).stdout.decode()


def from_print(pdf):
    text = re.sub(r".*Page \d+ of \d+", "", pdf_text(pdf))
    _, *parts = re.split(r"^\s*(Interruptions|Uninspected stretches|Defects)$", text, flags=re.M)
    tables = dict.fromkeys(("Interruptions", "Uninspected stretches", "Defects"), "")
    tables |= zip(parts[::2], parts[1::2], strict=True)
    scored = tables["Defects"] if "Counted" in tables["Defects"] else ""
    total = re.search(r"^\s*Total +(\d+)$", scored, re.M)
    return {
        "result": re.search(r"(?:ASTM D5430|Result)\s+(.+?)(?: +Unit |\n)", text)[1],
        "points": [
            int(points) for points in re.findall(r"(?:\d \N{MULTIPLICATION SIGN} |in the CSV).* (\d+)$", scored, re.M)
        ],
        "total": int(total[1]) if total else 0,
        "stretches": len(re.findall(r"(\d|not known)$", tables["Uninspected stretches"], re.M)),
        "interruptions": len(re.findall(r"\d{4}-\d\d-\d\d", tables["Interruptions"])),
    }


def printed(browser, client, path):
    """Chromium's print of a page that the `reader` serves."""

    def serve(route):
        response = client.get(route.request.url)
        route.fulfill(status=response.status_code, content_type=response.headers["content-type"], body=response.content)

    with browser.new_page() as page:
        page.route("**/*", serve)
        page.goto(f"http://localhost{path}")
        return page.pdf(format="A4")
