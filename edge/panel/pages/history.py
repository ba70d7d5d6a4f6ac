"""History: stored outcomes, their frames and marks, and the log."""

import time

import msgspec
from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from edge.errors import PickglassError
from edge.panel.charts import reject_chart
from edge.panel.headline import ADVICE
from edge.panel.pictures import still, thumbnail, verdict_of
from edge.panel.rendering import link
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
        now=time.time(),
    )


def line_stop(visit: Visit) -> Response:
    """The rejects up to the latest line stop."""
    history = visit.panel.history
    last = history.page(Filter(verdict="reject", until=history.line_stopped_at()), limit=1)
    return RedirectResponse(
        link("/history", verdict="reject", before=last[0].id + 1 if last else None, stop="yes"), 303
    )


def spreadsheet(visit: Visit) -> Response:
    return download(outcomes_csv(visit.panel.history.entries(_filter(visit))), "history.csv", "text/csv")


def outcome(visit: Visit) -> Response:
    entry = _entry(visit)
    older = visit.panel.history.page(_filter(visit), entry.id, 1)
    author = visit.panel.marks.author(entry.id) if entry.mark else None
    return visit.page("outcome.html", entry=entry, older=older, advice=ADVICE.get(entry.reason or ""), author=author)


def picture(visit: Visit) -> Response:
    entry = _entry(visit)
    if entry.frame is None or visit.text("plain"):
        return jpeg_response(still(entry.frame) if entry.frame else None)
    manifest = visit.panel.catalogue.manifest(entry.digest)
    return jpeg_response(still(entry.frame, verdict_of(entry), manifest, has_map=not visit.text("map")))


def small_picture(visit: Visit) -> Response:
    entry = _entry(visit)
    return jpeg_response(thumbnail(entry.frame, verdict_of(entry).defects) if entry.frame else None)


def set_mark(visit: Visit) -> Response:
    marks, entry, mark = visit.panel.marks, _entry(visit), _MARKS.get(visit.text("mark"))
    if visit.text("was") != (entry.mark or ""):
        raise PickglassError("somebody has changed this mark since the page showed it", "look again")
    if not mark and marks.is_only_copy(entry):
        visit.ask(["The mark holds the only copy of this frame."], "Clear the mark and lose the frame?")
    marks.set(entry.id, mark, visit.role)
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
    times = {name: visit.moment(name) for name in ("since", "until")}
    if not any(times.values()) and (hours := visit.whole("hours")):
        times = {"since": time.time() - 3600 * hours, "until": None}
    try:
        rest = {"saved": bool(visit.text("saved")) or None, "roll": visit.whole("roll")}
        return msgspec.convert({**chosen, **times, **rest}, Filter)
    except (ValueError, OverflowError) as error:
        raise PickglassError(f"the filter is not valid ({error})", "choose it again") from error


ROUTES = [
    get("/history", page),
    get("/history.csv", spreadsheet),
    get("/history/log", log),
    get("/history/line-stop", line_stop),
    get("/history/{id:int}", outcome),
    get("/history/{id:int}/picture.jpg", picture),
    get("/history/{id:int}/small.jpg", small_picture),
    post("/history/{id:int}/mark", set_mark, engineer=False),
]
