"""Set-up: the camera aids, the region and mask, the scale and the sensitivity. Every button saves all of them."""

from contextlib import suppress

import msgspec
from starlette.responses import HTMLResponse, JSONResponse, Response

from edge.errors import PickglassError
from edge.images import Array, size_of, write_image
from edge.line.messages import SetTrial, Status
from edge.line.problems import ProblemKind
from edge.panel.catalogue import Product, manifest_of
from edge.panel.drafts import NO_DRAWING, SETTINGS, key_of
from edge.panel.drawings import Mask, carried, drawing_waits, has_drawing, pose_in
from edge.panel.pictures import jpeg
from edge.panel.rendering import link, render_part
from edge.panel.sensitivity_preview import preview_sensitivity
from edge.panel.web import Visit, get, jpeg_response, post
from edge.recipe.manifest import SENSITIVITY_RANGE, Box

RANGES = {"sensitivity": SENSITIVITY_RANGE, "mm_per_pixel": (0.0001, 1000.0)}
MAX_IGNORED = 50
_PARTS = "setup_parts.html"


class _Shown(msgspec.Struct):
    """What a page showed when it was opened. Only what differs from that is saved, so two tabs lose nothing."""

    mm_per_pixel: float | None
    sensitivity: float | None
    drawing: str
    picture: int | None = None
    region: Box | None = None
    ignore: Mask = ()


def page(visit: Visit) -> Response:
    """For the named product, or else the one that runs."""
    status = visit.panel.unit.status()
    name = visit.text("product") or (status.recipe.name if status.recipe else None)
    product = _settled(visit, name) if name else None
    shown, manifest = _shown(product) if product else None, manifest_of(product.base if product else None)
    still = _still(visit, product, status) if product and visit.role == "engineer" else None
    has_no_part = False
    if product and shown and still:
        shown.picture, frame = still
        pose = pose_in(frame, product.base)
        has_no_part = bool(manifest and "registration" in manifest.models and not pose)
        if product.draft.region:
            shown.region, shown.ignore = product.draft.region, product.draft.ignore
        elif manifest and manifest.view.size == size_of(frame):
            shown.region, shown.ignore = manifest.view.region, carried(manifest.view.ignore, None, pose)
        else:
            shown.region = Box(0, 0, *size_of(frame))
    return visit.page(
        "setup.html",
        product=product,
        stored=manifest_of(product.stored_file if product else None),
        shown=msgspec.to_builtins(shown),
        size=size_of(still[1]) if still else None,
        has_no_part=has_no_part,
        drawing_waits=product and drawing_waits(product),
    )


def poll(visit: Visit) -> Response:
    view = visit.panel.live_view
    status, focus_exposure = view.status.get(), view.focus_exposure.get()
    parts = {name: render_part(_PARTS, name, focus_exposure) for name in ("camera", "focus", "exposure")}
    if visit.text("product") and visit.role == "engineer":
        parts |= {name: render_part(_PARTS, name, status, visit.text("product")) for name in ("trial", "trial_buttons")}
        parts["changed"] = render_part(_PARTS, "changed_elsewhere", visit.product.key != visit.text("key"))
    pictures = {
        name: focus_exposure and f"/setup/{name}.jpg?n={hash(focus_exposure.picture)}" for name in ("picture", "loupe")
    }
    return JSONResponse({"parts": parts | {"unit": view.banner()}, "pictures": pictures})


def picture(visit: Visit) -> Response:
    focus_exposure = visit.panel.live_view.focus_exposure.get()
    return jpeg_response(focus_exposure.picture if focus_exposure else None)


def loupe(visit: Visit) -> Response:
    focus_exposure = visit.panel.live_view.focus_exposure.get()
    return jpeg_response(focus_exposure.loupe if focus_exposure else None)


def still_picture(visit: Visit) -> Response:
    frame = visit.panel.stills.get(visit.product, visit.whole("n") or 0)
    return jpeg_response(None if frame is None else jpeg(frame))


def try_sensitivity(visit: Visit) -> Response:
    panel, sensitivity = visit.panel, visit.number("sensitivity", *RANGES["sensitivity"])
    stored = visit.product.stored
    result = preview_sensitivity(panel.history, panel.catalogue, stored, sensitivity) if stored else None
    return HTMLResponse(render_part(_PARTS, "preview_sensitivity", result))


def save(visit: Visit) -> Response:
    """`then` is the page to go on to."""
    product, say = _save(visit)
    path = {"review": "/review", "teach": "/teach"}.get(visit.text("then"), "/setup")
    return visit.done(say, link(path, product=product.name))


def take_picture(visit: Visit) -> Response:
    """A drawing moves with the part, if a recipe can find that in both pictures."""
    panel = visit.panel
    with panel.catalogue.lock:
        product, say = _save(visit)
        if product.draft.region:
            if (still := _newest(visit, panel.unit.status(), is_fresh=True)) is None:
                raise PickglassError("the camera gives no picture", "see Live for the cause")
            old = panel.stills.get(product, product.draft.picture or 0)
            poses = (None if old is None else pose_in(old, product.base), pose_in(still[1], product.base))
            if poses[0] and not poses[1]:
                raise PickglassError("no part is in view", "try again with one under the camera; your work is saved")
            mask = carried(product.draft.ignore, *poses) if poses[0] else product.draft.ignore
            write_image(product.picture_file(still[0]), still[1])
            panel.catalogue.change(product.name, picture=still[0], ignore=mask)
    return visit.done(say, link("/setup", product=product.name, fresh="yes"))


def forget_drawing(visit: Visit) -> Response:
    with visit.panel.catalogue.lock:
        if _shown(visit.product).drawing != _was(visit).drawing:
            raise PickglassError("the drawing was changed elsewhere after this page was opened", "load it again")
        product = visit.panel.catalogue.change(_save(visit)[0].name, **NO_DRAWING)
    return visit.done(f"Dropped the drawing for {product.name}.")


def set_trial(visit: Visit) -> Response:
    on = visit.text("on") == "yes"
    _, say = _save(visit)
    visit.command(SetTrial(on))
    return visit.done(f"{say} {'Started a trial.' if on else 'Ended the trial.'}".strip())


def adopt(visit: Visit) -> Response:
    """The proposal that the page showed goes into the draft. The trial has done its work, so it ends."""
    value, running = visit.number("proposed", *RANGES["sensitivity"]), visit.panel.unit.status().recipe
    if not running or (running.name, running.digest) != (visit.product.name, visit.text("tried")):
        raise PickglassError("that proposal was for a recipe which no longer runs", "run another trial")
    product = visit.panel.catalogue.change(_save(visit)[0].name, sensitivity=value)
    visit.command(SetTrial(False))
    say = f"Ended the trial, and put sensitivity {value:g} into the draft of {product.name}."
    return visit.done(say, link("/review", product=product.name))


def _settled(visit: Visit, name: str) -> Product:
    """A drawing is no longer pending once a recipe that has it is stored, by whatever way that came."""
    with visit.panel.catalogue.lock:
        product = visit.panel.catalogue.product(name)
        if product.draft.region and not product.draft.digest and has_drawing(product, product.stored_file):
            with suppress(PickglassError):
                return visit.panel.catalogue.change(name, **NO_DRAWING)
    return product


def _shown(product: Product) -> _Shown:
    draft, manifest = product.draft, manifest_of(product.base)
    scale, sensitivity = (getattr(draft, name) or getattr(manifest, name, None) for name in SETTINGS)
    drawing = (draft.region, draft.ignore, draft.picture) if draft.region else manifest and manifest.view
    return _Shown(scale, sensitivity, key_of(drawing))


def _still(visit: Visit, product: Product, status: Status) -> tuple[int, Array] | None:
    number = product.draft.picture
    if number and (frame := visit.panel.stills.get(product, number)) is not None:
        return number, frame
    return _newest(visit, status, is_fresh=bool(visit.text("fresh")))


def _newest(visit: Visit, status: Status, *, is_fresh: bool) -> tuple[int, Array] | None:
    """Between two parts the newest frame shows empty belt, so the last one that was judged comes first."""
    if any(fault.kind is ProblemKind.CAMERA for fault in status.faults):
        return None
    for ref in (None if is_fresh or not status.last else status.last.frame, status.newest_frame):
        if ref and (frame := visit.panel.unit.frame(ref)) is not None:
            number = ref.serial // 1000  # a script's numbers cannot hold nanoseconds
            visit.panel.stills.add(number, frame)
            return number, frame
    return None


def _was(visit: Visit) -> _Shown:
    try:
        return msgspec.json.decode(visit.text("was"), type=_Shown)
    except msgspec.MsgspecError as error:
        raise PickglassError("this page is out of date", "load it again") from error


def _save(visit: Visit) -> tuple[Product, str]:
    """All that the user has changed on the page. What another tab has changed too is replaced only after a question.

    Returns words for the user and the log too.
    """
    catalogue, was = visit.panel.catalogue, _was(visit)
    with catalogue.lock:
        product = visit.product
        now, changes, words, clashes = _shown(product), dict[str, object](), [], []
        is_sure, drawing = bool(visit.text("sure")), (product.draft.region, product.draft.ignore)
        for name in filter(visit.text, SETTINGS):
            value, label = visit.number(name, *RANGES[name]), name.replace("_", " ")
            if value not in (getattr(was, name), getattr(now, name)):
                if getattr(now, name) != getattr(was, name) and not is_sure:
                    clashes.append(f"The {label} was changed elsewhere, to {getattr(now, name)}.")
                    continue
                changes[name] = None if value == getattr(manifest_of(product.base), name, None) else value
                words.append(f"{label} {value:g}")
        if was.picture and (drawn := _drawn(visit)) not in ((was.region, was.ignore), drawing):
            if now.drawing != was.drawing and not is_sure:
                clashes.append("The drawing was changed elsewhere.")
            else:
                _keep_picture(visit, product, was.picture, drawn[0])
                changes |= {"region": drawn[0], "ignore": drawn[1], "picture": was.picture}
                words.append("region and mask")
        product = catalogue.change(product.name, **changes) if changes else product
    say = f"Saved in the draft of {product.name}: {', '.join(words)}." if changes else ""
    if clashes and say:
        visit.log(say)
    visit.ask(clashes, "Your other changes are saved. Replace that with yours too?")
    return product, say


def _drawn(visit: Visit) -> tuple[Box, Mask]:
    try:
        region = msgspec.json.decode(visit.text("region"), type=Box)
        ignore: Mask = msgspec.json.decode(visit.text("ignore"), type=Mask)
    except msgspec.MsgspecError as error:
        raise PickglassError(f"the drawing is damaged ({error})", "draw it again") from error
    if len(ignore) > MAX_IGNORED:
        raise PickglassError(f"there are over {MAX_IGNORED} ignored areas", "join some of them")
    return region, ignore


def _keep_picture(visit: Visit, product: Product, number: int, region: Box) -> None:
    if (frame := visit.panel.stills.get(product, number)) is None:
        raise PickglassError("the unit no longer has the picture that this was drawn on", "load the page again")
    if region.x + region.width > frame.shape[1] or region.y + region.height > frame.shape[0]:
        raise PickglassError("the region does not lie within the camera's picture", "draw it again")
    write_image(product.picture_file(number), frame)


ROUTES = [
    get("/setup", page),
    get("/setup/poll", poll),
    get("/setup/picture.jpg", picture),
    get("/setup/loupe.jpg", loupe),
    get("/setup/still.jpg", still_picture, engineer=True),
    get("/setup/what-if", try_sensitivity),
    post("/setup/save", save),
    post("/setup/picture", take_picture),
    post("/setup/forget", forget_drawing),
    post("/setup/trial", set_trial),
    post("/setup/adopt", adopt),
]
