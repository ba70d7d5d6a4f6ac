"""Stands in front of every route, so that a new one is shut unless it is listed here."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from edge.errors import PickglassError
from edge.panel.logins import Logins
from edge.panel.rendering import link

COOKIE = "pickglass"
# The login page and what it is made of. None says anything about the unit.
OPEN_PATHS = {
    "/login",
    "/static/base.css",
    "/static/pages.css",
    "/static/forms.js",
    "/static/times.js",
    "/static/icon.svg",
}
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


class Guard:
    """Leaves `role` and `has_password` in the request's state."""

    def __init__(self, app: ASGIApp, logins: Logins) -> None:
        self._app = app
        self._logins = logins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A stored page would come back with the Back button, after its viewer has logged out.
        caching = b"private, no-cache" if scope.get("path", "").startswith("/static/") else b"no-store"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS, (b"cache-control", caching)]
            await send(message)

        try:
            refusal = self._refusal(Request(scope))
        except PickglassError:
            refusal = PlainTextResponse(
                "The password file is damaged; run `pickglass password engineer` on the unit.", 503
            )
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        # Browsers name the sending page's site in every request that can change something, and no page can forge it.
        if request.method not in ("GET", "HEAD") and request.headers.get("origin", "").partition("://")[2] != host:
            return PlainTextResponse("That request came from another site; use the panel's own page.", 403)
        request.state.has_password = bool(self._logins.hashes())
        if not request.state.has_password:
            request.state.role = "engineer"
            # The name matters too: another site can point a name of its own at 127.0.0.1.
            if request.client and is_loopback(request.client.host) and _names_loopback(host):
                return None
            return PlainTextResponse("No password is set; open the panel on the unit itself, as localhost.", 403)
        request.state.role = self._logins.role_of(request.cookies.get(COOKIE, ""))
        if request.state.role or request.scope["path"] in OPEN_PATHS:
            return None
        if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
            wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
            return RedirectResponse(link("/login", next=None if wanted == "/" else wanted), 303)
        return PlainTextResponse("Log in first.", 401)


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _names_loopback(host_header: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False
