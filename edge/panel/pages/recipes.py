"""Recipes: switch product, roll back, upload and download."""

from pathlib import PurePath

from starlette.responses import Response

from edge.errors import PickglassError
from edge.line.messages import LoadRecipe
from edge.panel.drafts import Origin
from edge.panel.rendering import link
from edge.panel.web import Visit, download, file_name, get, post
from edge.recipe.archive import MAX_RECIPE_BYTES, Recipe, parse_recipe
from edge.recipe.store import Stored, check_name


def page(visit: Visit) -> Response:
    panel = visit.panel
    running = panel.unit.status().recipe
    return visit.page(
        "recipes.html",
        running=running,
        manifest=panel.catalogue.manifest(running.digest) if running else None,
        previous=panel.store.previous(),
        products=[panel.catalogue.product(name) for name in panel.catalogue.names()],
        revisions=panel.store.all()[::-1],
    )


def switch(visit: Visit) -> Response:
    """An operator gets only the revision that an engineer last chose."""
    stored = visit.panel.store.find(name=visit.text("product"))
    if stored.digest != visit.text("digest"):
        raise PickglassError(f"{stored.name} is now at revision {stored.revision}", "look again; nothing was switched")
    visit.command(LoadRecipe(name=stored.name, digest=stored.digest))
    return visit.done(f"Switched to {stored.name}, revision {stored.revision}.")


def roll_back(visit: Visit) -> Response:
    stored = _revision(visit)
    if stored != visit.panel.store.previous():
        raise PickglassError(
            "the recipe has been changed since this page showed it", "look again; nothing was switched"
        )
    visit.command(LoadRecipe(name=stored.name, digest=stored.digest))
    return visit.done(f"Rolled back to {stored.name}, revision {stored.revision}.")


def propose_stored(visit: Visit) -> Response:
    stored = _revision(visit)
    return _propose(visit, stored.name, visit.panel.store.load(stored), "stored")


def upload(visit: Visit) -> Response:
    """A file belongs to the product whose downloads have its name."""
    file = visit.text("file")
    if not visit.body:
        raise PickglassError("the file is empty", "choose a .recipe file")
    recipe, stem, names = parse_recipe(visit.body, file), PurePath(file).stem, visit.panel.catalogue.names()
    alike = [name for name in names if file_name(f"{name}.recipe") == file_name(f"{stem}.recipe")]
    name = visit.text("name") or (alike[0] if len(alike) == 1 else stem)
    return _propose(visit, check_name(name), recipe, "uploaded")


def download_recipe(visit: Visit) -> Response:
    stored = _revision(visit)
    return download([visit.panel.store.load(stored).to_bytes()], f"{stored.name}.recipe", "application/zip")


def remove(visit: Visit) -> Response:
    panel = visit.panel
    with panel.catalogue.lock:
        product = panel.catalogue.as_seen(visit.text("product"), visit.text("key"))
        if panel.teacher.running(product.name) or panel.capturer.running_for(product):
            raise PickglassError(f"{product.name} is being taught", "stop that first")
        panel.catalogue.remove(product)
        panel.reviews.stop(product.name)
    return visit.done(f"Removed {product.name}.", "/recipes")


def _propose(visit: Visit, name: str, recipe: Recipe, origin: Origin) -> Response:
    panel = visit.panel
    with panel.catalogue.lock:
        draft = panel.catalogue.product(name).draft
        if panel.teacher.running(name):
            raise PickglassError(f"{name} is being taught", "wait, or stop that in its review")
        if draft.digest not in (None, recipe.digest) and draft.origin != "stored":
            visit.ask([f"The draft of {name} already holds a recipe that was {draft.origin}."], "Replace that one?")
        panel.catalogue.propose(name, recipe, origin)
    return visit.done(go=link("/review", product=name))


def _revision(visit: Visit) -> Stored:
    return visit.panel.store.find(name=visit.text("product"), digest=visit.text("digest"))


ROUTES = [
    get("/recipes", page),
    post("/recipes/switch", switch, engineer=False),
    post("/recipes/roll-back", roll_back),
    post("/recipes/propose", propose_stored),
    post("/recipes/upload", upload, file_bytes=MAX_RECIPE_BYTES),
    get("/recipes/download", download_recipe, engineer=True),
    post("/recipes/remove", remove),
]
