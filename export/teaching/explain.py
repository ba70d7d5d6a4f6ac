"""The few lines that tell the user what teaching chose, and how far to trust it."""

import math

import numpy as np

from edge.files import printable
from export.data.dataset import Dataset
from export.teaching.costs import allowance_ms, board_ms
from export.teaching.selection import Plan


def explain(plan: Plan, data: Dataset) -> tuple[str, ...]:
    prepared_data = plan.prepared_data
    odd = [f"Left out {path.parent.name}/{path.name}: {why}." for path, why in sorted(prepared_data.left_out.items())]
    if prepared_data.doubted:
        names = ", ".join(path.name for path in sorted(prepared_data.doubted))
        odd.append(f"Kept {names} as another lot: unlike the others all over. Remove any that is not this product.")
    lines = (_subject(plan, data), *odd, _detectors(plan), *plan.notes, *_limit(plan), *_caught(plan))
    return tuple(map(printable, lines))


def _subject(plan: Plan, data: Dataset) -> str:
    prepared_data = plan.prepared_data
    seen = "a web"
    if prepared_data.training_set.registered:
        seen = "a part, which is registered before it is judged"
    elif "material" in prepared_data.models:
        seen = "material on a belt, which is found in each frame"
    frames = [f"{len(prepared_data.good)} of {len(data.good)} good"] if data.good else []
    if data.faulty:
        frames.append(
            f"{len(prepared_data.training_set.faulty)} of {len(data.faulty)} faulty ({', '.join(data.kinds)})"
        )
    (width, height), colours = prepared_data.view.size, "colour" if prepared_data.view.colour else "grey"
    return f"Saw {seen}, in {' and '.join(frames)} {colours} frames of {width}x{height}."


def _detectors(plan: Plan) -> str:
    view, options = plan.prepared_data.view, plan.options
    width, height = view.working_size
    cost = board_ms(plan.names, width * height, options.board)
    names = ", ".join(plan.names)
    line = f"Runs {names} at {width}x{height}: an estimated {cost:.0f} ms a frame on one core of a {options.board}."
    if cost > 1.01 * allowance_ms(options):
        return f"{line} That needs a longer budget_ms in unit.toml than the default."
    if width < view.region.width and cost > 0.95 * allowance_ms(options):
        return f"{line} To see finer defects, give a smaller --region or a longer --budget-ms."
    return line


def _limit(plan: Plan) -> list[str]:
    calibration, options = plan.calibration, plan.options
    rate, held = options.false_reject_rate, calibration.good[~np.isnan(calibration.good)]
    if calibration.lowered:
        return [
            f"With no good frames, the limit lies just under the marked defects; the unmasked parts of "
            f"{np.sum(held > 1)} of {len(held)} frames exceed it. Add good frames to aim at a false-reject rate."
        ]
    source = "good frames" if plan.prepared_data.has_good_frames else "frames' unmasked parts"
    proof = math.ceil(3 / rate)  # no reject in 3/rate frames bounds the rate with 95% confidence
    basis = "extrapolated from" if len(held) < proof else "fitted to"
    lines = [
        f"The limit aims at {100 * rate:.3g}% false rejects. It is {basis} {len(held)} held-out {source}, of which "
        f"{np.sum(held > 1)} exceed it; {proof:,} new good frames without a reject would prove it."
    ]
    if np.sum(held > 1) > 2 + 2 * rate * len(held):
        lines.append("That is well over the aim: each new lot looks strange at first. Teach from more lots or runs.")
    if not plan.prepared_data.training_set.registered:
        hourly = rate * options.frames_per_second * 3600
        advice = " Set --false-alarms-per-hour, or tune it in the unit's trial mode." if hourly > 60 else ""
        lines.append(
            f"On a web moving at {options.frames_per_second:g} frames a second that is "
            f"{round(hourly, 2):,g} false alarms an hour.{advice}"
        )
    return lines


def _caught(plan: Plan) -> list[str]:
    tallies = []
    for defects, words in (("faulty", "real defects"), ("painted", "painted defects, from faint to plain")):
        scores = plan.scores(defects)
        if held := np.sum(~np.isnan(scores)):
            tallies.append(f"{np.sum(scores > 1)} of {held} {words}")
    return [f"On held-out frames it caught {' and '.join(tallies)}."] if tallies else []
