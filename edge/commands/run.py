"""Run the unit: capture, inspect and drive the pins, until stopped or until a folder or video ends."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from edge.config.reader import load_config
from edge.config.schema import Config
from edge.errors import PickglassError
from edge.gpio.pins import Pins
from edge.inspection.verdict import Reason
from edge.line.messages import Outcome, Status
from edge.recipe.store import RecipeStore
from edge.runtime.unit import run_unit

_BAD_FILES = {
    Reason.UNREADABLE: ("cannot be read", "replace or remove it"),
    Reason.WRONG_SIZE: ("is not of the size that the recipe was taught on", "use frames of that size or teach again"),
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, required=True, metavar="FILE", help="the unit's settings: unit.toml")
    parser.add_argument("--seconds", type=float, metavar="N", help="stop after inspecting for this long")
    parser.add_argument("--trial", action="store_true", help="inspect with the gates idle, and propose a sensitivity")
    parser.add_argument("--save", type=Path, metavar="FILE", help="after a trial, save the recipe as proposed")
    parser.add_argument("--outputs-off", action="store_true", help="only drive every output low, and exit")


def main(options: Namespace) -> int:
    config = load_config(options.config)
    if options.outputs_off:
        with Pins(config):
            return 0
    if options.save and not (options.trial or config.trial.enabled):
        raise PickglassError("--save works only in a trial", "add --trial")
    if options.trial:
        config = msgspec.structs.replace(config, trial=msgspec.structs.replace(config.trial, enabled=True))
    bad_files: list[PickglassError] = []

    def note_bad_file(report: object) -> None:
        if not bad_files and isinstance(report, Outcome) and report.reason in _BAD_FILES:
            cause, cure = _BAD_FILES[report.reason]
            bad_files.append(PickglassError(f"frame {report.source} of {config.camera.path} {cause}", cure))

    status = run_unit(config, options.seconds, keep=False, quiet=False, observer=note_bad_file).status
    print(_summary(status))
    if options.save:
        _save_proposal(status, config, options.save)
    if bad_files and config.camera.path:
        raise bad_files[0]
    return 0


def _save_proposal(status: Status, config: Config, path: Path) -> None:
    if not (status.recipe and status.proposal and status.proposal.sensitivity):
        raise PickglassError("the trial has no proposal to save", "run it for longer, on good material")
    store = RecipeStore(config.data)
    recipe = store.load(store.find(digest=status.recipe.digest))
    recipe.revised(f"Trial: {status.proposal.text}", sensitivity=status.proposal.sensitivity).save(path)
    print(f"wrote {path}")


def _summary(status: Status) -> str:
    counts, latency = status.counts, status.latency
    reasons = ", ".join(f"{count} {reason}" for reason, count in counts.rejected.items())
    lines = [
        f"{counts.frames} frames, {counts.outcomes} outcomes: {counts.passed} passed, "
        f"{sum(counts.rejected.values())} rejected" + (f" ({reasons})" if reasons else ""),
        f"latency of recent frames: p50 {latency.p50_ms:.1f} ms, p99 {latency.p99_ms:.1f} ms, "
        f"maximum {latency.max_ms:.1f} ms, of a budget of {latency.budget_ms:g} ms",
    ]
    if counts.uninspected_mm:
        lines.append(f"uninspected: {counts.uninspected_mm:.0f} mm")
    if counts.missed_pulses:
        lines.append(f"missed gate pulses: {counts.missed_pulses}")
    losses = status.losses | {"records": counts.lost_reports + status.losses.get("records", 0)}
    lines += [f"lost {what}: {count}" for what, count in losses.items() if count]
    if status.proposal:
        lines.append(f"trial: {status.proposal.text}")
    return "\n".join(lines)
