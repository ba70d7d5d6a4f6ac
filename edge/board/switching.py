"""Changes the live recipe from outside the unit, whether that is running or not."""

from edge.board.probation import fault_in, lasting_fault, running_status
from edge.config.schema import Config
from edge.errors import PickglassError
from edge.line.messages import Command, LoadRecipe, RollBack
from edge.recipe.archive import Recipe
from edge.recipe.store import RecipeStore, Stored
from edge.runtime.budget import prove
from edge.runtime.client import UnitClient


def go_live(name: str, recipe: Recipe, config: Config) -> str:
    """Returns a line for the user. After a refusal, the recipe that ran before is still the live one."""
    before = running_status(config)
    # Proved before it is stored, so that nobody can later pick a recipe that was refused.
    cost_ms = prove(recipe, config)
    store = RecipeStore(config.data)
    stored = store.add(name, recipe)
    _switch(config, stored, LoadRecipe(digest=stored.digest))
    if before and before.recipe and not fault_in(before) and (fault := lasting_fault(config, stored.digest)):
        raise PickglassError(f"the unit failed under the new recipe ({fault}), so {roll_back(config)}")
    budget_ms = config.budget_for(recipe.manifest.budget_ms)
    return f"{_describe(stored, config)}: {cost_ms:.1f} ms a frame, of a budget of {budget_ms:g} ms"


def roll_back(config: Config) -> str:
    previous = RecipeStore(config.data).previous()
    if previous is None:
        raise PickglassError("no other recipe has run on this unit", "deploy the one that you want")
    _switch(config, previous, RollBack())
    return _describe(previous, config)


def _switch(config: Config, stored: Stored, command: Command) -> None:
    if running_status(config) is None:
        RecipeStore(config.data).activate(stored)
    else:
        UnitClient(config).send(command).check()


def _describe(stored: Stored, config: Config) -> str:
    when = "is live" if running_status(config) else "runs from the unit's next start"
    return f"{stored.name} (number {stored.number}, revision {stored.revision}, {stored.digest}) {when}"
