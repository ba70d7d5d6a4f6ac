"""Send a recipe to a unit over ssh. It goes live only if it arrives whole and meets the budget there."""

import hashlib
import shlex
import subprocess
from argparse import ArgumentParser, Namespace
from pathlib import Path

from edge.errors import PickglassError
from edge.recipe.archive import load_recipe

_SSH_FAILED, _NO_SUCH_COMMAND = 255, 127


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", type=Path, nargs="?", metavar="FILE", help="the recipe to send")
    add("host", metavar="HOST", help="as ssh takes it: pi@line3.local, an alias, or ssh://pi@line3.local:2222")
    add("--name", help="the recipe's name on the unit; default: the file's")
    add("--rollback", action="store_true", help="send nothing, and go back to the recipe that ran before")
    add("--config", metavar="PATH", help="unit.toml on the unit, if it is not the installed one")
    add("--ssh-config", type=Path, metavar="FILE", help="use this in place of ~/.ssh/config")


def main(options: Namespace) -> int:
    if options.rollback == bool(options.recipe):
        raise PickglassError("give FILE HOST to send a recipe, or --rollback HOST to go back")
    words = [f"--config={options.config}"] if options.config else []
    if options.rollback:
        return _receive(options, [*words, "--rollback"], b"")
    load_recipe(options.recipe)
    content = options.recipe.read_bytes()
    words += [f"--name={options.name or options.recipe.stem}", f"--sha256={hashlib.sha256(content).hexdigest()}"]
    return _receive(options, words, content)


def _receive(options: Namespace, words: list[str], content: bytes) -> int:
    host = options.host
    command = [
        *("ssh", "-T", "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=10"),
        *(("-F", str(options.ssh_config)) if options.ssh_config else ()),
        *("--", host, shlex.join(["pickglass", "receive", *words])),
    ]
    try:
        result = subprocess.run(command, input=content, stderr=subprocess.PIPE)
    except FileNotFoundError as error:
        raise PickglassError("`deploy` needs ssh", "install OpenSSH's client") from error
    complaint = result.stderr.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("pickglass: ")
    if result.returncode == _SSH_FAILED:
        raise PickglassError(
            f"ssh to {host} failed ({complaint or 'the link was cut'})",
            f"check that `ssh {host}` works and deploy again: a unit ignores a recipe that does not arrive whole",
        )
    if result.returncode == _NO_SUCH_COMMAND:
        raise PickglassError(f"{host} has no pickglass command", "flash it, or run firmware_config/install.sh there")
    if result.returncode:
        raise PickglassError(f"{host}: {complaint}")
    return 0
