"""Rolls and batches: start and end one, find an old one, read and correct its report."""

import math

from starlette.exceptions import HTTPException
from starlette.responses import Response

from edge.panel.part_map import count_defects, draw_counts
from edge.panel.roll_map import lay_out
from edge.panel.web import Visit, download, get, jpeg_response, post
from edge.panel.widths import read_width
from edge.records.rolls import RollReport, check_roll
from edge.records.spreadsheet import roll_csv

PAGE_LENGTH = 30
MOST_LISTED = 500
_DAY_S = 86_400


def page(visit: Visit) -> Response:
    since, until = visit.moment("since"), visit.moment("until")
    rolls = visit.panel.rolls.page(
        visit.whole("before"), PAGE_LENGTH + 1, visit.text("find"), since or 0, until + _DAY_S if until else math.inf
    )
    return visit.page(
        "rolls.html", rolls=rolls[:PAGE_LENGTH], has_more=len(rolls) > PAGE_LENGTH, current=visit.panel.rolls.current()
    )


def start(visit: Visit) -> Response:
    panel, width_mm, ends = visit.panel, read_width(visit.text("width")), visit.whole("ends") or 0
    name, running = check_roll(visit.text("name"), width_mm), panel.rolls.check_open(ends)
    doubts = [f"This ends {running.name}."] if running else []
    if any(roll.name.casefold() == name.casefold() for roll in panel.rolls.page(name=name)):
        doubts.append(f"There is already a {visit.lot} called {name}. To see its report, cancel and use Find.")
    recipe = panel.unit.status().recipe
    doubts += _width_doubts(width_mm, recipe.width_mm - recipe.masked_mm if recipe and recipe.width_mm else None)
    visit.ask(doubts, f"Start {name}?")
    return visit.done(f"Started {panel.rolls.start(panel.unit.send, name, width_mm, ends).name}.", "/rolls")


def end(visit: Visit) -> Response:
    roll = visit.panel.rolls.end(visit.panel.unit.send, visit.whole("roll") or 0)
    return visit.done(f"Ended {roll.name}.", f"/rolls/{roll.id}")


def correct(visit: Visit) -> Response:
    """An operator mends a slip in the open roll. An ended report may have been sent, so that takes an engineer."""
    roll, width_mm = _report(visit).roll, read_width(visit.text("width"))
    if roll.ended and visit.role != "engineer":
        raise HTTPException(403, "only an engineer may correct an ended report; log in with the engineer's password")
    check_roll(visit.text("name"), width_mm)
    visit.ask(_width_doubts(width_mm, roll.seen_mm) if width_mm != roll.width_mm else [], "Correct it?")
    roll = visit.panel.rolls.correct(roll.id, visit.text("name"), width_mm, visit.role, visit.whole("known") or 0)
    return visit.done(f"Corrected {roll.name}: {roll.corrections[-1].text}.")


def report_page(visit: Visit) -> Response:
    report = _report(visit)
    hottest = {
        digest: int(count_defects(report.flaws, digest, picture.size).max())
        for digest, picture in report.roll.pictures.items()
    }
    return visit.page(
        "report.html", report=report, map=lay_out(report), scored=report.scored, hottest=hottest, most=MOST_LISTED
    )


def heat_map(visit: Visit) -> Response:
    report, digest = _report(visit), visit.text("recipe")
    known = report.roll.pictures.get(digest)
    picture = visit.panel.rolls.picture(report.roll.id, digest) if known else None
    return jpeg_response(
        draw_counts(picture, count_defects(report.flaws, digest, known.size)) if picture and known else None
    )


def spreadsheet(visit: Visit) -> Response:
    report = _report(visit)
    return download(roll_csv(report), f"{report.roll.name}.csv", "text/csv")


def _width_doubts(width_mm: float | None, seen_mm: float | None) -> list[str]:
    if not (width_mm and seen_mm):
        return []
    if round(width_mm - seen_mm) > 0:
        return [f"The camera inspects {seen_mm:.0f} mm of the {width_mm:g} mm, so the roll can pass only in part."]
    if width_mm < seen_mm / 2:
        return [f"The width is {width_mm:g} mm, under half of the {seen_mm:.0f} mm that the camera inspects."]
    return []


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
    post("/rolls/{id:int}/correct", correct, engineer=False),
    get("/rolls/{id:int}/heat.jpg", heat_map),
    get("/rolls/{id:int}/map.csv", spreadsheet),
]
