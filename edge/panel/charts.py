"""Bar charts as SVG paths, on a grid that is one unit wide for each bar and 100 high. Oldest is on the left."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from edge.records.history import Bucket
from edge.records.rows import GAP, Entry

_LEAST_SLOTS = 40


@dataclass(frozen=True)
class Chart:
    """`paths` are by tone. `first` and `last` are the times at the two ends, and `top` is the full height."""

    slots: int
    paths: dict[str, str]
    top: float
    first: float
    last: float


def score_chart(entries: Sequence[Entry], scores: Mapping[int, float] | None = None) -> Chart | None:
    """From newest-first entries, with the limit at half height. `scores` by id replace the stored ones."""
    bars = []
    for entry in reversed(entries):
        score = scores[entry.id] if scores else entry.score
        if entry.is_judged:
            bars.append(("reject" if score > 1 else "pass", score))
        else:
            bars.append(("pass" if entry.reason == GAP else "fault", 0))
    return _chart(bars, 2, entries[-1].time, entries[0].time) if entries else None


def reject_chart(buckets: Sequence[Bucket]) -> Chart | None:
    """The percentage rejected in each bucket."""
    shares = [0.0 if (passed := bucket.totals.yield_percent) is None else 100 - passed for bucket in buckets]
    if not any(shares):
        return None
    top = next(step for step in (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100) if step >= max(shares))
    return _chart([("reject", share) for share in shares], top, buckets[0].time, buckets[-1].time)


def _chart(bars: list[tuple[str, float]], top: float, first: float, last: float) -> Chart:
    slots = max(len(bars), _LEAST_SLOTS)
    paths: dict[str, str] = {}
    for slot, (tone, value) in enumerate(bars, slots - len(bars)):
        height = round(100 * min(max(value / top, 0), 1))
        # What has no score hangs from the top, and so differs by more than its colour.
        bar = f"M{slot} 0v20h.8V0z" if tone == "fault" else f"M{slot} 100v-{height}h.8V100z"
        paths[tone] = paths.get(tone, "") + bar
    return Chart(slots, paths, top, first, last)
