"""The few lines that tell the user what teaching saw and chose."""

import math
from collections import defaultdict

import numpy as np

from edge.config.schema import DEFAULT_BUDGET_MS
from edge.files import printable
from edge.line.shade import shade_tolerance
from edge.recipe.archive import Model
from export.data.dataset import Dataset
from export.data.names import short_name
from export.teaching.options import USUAL_FPS
from export.teaching.plan import Plan
from export.teaching.smallest_defect import CONTRAST, as_text, tested_sizes_px
from export.trainers import method_named


def explain(plan: Plan, smallest_px: float | None, data: Dataset) -> tuple[str, ...]:
    lines = (
        _subject(plan, data),
        *_gaps(plan),
        *_shade(plan),
        *_left_out(plan),
        _detectors(plan),
        *plan.notes,
        _speed(plan),
        _resolution(plan, smallest_px),
        *_limit(plan),
    )
    return tuple(map(printable, lines))


def _subject(plan: Plan, data: Dataset) -> str:
    prepared_data = plan.prepared_data
    seen = {
        "part": "a part. Each frame is moved to one position before it is judged",
        "boards": "material on a belt. Only the material is judged",
        "web": "a web or a fixed scene. If it is a part that moves about, give --subject part",
    }[prepared_data.subject]
    if not prepared_data.models.get("registration", Model({})).settings.get("reach", True):
        seen = "a part whose shape or position varies much, so frames are not aligned"
    frames = [f"{len(prepared_data.good)} of {len(data.good)} good"] if data.good else []
    if data.faulty:
        frames.append(
            f"{len(prepared_data.training_set.faulty)} of {len(data.faulty)} faulty ({', '.join(data.kinds)})"
        )
    (width, height), colours = prepared_data.view.size, "colour" if prepared_data.view.colour else "grey"
    bits = prepared_data.view.bits
    depth = f" They use {bits} of their 16 bits; if that is wrong, give --bits." if bits and bits > 8 else ""
    return f"Used {' and '.join(frames)} {colours} frames of {width}x{height}.{depth} They show {seen}."


def _shade(plan: Plan) -> list[str]:
    """Said only where the frames make it worse than usual."""
    data = plan.prepared_data
    in_pieces = "material" in data.models and data.models["material"].settings["pieces"]
    if data.subject == "part" or (tolerance := shade_tolerance(data.picture.shade_spread, in_pieces)) < 0.15:
        return []
    return [
        f"The good frames differ in brightness. So on a moving web, a long stain with soft ends is found only if it is "
        f"{1 - math.exp(-tolerance):.0%} darker, or past line.max_light_drift. Steadier light would lower that figure."
    ]


def _gaps(plan: Plan) -> list[str]:
    if not (material := plan.prepared_data.models.get("material")):
        return []
    if material.settings["pieces"]:
        return [
            "It comes in pieces, so belt from side to side is a gap. If that is a tear, give --material continuous."
        ]
    return ["It is continuous, so belt from side to side is a tear. For boards or sheets, give --material pieces."]


def _left_out(plan: Plan) -> list[str]:
    prepared_data, names = plan.prepared_data, defaultdict(list)
    for path, why in sorted(prepared_data.left_out.items()):
        names[why].append(short_name(path))
    lines = [
        f"Left out {', '.join(each)}: {why.replace('it ', 'each ', len(each) > 1)}." for why, each in names.items()
    ]
    if prepared_data.repeats:
        lines.append(f"Skipped {prepared_data.repeats} of the frames, which repeat the picture before them.")
    if lines and not plan.options.keep_all:
        lines.append("If those frames belong to the good product, give --keep-all.")
    if prepared_data.doubted:
        doubted = ", ".join(path.name for path in sorted(prepared_data.doubted))
        lines.append(
            f"Kept {doubted} as another lot: the whole picture differs from the others. "
            "Remove any frame that is not this product."
        )
    return lines


def _detectors(plan: Plan) -> str:
    return f"It looks for {'; '.join(f'{method_named(name).looks_for} ({name})' for name in plan.names)}."


def _speed(plan: Plan) -> str:
    cost, options = plan.cost, plan.options
    cores = "one core" if cost.cores == 1 else f"{cost.cores} cores"
    line = (
        f"On a {options.board}, a frame takes an estimated {cost.latency_ms:.0f} ms on {cores}. So it needs a budget "
        f"of {cost.budget_ms} ms, and can inspect up to {cost.frames_per_second:.3g} frames a second."
    )
    if cost.budget_ms > DEFAULT_BUDGET_MS and not options.budget_ms:
        line += " A unit uses this budget unless its unit.toml sets budget_ms."
        line += "" if options.frames_per_second else " For a faster line, give --fps, --budget-ms or --config."
    return line


def _resolution(plan: Plan, smallest_px: float | None) -> str:
    view, options = plan.prepared_data.view, plan.options
    width, height = plan.seen_size or view.working_size
    shrunk = max(view.region.width / width, view.region.height / height if plan.seen_size else 1, 1)
    detail = "every pixel" if shrunk == 1 else f"one pixel for each {shrunk:.3g} of the camera's"
    scale = f", {shrunk * options.mm_per_pixel:.3g} mm each" if options.mm_per_pixel else ""
    spots = f"test spots that were {CONTRAST:.0%} darker or brighter than the product"
    found = f"It did not reliably find {spots}, up to {as_text(tested_sizes_px(plan)[-1], options)} across."
    if smallest_px:
        size = as_text(smallest_px, options)
        found = f"The smallest defect that it found is {size} across. At that size it found 9 in 10 {spots}."
    can_be_finer = shrunk > 1 and not (options.smallest_defect or plan.seen_size)
    finer = " For smaller ones, give --smallest-defect." if can_be_finer else ""
    return f"Works at {width}x{height}: {detail}{scale}. {found}{finer}"


def _limit(plan: Plan) -> list[str]:
    calibration, options = plan.calibration, plan.options
    rate, held = options.false_reject_rate, calibration.good[~np.isnan(calibration.good)]
    if calibration.lowered:
        return ["With no good frames, the limit lies just under the marked defects."]
    source = "good frames" if plan.prepared_data.has_good_frames else "frames' unmasked parts"
    lines = [f"The limit aims to reject {100 * rate:.3g}% of good frames. It is estimated from {len(held)} {source}."]
    if not plan.prepared_data.training_set.registered:
        most = plan.cost.frames_per_second
        fps = options.frames_per_second or min(USUAL_FPS, max(math.floor(most), 1))
        hourly = rate * fps * 3600
        advice = " For fewer, give --false-alarms-per-hour, or use the unit's trial mode." if hourly > 60 else ""
        lines.append(
            f"If this is a moving web, then at {fps:g} frames a second that is {round(hourly, 2):,g} false alarms "
            f"an hour.{advice}"
        )
    return lines
