"""Recipes: switch product, roll back, upload and download."""

from pathlib import PurePath

from starlette.responses import Response

from edge.errors import PickglassError
from edge.line.messages import LoadRecipe
from edge.panel.web import Visit, download, get, post
from edge.recipe.archive import MAX_RECIPE_BYTES, parse_recipe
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
        draft=panel.drafts.current,
    )


def switch(visit: Visit) -> Response:
    """By name alone, so an operator gets the revision that an engineer last chose."""
    stored = visit.panel.store.find(name=visit.text("product"))
    visit.command(LoadRecipe(name=stored.name))
    return visit.done(f"Switched to {stored.name}, revision {stored.revision}.")


def roll_back(visit: Visit) -> Response:
    """To the revision that the page named, whatever has been switched since."""
    stored = _revision(visit)
    visit.command(LoadRecipe(name=stored.name, digest=stored.digest))
    return visit.done(f"Rolled back to {stored.name}, revision {stored.revision}.")


def propose_stored(visit: Visit) -> Response:
    stored = _revision(visit)
    visit.panel.drafts.propose(stored.name, visit.panel.store.load(stored), "stored")
    return visit.done(go="/review")


def upload(visit: Visit) -> Response:
    file = visit.text("file")
    if not visit.body:
        raise PickglassError("the file is empty", "choose a .recipe file")
    recipe = parse_recipe(visit.body, file)
    visit.panel.drafts.propose(check_name(visit.text("name") or PurePath(file).stem), recipe, "uploaded")
    return visit.done(go="/review")


def download_recipe(visit: Visit) -> Response:
    stored = _revision(visit)
    return download([visit.panel.store.load(stored).to_bytes()], f"{stored.name}.recipe", "application/zip")


def remove(visit: Visit) -> Response:
    product = visit.panel.catalogue.product(visit.text("product"))
    visit.panel.catalogue.remove(product)
    return visit.done(f"Removed {product.name}.", "/recipes")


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
