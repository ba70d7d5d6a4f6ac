"""Check the board, the wiring, the camera and the recipe. Each failure comes with its cure."""

import os
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

from edge.board import CONFIG
from edge.board.checks import CheckResult, Installation, camera, system, unit, wiring
from edge.board.report import write_up
from edge.config.reader import load_config
from edge.errors import PickglassError
from edge.files import check_writable, write_whole

Check = Callable[[Installation], Iterator[CheckResult]]

_STANDARD_OUTPUT = Path("-")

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
    parser.add_argument(
        "--report", type=Path, metavar="FILE", help="also write all that it takes to diagnose the unit; - prints it"
    )


def main(options: Namespace) -> int:
    if options.report not in (None, _STANDARD_OUTPUT):
        check_writable(options.report)
    try:
        installation = Installation(load_config(options.config))
    except PickglassError as error:
        if options.report:
            _deliver(write_up([f"FAIL  settings  {error}"], None), options.report)
        raise
    if options.pulse_outputs and installation.status:
        raise PickglassError("the running unit holds the outputs", "stop it with `sudo systemctl stop pickglass`")
    lines, failed = [], set()
    with _in_scratch_folder(), redirect_stdout(sys.stderr if options.report == _STANDARD_OUTPUT else sys.stdout):
        for topic, check in CHECKS.items():
            for result in _results(check, installation):
                cure = f"\n{'':<15} Cure: {result.cure}" if result.cure else ""
                lines.append(f"{result.level:<5} {topic:<9} {result.text}{cure}")
                print(lines[-1], flush=True)
                failed |= {topic} if result.level == "FAIL" else set()
        if options.pulse_outputs:
            wiring.pulse_outputs(installation.config)
    if options.report:
        _deliver(write_up(lines, installation), options.report)
    if failed:
        raise PickglassError(f"these checks failed: {', '.join(sorted(failed))}", "apply the cures above")
    return 0


def _deliver(report: str, path: Path) -> None:
    if path == _STANDARD_OUTPUT:
        print(report, end="")
    else:
        write_whole(path, report.encode(errors="replace"))
        print(f"Wrote {path}")


def _results(check: Check, installation: Installation) -> Iterator[CheckResult]:
    try:
        yield from check(installation)
    except PickglassError as error:
        yield CheckResult("FAIL", error.cause, error.cure)
    except OSError as error:
        yield CheckResult("FAIL", f"cannot read {error.filename}: {error.strerror}", "run doctor as the unit's user")
    except Exception as error:  # a driver that nobody has met yet must not cost the other checks, or the report
        yield CheckResult("FAIL", f"{type(error).__name__}: {error}", "send the file of --report to the maintainers")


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
