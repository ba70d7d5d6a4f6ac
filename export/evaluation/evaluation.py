"""One evaluation from start to end: what was tested, on what, and with what result."""

import hashlib
import platform
from dataclasses import dataclass, replace
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import cv2
from msgspec.structs import asdict

from edge.errors import PickglassError
from edge.files import printable
from edge.inspection.inspector import Inspector
from edge.recipe.archive import Recipe, load_recipe
from edge.recipe.manifest import CameraSettings
from edge.videos import locate
from export.data.dataset import Dataset, read_dataset
from export.evaluation.comparison import compare, with_same_truth
from export.evaluation.criteria import Criteria, CriterionResult
from export.evaluation.outcomes import FrameResults, judge_all, name_within
from export.evaluation.summary import Summary, Table, summarise
from export.evaluation.sweep import sweep

NO_CRITERIA = "No criteria were stated. For an acceptance test, give --min-caught and --max-false-rejects."


@dataclass(frozen=True)
class TriedRecipe:
    """`sha256` is the file's, as `sha256sum` gives it."""

    path: Path
    recipe: Recipe
    sha256: str
    outcomes: FrameResults

    @property
    def description(self) -> str:
        name, manifest = f"{self.path.name} ({self.recipe.digest})", self.recipe.manifest
        return f"{name}, revision {manifest.revision}, sensitivity {manifest.sensitivity:g}"


@dataclass(frozen=True)
class Evaluation:
    """The criteria apply to `tested`. `other` is the recipe that it is compared with."""

    tested: TriedRecipe
    other: TriedRecipe | None
    folder: Path
    data: Dataset
    criteria: Criteria
    summary: Summary
    date: datetime

    @property
    def checks(self) -> list[CriterionResult]:
        return self.criteria.check(self.tested.outcomes)

    @property
    def result(self) -> str | None:
        """None if no criterion was stated."""
        return ("PASS" if all(check.met for check in self.checks) else "FAIL") if self.checks else None

    @property
    def has_errors(self) -> bool:
        return any(each.outcomes.unusable or each.outcomes.bad_masks for each in (self.tested, self.other) if each)

    @property
    def checks_table(self) -> Table:
        rows = [[each.criterion, each.required, each.measured, "yes" if each.met else "no"] for each in self.checks]
        note = "The worse end of each 95% interval is held against its criterion." * self.criteria.confident
        return Table("Criteria", ["Criterion", "Required", "Measured", "Met"], rows, note)

    @property
    def notes(self) -> list[str]:
        unknown = "This recipe does not record its teaching frames. Check yourself that none of them is in this test."
        return [*self.data.notes, *([] if self.tested.recipe.manifest.taught_frames else [unknown])]

    @property
    def warnings(self) -> list[str]:
        warnings = []
        for each in filter(None, (self.tested, self.other)):
            if taught := [result.sample.path for result in each.outcomes.usable if result.taught]:
                warnings.append(
                    f"{each.path.name} was taught from {len(taught)} of these {len(each.outcomes.usable)} frames, "
                    f"such as {name_within(locate(taught[0])[0], self.folder.parent)}. "
                    "Taught frames make a recipe look better than it is. Test it on new ones."
                )
        own, frames = self.tested.recipe.manifest.camera, self.data.camera
        if own and frames and own.as_recorded() != frames.as_recorded():
            warnings.append("These frames were captured with other camera settings than the recipe's.")
        return list(map(printable, warnings))

    @property
    def record(self) -> dict[str, str]:
        """What someone needs to repeat the test."""
        manifest, outcomes = self.tested.recipe.manifest, self.tested.outcomes
        detectors = ", ".join(limit.detector for limit in manifest.detectors)
        scale = f", {manifest.mm_per_pixel:g} mm a pixel" if manifest.mm_per_pixel else ""
        lines = {
            "Date": self.date.isoformat(" ", "minutes"),
            "Recipe": self.tested.description,
            "SHA-256 checksum": self.tested.sha256,
            "Inspects": "a {}, in frames of {}x{}{}, with {}".format(
                manifest.subject, *manifest.view.size, scale, detectors
            ),
            "Accepts": ", ".join(manifest.accept),
            "Camera settings": _settings(manifest.camera) or "not recorded in the recipe",
            "Frames": f"{len(outcomes.good)} good and {len(outcomes.faulty)} faulty, from {self.folder.absolute()}",
            "Captured with": _settings(self.data.camera),
            "Compared with": f"{self.other.description}, SHA-256 {self.other.sha256}" if self.other else "",
            "Versions": ", ".join(f"{name} {number}" for name, number in versions().items()),
        }
        return {name: printable(value) for name, value in lines.items() if value}


def evaluate(path: Path, folder: Path, criteria: Criteria, other_path: Path | None = None) -> Evaluation:
    paths = [path, other_path] if other_path else [path]
    recipes, sums = list(map(load_recipe, paths)), [hashlib.sha256(each.read_bytes()).hexdigest() for each in paths]
    data, tried = read_dataset(folder, "test", recipes[0].manifest.accept), []
    for each, recipe, sha256 in zip(paths, recipes, sums, strict=True):
        outcomes = judge_all(Inspector(recipe), [*data.good, *data.faulty])
        if not outcomes.usable:
            raise PickglassError(f"no frame in {folder} could be used by {each}", "give frames like the taught ones")
        tried.append(TriedRecipe(each, recipe, sha256, outcomes))
    tested, other = tried[0], None
    summary = summarise(tested.outcomes, sweep(tested.recipe, tested.outcomes.good), tested.recipe.manifest)
    if other_path:
        other = replace(tried[1], outcomes=with_same_truth(tried[1].outcomes, tested.outcomes))
        one, two = (printable(each if path.name == other_path.name else each.name) for each in paths)
        summary.tables[:0] = compare(tested.outcomes, other.outcomes, (one, two), folder)
    return Evaluation(tested, other, folder, data, criteria, summary, datetime.now().astimezone())


def versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("pickglass", "onnxruntime", "numpy")}
    return packages | {"opencv": cv2.__version__, "python": platform.python_version()}


def _settings(camera: CameraSettings | None) -> str:
    return ", ".join(
        f"{name} = {value}" for name, value in asdict(camera or CameraSettings()).items() if value is not None
    )
