"""Watches a running unit after a change of recipe. It loads no model, so the panel can use it too."""

import time

from edge.config.schema import Config
from edge.inspection.verdict import Reason
from edge.line.messages import Status
from edge.line.problems import ProblemKind
from edge.runtime.client import UnitClient, UnitNotRunning

_FIRST_OUTCOME_S = 2.0
_RECOVERY_S, _RECOVERY_TRIES = 20.0, 3  # nothing is inspected meanwhile


def running_status(config: Config) -> Status | None:
    try:
        return UnitClient(config).status()
    except UnitNotRunning:
        return None


def lasting_fault(config: Config, digest: str) -> str | None:
    """A recipe can meet the budget and still not suit the camera, which takes a while to reopen for it."""
    started, first = time.monotonic(), running_status(config)
    while True:
        status, waited_s = running_status(config), time.monotonic() - started
        last = (
            status.last
            if status and status.last and status.last.recipe and status.last.recipe.digest == digest
            else None
        )
        fault = fault_in(status)
        if last and last.reason is Reason.WRONG_SIZE:
            fault = "the camera's frames are not of its size"
        if first and status and status.counts.restarts > first.counts.restarts + _RECOVERY_TRIES:
            return fault
        # A line that stands still gives no outcome to wait for.
        if (not fault and (last or waited_s > _FIRST_OUTCOME_S)) or waited_s > _RECOVERY_S:
            return fault
        time.sleep(0.05)


def fault_in(status: Status | None) -> str | None:
    """Faults of the picture do not count: the last product may still be in view."""
    if status is None or status.state == "starting":
        return "it does not start"
    return next(
        (fault.cause for fault in status.faults if fault.kind in (ProblemKind.CAMERA, ProblemKind.WORKERS)), None
    )
