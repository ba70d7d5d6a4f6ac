"""From base image to card image. The card carries all that its first boot needs to run the install step offline."""

import re
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from edge.board import BOOT, CONFIG, DATA, SHIPPED
from edge.board.settings import firmware_files, settings_files
from edge.config.reader import load_config
from edge.errors import PickglassError
from edge.files import replacing
from edge.panel import passwords
from edge.recipe.archive import Recipe
from edge.recipe.store import RecipeStore
from export.card import access, debs, wheels
from export.card.disk import CURE, Disk, File, Folder, Symlink, Tree

SETUP = Path("/opt/pickglass-setup")
FIRST_BOOT = "pickglass-first-boot.service"
_MACHINES = {"arm64": "aarch64", "amd64": "x86_64"}
_SPARE_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Card:
    """The first of `recipes` goes live. `architecture` is other than arm64 only for a test in a virtual machine.

    With `weights`, the unit can teach: the card then carries them, by their places on it, and the export extra.
    """

    base: Path
    config: Path
    recipes: Mapping[str, Recipe]
    access: access.Access
    debs: Path | None = None
    architecture: str = "arm64"
    weights: Mapping[Path, Path] = field(default_factory=dict)


def build(card: Card, output: Path, say: Callable[[str], None]) -> None:
    settings = settings_files(card.config)
    with (
        replacing(output) as finished,
        tempfile.TemporaryDirectory(prefix=".pickglass-", dir=output.parent) as beside_output,
        # apt's settings cannot quote every path, so its folder lies where the name is plain.
        tempfile.TemporaryDirectory(prefix="pickglass-") as downloads,
    ):
        say(f"Unpacking {card.base}")
        disk = Disk(card.base, Path(beside_output).absolute())
        base_packages = _check_base(card, disk)
        tree = _settings(card, disk, settings) | access.files(card.access, disk, SETUP) | _install_step()
        tree |= _data(card, Path(downloads, "data"))
        packages, installed_bytes = _packages(card, disk, base_packages, Path(downloads), say)
        say(f"Writing {output}")
        disk.grow(installed_bytes + sum(entry.size for entry in (tree | packages).values() if isinstance(entry, File)))
        disk.write(tree | packages)
        disk.finish(finished)


def _check_base(card: Card, disk: Disk) -> dict[str, debs.Package]:
    packages = debs.installed(disk)
    if not {"dpkg", "libc6", "python3"} <= set(packages):
        raise PickglassError(f"{card.base} holds no Debian system with Python", CURE)
    if packages["dpkg"].architecture != card.architecture:
        raise PickglassError(f"{card.base} is for {packages['dpkg'].architecture}, not {card.architecture}", CURE)
    if _release(packages["python3"])[:2] < (3, 11):
        raise PickglassError(f"{card.base} has Python {packages['python3'].version}, older than 3.11", CURE)
    if disk.read(str(CONFIG)):
        raise PickglassError(f"{card.base} already holds a unit", "start from the stock image")
    return packages


def _settings(card: Card, disk: Disk, settings: dict[Path, bytes]) -> Tree:
    """The firmware's part is written now too, so that it holds from the very first boot."""
    tree: Tree = {CONFIG.parent: Folder(0o750)}
    for path, content in (settings | firmware_files(load_config(card.config), disk.read_boot("config.txt"))).items():
        if path.parent == BOOT:
            disk.write_boot(path.name, content)
        else:
            tree[path] = File(content)
    return tree


def _install_step() -> Tree:
    shipped = [path for folder in ("firmware_config", "systemd") for path in (SHIPPED / folder).iterdir()]
    units = Path("/etc/systemd/system")
    return {
        SETUP: Folder(0o700),
        **{SETUP / path.relative_to(SHIPPED): File(path) for path in shipped if path.is_file()},
        units / FIRST_BOOT: File(SHIPPED / "systemd" / FIRST_BOOT),
        units / "multi-user.target.wants" / FIRST_BOOT: Symlink(f"../{FIRST_BOOT}"),
    }


def _data(card: Card, folder: Path) -> Tree:
    passwords.set_password(folder, "engineer", card.access.panel_password)
    store = RecipeStore(folder)
    if stored := [store.add(name, recipe) for name, recipe in card.recipes.items()]:
        store.activate(stored[0])
    files = {DATA / path.relative_to(folder): File(path, 0o600) for path in folder.rglob("*") if path.is_file()}
    return {DATA: Folder(0o750), **files, **{place: File(path) for place, path in card.weights.items()}}


def _packages(
    card: Card, disk: Disk, base: dict[str, debs.Package], folder: Path, say: Callable[[str], None]
) -> tuple[Tree, int]:
    """The OS packages and wheels, and the room that installing them takes."""
    say("Gathering OS packages")
    changes = debs.gather(disk, card.architecture, card.debs, folder / "apt")
    added = debs.describe(changes.debs)
    python, glibc, numpy = (_release((base | added)[name]) for name in ("python3", "libc6", "python3-numpy"))
    target = wheels.Target(_MACHINES[card.architecture], f"3.{python[1]}", glibc[1], ".".join(map(str, numpy)))
    say(f"Gathering {target.machine} wheels for Python {target.python} and numpy {target.numpy}")
    wheel_files = wheels.gather(target, folder / "wheels", "export" if card.weights else "")
    unpacked = sum(package.installed_bytes for package in added.values()) + sum(map(wheels.unpacked_bytes, wheel_files))
    tree: Tree = {SETUP / "debs" / path.name: File(path) for path in changes.debs}
    if changes.removals:
        tree[SETUP / "debs/remove"] = File("".join(f"{name}\n" for name in changes.removals).encode())
    tree |= {SETUP / "wheels" / path.name: File(path) for path in wheel_files}
    return tree, unpacked * 3 // 2 + _SPARE_BYTES  # half as much again for bytecode and part-filled blocks


def _release(package: debs.Package) -> tuple[int, ...]:
    """(2, 2, 4) for Debian's 1:2.2.4+ds-1."""
    upstream = re.split(r"[^\d.]", package.version.rpartition(":")[2])[0]
    return tuple(map(int, re.findall(r"\d+", upstream)))
