"""Review: the one way by which an uploaded, edited or taught recipe reaches the line."""

import time
from contextlib import suppress

from starlette.responses import Response

from edge.board.probation import lasting_fault
from edge.errors import PickglassError
from edge.line.messages import LoadRecipe, Status
from edge.line.problems import ProblemKind
from edge.panel.catalogue import manifest_of
from edge.panel.differences import differences
from edge.panel.drafts import NO_DRAWING, NO_RECIPE, SETTINGS
from edge.panel.drawings import drawing_waits, has_drawing
from edge.panel.rendering import link
from edge.panel.reviews import Review
from edge.panel.web import Visit, get, post
from edge.recipe.archive import load_recipe
from edge.recipe.manifest import Manifest
from edge.recipe.store import Stored
from edge.runtime.client import UnitNotRunning


def page(visit: Visit) -> Response:
    panel = visit.panel
    with panel.catalogue.lock:
        product = visit.product
        teaching = panel.teacher.running(product.name)
        review = None if teaching else panel.reviews.of(product)
    old, running = manifest_of(product.stored_file), panel.unit.status().recipe
    live = panel.catalogue.manifest(running.digest if running else None)
    return visit.page(
        "review.html",
        product=product,
        running=running,
        restarts_camera=live and review and _asks_of_camera(live) != _asks_of_camera(review.manifest),
        teaching=teaching,
        teaching_error=panel.teacher.error(product),
        review=review,
        revision=panel.store.revision_for(product.name, review.digest, review.manifest.revision) if review else None,
        old=old,
        differences=differences(old, review.manifest) if old and review else [],
        drawing_waits=drawing_waits(product),
        misfit=_misfit(visit, review) if review else "",
        now=time.monotonic(),
    )


def go_live(visit: Visit) -> Response:
    """A recipe that the unit refuses, or fails under, is not kept. Its draft is."""
    panel = visit.panel
    before, known = panel.unit.status(), panel.store.all()
    if visit.text("running") != (before.recipe.name if before.recipe else ""):
        raise PickglassError("the line has changed product since this page showed it", "look again; nothing was done")
    review, stored = _store(visit)
    try:
        visit.command(LoadRecipe(name=stored.name, digest=stored.digest))
        _roll_back_if_failing(visit, before, review)
    except UnitNotRunning:  # nobody knows whether it went live
        raise
    except PickglassError:
        if stored not in known:
            with suppress(PickglassError):
                panel.store.discard(stored)
        raise
    return _finish(visit, review, f"Made {stored.name}, revision {stored.revision}, live", "/")


def keep(visit: Visit) -> Response:
    running = visit.panel.unit.status().recipe
    if running and running.name == visit.product.name:
        raise PickglassError(f"{running.name} is running now", "make it live, or leave it as a draft")
    review, stored = _store(visit)
    visit.panel.store.choose(stored)
    return _finish(
        visit, review, f"Stored {stored.name}, revision {stored.revision}, for the next switch to it", "/recipes"
    )


def discard(visit: Visit) -> Response:
    """All that is pending, or with `only`, just the recipe that was uploaded or taught. Captured frames stay."""
    panel, only = visit.panel, visit.text("only")
    with panel.catalogue.lock:
        name = panel.catalogue.as_seen(visit.text("product"), visit.text("key")).name
        panel.teacher.stop(name)
        panel.reviews.stop(name)
        fields = {"teaching": {}, "recipe": NO_RECIPE}.get(only, NO_RECIPE | NO_DRAWING | dict.fromkeys(SETTINGS))
        product = panel.catalogue.change(name, is_teaching=False, **fields)
        if not (product.stored or product.draft.is_pending or product.captured()):
            panel.catalogue.remove(product)
    say = f"Stopped teaching {name}." if only == "teaching" else f"Discarded the {only or 'draft'} of {name}."
    return visit.done(say, link("/review", product=name) if product.draft.is_pending else "/recipes")


def _asks_of_camera(manifest: Manifest) -> object:
    return manifest.view.size, manifest.view.colour, manifest.view.bits, manifest.camera


def _misfit(visit: Visit, review: Review) -> str:
    """A camera takes its size from the recipe. Files cannot."""
    panel, size = visit.panel, review.manifest.view.size
    if panel.config.camera.kind not in ("folder", "video") or not (seen := panel.live_view.focus_exposure.get()):
        return ""
    sizes = "it was taught on frames of {} by {} px, but this camera gives {} by {}".format(*size, *seen.size)
    return "" if seen.size == size else f"{sizes}; teach it with this camera"


def _store(visit: Visit) -> tuple[Review, Stored]:
    panel = visit.panel
    with panel.catalogue.lock:
        review = panel.reviews.of(visit.product)
        if review is None or not review.is_ready or review.token != visit.text("token"):
            raise PickglassError("the draft or the marks have changed since this page showed them", "review it again")
        if misfit := _misfit(visit, review):
            raise PickglassError(misfit)
        if review.missed and not visit.text("accept_misses"):
            raise PickglassError("this recipe misses marked faults", "tick the box to accept that, or discard it")
        if review.is_blind and not visit.text("accept_blind"):
            raise PickglassError("this recipe is nearly blind", "tick the box to accept that, or discard it")
        return review, panel.store.add(review.product.name, load_recipe(review.path))


def _roll_back_if_failing(visit: Visit, before: Status, review: Review) -> None:
    """Only other demands on the camera can make it fail."""
    old, new = visit.panel.catalogue.manifest(before.recipe.digest if before.recipe else None), review.manifest
    if not (before.recipe and old) or any(fault.kind is ProblemKind.CAMERA for fault in before.faults):
        return
    if _asks_of_camera(old) != _asks_of_camera(new) and (fault := lasting_fault(visit.panel.config, review.digest)):
        visit.command(LoadRecipe(name=before.recipe.name, digest=before.recipe.digest))
        raise PickglassError(f"the unit failed under it ({fault})", f"{before.recipe.name} runs again")


def _finish(visit: Visit, review: Review, what: str, go: str) -> Response:
    """Only what went into the recipe leaves the draft: another tab may have saved more meanwhile."""
    catalogue, reviewed = visit.panel.catalogue, review.product.draft
    with catalogue.lock:
        product = catalogue.product(reviewed.name)
        done: dict[str, object] = {
            name: None for name in SETTINGS if getattr(product.draft, name) == getattr(reviewed, name)
        }
        done |= NO_RECIPE if product.draft.digest == reviewed.digest else {}
        done |= NO_DRAWING if has_drawing(product, product.stored_file) else {}
        catalogue.change(product.name, is_teaching=bool(visit.panel.teacher.running(product.name)), **done)
        visit.panel.reviews.stop(product.name)
    is_edited = review.digest != (reviewed.digest or (review.product.stored and review.product.stored.digest))
    how = ", ".join(filter(None, [reviewed.origin, review.manifest.changes[-1] if is_edited else None])) or "unchanged"
    misses = f" It misses {len(review.missed)} of the marked faults." if review.missed else ""
    return visit.done(f"{what} ({how}).{misses}", go)


ROUTES = [
    get("/review", page, engineer=True),
    post("/review/live", go_live),
    post("/review/keep", keep),
    post("/review/discard", discard),
]
