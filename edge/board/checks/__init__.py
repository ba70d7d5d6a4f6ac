"""What `doctor` looks at. A check yields its results, or raises PickglassError for one that fails."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from edge.board.probation import running_status
from edge.config.schema import Config
from edge.line.messages import Status
from edge.recipe.archive import Recipe, load_recipe
from edge.recipe.store import RecipeStore


@dataclass(frozen=True)
class CheckResult:
    level: Literal["ok", "skip", "warn", "FAIL"]
    text: str
    cure: str = ""


@dataclass
class Installation:
    """The unit under examination. While it runs it holds camera and pins, so the checks ask it instead."""

    config: Config

    @cached_property
    def status(self) -> Status | None:
        return running_status(self.config)

    @cached_property
    def recipe(self) -> Recipe | None:
        store = RecipeStore(self.config.data)
        named = load_recipe(self.config.recipe) if self.config.recipe else None
        active = store.to_start_with(named)
        return store.load(active) if active else named
