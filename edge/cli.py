"""The `pickglass` command. Each subcommand is a module with `configure(parser)` and `main(options) -> status`."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NoReturn

from edge.errors import PickglassError
from edge.files import printable

BOARD_COMMANDS = ("inspect", "run", "capture", "bench", "doctor", "sensitivity", "password", "receive")
_EXPORT_EXTRA = {"matplotlib", "onnx", "packaging", "scipy", "skl2onnx", "sklearn"}
_EXPORT_EXTRA |= {"charset_normalizer", "pycocotools", "skops", "yaml"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise PickglassError(f"{message}", f"see `{self.prog} --help`")


def main(arguments: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name need not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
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
        report(PickglassError(f"`{words[0]}` needs the export extra ({error.name} is missing)", f"{cure}"))
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has left
        sys.stdout = None
        return 2
    except OSError as error:
        subject = f"cannot use {error.filename}: " if error.filename else ""
        report(PickglassError(f"{subject}{error.strerror or error}", "check paths, permissions and free space"))
        return 2
    except MemoryError:
        report(PickglassError("there is not enough memory", "close other programs or use smaller frames"))
        return 2


def report(error: PickglassError) -> None:
    print(f"pickglass: {printable(error)}", file=sys.stderr)


@contextmanager
def quiet_decoders() -> Iterator[None]:
    """libpng and libjpeg write their remarks straight to descriptor 2. Only what Python writes gets through."""
    real = sys.__stderr__
    if real is None or real is not sys.stderr:  # closed, or taken over by the caller
        yield
        return
    with os.fdopen(os.dup(2), "w", 1, real.encoding, "backslashreplace") as ours, redirect_stderr(ours):
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(ours.fileno(), 2)


def _workstation_commands() -> dict[str, str]:
    from importlib.metadata import entry_points  # slow to import, so board commands never come here

    return {entry.name: entry.module for entry in entry_points(group="pickglass.commands")}


def _choose(words: list[str]) -> str:
    from importlib.metadata import version

    parser = _Parser(
        prog="pickglass",
        description="Surface inspection on a Raspberry Pi. Start with `pickglass demo`.",
        epilog="The usual order: capture frames, teach a recipe, evaluate it, deploy it, and run the unit. "
        "The manual starts in README.md.",
    )
    parser.add_argument("--version", action="version", version=f"pickglass {version('pickglass')}")
    parser.add_argument("command", choices=[*_workstation_commands(), *BOARD_COMMANDS], help="each takes --help")
    return str(parser.parse_args(words[:1]).command)


def _load(name: str) -> ModuleType:
    gc.disable()  # imports make no garbage, and searching it again and again takes a tenth of `inspect`'s start
    try:
        return import_module(f"edge.commands.{name}" if name in BOARD_COMMANDS else _workstation_commands()[name])
    finally:
        gc.freeze()
        gc.enable()
