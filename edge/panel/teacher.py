"""Teaches on the unit, one product at a time. The result joins the product's draft."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from edge.errors import PickglassError
from edge.panel.catalogue import Catalogue, Product
from edge.panel.jobs import PanelJob
from edge.recipe.archive import load_recipe

INTERRUPTED = "the unit stopped while it was teaching; the draft and the frames are kept, so teach again"


class Teacher:
    def __init__(self, scratch: Path, catalogue: Catalogue) -> None:
        self._scratch, self._catalogue = scratch, catalogue
        self._jobs: dict[str, PanelJob] = {}

    def running(self, name: str) -> PanelJob | None:
        job = self._jobs.get(name)
        return job if job and job.is_busy else None

    def error(self, product: Product) -> str:
        """Why the last teaching gave no recipe."""
        if not product.draft.is_teaching or self.running(product.name):
            return ""
        return job.error if (job := self._jobs.get(product.name)) else INTERRUPTED

    def start(self, product: Product, files: dict[str, Path], command: Callable[[Path], list[str]]) -> None:
        """`files` are linked into the folder that `command` is given, so that no later change disturbs it."""
        catalogue, name, began = self._catalogue, product.name, time.time()
        for other in filter(self.running, self._jobs):
            raise PickglassError(f"{other} is being taught", "wait, or stop that under Recipes")
        self.stop(name)
        job = self._jobs[name] = PanelJob(self._scratch)
        output = job.folder / "taught.recipe"
        for place, path in files.items():
            (job.folder / place).parent.mkdir(parents=True, exist_ok=True)
            try:
                (job.folder / place).hardlink_to(path)
            except OSError:  # not every file system has links
                shutil.copy(path, job.folder / place)

        def work() -> None:
            job.run(*command(job.folder), "-o", str(output))
            recipe = load_recipe(output)
            with catalogue.lock:
                if not job.is_stopped:
                    catalogue.propose(name, recipe, "taught")
                    catalogue.change(name, taught_at=began)
            job.stop()

        catalogue.change(name, is_teaching=True)
        job.start(work)

    def stop(self, name: str) -> None:
        if job := self._jobs.pop(name, None):
            job.stop()

    def close(self) -> None:
        for name in list(self._jobs):
            self.stop(name)
