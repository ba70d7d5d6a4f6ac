"""Two recipes on the same frames."""

from dataclasses import replace
from pathlib import Path

from scipy.special import bdtr

from export.evaluation.outcomes import FrameResult, FrameResults, name_within
from export.evaluation.summary import Table, key_figures

_MOST_LISTED = 20
_CHANCE = 0.05


def with_same_truth(other: FrameResults, first: FrameResults) -> FrameResults:
    """The recipes may accept different kinds. What should be rejected is what the first should reject."""
    faulty = {each.sample.path: each.faulty for each in first.everything}
    usable = [replace(each, faulty=faulty[each.sample.path]) for each in other.usable]
    return replace(other, good=[each for each in usable if not each.faulty], faulty=[e for e in usable if e.faulty])


def compare(first: FrameResults, other: FrameResults, names: tuple[str, str], folder: Path) -> list[Table]:
    others = {each.sample.path: each for each in other.usable}
    pairs = [(each, others[each.sample.path]) for each in first.usable if each.sample.path in others]
    differing = [(one, two) for one, two in pairs if one.rejected != two.rejected]
    figures = [[one.name, one.value, two.value] for one, two in zip(*map(key_figures, (first, other)), strict=True)]
    notes = []
    for faulty, what, better in ((True, "catches", "catches more"), (False, "passes", "rejects fewer good frames")):
        right = [one.rejected == faulty for one, _ in differing if one.faulty == faulty]
        wins, losses, frames = sum(right), len(right) - sum(right), "faulty" if faulty else "good"
        figures.append([f"{frames.capitalize()} frames that it alone {what}", str(wins), str(losses)])
        if is_clear(wins, losses):
            notes.append(f"{names[wins < losses]} {better}, by more than chance explains.")
        elif right:
            notes.append(f"The difference on {frames} frames may be chance.")
    tables = [Table("Compared", ["", *names], figures, " ".join(notes) or "They agree on every frame.")]
    if differing:
        rows = [
            [name_within(one.sample.path, folder), "reject" if one.faulty else "pass", _said(one), _said(two)]
            for one, two in sorted(differing, key=lambda pair: not pair[0].faulty)[:_MOST_LISTED]
        ]
        more = f"These are {len(rows)} of {len(differing)}; --csv lists all." if len(differing) > len(rows) else ""
        tables.append(Table("Frames on which they differ", ["Frame", "Should", *names], rows, more))
    return tables


def is_clear(wins: int, losses: int) -> bool:
    """McNemar's exact test: whether a fair coin would rarely fall so unevenly."""
    return bool(wins + losses and 2 * bdtr(min(wins, losses), wins + losses, 0.5) < _CHANCE)


def _said(result: FrameResult) -> str:
    return f"{result.verdict} {result.score:.2f}" if result.judged else str(result.reason)
