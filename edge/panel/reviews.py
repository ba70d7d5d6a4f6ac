"""The recipe that a product's draft amounts to, and what it makes of the product's marked frames."""

import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from edge.inspection.verdict import Reason
from edge.panel.catalogue import Product
from edge.panel.drafts import key_of
from edge.panel.jobs import PanelJob
from edge.recipe.archive import Recipe, load_recipe
from edge.recipe.manifest import Manifest
from edge.records.marks import Marks
from edge.records.rows import Entry

_FILES_PER_COMMAND = 2000


class _Judged(msgspec.Struct):
    reason: str | None
    score: float


@dataclass(frozen=True)
class Replayed:
    entry: Entry
    reason: str | None
    score: float


@dataclass(frozen=True)
class Review:
    """`token` ties an approval to the draft, the stored revision and the marks that were reviewed."""

    product: Product
    path: Path
    manifest: Manifest
    digest: str
    token: str
    job: PanelJob
    is_ready: bool
    replayed: list[Replayed]

    @property
    def is_blind(self) -> bool:
        return bool(self.manifest.judgement and self.manifest.judgement.grade == "blind")

    def marked(self, mark: str) -> list[Replayed]:
        return [result for result in self.replayed if result.entry.mark == mark]

    @property
    def missed(self) -> list[Replayed]:
        """Marked faults in which it finds no defect, those that it cannot judge included."""
        return [result for result in self.marked("faulty") if result.reason != Reason.DEFECT]

    @property
    def false_rejects(self) -> list[Replayed]:
        return [result for result in self.marked("good") if result.reason]


class _Replay:
    """One recipe, and its verdicts so far by outcome."""

    def __init__(self, scratch: Path, source: object, recipe: Recipe) -> None:
        self.source, self.manifest, self.digest = source, recipe.manifest, recipe.digest
        self.job = PanelJob(scratch)
        self.path = self.job.folder / "draft.recipe"
        self.verdicts: dict[int, _Judged] = {}
        self.has_loaded = False
        recipe.save(self.path)

    def judge(self, entries: list[Entry]) -> None:
        if not entries:  # still, its models must load
            self.job.run("inspect", "--json", str(self.path), os.devnull, enough_lines=1)
        for first in range(0, len(entries), _FILES_PER_COMMAND):
            some = entries[first : first + _FILES_PER_COMMAND]
            paths = [str(entry.frame) for entry in some]
            lines = self.job.run("inspect", "--json", str(self.path), *paths, enough_lines=len(paths))
            for entry, line in zip(some, lines, strict=True):
                self.verdicts[entry.id] = msgspec.json.decode(line, type=_Judged)
        self.has_loaded = True


class Reviews:
    """A review is worked out from the draft and the marks as they are now, so it is never out of date."""

    def __init__(self, scratch: Path, marks: Marks) -> None:
        self._scratch, self._marks = scratch, marks
        self._replays: dict[str, _Replay] = {}

    def of(self, product: Product) -> Review | None:
        """None if the draft gives no recipe yet. Hold the catalogue's lock. It starts whatever replay is missing."""
        if not (product.base and (product.draft.digest or product.draft.settings)):
            self.stop(product.name)
            return None
        source, replay = (product.base, product.draft.settings), self._replays.get(product.name)
        if replay is None or replay.source != source:
            self.stop(product.name)
            replay = self._replays[product.name] = _Replay(self._scratch, source, _edited(*source))
        entries = self._marks.all(product.name)
        missing = [entry for entry in entries if entry.id not in replay.verdicts]
        is_ready = replay.has_loaded and not missing
        if not (is_ready or replay.job.is_busy or replay.job.error):
            replay.job.start(lambda: replay.judge(missing))
        replayed = [
            Replayed(each, seen.reason, seen.score) for each in entries if (seen := replay.verdicts.get(each.id))
        ]
        token = key_of(product.key, [(entry.id, entry.mark) for entry in entries])
        return Review(product, replay.path, replay.manifest, replay.digest, token, replay.job, is_ready, replayed)

    def stop(self, name: str) -> None:
        if replay := self._replays.pop(name, None):
            replay.job.stop()

    def close(self) -> None:
        for name in list(self._replays):
            self.stop(name)


def _edited(base: Path, settings: dict[str, float]) -> Recipe:
    recipe, notes = load_recipe(base), []
    for name, value in settings.items():
        if (old := getattr(recipe.manifest, name)) != value:
            notes.append(f"{name.replace('_', ' ')} {'not set' if old is None else format(old, 'g')} to {value:g}")
    return recipe.revised(", ".join(notes), **settings) if notes else recipe
