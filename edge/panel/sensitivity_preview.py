"""What another sensitivity would have done to recent frames. Scores are proportional to it, so none is judged again."""

from dataclasses import dataclass

from edge.line.messages import RecipeInfo
from edge.panel.catalogue import Catalogue
from edge.panel.charts import JUDGED, Chart, score_chart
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
    history: History, catalogue: Catalogue, running: RecipeInfo, sensitivity: float
) -> SensitivityPreview | None:
    """Counts frames of the revisions that share the running one's limits. Others' scores are on another scale."""
    now = catalogue.manifest(running.digest)
    entries, scores = [], {}
    for entry in history.page(Filter(recipe=running.name), limit=RECENT):
        then = catalogue.manifest(entry.digest) if entry.digest and entry.reason in JUDGED else None
        if then and now and then.detectors == now.detectors:
            entries.append(entry)
            # Beside accepted defects the score is only a bound, at the limit, which no sensitivity moves.
            is_bound = entry.reason is None and bool(entry.findings)
            scores[entry.id] = entry.score if is_bound else entry.score * (sensitivity / then.sensitivity)
    if not entries:
        return None
    stricter = [entry for entry in entries if entry.reason is None and scores[entry.id] > 1]
    laxer = [entry for entry in entries if entry.reason and scores[entry.id] <= 1]
    rejected = sum(score > 1 for score in scores.values())
    return SensitivityPreview(len(entries), rejected, stricter, laxer, score_chart(entries, scores))
