"""A real unit with its panel, and a plain HTTP client that behaves as the panel's own pages do."""

import re

import httpx2

from edge.panel.passwords import set_password
from tests.edge.links.peers import HOST, free_port, is_listening
from tests.edge.runtime.live import LiveUnit, wait_for

PASSWORDS = {"engineer": "warp and weft", "operator": "night shift"}
AWKWARD_NAMES = ("<script>alert(1)</script>", "=1+1", "../x", "\"'><img src=x onerror=alert(1)> é&amp;")


def set_passwords(data):
    for role, password in PASSWORDS.items():
        set_password(data, role, password)


class Client(httpx2.Client):
    def __init__(self, url):
        super().__init__(base_url=url, headers={"origin": url}, timeout=120, trust_env=False)

    def do(self, path, **fields):
        """Submit a form that must succeed."""
        response = self.post(path, data=fields)
        assert response.status_code == 200, response.text
        return response

    def refusal(self, path, **fields):
        response = self.post(path, data=fields)
        assert 400 <= response.status_code < 500
        return response.text

    def review(self):
        """The review page once the draft is done with, and the token that approves it."""
        wait_for(lambda: "go" in self.get("/review/poll").json(), 240)
        page = self.get("/review").text
        token = re.search(r'name="token" value="(\w+)"', page)
        return page, token and token[1]


class ServedUnit(LiveUnit):
    def __init__(self, folder, settings):
        port = free_port()
        super().__init__(folder, settings | {"panel": {"host": HOST, "port": port} | settings.get("panel", {})})
        self.url = f"http://{HOST}:{port}"
        self.http = Client(self.url)
        try:
            self.until(lambda status: status.state != "starting" and is_listening(port))
        except BaseException:
            self.close()
            raise

    def close(self):
        self.http.close()
        super().close()
