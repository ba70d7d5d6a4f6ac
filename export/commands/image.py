"""Turn a stock 64-bit Raspberry Pi OS Lite image into a unit's card image. Its first boot needs no network."""

import getpass
import signal
import sys
from argparse import ArgumentParser, Namespace
from ipaddress import IPv4Address, IPv4Interface
from pathlib import Path

from edge.config.reader import load_config
from edge.errors import PickglassError
from edge.inspection.inspector import Inspector
from edge.recipe.archive import Recipe, load_recipe
from export.card.access import Access, read_ssh_keys
from export.card.build import Card, build
from export.card.disk import CURE
from export.card.network import StaticAddress, WiFi
from export.card.tools import missing_packages
from export.onnx import weights


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("base", type=Path, metavar="BASE", help="the stock image, as .img or .img.xz; it is only read")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the .img file to write")
    add("--config", type=Path, required=True, metavar="FILE", help="the unit's unit.toml")
    add("--recipe", type=Path, action="append", default=[], metavar="FILE", help="may be repeated; the first is active")
    add("--hostname", default="pickglass", metavar="NAME", help="default: %(default)s")
    add("--user", default="pi", metavar="NAME", help="the first user; default: %(default)s")
    add("--ssh-key", type=Path, action="append", default=[], metavar="FILE", help="a .pub file; without, ssh stays off")
    add("--wifi", metavar="SSID", help="join this network; its key is asked for, or read from standard input")
    add("--country", type=str.upper, default="", metavar="XX", help="where the radio is used; goes with --wifi")
    add("--address", type=IPv4Interface, metavar="IP/BITS", help="a static address, such as 192.168.1.50/24")
    add("--gateway", type=IPv4Address, metavar="IP", help="the router; goes with --address")
    add("--dns", type=IPv4Address, metavar="IP", help="default: the gateway")
    add("--debs", type=Path, metavar="DIR", help="take the OS packages from here instead of fetching them")
    add("--teaching", action="store_true", help="add the packages and pretrained weights for teaching on the unit")
    add("--models", type=Path, metavar="DIR", help="the same, with the weights from here instead of the internet")


def main(options: Namespace) -> int:
    if missing := missing_packages():
        raise PickglassError("`image` needs some of Debian's tools", f"run: sudo apt-get install {' '.join(missing)}")
    _check_paths(options.base, options.output)
    config = load_config(options.config)
    card = Card(
        options.base,
        options.config,
        _recipes(options.recipe),
        _access(options),
        options.debs,
        weights=_weights(options),
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that gigabytes of scratch files are cleared
    build(card, options.output, say=lambda step: print(step, file=sys.stderr))

    access = card.access
    host = access.address.interface.ip if access.address else f"{access.hostname}.local"
    panel = f"http://{host}:{config.panel.port}" if config.panel else "off, as unit.toml has no [panel]"
    print(f"Wrote {options.output}. Note these passwords now; they are stored only as hashes.")
    print(f"  Panel ({panel}): {access.panel_password}")
    print(f"  User {access.user} (console and sudo): {access.user_password}")
    print(f"Log in with: ssh {access.user}@{host}" if access.ssh_keys else "With no --ssh-key, ssh and deploy are off.")
    return 0


def _check_paths(base: Path, output: Path) -> None:
    if not base.is_file():
        raise PickglassError(f"there is no file {base}", CURE)
    if output.exists() and (not output.is_file() or output.samefile(base)):
        raise PickglassError(
            f"{output} is the base, a folder or a device", "give a new file, then write that to a card"
        )
    if output.suffix.lower() == ".xz":
        raise PickglassError("the image is written unpacked", f"name it {output.stem}")


def _recipes(paths: list[Path]) -> dict[str, Recipe]:
    recipes = {path.stem: load_recipe(path) for path in paths}
    if len(recipes) < len(set(paths)):
        raise PickglassError("two recipes have the same file name, which is their name on the unit", "rename one")
    for recipe in recipes.values():
        Inspector(recipe)  # one whose models will not load is better found here than on the line
    return recipes


def _weights(options: Namespace) -> dict[Path, Path]:
    wanted = weights.ALL if options.teaching or options.models else ()
    return {weights.ON_THE_UNIT / each.file_name: each.find(options.models).resolve() for each in wanted}


def _access(options: Namespace) -> Access:
    if (options.gateway or options.dns) and not options.address:
        raise PickglassError("--gateway and --dns belong to a static address", "add --address")
    return Access(
        options.hostname,
        options.user,
        tuple(key for path in options.ssh_key for key in read_ssh_keys(path)),
        None if options.wifi is None else WiFi(options.wifi, _wifi_key(), options.country),
        StaticAddress(options.address, options.gateway, options.dns) if options.address else None,
    )


def _wifi_key() -> str:
    """Never an option, which would show in the shell's history and in the list of processes."""
    return getpass.getpass("Wi-Fi key: ") if sys.stdin.isatty() else sys.stdin.readline().strip("\ufeff\r\n")
