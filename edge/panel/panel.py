"""All that the pages work with."""

import shutil
import socket

from edge.config.schema import Config
from edge.panel.capture import Capturer
from edge.panel.catalogue import Catalogue
from edge.panel.drawings import Stills
from edge.panel.live_view import LiveView
from edge.panel.logins import Logins
from edge.panel.reviews import Reviews
from edge.panel.teacher import Teacher
from edge.recipe.store import RecipeStore
from edge.records.history import History
from edge.records.marks import Marks
from edge.records.rolls import Rolls
from edge.runtime.client import UnitClient


class Panel:
    def __init__(self, config: Config, unit: UnitClient) -> None:
        self.config = config
        self.name = config.name or socket.gethostname()
        self.unit = unit
        self.logins = Logins(config.data)
        self.store = RecipeStore(config.data.absolute())
        self.history = History(config.data)
        self.marks = Marks(config)
        self.rolls = Rolls(config)
        self.catalogue = Catalogue(config.data.absolute(), self.store, self.marks)
        self.capturer = Capturer(unit, is_triggered=config.trigger.source != "free")
        scratch = config.data / "draft"
        shutil.rmtree(scratch, ignore_errors=True)
        self.teacher = Teacher(scratch, self.catalogue)
        self.reviews = Reviews(scratch, self.marks)
        self.stills = Stills()
        self.live_view = LiveView(config, unit, self.history, self.rolls, self.catalogue)

    def close(self) -> None:
        """Or a teaching would outlive the unit."""
        self.teacher.close()
        self.reviews.close()
