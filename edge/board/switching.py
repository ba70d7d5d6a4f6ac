"""Changes the live recipe from outside the unit, whether that is running or not."""

import os
import time

from edge.config import Config
from edge.errors import PickglassError
from edge.line.budget import prove
from edge.line.client import UnitClient, UnitNotRunning
from edge.line.messages import Command, LoadRecipe, RollBack, Status
from edge.line.store import RecipeStore, Stored
from edge.recipe import Recipe

_WORKING = ("ready", "trial")
_PROBATION_S = 1.0
_RECOVERY_S = 20.0


def running_status(config: Config) -> Status | None:
    try:
        return UnitClient(config).status()
    except UnitNotRunning:
        return None


def go_live(name: str, recipe: Recipe, config: Config) -> str:
    """Returns a line for the user. After a refusal, the recipe that ran before is still the live one."""
    before = running_status(config)
    if before:
        os.nice(10)  # the line comes first
    # Proved before it is stored, so that nobody can later pick a recipe that was refused.
    cost_ms = prove(recipe, config)
    store = RecipeStore(config.data)
    stored = store.add(name, recipe)
    _switch(config, stored, LoadRecipe(digest=stored.digest))
    if before and before.state in _WORKING and (fault := _lasting_fault(config)):
        raise PickglassError(f"the unit failed under the new recipe ({fault}), so {roll_back(config)}")
    return f"{_describe(stored, config)}: {cost_ms:.1f} ms a frame, of a budget of {config.budget_ms:g} ms"


def roll_back(config: Config) -> str:
    previous = RecipeStore(config.data).previous()
    if previous is None:
        raise PickglassError("no other recipe has run on this unit; deploy the one that you want")
    _switch(config, previous, RollBack())
    return _describe(previous, config)


def _switch(config: Config, stored: Stored, command: Command) -> None:
    if running_status(config) is None:
        RecipeStore(config.data).activate(stored)
    elif not (reply := UnitClient(config).send(command)).ok:
        raise PickglassError(reply.text)


def _lasting_fault(config: Config) -> str | None:
    """A recipe can meet the budget and still not suit the camera. A new frame size takes a moment to settle."""
    time.sleep(_PROBATION_S)
    deadline = time.monotonic() + _RECOVERY_S
    while (status := running_status(config)) is None or status.state not in _WORKING:
        if time.monotonic() > deadline:
            return status.faults[0].cause if status and status.faults else "it is not ready"
        time.sleep(0.1)
    return None


def _describe(stored: Stored, config: Config) -> str:
    when = "is live" if running_status(config) else "runs from the unit's next start"
    return f"{stored.name} (number {stored.number}, revision {stored.revision}, {stored.digest}) {when}"
