"""What another sensitivity would have done to recent frames. Scores are proportional to it, so none is judged again."""

from dataclasses import dataclass

from edge.panel.catalogue import Catalogue
from edge.panel.charts import Chart, score_chart
from edge.recipe.store import Stored
from edge.records.history import Filter, History
from edge.records.rows import Entry

RECENT = 300


@dataclass(frozen=True)
class SensitivityPreview:
    """`stricter` passed and would not; `laxer` were rejected and would pass."""

    count: int
    rejected: int
    stricter: list[Entry]
    laxer: list[Entry]
    chart: Chart | None


def preview_sensitivity(
    history: History, catalogue: Catalogue, stored: Stored, sensitivity: float
) -> SensitivityPreview | None:
    """Counts frames of the revisions that share the stored one's limits. Others' scores are on another scale."""
    now = catalogue.manifest(stored.digest)
    entries, scores = [], {}
    for entry in history.page(Filter(recipe=stored.name), limit=RECENT):
        then = catalogue.manifest(entry.digest) if entry.is_judged else None
        if then and now and then.detectors == now.detectors:
            entries.append(entry)
            # Beside a defect the score is only a bound, at the limit, which no sensitivity moves.
            is_bound = entry.own_score is None
            scores[entry.id] = entry.score if is_bound else entry.score * (sensitivity / then.sensitivity)
    if not entries:
        return None
    stricter = [entry for entry in entries if entry.reason is None and scores[entry.id] > 1]
    laxer = [entry for entry in entries if entry.reason and scores[entry.id] <= 1]
    rejected = sum(score > 1 for score in scores.values())
    return SensitivityPreview(len(entries), rejected, stricter, laxer, score_chart(entries, scores))
