"""Review: the one way by which an uploaded, edited or taught recipe reaches the line."""

import time

from starlette.responses import JSONResponse, RedirectResponse, Response

from edge.errors import PickglassError
from edge.line.messages import LoadRecipe
from edge.panel.drafts import Draft
from edge.panel.rendering import render_part
from edge.panel.web import Visit, get, post
from edge.recipe.archive import load_recipe
from edge.recipe.store import Stored


def page(visit: Visit) -> Response:
    draft = visit.panel.drafts.current
    if draft is None:
        return RedirectResponse("/recipes", 303)
    stored = visit.panel.catalogue.product(draft.name).stored
    old = visit.panel.catalogue.manifest(stored.digest) if stored else None
    return visit.page("review.html", draft=draft, is_new=stored is None, old=old)


def poll(visit: Visit) -> Response:
    draft = visit.panel.drafts.current
    if draft is None or not draft.is_busy:
        return JSONResponse({"go": "/review"})
    return JSONResponse({"parts": {"work": render_part("parts.html", "working", draft, time.monotonic())}})


def go_live(visit: Visit) -> Response:
    draft, stored = _store(visit)
    visit.command(LoadRecipe(name=stored.name, digest=stored.digest))
    return _finish(visit, draft, f"Made {stored.name}, revision {stored.revision}, live", "/")


def keep(visit: Visit) -> Response:
    draft, stored = _store(visit)
    return _finish(visit, draft, f"Stored {stored.name}, revision {stored.revision}", "/recipes")


def discard(visit: Visit) -> Response:
    visit.panel.drafts.discard()
    return visit.done("Discarded the draft.", "/recipes")


def _store(visit: Visit) -> tuple[Draft, Stored]:
    draft = visit.panel.drafts.reviewed(visit.text("token"))
    if draft.missed and not visit.text("accept_misses"):
        raise PickglassError("this recipe misses marked faults", "tick the box to accept that, or discard it")
    if draft.is_blind and not visit.text("accept_blind"):
        raise PickglassError("this recipe is nearly blind", "tick the box to accept that, or discard it")
    return draft, visit.panel.store.add(draft.name, load_recipe(draft.path))


def _finish(visit: Visit, draft: Draft, what: str, go: str) -> Response:
    if draft.origin == "taught":
        visit.panel.catalogue.product(draft.name).replan(region=None, ignore=(), mm_per_pixel=None)
    visit.panel.drafts.discard()
    how = draft.manifest.changes[-1] if draft.manifest and draft.origin == "edited" else draft.origin
    misses = f" It misses {len(draft.missed)} of the marked faults." if draft.missed else ""
    return visit.done(f"{what} ({how}).{misses}", go)


ROUTES = [
    get("/review", page, engineer=True),
    get("/review/poll", poll, engineer=True),
    post("/review/live", go_live),
    post("/review/keep", keep),
    post("/review/discard", discard),
]
