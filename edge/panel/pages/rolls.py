"""Rolls and batches: start and end one, and read its report."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from edge.panel.roll_map import lay_out
from edge.panel.web import Visit, download, get, post
from edge.records.grade import points
from edge.records.rolls import RollReport
from edge.records.spreadsheet import roll_csv

PAGE_LENGTH = 30
MOST_LISTED = 500


def page(visit: Visit) -> Response:
    rolls = visit.panel.rolls.page(visit.whole("before"), PAGE_LENGTH + 1)
    return visit.page(
        "rolls.html", rolls=rolls[:PAGE_LENGTH], has_more=len(rolls) > PAGE_LENGTH, current=visit.panel.rolls.current()
    )


def start(visit: Visit) -> Response:
    width_mm = visit.number("width_in_mm", 1, 100_000) if visit.text("width_in_mm") else None
    roll = visit.panel.rolls.start(visit.panel.unit.send, visit.text("name"), width_mm)
    return visit.done(f"Started {roll.name}.")


def end(visit: Visit) -> Response:
    roll = visit.panel.rolls.end(visit.panel.unit.send)
    return visit.done(f"Ended {roll.name}.", f"/rolls/{roll.id}")


def report_page(visit: Visit) -> Response:
    report, rules = _report(visit), visit.panel.config.grading
    listed = [(flaw, points(flaw, rules)) for flaw in report.flaws[:MOST_LISTED]]
    return visit.page("report.html", report=report, map=lay_out(report), listed=listed, most=MOST_LISTED, rules=rules)


def spreadsheet(visit: Visit) -> Response:
    report = _report(visit)
    return download(roll_csv(report, visit.panel.config.grading), f"{report.roll.name}.csv", "text/csv")


def _report(visit: Visit) -> RollReport:
    report = visit.panel.rolls.report(visit.id)
    if report is None:
        raise HTTPException(404, f"there is no roll or batch {visit.id}")
    return report


ROUTES = [
    get("/rolls", page),
    post("/rolls/start", start, engineer=False),
    post("/rolls/end", end, engineer=False),
    get("/rolls/{id:int}", report_page),
    get("/rolls/{id:int}/map.csv", spreadsheet),
]
