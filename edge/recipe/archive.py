"""The recipe file: a zip of manifest.json, each model's files, and their checksums."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from edge.errors import PickglassError
from edge.files import printable, write_whole
from edge.recipe.manifest import FORMAT, Manifest

MAX_RECIPE_BYTES = 256 * 2**20
_MOST_PACKED_BYTES = 32 * 2**20  # larger files are weights: they hardly shrink, and a Pi would take a minute over it
_MAX_JSON_BYTES = 4 * 2**20  # parsed, JSON can take thirty times its size
_MAX_MEMBERS = 1000
MANIFEST = "manifest.json"
CHECKSUMS = "checksums.json"

Settings = TypeVar("Settings")


@dataclass(frozen=True)
class Model:
    """What one trainer made: JSON settings, and files (ONNX graphs, reference pictures) by name."""

    settings: dict[str, Any]
    files: Mapping[str, bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, settings: msgspec.Struct, files: Mapping[str, bytes] | None = None) -> "Model":
        return cls(msgspec.to_builtins(settings), files or {})

    def read(self, shape: type[Settings]) -> Settings:
        return msgspec.convert(self.settings, shape)


@dataclass(frozen=True)
class Recipe:
    """`files` are named `<model>/<file>`. `stored` is the manifest as a file held it, which keeps the digest the same
    in later releases.
    """

    manifest: Manifest
    files: Mapping[str, bytes]
    stored: bytes = field(default=b"", compare=False, repr=False)

    @cached_property
    def digest(self) -> str:
        """Twelve hex digits that name this exact content."""
        return hashlib.sha256(msgspec.json.encode(_checksums(self._members()))).hexdigest()[:12]

    def model(self, name: str) -> Model:
        prefix = f"{name}/"
        files = {path.removeprefix(prefix): data for path, data in self.files.items() if path.startswith(prefix)}
        return Model(self.manifest.models[name], files)

    def revised(self, note: str, **changes: Any) -> "Recipe":
        """The next revision, with some manifest fields changed and `note` logged."""
        old = self.manifest
        new = msgspec.structs.replace(
            old, format=FORMAT, revision=old.revision + 1, changes=(*old.changes, note), **changes
        )
        try:
            return Recipe(msgspec.json.decode(msgspec.json.encode(new), type=Manifest), self.files)
        except msgspec.ValidationError as error:
            raise PickglassError(f"cannot change the recipe: {error}") from error

    def to_bytes(self) -> bytes:
        members = self._members()
        members[CHECKSUMS] = msgspec.json.format(msgspec.json.encode(_checksums(members)))
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, data in members.items():
                # ZipInfo's fixed date keeps equal recipes equal to the byte.
                packing = zipfile.ZIP_STORED if len(data) > _MOST_PACKED_BYTES else zipfile.ZIP_DEFLATED
                archive.writestr(zipfile.ZipInfo(name), data, packing)
        return buffer.getvalue()

    def save(self, path: Path) -> None:
        write_whole(path, self.to_bytes())

    def _members(self) -> dict[str, bytes]:
        manifest = self.stored or msgspec.json.format(msgspec.json.encode(self.manifest, order="deterministic"))
        return {MANIFEST: manifest, **dict(sorted(self.files.items()))}


def load_recipe(path: Path) -> Recipe:
    try:
        with path.open("rb") as file:
            if (size := path.stat().st_size) > MAX_RECIPE_BYTES:
                raise _too_large(str(path))
            # `read` sets aside all that it is asked for. A pipe tells no size.
            return parse_recipe(file.read((size or MAX_RECIPE_BYTES) + 1), str(path))
    except OSError as error:
        raise PickglassError(f"cannot read recipe {path}: {error.strerror}", "check the path") from error


def parse_recipe(content: bytes, name: str) -> Recipe:
    """`name` is what error messages call the recipe."""
    try:
        members = _unzip(content, name)
        version = msgspec.json.decode(members[MANIFEST], type=_Versioned).format
        if version > FORMAT:
            raise PickglassError(f"recipe {name} has format {version}, newer than {FORMAT}", "upgrade pickglass")
        if msgspec.json.decode(members.pop(CHECKSUMS)) != _checksums(members):
            raise ValueError("a checksum is wrong")
        stored = members.pop(MANIFEST)
        return Recipe(msgspec.json.decode(stored, type=Manifest), members, stored)
    except (zipfile.BadZipFile, zlib.error, msgspec.MsgspecError, *_ZIP_FAULTS) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else printable(error) or "it is cut short"
        raise PickglassError(f"recipe {name} is damaged ({cause})", "copy it again or teach again") from error


# zipfile reports a damaged directory with whichever built-in error its parser meets first.
_ZIP_FAULTS = (KeyError, ValueError, EOFError, OSError, RuntimeError, OverflowError)


class _Versioned(msgspec.Struct):
    format: int


def _too_large(name: str) -> PickglassError:
    return PickglassError(f"recipe {name} is over {MAX_RECIPE_BYTES >> 20} MB", "teach it on a smaller region")


def _unzip(content: bytes, name: str) -> dict[str, bytes]:
    if len(content) > MAX_RECIPE_BYTES:
        raise _too_large(name)
    if content.count(b"PK\x01\x02") > _MAX_MEMBERS:  # each starts an entry of the directory, which ZipFile reads whole
        raise ValueError(f"it holds over {_MAX_MEMBERS} files")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [member for member in archive.infolist() if not member.filename.endswith("/")]
        if sum(member.file_size for member in members) > MAX_RECIPE_BYTES:
            raise _too_large(name)
        return {member.filename: _read_member(archive, member) for member in members}


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # zipfile unpacks the other methods without bound, whatever size the directory states.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{member.filename} is packed by an unknown method")
    if member.filename in (MANIFEST, CHECKSUMS) and member.file_size > _MAX_JSON_BYTES:
        raise ValueError(f"{member.filename} is over {_MAX_JSON_BYTES >> 20} MB")
    return archive.open(member).read(member.file_size + 1)


def _checksums(members: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(data).hexdigest() for name, data in members.items()}
