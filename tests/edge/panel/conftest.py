import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.edge.panel.served import ServedUnit
from tests.edge.runtime.conftest import product  # noqa: F401  (a fixture)
from tests.edge.runtime.live import settings_for


@pytest.fixture
def start(product, tmp_path):  # noqa: F811
    """Starts a unit with its panel. It keeps every frame, and its budget leaves room for a browser."""
    units = []

    def start(**changes):
        usual = {"budget_ms": 2000, "gate": [{"pin": 17, "delay_ms": 3000}], "records": {"save_pass_every_s": 0}}
        units.append(ServedUnit(tmp_path, settings_for(product, **usual | changes)))
        return units[-1]

    yield start
    for unit in units:
        unit.close()


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or pytest.skip("needs Chromium: apt install chromium")

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def open_page(browser):
    """Opens the panel. A script error, an alert, or a request to another site fails the test."""
    contexts, troubles = [], []

    def on_dialog(dialog):
        if dialog.type != "confirm":
            troubles.append(f"alert: {dialog.message}")
        dialog.accept()

    def open_page(unit, width=1280):
        contexts.append(browser.new_context(base_url=unit.url, viewport={"width": width, "height": 800}))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("dialog", on_dialog)
        page.on("pageerror", lambda error: troubles.append(error.message))
        page.on("console", lambda message: "Content Security Policy" in message.text and troubles.append(message.text))
        page.on("request", lambda request: request.url.startswith(unit.url) or troubles.append(request.url))
        page.on("response", lambda response: response.status < 500 or troubles.append(response.url))
        page.goto("/")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert troubles == []
