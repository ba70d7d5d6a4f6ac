"""Set the password of one of the panel's roles. It is asked for, or read from standard input if that is no terminal."""

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from getpass import getpass
from pathlib import Path

from edge.board import CONFIG
from edge.config.reader import load_config
from edge.config.schema import Config
from edge.errors import PickglassError
from edge.line.messages import Note
from edge.panel.passwords import FILE_NAME, ROLES, set_password
from edge.records.history import History
from edge.runtime.client import UnitClient, UnitNotRunning


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("role", choices=ROLES, help="set the engineer's first")
    parser.add_argument(
        "--config", type=Path, default=CONFIG, metavar="FILE", help=f"the unit's settings (default {CONFIG})"
    )


def main(options: Namespace) -> int:
    config = load_config(options.config)
    data = config.data
    set_password(data, options.role, _ask(options.role))
    if os.geteuid() == 0:  # after `sudo`, the unit's own user must still be able to read the file
        owner = data.stat()
        os.chown(data / FILE_NAME, owner.st_uid, owner.st_gid, follow_symlinks=False)
    _log(config, f"command line: Set the {options.role}'s password.")
    print(f"The {options.role}'s password is set. A running panel uses it at once.")
    return 0


def _log(config: Config, text: str) -> None:
    """Through the unit, or straight into the history of one that is not running."""
    with suppress(PickglassError):  # the password is set all the same
        try:
            UnitClient(config).send(Note("panel", text))
        except UnitNotRunning:
            History(config.data).add_event("panel", text)


def _ask(role: str) -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline()
    password = getpass(f"New password for the {role}: ")
    if getpass("Once more: ") != password:
        raise PickglassError("the two passwords differ", "run the command again")
    return password
