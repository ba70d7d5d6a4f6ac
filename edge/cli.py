"""The `pickglass` command. Each subcommand is a module with `configure(parser)` and `main(options) -> status`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from edge.errors import PickglassError

BOARD_COMMANDS = ("inspect", "run", "capture", "bench", "doctor", "password", "receive")
_EXPORT_EXTRA = ("matplotlib", "onnx", "packaging", "scipy", "skl2onnx", "sklearn")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise PickglassError(f"{message}; see `{self.prog} --help`")


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        name = words[0] if words and words[0] in BOARD_COMMANDS else _choose(words)
        command = _load(name)
        parser = _Parser(prog=f"pickglass {name}", description=command.__doc__)
        command.configure(parser)
        return int(command.main(parser.parse_args(words[1:])))
    except PickglassError as error:
        report(error)
        return 2
    except ModuleNotFoundError as error:
        if str(error.name).split(".")[0] not in _EXPORT_EXTRA:
            raise
        cure = "in the pickglass source folder, run: pip install '.[export]'"
        report(PickglassError(f"`{words[0]}` needs the export extra ({error.name} is missing); {cure}"))
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has left
        sys.stdout = None
        return 2


def report(error: PickglassError) -> None:
    print(f"pickglass: {error}", file=sys.stderr)


def _workstation_commands() -> dict[str, str]:
    from importlib.metadata import entry_points  # slow to import, so board commands never come here

    return {entry.name: entry.module for entry in entry_points(group="pickglass.commands")}


def _choose(words: list[str]) -> str:
    from importlib.metadata import version

    parser = _Parser(prog="pickglass", description="Surface inspection on a Raspberry Pi. Start with `pickglass demo`.")
    parser.add_argument("--version", action="version", version=f"pickglass {version('pickglass')}")
    parser.add_argument("command", choices=[*_workstation_commands(), *BOARD_COMMANDS], help="each takes --help")
    return str(parser.parse_args(words[:1]).command)


def _load(name: str) -> ModuleType:
    if name in BOARD_COMMANDS:
        return import_module(f"edge.commands.{name}")
    return import_module(_workstation_commands()[name])
