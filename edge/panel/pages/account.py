"""Logging in and out, and setting passwords."""

import re

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from edge.errors import PickglassError
from edge.panel.guard import COOKIE
from edge.panel.logins import LIFETIME_S
from edge.panel.passwords import MIN_LENGTH, ROLES, set_password
from edge.panel.web import Visit, get, post


def login_page(visit: Visit) -> Response:
    return visit.page("login.html") if visit.request.state.has_password else RedirectResponse("/", 303)


def log_in(visit: Visit) -> Response:
    address = _address(visit)
    try:
        role = visit.panel.logins.try_password(visit.text("password"), address)
    except HTTPException as refusal:
        if refusal.status_code == 403:  # not the tries past the limit, which could fill the log
            visit.log(f"Gave a wrong password from {address}.")
        raise
    visit.request.state.role = role
    visit.log(f"Logged in from {address}.")
    wanted = visit.text("next")
    return _with_session(visit, role, visit.done(go=wanted if re.fullmatch(r"/\w[!-~]*", wanted) else "/"))


def log_out(visit: Visit) -> Response:
    visit.panel.logins.log_out(visit.request.cookies.get(COOKIE, ""))
    visit.log(f"Logged out from {_address(visit)}.")
    response = visit.done(go="/login")
    response.delete_cookie(COOKIE)
    return response


def page(visit: Visit) -> Response:
    return visit.page("account.html", roles_set=list(visit.panel.logins.hashes()), min_length=MIN_LENGTH)


def change_password(visit: Visit) -> Response:
    role = visit.text("role")
    if role not in ROLES:
        raise PickglassError("choose the operator or the engineer")
    if visit.text("password") != visit.text("again"):
        raise PickglassError("the two passwords differ", "type them again")
    set_password(visit.panel.config.data, role, visit.text("password"))
    return _with_session(visit, "engineer", visit.done(f"Set the {role}'s password."))


def _address(visit: Visit) -> str:
    return visit.request.client.host if visit.request.client else ""


def _with_session(visit: Visit, role: str, response: Response) -> Response:
    logins = visit.panel.logins
    logins.log_out(visit.request.cookies.get(COOKIE, ""))
    is_secure = visit.request.headers["origin"].startswith("https:")
    response.set_cookie(COOKIE, logins.open_session(role), LIFETIME_S[role], httponly=True, secure=is_secure)
    return response


ROUTES = [
    get("/login", login_page),
    post("/login", log_in, engineer=False),
    post("/logout", log_out, engineer=False),
    get("/account", page),
    post("/account/password", change_password),
]
