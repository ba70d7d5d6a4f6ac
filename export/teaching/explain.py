"""The few lines that tell the user what teaching chose, and how far to trust it."""

import math

import numpy as np

from edge.files import printable
from export.data.dataset import Dataset
from export.teaching.costs import DEFAULT_BUDGET_MS, cost_of
from export.teaching.options import USUAL_FPS
from export.teaching.selection import Plan
from export.teaching.smallest_defect import CONTRAST, as_text


def explain(plan: Plan, smallest_px: float | None, data: Dataset) -> tuple[str, ...]:
    prepared_data = plan.prepared_data
    odd = [f"Left out {path.parent.name}/{path.name}: {why}." for path, why in sorted(prepared_data.left_out.items())]
    if prepared_data.doubted:
        names = ", ".join(path.name for path in sorted(prepared_data.doubted))
        odd.append(f"Kept {names} as another lot: unlike the others all over. Remove any that is not this product.")
    lines = (
        _subject(plan, data),
        *_gaps(plan),
        *odd,
        _detectors(plan),
        _resolution(plan, smallest_px),
        *plan.notes,
        *_limit(plan),
        *_caught(plan),
    )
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


def _gaps(plan: Plan) -> list[str]:
    if not (material := plan.prepared_data.models.get("material")):
        return []
    if material.settings["pieces"]:
        return [
            "It comes in pieces, so belt from side to side is a gap. If that is a tear, give --material continuous."
        ]
    return ["It is continuous, so belt from side to side is a tear. For boards or sheets, give --material pieces."]


def _detectors(plan: Plan) -> str:
    view, options = plan.prepared_data.view, plan.options
    cost = cost_of(view, plan.names, options)
    cores = "one core" if cost.cores == 1 else f"{cost.cores} cores"
    line = (
        f"Runs {', '.join(plan.names)}: an estimated {cost.latency_ms:.0f} ms a frame on {cores} of a {options.board}, "
        f"and up to {cost.frames_per_second:.3g} frames a second."
    )
    return (
        f"{line} Set budget_ms to {cost.budget_ms} or more in unit.toml."
        if cost.budget_ms > DEFAULT_BUDGET_MS
        else line
    )


def _resolution(plan: Plan, smallest_px: float | None) -> str:
    view, options = plan.prepared_data.view, plan.options
    (width, height), shrunk = view.working_size, view.region.width / view.working_size[0]
    detail = "every pixel" if shrunk == 1 else f"one pixel for each {shrunk:.3g} of the camera's"
    scale = f", {shrunk * options.mm_per_pixel:.3g} mm each" if options.mm_per_pixel else ""
    spots = f"spots {CONTRAST:.0%} darker or brighter than the product"
    found = f"It did not find painted {spots} reliably, at any size."
    if smallest_px:
        found = f"The smallest defect that it found there is {as_text(smallest_px, options)} across ({spots}, 9 in 10)."
    finer = " For smaller ones, give --smallest-defect." if shrunk > 1 and not options.smallest_defect else ""
    return f"Works at {width}x{height}: {detail}{scale}. {found}{finer}"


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
        fps = options.frames_per_second or USUAL_FPS
        hourly = rate * fps * 3600
        advice = " Set --false-alarms-per-hour, or tune it in the unit's trial mode." if hourly > 60 else ""
        lines.append(
            f"On a web moving at {fps:g} frames a second that is {round(hourly, 2):,g} false alarms an hour.{advice}"
        )
    return lines


def _caught(plan: Plan) -> list[str]:
    tallies = []
    for defects, words in (("faulty", "real defects"), ("painted", "painted defects, from faint to plain")):
        scores = plan.scores(defects)
        if held := np.sum(~np.isnan(scores)):
            tallies.append(f"{np.sum(scores > 1)} of {held} {words}")
    return [f"On held-out frames it caught {' and '.join(tallies)}."] if tallies else []
