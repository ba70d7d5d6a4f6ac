"""Set-up: the camera aids, the region and mask, the scale and the sensitivity."""

import msgspec
from starlette.responses import HTMLResponse, JSONResponse, Response

from edge.errors import PickglassError
from edge.line.messages import SetTrial
from edge.panel.catalogue import Product
from edge.panel.rendering import link, render_part
from edge.panel.sensitivity_preview import preview_sensitivity
from edge.panel.web import Visit, get, jpeg_response, post
from edge.recipe.manifest import Box, Polygon

SENSITIVITY_RANGE = (0.01, 100.0)
MAX_IGNORED = 50
_PARTS = "setup_parts.html"


def page(visit: Visit) -> Response:
    """For the named product, or else the one that runs."""
    panel = visit.panel
    status, focus_exposure = panel.unit.status(), panel.live_view.focus_exposure.get()
    name = visit.text("product") or (status.recipe.name if status.recipe else None)
    product = panel.catalogue.product(name) if name else None
    manifest = panel.catalogue.manifest(product.stored.digest) if product and product.stored else None
    areas = None
    if product and focus_exposure:
        drawn = product.plan if product.plan.region or not manifest else manifest.view
        areas = msgspec.to_builtins({"region": drawn.region or Box(0, 0, *focus_exposure.size), "ignore": drawn.ignore})
    return visit.page(
        "setup.html", status=status, focus_exposure=focus_exposure, product=product, manifest=manifest, areas=areas
    )


def poll(visit: Visit) -> Response:
    focus_exposure = visit.panel.live_view.focus_exposure.get()
    parts = {name: render_part(_PARTS, name, focus_exposure) for name in ("focus", "exposure")}
    pictures = {
        name: focus_exposure and f"/setup/{name}.jpg?n={hash(focus_exposure.picture)}" for name in ("picture", "loupe")
    }
    return JSONResponse({"parts": parts, "pictures": pictures})


def picture(visit: Visit) -> Response:
    focus_exposure = visit.panel.live_view.focus_exposure.get()
    return jpeg_response(focus_exposure.picture if focus_exposure else None)


def loupe(visit: Visit) -> Response:
    focus_exposure = visit.panel.live_view.focus_exposure.get()
    return jpeg_response(focus_exposure.loupe if focus_exposure else None)


def try_sensitivity(visit: Visit) -> Response:
    panel, sensitivity = visit.panel, visit.number("sensitivity", *SENSITIVITY_RANGE)
    running = panel.unit.status().recipe
    result = preview_sensitivity(panel.history, panel.catalogue, running, sensitivity) if running else None
    return HTMLResponse(render_part(_PARTS, "preview_sensitivity", result))


def set_sensitivity(visit: Visit) -> Response:
    return _revise(visit, _product(visit), "sensitivity", visit.number("sensitivity", *SENSITIVITY_RANGE))


def set_scale(visit: Visit) -> Response:
    product, scale = _product(visit), visit.number("mm_per_pixel", 0.0001, 1000)
    if product.stored:
        return _revise(visit, product, "mm_per_pixel", scale)
    product.replan(mm_per_pixel=scale)
    return visit.done(f"Set {scale:g} mm per pixel for the teaching of {product.name}.")


def set_areas(visit: Visit) -> Response:
    product, focus_exposure = _product(visit), visit.panel.live_view.focus_exposure.get()
    try:
        region = msgspec.json.decode(visit.text("region"), type=Box)
        ignore = msgspec.json.decode(visit.text("ignore"), type=tuple[Polygon, ...])
    except msgspec.MsgspecError as error:
        raise PickglassError(f"the drawing is damaged ({error})", "draw it again") from error
    if (
        not focus_exposure
        or region.x + region.width > focus_exposure.size[0]
        or region.y + region.height > focus_exposure.size[1]
    ):
        raise PickglassError("the region does not lie within the camera's picture", "draw it again")
    if len(ignore) > MAX_IGNORED:
        raise PickglassError(f"there are over {MAX_IGNORED} ignored areas", "join some of them")
    product.replan(region=region, ignore=ignore)
    say = f"Drew the region and mask of {product.name}. They apply once it has been taught."
    return visit.done(say, link("/teach", product=product.name))


def forget_areas(visit: Visit) -> Response:
    product = _product(visit)
    product.replan(region=None, ignore=())
    return visit.done(f"Dropped the drawing for {product.name}.")


def set_trial(visit: Visit) -> Response:
    on = visit.text("on") == "yes"
    visit.command(SetTrial(on))
    return visit.done("Started a trial." if on else "Ended the trial.")


def _product(visit: Visit) -> Product:
    return visit.panel.catalogue.product(visit.text("product"))


def _revise(visit: Visit, product: Product, field: str, value: float) -> Response:
    if product.stored is None:
        raise PickglassError(f"there is no recipe for {product.name}", "teach or upload one first")
    recipe = visit.panel.store.load(product.stored)
    old, label = getattr(recipe.manifest, field), field.replace("_", " ")
    if old == value:
        raise PickglassError(f"that is the {label} it already has", "change it first")
    note = f"{label} {'not set' if old is None else format(old, 'g')} to {value:g}"
    visit.panel.drafts.propose(product.name, recipe.revised(note, **{field: value}), "edited")
    return visit.done(go="/review")


ROUTES = [
    get("/setup", page),
    get("/setup/poll", poll),
    get("/setup/picture.jpg", picture),
    get("/setup/loupe.jpg", loupe),
    get("/setup/what-if", try_sensitivity),
    post("/setup/sensitivity", set_sensitivity),
    post("/setup/scale", set_scale),
    post("/setup/areas", set_areas),
    post("/setup/areas/forget", forget_areas),
    post("/setup/trial", set_trial),
]
