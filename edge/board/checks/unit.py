"""Checks on the unit itself: its state, its recipe against the budget, and its panel."""

from collections.abc import Iterator

from edge.board import BOOT
from edge.board.checks import Patient, Result
from edge.board.dropped import DropFolder
from edge.line.budget import prove
from edge.panel.passwords import read_hashes


def state(patient: Patient) -> Iterator[Result]:
    status = patient.status
    if status is None:
        yield Result("warn", "it is not running; start it with `sudo systemctl start pickglass`")
        return
    if not status.faults:
        yield Result("ok", f"running, state: {status.state}")
    yield from (Result("FAIL", f"{fault.cause}; {fault.cure}") for fault in status.faults)
    yield from (Result("warn", f"{warning.cause}; {warning.cure}") for warning in status.warnings)


def budget(patient: Patient) -> Iterator[Result]:
    config, status = patient.config, patient.status
    of_budget = f"of a budget of {config.budget_ms:g} ms"
    if patient.recipe is None:
        yield Result("skip" if status else "FAIL", "there is no recipe yet; send one with `pickglass deploy`")
    elif status is None or status.recipe is None:
        yield Result("ok", f"the recipe takes {prove(patient.recipe, config):.1f} ms a frame, {of_budget}")
    elif status.latency.p99_ms >= config.budget_ms:
        yield Result("FAIL", f"frames run out {of_budget}; raise budget_ms, or slow the line or the camera")
    else:
        yield Result("ok", f"99% of recent frames took under {status.latency.p99_ms:.1f} ms, {of_budget}")
    for file in DropFolder(BOOT, config.data).waiting():
        yield Result("warn", f"{file} has not been taken; restart the unit, and see `journalctl -u pickglass`")


def panel(patient: Patient) -> Iterator[Result]:
    if patient.config.panel is None:
        return
    if read_hashes(patient.config.data):
        yield Result("ok", f"on port {patient.config.panel.port}, behind a password")
    else:
        yield Result("warn", "with no password it answers on this board only; run `pickglass password engineer`")
