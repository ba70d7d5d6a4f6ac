"""History: stored outcomes, their frames and marks, and the log."""

from datetime import datetime

import msgspec
from starlette.exceptions import HTTPException
from starlette.responses import Response

from edge.errors import PickglassError
from edge.panel.charts import reject_chart
from edge.panel.headline import ADVICE
from edge.panel.pictures import still, thumbnail, verdict_of
from edge.panel.web import Visit, download, get, jpeg_response, post
from edge.records.history import Filter
from edge.records.rows import Entry, Mark
from edge.records.spreadsheet import outcomes_csv

PAGE_LENGTH = 50
_MARKS: dict[str, Mark] = {"good": "good", "faulty": "faulty"}


def page(visit: Visit) -> Response:
    history, wanted = visit.panel.history, _filter(visit)
    entries = history.page(wanted, visit.whole("before"), PAGE_LENGTH + 1)
    is_mixed = not (wanted.verdict or wanted.reason or wanted.kind or wanted.mark or wanted.saved)
    return visit.page(
        "history.html",
        entries=entries[:PAGE_LENGTH],
        has_more=len(entries) > PAGE_LENGTH,
        totals=history.totals(wanted),
        wanted=wanted,
        is_mixed=is_mixed,
        chart=reject_chart(history.trend(wanted)) if is_mixed else None,
        choices=history.choices(),
    )


def spreadsheet(visit: Visit) -> Response:
    return download(outcomes_csv(visit.panel.history.entries(_filter(visit))), "history.csv", "text/csv")


def outcome(visit: Visit) -> Response:
    entry = _entry(visit)
    older = visit.panel.history.page(_filter(visit), entry.id, 1)
    return visit.page("outcome.html", entry=entry, older=older, advice=ADVICE.get(entry.reason or ""))


def picture(visit: Visit) -> Response:
    entry = _entry(visit)
    verdict = None if visit.text("plain") else verdict_of(entry)
    return jpeg_response(still(entry.frame, verdict) if entry.frame else None)


def small_picture(visit: Visit) -> Response:
    entry = _entry(visit)
    return jpeg_response(thumbnail(entry.frame, verdict_of(entry).defects) if entry.frame else None)


def set_mark(visit: Visit) -> Response:
    mark = _MARKS.get(visit.text("mark"))
    visit.panel.marks.set(visit.id, mark)
    return visit.done(f"Marked outcome {visit.id}: it was {mark}." if mark else f"Unmarked outcome {visit.id}.")


def log(visit: Visit) -> Response:
    lines = visit.panel.history.events(visit.whole("before"), PAGE_LENGTH + 1)
    return visit.page("log.html", lines=lines[:PAGE_LENGTH], has_more=len(lines) > PAGE_LENGTH)


def _entry(visit: Visit) -> Entry:
    entry = visit.panel.history.entry(visit.id)
    if entry is None:
        raise HTTPException(404, f"outcome {visit.id} is not in the history")
    return entry


def _filter(visit: Visit) -> Filter:
    chosen = {name: visit.text(name) or None for name in ("verdict", "reason", "kind", "mark", "recipe")}
    try:
        times = {
            name: datetime.fromisoformat(at).timestamp() for name in ("since", "until") if (at := visit.text(name))
        }
        rest = {"saved": bool(visit.text("saved")) or None, "roll": visit.whole("roll")}
        return msgspec.convert({**chosen, **times, **rest}, Filter)
    except (ValueError, OverflowError) as error:
        raise PickglassError(f"that is no filter ({error})", "choose it again") from error


ROUTES = [
    get("/history", page),
    get("/history.csv", spreadsheet),
    get("/history/log", log),
    get("/history/{id:int}", outcome),
    get("/history/{id:int}/picture.jpg", picture),
    get("/history/{id:int}/small.jpg", small_picture),
    post("/history/{id:int}/mark", set_mark, engineer=False),
]
