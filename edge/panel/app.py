"""Puts the pages together behind the guard."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from edge.errors import PickglassError
from edge.panel.guard import Guard
from edge.panel.pages import account, history, live, recipes, review, rolls, setup, teach
from edge.panel.panel import Panel
from edge.panel.rendering import sentence
from edge.panel.web import Visit

ROUTES = [route for page in (live, setup, recipes, teach, review, history, rolls, account) for route in page.ROUTES]


def create_app(panel: Panel) -> Guard:
    app = Starlette(
        routes=[*ROUTES, Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))],
        exception_handlers=dict.fromkeys((PickglassError, HTTPException, ClientDisconnect), _refuse),
    )
    app.state.panel = panel
    return Guard(app, panel.logins)


def _refuse(request: Request, error: Exception) -> Response:
    status, text = (error.status_code, error.detail) if isinstance(error, HTTPException) else (400, str(error))
    if "text/html" in request.headers.get("accept", ""):
        return Visit(request, request.query_params).page("refused.html", status, text=text)
    return PlainTextResponse(sentence(text), status)
