"""Checks on the unit itself: its state, its recipe against the budget, and its panel."""

from collections.abc import Iterator

from edge.board import BOOT
from edge.board.checks import CheckResult, Installation
from edge.board.dropped import DropFolder
from edge.panel.passwords import read_hashes
from edge.runtime.budget import prove


def state(installation: Installation) -> Iterator[CheckResult]:
    status = installation.status
    if status is None:
        yield CheckResult("warn", "it is not running", "start it with `sudo systemctl start pickglass`")
        return
    if not status.faults:
        yield CheckResult("ok", f"running, state: {status.state}")
    yield from (CheckResult("FAIL", fault.cause, fault.cure) for fault in status.faults)
    yield from (CheckResult("warn", warning.cause, warning.cure) for warning in status.warnings)


def budget(installation: Installation) -> Iterator[CheckResult]:
    config, status = installation.config, installation.status
    budget_ms = config.budget_for(installation.recipe.manifest.budget_ms if installation.recipe else None)
    of_budget = f"of a budget of {budget_ms:g} ms"
    if installation.recipe is None:
        yield CheckResult("skip" if status else "FAIL", "there is no recipe yet", "send one with `pickglass deploy`")
    elif status is None or status.recipe is None:
        yield CheckResult("ok", f"the recipe takes {prove(installation.recipe, config):.1f} ms a frame, {of_budget}")
    elif status.latency.p99_ms >= budget_ms:
        text = f"some recent frames were late; half took under {status.latency.p50_ms:.1f} ms, {of_budget}"
        if status.latency.p50_ms < budget_ms / 4:
            yield CheckResult("warn", text, "see the log for a process that hung, and stop other programs")
        else:
            yield CheckResult("FAIL", text, "raise budget_ms, or slow the line or the camera")
    else:
        yield CheckResult("ok", f"99% of recent frames took under {status.latency.p99_ms:.1f} ms, {of_budget}")
    for file in DropFolder(BOOT, config.data).waiting():
        yield CheckResult("warn", f"{file} has not been taken", "restart the unit, and see `journalctl -u pickglass`")


def panel(installation: Installation) -> Iterator[CheckResult]:
    if installation.config.panel is None:
        return
    if read_hashes(installation.config.data):
        yield CheckResult("ok", f"on port {installation.config.panel.port}, behind a password")
    else:
        yield CheckResult("warn", "with no password it answers on this board only", "run `pickglass password engineer`")
