"""Live: the picture, the state and the counts."""

from starlette.responses import JSONResponse, Response

from edge.line.messages import Reset
from edge.panel.web import Visit, get, jpeg_response, post


def page(visit: Visit) -> Response:
    return visit.page("live.html")


def poll(visit: Visit) -> Response:
    view = visit.panel.live_view
    parts = view.lately.get() | view.now.get()
    picture = view.picture
    return JSONResponse(
        {"parts": parts, "pictures": {"live": picture and f"/live/picture.jpg?n={picture.frame.serial}"}}
    )


def picture(visit: Visit) -> Response:
    visit.panel.live_view.now.get()
    picture = visit.panel.live_view.picture
    return jpeg_response(picture.content if picture else None)


def reset(visit: Visit) -> Response:
    visit.command(Reset())
    return visit.done("Reset. A fault whose cause remains will come back.")


ROUTES = [
    get("/", page),
    get("/live/poll", poll),
    get("/live/picture.jpg", picture),
    post("/live/reset", reset, engineer=False),
]
