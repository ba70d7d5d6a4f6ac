"""Changes the live recipe from outside the unit, whether that is running or not."""

import time

from edge.config.schema import Config
from edge.errors import PickglassError
from edge.inspection.verdict import Reason
from edge.line.messages import Command, LoadRecipe, RollBack, Status
from edge.line.problems import ProblemKind
from edge.recipe.archive import Recipe
from edge.recipe.store import RecipeStore, Stored
from edge.runtime.budget import prove
from edge.runtime.client import UnitClient, UnitNotRunning

_FIRST_OUTCOME_S = 2.0
_RECOVERY_S = 20.0


def running_status(config: Config) -> Status | None:
    try:
        return UnitClient(config).status()
    except UnitNotRunning:
        return None


def go_live(name: str, recipe: Recipe, config: Config) -> str:
    """Returns a line for the user. After a refusal, the recipe that ran before is still the live one."""
    before = running_status(config)
    # Proved before it is stored, so that nobody can later pick a recipe that was refused.
    cost_ms = prove(recipe, config)
    store = RecipeStore(config.data)
    stored = store.add(name, recipe)
    _switch(config, stored, LoadRecipe(digest=stored.digest))
    if before and before.recipe and not _fault(before) and (fault := _lasting_fault(config, stored.digest)):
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


def _lasting_fault(config: Config, digest: str) -> str | None:
    """A recipe can meet the budget and still not suit the camera, which takes a while to reopen for it."""
    started = time.monotonic()
    while True:
        status, waited_s = running_status(config), time.monotonic() - started
        last = (
            status.last
            if status and status.last and status.last.recipe and status.last.recipe.digest == digest
            else None
        )
        fault = _fault(status)
        if last and last.reason is Reason.WRONG_SIZE:
            fault = "the camera's frames are not of its size"
        # A line that stands still gives no outcome to wait for.
        if (not fault and (last or waited_s > _FIRST_OUTCOME_S)) or waited_s > _RECOVERY_S:
            return fault
        time.sleep(0.05)


def _fault(status: Status | None) -> str | None:
    """Faults of the picture do not count: the last product may still be in view."""
    if status is None or status.state == "starting":
        return "it does not start"
    return next(
        (fault.cause for fault in status.faults if fault.kind in (ProblemKind.CAMERA, ProblemKind.WORKERS)), None
    )


def _describe(stored: Stored, config: Config) -> str:
    when = "is live" if running_status(config) else "runs from the unit's next start"
    return f"{stored.name} (number {stored.number}, revision {stored.revision}, {stored.digest}) {when}"
