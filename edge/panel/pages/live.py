"""Live: the picture, the state and the counts."""

from starlette.responses import JSONResponse, Response

from edge.line.messages import Reset
from edge.panel.rendering import link
from edge.panel.web import Visit, get, jpeg_response, post


def page(visit: Visit) -> Response:
    return visit.page("live.html")


def poll(visit: Visit) -> Response:
    view = visit.panel.live_view
    parts = view.lately.get() | view.now.get()
    picture = view.picture
    source = picture and link("/live/picture.jpg", n=picture.name, map=visit.text("map"))
    return JSONResponse({"parts": parts, "pictures": {"live": source}})


def contact(visit: Visit) -> Response:
    """For pages that show nothing else which changes."""
    return JSONResponse({"parts": {"unit": visit.panel.live_view.banner()}})


def picture(visit: Visit) -> Response:
    visit.panel.live_view.now.get()
    picture = visit.panel.live_view.picture
    return jpeg_response(None if not picture else picture.without_map if visit.text("map") else picture.with_map)


def reset(visit: Visit) -> Response:
    visit.command(Reset(f"the {visit.role} on the panel"))
    return JSONResponse({"say": "Reset. A fault whose cause remains will come back."})


ROUTES = [
    get("/", page),
    get("/live/poll", poll),
    get("/live/contact", contact),
    get("/live/picture.jpg", picture),
    post("/live/reset", reset, engineer=False),
]
