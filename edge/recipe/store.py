"""The unit's recipes on disk: every revision of each, which one runs, and which ran before."""

import fcntl
import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct, field

from edge.errors import PickglassError
from edge.files import write_whole
from edge.recipe.archive import Recipe, load_recipe

FORMAT = 1
MAX_NAME_LENGTH = 100


class Stored(Struct, frozen=True):
    """One revision. All revisions of a name share its `number`. `added` is wall time."""

    name: str
    number: int
    digest: str
    revision: int
    added: float


class _Index(Struct):
    """`ran` ends with the active recipe. `seed` is the digest that unit.toml's own recipe last had."""

    format: int = FORMAT
    recipes: list[Stored] = field(default_factory=list)
    ran: list[Stored] = field(default_factory=list)
    seed: str | None = None


class RecipeStore:
    """Files are named by digest and never change, so one atomic write of the index makes each change."""

    def __init__(self, data: Path) -> None:
        self._folder = data / "recipes"
        self._index = self._folder / "index.json"

    def all(self) -> list[Stored]:
        return self._read().recipes

    def active(self) -> Stored | None:
        return next(reversed(self._read().ran), None)

    def previous(self) -> Stored | None:
        return next(reversed(self._read().ran[:-1]), None)

    def find(self, name: str | None = None, number: int | None = None, digest: str | None = None) -> Stored:
        """Of the revisions that match, the one that ran last, or else the newest."""
        index = self._read()
        wanted = {key: value for key, value in (("name", name), ("number", number), ("digest", digest)) if value}
        # The same content may be stored under two names; asked by digest, the newer name is the one meant.
        for stored in reversed(index.recipes if digest else index.recipes + index.ran):
            if wanted and all(getattr(stored, key) == value for key, value in wanted.items()):
                return stored
        raise PickglassError(f"the unit has no recipe {name or digest or number!r}", "upload or deploy it first")

    def path(self, stored: Stored) -> Path:
        return self._folder / f"{stored.digest}.recipe"

    def load(self, stored: Stored) -> Recipe:
        return load_recipe(self.path(stored))

    def add(self, name: str, recipe: Recipe) -> Stored:
        name = check_name(name)
        with self._editing() as index:
            numbers = {stored.name: stored.number for stored in index.recipes}
            number = numbers.get(name) or next(n for n in itertools.count(1) if n not in numbers.values())
            stored = Stored(name, number, recipe.digest, recipe.manifest.revision, time.time())
            stored = next((old for old in index.recipes if (old.name, old.digest) == (name, recipe.digest)), stored)
            recipe.save(self.path(stored))
            index.recipes = _ending_with(stored, index.recipes)
        return stored

    def activate(self, stored: Stored, *, seed: bool = False) -> None:
        """Make it the recipe that the next start loads. `seed` says that it is the one named in unit.toml."""
        with self._editing() as index:
            index.ran = _ending_with(stored, index.ran)
            index.seed = stored.digest if seed else index.seed

    def was_seeded_by(self, recipe: Recipe) -> bool:
        try:
            return self._read().seed == recipe.digest
        except PickglassError:  # with no store to ask, unit.toml's own recipe is the one to run
            return False

    def remove(self, name: str) -> None:
        with self._editing() as index:
            if index.ran and index.ran[-1].name == name:
                raise PickglassError(f"recipe {name!r} is running", "switch to another first")
            removed = [stored for stored in index.recipes if stored.name == name]
            index.recipes = [stored for stored in index.recipes if stored.name != name]
            index.ran = [stored for stored in index.ran if stored.name != name]
        for stored in removed:
            if all(kept.digest != stored.digest for kept in self.all()):
                self.path(stored).unlink(missing_ok=True)

    def _read(self) -> _Index:
        try:
            index = msgspec.json.decode(self._index.read_bytes(), type=_Index)
        except FileNotFoundError:
            return _Index()
        except (OSError, msgspec.MsgspecError) as error:
            raise PickglassError(f"cannot read {self._index} ({error})", "check its rights, or remove it") from error
        if index.format > FORMAT:
            raise PickglassError(f"{self._index} has format {index.format}, newer than {FORMAT}", "upgrade pickglass")
        return index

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
            yield index
            write_whole(self._index, msgspec.json.format(msgspec.json.encode(index)))


def check_name(name: str) -> str:
    """The name as the store keeps it."""
    name = name.strip()
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise PickglassError(f"a recipe's name needs 1 to {MAX_NAME_LENGTH} printable characters", "rename it")
    return name


def _ending_with(last: Stored, recipes: list[Stored]) -> list[Stored]:
    return [*(stored for stored in recipes if stored != last), last]
