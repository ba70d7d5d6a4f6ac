"""The wheels of the board's install: pickglass, repacked from this very install, and all that it needs."""

import base64
import hashlib
import sys
import tomllib
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import edge
import export
from edge.board import SHIPPED
from edge.errors import PickglassError
from export.card.tools import run

_WHEEL = b"Wheel-Version: 1.0\nGenerator: pickglass\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@dataclass(frozen=True)
class Target:
    """The system that the wheels are for. `numpy` is the OS's own, which picamera2 was built against."""

    machine: str
    python: str
    glibc_minor: int
    numpy: str


def gather(target: Target, folder: Path, extra: str = "") -> list[Path]:
    own = pack_pickglass(folder)
    wanted = [f"{own}[{extra}]" if extra else str(own), f"numpy=={target.numpy}"]
    platforms = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, target.glibc_minor + 1))]
    while True:
        run(
            *(sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:", "--dest", folder / "fetched"),
            *(f"--platform={platform}_{target.machine}" for platform in platforms),
            *(f"--python-version={target.python}", *wanted),
            failure="cannot fetch the board's wheels ({}); check the network and pip's settings",
        )
        wheels = sorted((folder / "fetched").glob("*.whl"))
        overlooked = sorted(set(unmet(wheels, target)) - set(wanted))
        if not overlooked:
            return [wheel for wheel in wheels if _name(wheel) != "numpy"]
        wanted += overlooked


def unmet(wheels: list[Path], target: Target) -> Iterator[str]:
    """What the board needs besides. pip tests a condition such as `python_version < "3.13"` on the workstation."""
    board = {
        "python_version": target.python,
        "python_full_version": f"{target.python}.2",
        "platform_machine": target.machine,
        "extra": "",
    }
    present = {_name(wheel) for wheel in wheels}
    for wheel in wheels:
        info = next(entry for entry in zipfile.Path(wheel).iterdir() if entry.name.endswith(".dist-info"))
        for need in map(Requirement, metadata.PathDistribution(info).requires or []):
            if canonicalize_name(need.name) not in present and (not need.marker or need.marker.evaluate(board)):
                yield f"{need.name}{need.specifier}"


def unpacked_bytes(wheel: Path) -> int:
    with zipfile.ZipFile(wheel) as archive:
        return sum(member.file_size for member in archive.infolist())


def pack_pickglass(folder: Path) -> Path:
    """A wheel of the running code, which needs neither a source tree nor a package index."""
    own = metadata.distribution("pickglass")
    _check_is_current(own)
    folders = {
        "edge": Path(edge.__file__).parent,
        "export": Path(export.__file__).parent,
        "edge/firmware_config": SHIPPED / "firmware_config",
        "edge/systemd": SHIPPED / "systemd",
    }
    files = {
        f"{name}/{path.relative_to(source)}": path.read_bytes()
        for name, source in folders.items()
        for path in sorted(source.rglob("*"))
        if path.is_file() and path.suffix != ".pyc"
    }
    info = f"pickglass-{own.version}.dist-info"
    files |= {f"{info}/{name}": (own.read_text(name) or "").encode() for name in ("METADATA", "entry_points.txt")}
    files[f"{info}/WHEEL"] = _WHEEL
    record = [f"{name},sha256={_digest(content)},{len(content)}" for name, content in files.items()]
    files[f"{info}/RECORD"] = "\n".join([*record, f"{info}/RECORD,,\n"]).encode()
    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / f"pickglass-{own.version}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return wheel


def _check_is_current(own: metadata.Distribution) -> None:
    """An editable install follows its source's code but not its dependencies, and a card would go without them."""
    project = SHIPPED / "pyproject.toml"
    needed = tomllib.loads(project.read_text())["project"]["dependencies"] if project.exists() else []
    if set(map(Requirement, needed)) - set(map(Requirement, own.requires or [])):
        raise PickglassError(f"the dependencies in {project} have changed since the install", "run `make install`")


def _name(wheel: Path) -> str:
    return canonicalize_name(wheel.name.partition("-")[0])


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
