"""Check the board, the wiring, the camera and the recipe. Each failure comes with its cure."""

import os
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge.board import CONFIG
from edge.board.checks import CheckResult, Installation, camera, system, unit, wiring
from edge.config.reader import load_config
from edge.errors import PickglassError

Check = Callable[[Installation], Iterator[CheckResult]]

CHECKS: dict[str, Check] = {
    "versions": system.versions,
    "firmware": system.firmware,
    "power": system.throttling,
    "disk": system.disk,
    "gpio": wiring.gpio,
    "encoder": wiring.encoder,
    "camera": camera.camera,
    "budget": unit.budget,
    "panel": unit.panel,
    "unit": unit.state,
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, default=CONFIG, metavar="FILE", help="default: %(default)s")
    parser.add_argument(
        "--pulse-outputs", action="store_true", help="then drive each output for a second: gates WILL move"
    )


def main(options: Namespace) -> int:
    installation = Installation(load_config(options.config))
    if options.pulse_outputs and installation.status:
        raise PickglassError("the running unit holds the outputs", "stop it with `sudo systemctl stop pickglass`")
    failed = set()
    with _in_scratch_folder():
        for topic, check in CHECKS.items():
            for result in _results(check, installation):
                cure = f"\n{'':<15} Cure: {result.cure}" if result.cure else ""
                print(f"{result.level:<5} {topic:<9} {result.text}{cure}", flush=True)
                failed |= {topic} if result.level == "FAIL" else set()
        if options.pulse_outputs:
            wiring.pulse_outputs(installation.config)
    if failed:
        raise PickglassError(f"these checks failed: {', '.join(sorted(failed))}", "apply the cures above")
    return 0


def _results(check: Check, installation: Installation) -> Iterator[CheckResult]:
    try:
        yield from check(installation)
    except PickglassError as error:
        yield CheckResult("FAIL", error.cause, error.cure)
    except OSError as error:
        yield CheckResult("FAIL", f"cannot read {error.filename}: {error.strerror}", "run doctor as the unit's user")


@contextmanager
def _in_scratch_folder() -> Iterator[None]:
    """lgpio makes a FIFO in the working directory."""
    before = Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            with suppress(PermissionError):  # the unit's user may not enter the home that it was started in
                os.chdir(before)
