"""What every page's handler is given, and how it is tied to an address."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from edge.errors import PickglassError
from edge.line.messages import Command, Note
from edge.panel.catalogue import Product
from edge.panel.panel import Panel
from edge.panel.rendering import render

MAX_FORM_BYTES = 64 * 1024


@dataclass(frozen=True)
class Visit:
    """One request. `fields` are those of its form, or else of its address."""

    request: Request
    fields: QueryParams
    body: bytes = b""

    @property
    def panel(self) -> Panel:
        panel: Panel = self.request.app.state.panel
        return panel

    @property
    def id(self) -> int:
        """The number in the path."""
        return int(self.request.path_params["id"])

    @property
    def role(self) -> str:
        return str(self.request.state.role or "someone")

    @property
    def lot(self) -> str:
        return "roll" if self.panel.config.line.kind == "web" else "batch"

    @property
    def product(self) -> Product:
        return self.panel.catalogue.product(self.text("product"))

    def text(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def whole(self, name: str) -> int | None:
        return int(self.number(name, 0, 2**53)) if self.text(name) else None

    def number(self, name: str, least: float, most: float) -> float:
        try:
            value = float(self.text(name).replace(",", "."))  # many keyboards offer only a decimal comma
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            raise PickglassError(
                f"{name.replace('_', ' ')} must be a number from {least:g} to {most:g}", "type it again"
            )
        return value

    def moment(self, name: str) -> float | None:
        """A browser adds its own time zone. Without one, it is the unit's."""
        try:
            return datetime.fromisoformat(self.text(name)).timestamp() if self.text(name) else None
        except (ValueError, OverflowError) as error:
            raise PickglassError(f"{self.text(name)!r} is not a date", "choose it again") from error

    def ask(self, doubts: list[str], question: str) -> None:
        """Have the page put the question, and send the form again with `sure` if the user agrees."""
        if doubts and not self.text("sure"):
            raise HTTPException(409, " ".join([*doubts, question]))

    def page(self, template: str, code: int = 200, /, **values: Any) -> Response:
        state = self.request.state
        frame = {"role": state.role, "has_password": state.has_password, "query": self.request.query_params}
        frame |= {"unit_name": self.panel.name, "lot": self.lot, "lanes": self.panel.config.line.lanes}
        banner = self.panel.live_view.banner() if state.role else ""
        return HTMLResponse(render(template, banner=banner, **frame, **values), code)

    def command(self, command: Command) -> None:
        self.panel.unit.send(command).check()

    def log(self, text: str) -> None:
        with suppress(PickglassError):  # what was done stays done
            self.panel.unit.send(Note("panel", f"{self.role}: {text}"), timeout=1)

    def done(self, say: str = "", go: str | None = None) -> Response:
        """The answer to a form: what to tell the user and the log, and the page to open if not the same one."""
        if say:
            self.log(say)
        return JSONResponse({"say": say, "go": go})


Handler = Callable[[Visit], Response]


def get(path: str, handler: Handler, *, engineer: bool = False) -> Route:
    async def endpoint(request: Request) -> Response:
        _check_role(request, engineer)
        return await run_in_threadpool(handler, Visit(request, request.query_params))

    return Route(path, endpoint)


def post(path: str, handler: Handler, *, engineer: bool = True, file_bytes: int | None = None) -> Route:
    """With `file_bytes`, the body is a file of at most that size, and the fields are in the address."""

    async def endpoint(request: Request) -> Response:
        _check_role(request, engineer)
        body = await _read(request, file_bytes or MAX_FORM_BYTES)
        fields = request.query_params if file_bytes else QueryParams(body)
        return await run_in_threadpool(handler, Visit(request, fields, body))

    return Route(path, endpoint, methods=["POST"])


def file_name(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).lstrip(".-")


def download(content: Iterable[str | bytes], name: str, media_type: str) -> Response:
    headers = {"content-disposition": f"attachment; filename*=UTF-8''{quote(file_name(name))}"}
    return StreamingResponse(content, media_type=media_type, headers=headers)


def jpeg_response(content: bytes | None) -> Response:
    if content is None:
        raise HTTPException(404, "there is no such picture")
    return Response(content, media_type="image/jpeg")


def _check_role(request: Request, engineer: bool) -> None:
    if engineer and request.state.role != "engineer":
        raise HTTPException(403, "only an engineer may do that; log in with the engineer's password")


async def _read(request: Request, limit: int) -> bytes:
    size = f"{limit >> 20} MB" if limit >> 20 else f"{limit >> 10} kB"
    too_large = HTTPException(413, f"that is over the limit of {size}; check that you chose the right thing")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)
