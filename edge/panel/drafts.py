"""A recipe on its way to the line: uploaded, edited or taught, then replayed on the marked frames for review.

Teaching and replay run as `pickglass` commands at the lowest priority. The panel itself never loads a model.
"""

import os
import secrets
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec

from edge.errors import PickglassError
from edge.inspection.verdict import Reason
from edge.recipe.archive import Recipe, load_recipe
from edge.recipe.manifest import Manifest
from edge.records.marks import Marks
from edge.records.rows import Entry

_FILES_PER_COMMAND = 2000


@dataclass(frozen=True)
class Replayed:
    """What the draft makes of a marked frame."""

    entry: Entry
    reason: str | None
    score: float


@dataclass
class Draft:
    """`token` ties an approval to the draft that was reviewed."""

    name: str
    origin: Literal["uploaded", "edited", "taught", "stored"]
    path: Path
    token: str = field(default_factory=secrets.token_hex)
    started: float = field(default_factory=time.monotonic)
    stage: Literal["teaching", "replaying", "ready", "failed"] = "replaying"
    error: str = ""
    manifest: Manifest | None = None
    replayed: list[Replayed] = field(default_factory=list)

    @property
    def is_busy(self) -> bool:
        return self.stage in ("teaching", "replaying")

    @property
    def is_blind(self) -> bool:
        return bool(self.manifest and self.manifest.judgement and self.manifest.judgement.grade == "blind")

    def marked(self, mark: str) -> list[Replayed]:
        return [result for result in self.replayed if result.entry.mark == mark]

    @property
    def missed(self) -> list[Replayed]:
        """Marked faults in which it finds no defect, those that it cannot judge included."""
        return [result for result in self.marked("faulty") if result.reason != Reason.DEFECT]

    @property
    def false_rejects(self) -> list[Replayed]:
        return [result for result in self.marked("good") if result.reason]


class _Line(msgspec.Struct):
    reason: str | None
    score: float


class Drafts:
    """There is one draft at a time, `current`. A new one replaces it, unless it is still being worked on."""

    def __init__(self, folder: Path, marks: Marks) -> None:
        self._folder, self._marks = folder, marks
        self._changing = threading.Lock()
        self._child: subprocess.Popen[str] | None = None
        self.current: Draft | None = None

    def propose(self, name: str, recipe: Recipe, origin: Literal["uploaded", "edited", "stored"]) -> None:
        with self._changing:
            draft = self._new(name, origin)
            recipe.save(draft.path)
            self._begin(draft, lambda: None)

    def teach(self, name: str, frames: Mapping[str, Path], options: list[str]) -> None:
        def work() -> None:
            folder = draft.path.with_name("frames")
            for place, path in frames.items():
                (folder / place).parent.mkdir(parents=True, exist_ok=True)
                (folder / place).symlink_to(path)
            self._run(draft, "teach", str(folder), "-o", str(draft.path), *options)

        with self._changing:
            draft = self._new(name, "taught")
            draft.stage = "teaching"
            self._begin(draft, work)

    def reviewed(self, token: str) -> Draft:
        """The draft that this token approves, provided that its review still covers every marked fault."""
        with self._changing:
            draft = self.current
            if draft is None or draft.token != token or draft.stage != "ready":
                raise PickglassError("the draft has changed since this page was opened", "load the page again")
            replayed = {result.entry.id for result in draft.marked("faulty")}
            if any(entry.id not in replayed for entry in self._marks.all(draft.name, "faulty")):
                draft.stage, draft.token = "replaying", secrets.token_hex()
                self._begin(draft, lambda: None)
                raise PickglassError("more faults have been marked since the replay", "load the page again to see them")
            return draft

    def discard(self) -> None:
        with self._changing:
            self._clear()

    def _clear(self) -> None:
        self.current = None
        if self._child:
            self._child.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _new(self, name: str, origin: Literal["uploaded", "edited", "taught", "stored"]) -> Draft:
        if self.current and self.current.is_busy:
            raise PickglassError(
                f"a recipe for {self.current.name} is being prepared", "wait, or discard it in Recipes"
            )
        self._clear()
        return Draft(name, origin, self._folder / secrets.token_hex(4) / "draft.recipe")

    def _begin(self, draft: Draft, make: Callable[[], None]) -> None:
        self.current = draft
        threading.Thread(target=self._work, args=(draft, make), name="draft", daemon=True).start()

    def _work(self, draft: Draft, make: Callable[[], None]) -> None:
        try:
            make()
            draft.stage = "replaying"
            draft.manifest = load_recipe(draft.path).manifest
            draft.replayed = self._replay(draft)
            draft.stage = "ready"
        except (PickglassError, OSError, msgspec.MsgspecError) as error:
            draft.error, draft.stage = str(error), "failed"

    def _replay(self, draft: Draft) -> list[Replayed]:
        entries, lines = self._marks.all(draft.name), []
        if not entries:  # still, its models must load
            self._run(draft, "inspect", "--json", str(draft.path), os.devnull, enough_lines=1)
        for first in range(0, len(entries), _FILES_PER_COMMAND):
            paths = [str(entry.frame) for entry in entries[first : first + _FILES_PER_COMMAND]]
            lines += self._run(draft, "inspect", "--json", str(draft.path), *paths, enough_lines=len(paths))
        verdicts = [msgspec.json.decode(line, type=_Line) for line in lines]
        return [Replayed(entry, seen.reason, seen.score) for entry, seen in zip(entries, verdicts, strict=True)]

    def _run(self, draft: Draft, *words: str, enough_lines: int | None = None) -> list[str]:
        """The command's output. `inspect` has done its work if every file got a line, whatever its exit status."""
        with self._changing:
            if self.current is not draft:
                raise PickglassError("the draft was discarded")
            self._child = child = subprocess.Popen(
                [sys.executable, "-m", "edge", *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
            )
            os.setpriority(os.PRIO_PROCESS, child.pid, 19)
            # If memory runs out, the kernel must pick this process and not the unit's.
            Path(f"/proc/{child.pid}/oom_score_adj").write_text("1000")
        output, errors = (text.splitlines() for text in child.communicate())
        if len(output) == enough_lines or (enough_lines is None and child.returncode == 0):
            return output
        if child.returncode < 0 or not errors:
            raise PickglassError(f"`pickglass {words[0]}` was stopped, perhaps for lack of memory", "use a workstation")
        raise PickglassError(errors[-1].removeprefix("pickglass: "))
