"""An evaluation's figures as headlines and tables of text, for the terminal and the report alike."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from edge.commands.inspect import FILE_FAULTS
from edge.files import printable
from edge.recipe.manifest import Manifest
from export.evaluation.outcomes import FrameResult, FrameResults
from export.evaluation.rates import Rate, auroc, percent
from export.evaluation.sweep import CONTRASTS, RELIABLE, TRIALS, Sweep

_FACTORS = (0.5, 0.7, 0.8, 0.9, 1, 1.1, 1.2, 1.4, 1.7)


@dataclass(frozen=True)
class KeyFigure:
    name: str
    value: str
    detail: str


@dataclass(frozen=True)
class Table:
    """A cell is text, or a Rate, which the report shades."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | Rate]]
    note: str = ""


@dataclass(frozen=True)
class Summary:
    headlines: list[KeyFigure]
    tables: list[Table]


def summarise(outcomes: FrameResults, sweep: Sweep | None, manifest: Manifest) -> Summary:
    scale = manifest.mm_per_pixel
    tables = [
        _kinds(outcomes),
        _unjudged(outcomes),
        _sensitivities(outcomes, manifest.sensitivity),
        _marked(outcomes.faulty, scale),
        sweep and _painted(sweep, scale),
    ]
    return Summary(key_figures(outcomes), [table for table in tables if table])


def key_figures(outcomes: FrameResults) -> list[KeyFigure]:
    return [
        _rejected("Caught", outcomes.faulty, "faulty"),
        _rejected("Falsely rejected", outcomes.good, "good"),
        _auroc(outcomes),
        _time(outcomes.usable),
    ]


def at_sensitivities(outcomes: FrameResults, own: float) -> dict[float, tuple[Rate, Rate]]:
    """Faulty and good frames that each would reject. Scores are proportional to it, so none is judged again."""
    values = {own if factor == 1 else float(f"{own * factor:.3g}") for factor in _FACTORS}
    return {
        value: (
            Rate.of(each.is_rejected_at(value / own) for each in outcomes.faulty),
            Rate.of(each.is_rejected_at(value / own) for each in outcomes.good),
        )
        for value in sorted(values)
    }


def counted(rate: Rate) -> str:
    return f"{percent(rate.share)} ({rate.count} of {rate.total})" if rate.total else "-"


def _sensitivities(outcomes: FrameResults, own: float) -> Table:
    rows = [
        [f"{value:g}{' (now)' * (value == own)}", *map(counted, rates)]
        for value, rates in at_sensitivities(outcomes, own).items()
    ]
    note = (
        "The command 'pickglass sensitivity' sets one. Then test it on other frames, since it was chosen to suit these."
    )
    if bound := sum(each.is_bound for each in outcomes.usable):
        note += f" Frames that pass with an accepted defect ({bound}) count as passing in every row."
    return Table("At other sensitivities", ["Sensitivity", "Caught", "Falsely rejected"], rows, note)


def _interval(rate: Rate) -> str:
    return " to ".join(map(percent, rate.interval))


def _mm(length: float) -> str:
    return f"{float(f'{length:.3g}'):g} mm"  # three digits, without an exponent


def _length(px: float, mm_per_pixel: float | None) -> str:
    return f"{px:.0f} px" + (f" ({_mm(px * mm_per_pixel)})" if mm_per_pixel else "")


def _rejected(name: str, outcomes: Sequence[FrameResult], noun: str) -> KeyFigure:
    if not outcomes:
        return KeyFigure(name, "-", f"no {noun} frames")
    rate = Rate.of(outcome.rejected for outcome in outcomes)
    detail = f"{rate.count} of {rate.total} {noun} frames; 95% interval {_interval(rate)}"
    return KeyFigure(name, percent(rate.share), detail)


def _auroc(outcomes: FrameResults) -> KeyFigure:
    if not (outcomes.good and outcomes.faulty):
        return KeyFigure("AUROC", "-", "needs both good and faulty frames")
    area = auroc([each.score for each in outcomes.good], [each.score for each in outcomes.faulty])
    return KeyFigure("AUROC", f"{area:.3f}", "the chance that a faulty frame outscores a good one")


def _time(outcomes: Sequence[FrameResult]) -> KeyFigure:
    times = [outcome.ms for outcome in outcomes if outcome.judged]
    if not times:
        return KeyFigure("Time", "-", "no frame was judged")
    detail = f"median on this computer; 99% within {np.quantile(times, 0.99):.1f} ms, longest {max(times):.1f} ms"
    return KeyFigure("Time", f"{np.median(times):.1f} ms", detail)


def _kinds(outcomes: FrameResults) -> Table:
    kinds: dict[tuple[bool, str], list[bool]] = defaultdict(list)
    for outcome in outcomes.usable:
        kinds[outcome.faulty, outcome.sample.kind or ""].append(outcome.rejected)
    rows = []
    for (faulty, kind), rejected in sorted(kinds.items()):
        rate, name = Rate.of(rejected), printable(kind or "good")
        counts = [str(rate.total), str(rate.count), percent(rate.share), _interval(rate)]
        rows.append([name, "reject" if faulty else "pass", *counts])
    return Table("By kind", ["Kind", "Should", "Frames", "Rejected", "Share", "95% interval"], rows)


def _unjudged(outcomes: FrameResults) -> Table | None:
    counts = Counter((each.reason, each.faulty) for each in outcomes.everything if not each.judged)
    rows = [
        [
            reason,
            str(counts[reason, False]),
            str(counts[reason, True]),
            "left out" if reason in FILE_FAULTS else "rejects",
        ]
        for reason in sorted({reason for reason, _ in counts if reason})
    ]
    return Table("Not judged", ["Reason", "Good", "Faulty", "Counted as"], rows) if rows else None


def _marked(faulty: Sequence[FrameResult], mm_per_pixel: float | None) -> Table | None:
    marked = [outcome.marked for outcome in faulty if outcome.marked]
    rows: list[list[str | Rate]] = []
    for low, high in pairwise((0, *CONTRASTS, np.inf)):
        if band := [each for each in marked if low <= each.contrast < high]:
            found, missed = ([each.size_px for each in band if each.found == wanted] for wanted in (True, False))
            rows.append(
                [
                    f"{low:.0%} to {high:.0%}" if high < np.inf else f"over {low:.0%}",
                    Rate(len(found), len(band)),
                    _length(min(found), mm_per_pixel) if found else "-",
                    _length(max(missed), mm_per_pixel) if missed else "-",
                ]
            )
    note = "Size is the diameter of a disc of the mask's area. Found means that a rejecting box touches the mask."
    columns = ["Contrast", "Found", "Smallest found", "Largest missed"]
    return Table("Smallest defect: from masks", columns, rows, note) if rows else None


def _painted(sweep: Sweep, mm_per_pixel: float | None) -> Table:
    rows: list[list[str | Rate]] = [
        [_length(size, mm_per_pixel), *(sweep.found[contrast][index] for contrast in CONTRASTS)]
        for index, size in enumerate(sweep.sizes_px)
    ]
    smallest = [sweep.smallest_px(contrast) for contrast in CONTRASTS]
    rows.append(["Reliable from", *(f"{size} px" if size else "-" for size in smallest)])
    if mm_per_pixel and any(smallest):
        rows.append(["", *(_mm(size * mm_per_pixel) if size else "" for size in smallest)])
    note = (
        f"Dark and bright discs painted into good frames, {TRIALS} of each diameter and contrast. "
        f"Reliable means that {RELIABLE:.0%} were found at that size and at each larger one."
    )
    return Table(
        "Smallest defect: painted spots found, by contrast", ["Diameter", *(f"{c:.0%}" for c in CONTRASTS)], rows, note
    )
