import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.edge.panel.brackets import Brackets
from tests.edge.panel.browsing import chromium
from tests.edge.panel.served import ServedUnit
from tests.edge.panel.staged import StagedUnit
from tests.edge.runtime.conftest import product, wheel  # noqa: F401  (fixtures)
from tests.edge.runtime.live import settings_for

TIMEOUT_MS = 60_000


@pytest.fixture
def start(product, tmp_path):  # noqa: F811
    """Starts a unit with its panel. It keeps every frame, and its budget leaves room for a browser."""
    units = []

    def start(environment=None, **changes):
        usual = {"budget_ms": 2000, "gate": [{"pin": 17, "delay_ms": 3000}], "records": {"save_pass_every_s": 0}}
        units.append(ServedUnit(tmp_path, settings_for(product, **usual | changes), environment))
        return units[-1]

    yield start
    for unit in units:
        unit.close()


@pytest.fixture
def stage(tmp_path):
    with ExitStack() as units:
        yield lambda *kind, **settings: units.enter_context(StagedUnit(tmp_path / "data", *kind, **settings))


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium: apt install chromium")
    expect.set_options(timeout=TIMEOUT_MS)
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser, stage):
    """Opens the panel. A script error, an alert, or a request to another site fails the test.

    A page keeps the `questions` that it was asked, and answers them as `agrees` says.
    """
    contexts, troubles = [], []

    def on_dialog(page, dialog):
        if dialog.type not in ("confirm", "beforeunload"):
            troubles.append(f"alert: {dialog.message}")
        page.questions.append(dialog.message)
        dialog.accept() if page.agrees else dialog.dismiss()

    def open_page(unit, width=1280, path="/", **settings):
        contexts.append(browser.new_context(base_url=unit.url, viewport={"width": width, "height": 800}, **settings))
        page = contexts[-1].new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.questions, page.agrees = [], True
        page.on("dialog", lambda dialog: on_dialog(page, dialog))
        page.on("pageerror", lambda error: troubles.append(error.message))
        page.on("console", lambda message: "Content Security Policy" in message.text and troubles.append(message.text))
        page.on("request", lambda request: request.url.startswith(unit.url) or troubles.append(request.url))
        page.on("response", lambda response: response.status < 500 or troubles.append(response.url))
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert troubles == []


@pytest.fixture(scope="session")
def brackets(tmp_path_factory):
    return Brackets(tmp_path_factory.mktemp("brackets"))
