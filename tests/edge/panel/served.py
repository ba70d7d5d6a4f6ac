"""A real unit with its panel, and a plain HTTP client that behaves as the panel's own pages do."""

import re
from html import unescape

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

    def fields(self, path, action=None, **query):
        """The hidden fields that the page's form for `action` sends now, or those of the whole page."""
        page = self.get(path, params=query).raise_for_status().text
        form = re.search(rf'action="{action}".*?</form>', page, re.S)[0] if action else page
        return {name: unescape(value) for name, value in re.findall(r'"hidden" name="(\w+)" value="(.*?)"', form)}

    def set_up(self, product, **changes):
        """Open Set-up, change these fields, and save."""
        return self.do("/setup/save", **self.fields("/setup", product=product) | changes)

    def review(self, product):
        """The review page once the draft is done with, and the fields that approve it if any do."""
        page = wait_for(
            lambda: "s so far" not in (text := self.get("/review", params={"product": product}).text) and text, 240
        )
        return page, self.fields("/review", "/review/live", product=product) if "/review/live" in page else None

    def discard(self, product):
        self.do("/review/discard", product=product, key=self.fields("/review", product=product)["key"])

    def start_roll(self, name, **fields):
        self.do("/rolls/start", **self.fields("/rolls", "/rolls/start"), name=name, sure="yes", **fields)

    def end_roll(self):
        """Returns the address of its report."""
        return self.do("/rolls/end", **self.fields("/rolls", "/rolls/end")).json()["go"]


class ServedUnit(LiveUnit):
    def __init__(self, folder, settings, environment=None):
        port = free_port()
        super().__init__(
            folder, settings | {"panel": {"host": HOST, "port": port} | settings.get("panel", {})}, (), environment
        )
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
