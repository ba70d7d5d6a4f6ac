"""The unit's recipes on disk: every revision of each, which one runs, and which ran before."""

import fcntl
import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from edge.errors import PickglassError
from edge.files import write_whole
from edge.recipe.archive import Recipe, load_recipe

FORMAT = 1
MAX_NAME_LENGTH = 100
_ANY_SEED = "*"


class Stored(Struct, frozen=True):
    """One revision. All revisions of a name share its `number`. `added` is wall time."""

    name: str
    number: int
    digest: str
    revision: int
    added: float


class _IndexFormat(Struct):
    format: int = FORMAT


class _Index(_IndexFormat, kw_only=True):
    """`ran` ends with the active recipe. `seed` is the digest that unit.toml's own recipe last had.

    `chosen` has the revisions that an engineer stored for the next switch to their names.
    An index that `was_damaged` names no active recipe until somebody chooses one.
    """

    recipes: list[Stored]
    ran: list[Stored]
    seed: str | None = None
    was_damaged: bool = False
    chosen: list[Stored] = msgspec.field(default_factory=list)


class RecipeStore:
    """Files are named by digest and never change, so one atomic write of the index makes each change.

    A copy of the index keeps names and numbers, should the index be damaged.
    """

    def __init__(self, data: Path) -> None:
        self._folder = data / "recipes"
        self._index = self._folder / "index.json"
        self._copy = self._folder / "index.copy.json"

    def all(self) -> list[Stored]:
        return self._read().recipes

    def active(self) -> Stored | None:
        index = self._read()
        if index.was_damaged:
            raise PickglassError(
                f"{self._index} was damaged, so the unit cannot tell which recipe should run",
                "choose one under Recipes in the panel, or deploy it, and check the recipes' numbers",
            )
        return next(reversed(index.ran), None)

    def to_start_with(self, seed: Recipe | None) -> Stored | None:
        """None means `seed`, the recipe named in unit.toml. A switch made on the unit holds until that one changes."""
        active, known = self.active(), self._read().seed
        if (seed and known == _ANY_SEED) or (active and not self._copy.exists()):  # 0.1.0 kept no copy
            with suppress(PickglassError), self._editing() as index:
                index.seed = seed.digest if seed and known == _ANY_SEED else known
        return active if seed is None or known in (seed.digest, _ANY_SEED) else None

    def previous(self) -> Stored | None:
        return next(reversed(self._read().ran[:-1]), None)

    def find(self, name: str | None = None, number: int | None = None, digest: str | None = None) -> Stored:
        """Of the revisions that match, the one that was chosen or ran last, or else the newest."""
        index = self._read()
        wanted = {key: value for key, value in (("name", name), ("number", number), ("digest", digest)) if value}
        # The same content may be stored under two names; asked by digest, the newer name is the one meant.
        for stored in reversed(index.recipes if digest else index.recipes + index.ran + index.chosen):
            if wanted and all(getattr(stored, key) == value for key, value in wanted.items()):
                return stored
        raise PickglassError(f"the unit has no recipe {name or digest or number!r}", "upload or deploy it first")

    def path(self, stored: Stored) -> Path:
        return self.file_of(stored.digest)

    def file_of(self, digest: str) -> Path:
        return self._folder / f"{digest}.recipe"

    def revision_for(self, name: str, digest: str, own: int) -> int:
        """A recipe keeps its own revision number if that is above all others of its name, so that none repeats."""
        numbers = {stored.digest: stored.revision for stored in self.all() if stored.name == name}
        return numbers.get(digest) or max(own, max(numbers.values(), default=0) + 1)

    def load(self, stored: Stored) -> Recipe:
        recipe = load_recipe(self.path(stored))
        if recipe.digest != stored.digest:
            cause = f"recipe {self.path(stored)} is damaged (it holds another recipe than {stored.name!r})"
            raise PickglassError(cause, "upload or deploy it again")
        return recipe

    def add(self, name: str, recipe: Recipe) -> Stored:
        name = check_name(name)
        with self._editing() as index:
            numbers = {stored.name: stored.number for stored in index.recipes}
            number = numbers.get(name) or next(n for n in itertools.count(1) if n not in numbers.values())
            revision = self.revision_for(name, recipe.digest, recipe.manifest.revision)
            stored = Stored(name, number, recipe.digest, revision, time.time())
            stored = next((old for old in index.recipes if (old.name, old.digest) == (name, recipe.digest)), stored)
            recipe.save(self.path(stored))
            index.recipes = _ending_with(stored, index.recipes)
        return stored

    def activate(self, stored: Stored, *, seed: bool = False) -> None:
        """Make it the recipe that the next start loads. `seed` says that it is the one named in unit.toml."""
        with self._editing() as index:
            index.ran, index.was_damaged = _ending_with(stored, index.ran), False
            index.seed = stored.digest if seed else index.seed
            index.chosen = [other for other in index.chosen if other.name != stored.name]

    def choose(self, stored: Stored) -> None:
        """Make it the revision that the next switch to its name loads."""
        with self._editing() as index:
            index.chosen = _ending_with(stored, index.chosen)

    def remove(self, name: str) -> None:
        self.discard(*(stored for stored in self.all() if stored.name == name))

    def discard(self, *removed: Stored) -> None:
        with self._editing() as index:
            if index.ran and index.ran[-1] in removed:
                raise PickglassError(f"recipe {index.ran[-1].name!r} is running", "switch to another first")
            for kept in (index.recipes, index.ran, index.chosen):
                kept[:] = [stored for stored in kept if stored not in removed]
        for stored in removed:
            if all(kept.digest != stored.digest for kept in self.all()):
                self.path(stored).unlink(missing_ok=True)

    def _read(self) -> _Index:
        if index := _parse(self._index):
            return index
        if not self._index.exists() and not any(self._folder.glob("*.recipe")):
            return _Index(recipes=[], ran=[])
        index = _parse(self._copy) or _Index(recipes=self._recovered(), ran=[], seed=_ANY_SEED)
        index.was_damaged = True
        return index

    def _recovered(self) -> list[Stored]:
        """Each whole file. Its name is lost, and it gets no number, since a PLC would mean another recipe by that."""
        found = []
        for path in sorted(self._folder.glob("*.recipe")):
            with suppress(PickglassError, OSError):
                if (recipe := load_recipe(path)).digest == path.stem:
                    name, revision = f"recovered {path.stem}", recipe.manifest.revision
                    found.append(Stored(name, 0, path.stem, revision, path.stat().st_mtime))
        return found

    @contextmanager
    def _editing(self) -> Iterator[_Index]:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            lock = (self._folder / "lock").open("a")
        except OSError as error:
            raise PickglassError(f"cannot write in {self._folder}: {error.strerror}", "check the disk") from error
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            index = self._read()
            if not self._index.exists():  # a recipe's file with no index would look like damage
                self._write(index)
            yield index
            self._write(index)

    def _write(self, index: _Index) -> None:
        for path in (self._copy, self._index):
            write_whole(path, msgspec.json.format(msgspec.json.encode(index)))


def _parse(path: Path) -> _Index | None:
    """None if the file is missing or damaged."""
    try:
        content = path.read_bytes()
        if (found := msgspec.json.decode(content, type=_IndexFormat).format) > FORMAT:
            raise PickglassError(f"{path} has format {found}, newer than {FORMAT}", "upgrade pickglass")
        return msgspec.json.decode(content, type=_Index)
    except (FileNotFoundError, NotADirectoryError, UnicodeDecodeError, msgspec.MsgspecError):
        return None
    except OSError as error:
        raise PickglassError(f"cannot read {path} ({error.strerror})", "check its rights, and the disk") from error


def check_name(name: str) -> str:
    """The name as the store keeps it."""
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise PickglassError(f"a recipe's name needs 1 to {MAX_NAME_LENGTH} printable characters", "rename it")
    return name


def _ending_with(last: Stored, recipes: list[Stored]) -> list[Stored]:
    return [*(stored for stored in recipes if stored != last), last]
