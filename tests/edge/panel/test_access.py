"""Who gets in. Most of these tests need no running unit: what is refused never reaches it."""

import io
import shutil
import socket
import sys

import pytest
from starlette.exceptions import HTTPException
from starlette.testclient import TestClient

from edge import cli
from edge.config.schema import Config, PanelConfig
from edge.errors import PickglassError
from edge.panel import logins
from edge.panel.app import ROUTES, create_app
from edge.panel.panel import Panel
from edge.panel.passwords import FILE_NAME, hash_password, matches, read_hashes, set_password
from edge.panel.process import address
from edge.runtime.client import UnitClient
from tests.edge.panel.served import PASSWORDS, set_passwords
from tests.edge.runtime.live import wait_for

EVERY_ROUTE = [(min(route.methods), route.path.replace("{id:int}", "1")) for route in ROUTES]
OPERATORS_FORMS = {
    "/login",
    "/logout",
    "/live/reset",
    "/recipes/switch",
    "/history/1/mark",
    "/rolls/start",
    "/rolls/end",
    "/rolls/1/correct",
}


@pytest.fixture(scope="module")
def password_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("passwords")
    set_passwords(folder)
    return folder / FILE_NAME


@pytest.fixture
def panel(tmp_path):
    config = Config(name="loom seven", data=tmp_path)
    return Panel(config, UnitClient(config))


@pytest.fixture
def locked(panel, password_file):
    shutil.copy(password_file, panel.config.data)
    return panel


def visitor(panel, role=None, site="http://localhost:8080", source="127.0.0.1"):
    """Calls the application in this process: no socket is opened."""
    client = TestClient(create_app(panel), site, headers={"origin": site}, follow_redirects=False, client=(source, 1))
    if role:
        client.cookies["pickglass"] = panel.logins.open_session(role)
    return client


def test_only_the_login_page_answers_without_a_login(locked):
    client = visitor(locked)
    client.cookies["pickglass"] = "made up"
    others = [("GET", "/static/setup.js"), ("GET", "/no/such/page"), ("HEAD", "/"), ("GET", "/login/")]
    for method, path in EVERY_ROUTE + others:
        if path != "/login":
            assert client.request(method, path).status_code == 401, path
    assert client.get("/history", headers={"accept": "text/html"}).headers["location"] == "/login?next=%2Fhistory"
    page = client.get("/login")
    assert "password" in page.text and "loom seven" not in page.text


def test_an_operator_cannot_change_what_passes(locked):
    client = visitor(locked, "operator")
    forms = {path for method, path in EVERY_ROUTE if method == "POST"} - {"/login", "/logout"}
    refused = {path for path in forms if client.post(path).status_code == 403}
    assert refused == forms - OPERATORS_FORMS
    engineer = visitor(locked, "engineer")
    assert not [path for path in refused if engineer.post(path).status_code not in (200, 400)]


@pytest.mark.parametrize("origin", ["http://other.invalid", "http://localhost:8081", "null", None])
@pytest.mark.parametrize("role", ["engineer", None])
def test_forms_from_another_site_are_refused_with_or_without_a_password(request, panel, origin, role):
    client = visitor(request.getfixturevalue("locked") if role else panel, role)
    del client.headers["origin"]
    for path in (path for method, path in EVERY_ROUTE if method == "POST"):
        response = client.post(path, headers={"origin": origin} if origin else {})
        assert (response.status_code, "another site" in response.text) == (403, True), path


def test_other_sites_cannot_embed_pages_or_pictures(panel):
    headers = visitor(panel).get("/").headers
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert headers["cross-origin-resource-policy"] == "same-origin"


@pytest.mark.parametrize(
    ("host", "source", "status"),
    [
        ("localhost:8080", "127.0.0.1", 200),
        ("127.0.0.1", "127.0.0.1", 200),
        ("[::1]:8080", "::1", 200),
        ("other.invalid:8080", "127.0.0.1", 403),
        ("localhost.other.invalid", "127.0.0.1", 403),
        ("[", "127.0.0.1", 403),
        ("localhost:8080", "192.0.2.7", 403),
    ],
)
def test_with_no_password_only_loopback_by_its_own_name_is_answered(panel, host, source, status):
    assert visitor(panel, source=source).get("/", headers={"host": host}).status_code == status


def test_the_wanted_address_applies_only_with_a_sound_password_file(tmp_path, password_file):
    config = Config(data=tmp_path, panel=PanelConfig())
    assert address(config) == ("127.0.0.1", 8080)
    shutil.copy(password_file, tmp_path)
    assert address(config) == ("0.0.0.0", 8080)
    (tmp_path / FILE_NAME).write_text("{")
    assert address(config) == ("127.0.0.1", 8080)


def test_a_running_panel_leaves_loopback_once_it_has_a_password(start, password_file):
    unit = start(panel={"host": "0.0.0.0"})

    def listens_on_every_address():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.2", unit.config.panel.port)) == 0

    assert not listens_on_every_address()
    shutil.copy(password_file, unit.config.data)
    wait_for(listens_on_every_address)
    assert unit.http.get("/live/poll").status_code == 401


@pytest.mark.parametrize("content", ["", "[]", '{"hashes": {}}', '{"hashes": {"engineer": "x"}}'])
def test_a_damaged_password_file_shuts_the_panel(panel, content):
    (panel.config.data / FILE_NAME).write_text(content)
    assert visitor(panel).get("/").status_code == 503


def test_a_session_ends_at_logout_and_with_a_new_password(locked):
    client, other = visitor(locked), visitor(locked, "operator")
    assert "httponly" in client.post("/login", data={"password": PASSWORDS["operator"]}).headers["set-cookie"].lower()
    token = client.cookies["pickglass"]
    assert locked.logins.role_of(token) == "operator"
    client.post("/logout")
    assert locked.logins.role_of(token) is None

    assert other.get("/").status_code == 200
    fields = {"role": "operator", "password": "day shift", "again": "day shift"}
    assert visitor(locked, "engineer").post("/account/password", data=fields).status_code == 200
    assert other.get("/").status_code == 401


def test_tries_are_limited_and_an_engineers_session_runs_out(password_file, monkeypatch):
    monkeypatch.setattr(logins, "matches", lambda password, stored: password == "right")
    now = [0.0]
    door = logins.Logins(password_file.parent, lambda: now[0])

    def answer(password, source):
        try:
            return door.try_password(password, source) and 200
        except HTTPException as refusal:
            return refusal.status_code

    tries = ["wrong"] * 4 + ["right", "wrong", "right"]
    assert [answer(password, "a") for password in tries] == [403] * 4 + [200, 403, 429]
    assert answer("right", "b") == 200
    assert [answer("wrong", str(source)) for source in range(logins.TRIES_IN_ALL)][-1] == 429
    now[0] += logins.TRIES_WINDOW_S
    assert answer("right", "a") == 200

    tokens = [door.open_session(role) for role in ("engineer", "operator")]
    now[0] += 86_400
    assert [door.role_of(token) for token in tokens] == [None, "operator"]


def test_passwords_are_salted_private_and_forgiving_of_phones(password_file):
    assert not any(password in password_file.read_text() for password in PASSWORDS.values())
    assert password_file.stat().st_mode & 0o777 == 0o600
    stored = hash_password("caf\u00e9 noir")
    assert stored != hash_password("caf\u00e9 noir")
    assert matches("cafe\u0301 noir ", stored) and not matches("cafe noir", stored)


def test_unsafe_passwords_are_refused(tmp_path, password_file):
    with pytest.raises(PickglassError, match="engineer's password first"):
        set_password(tmp_path, "operator", "long enough")
    with pytest.raises(PickglassError, match="too short"):
        set_password(tmp_path, "engineer", "short")
    with pytest.raises(PickglassError, match="other role"):
        set_password(password_file.parent, "operator", PASSWORDS["engineer"])


def test_the_password_command(tmp_path, monkeypatch):
    (tmp_path / "unit.toml").write_text('data = "data"')
    monkeypatch.setattr(sys, "stdin", io.StringIO("from a script\n"))
    assert cli.main(["password", "engineer", "--config", str(tmp_path / "unit.toml")]) == 0
    assert matches("from a script", read_hashes(tmp_path / "data")["engineer"])
