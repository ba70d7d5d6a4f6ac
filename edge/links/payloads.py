"""The topics and the JSON of MQTT messages. docs/links.md describes them."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from edge.line.messages import Event, Finding, Outcome
from edge.links.live import Live

Payload = dict[str, Any]


def topic_level(name: str) -> str:
    """Percent-encode what a broker would read as a separator or wildcard, or would refuse."""
    return "".join(
        quote(letter, safe="") if letter in "/+#$%" or not letter.isprintable() else letter for letter in name
    )


def state(live: Live, wall_time: float) -> Payload:
    status, recipe = live.status, live.status.recipe
    return _stamp(live, wall_time) | {
        "state": live.state,
        "faults": status.faults,
        "warnings": status.warnings,
        "heartbeat": status.heartbeat,
        "line_stop": status.line_stop,
        "recipe": recipe and {"name": recipe.name, "number": recipe.number, "revision": recipe.revision},
        "asked_recipe": status.asked_recipe or None,
        "counts": status.counts,
        "latency": status.latency,
        "position_mm": status.position_mm,
    }


def result(live: Live, outcome: Outcome, wall_time: float) -> Payload:
    recipe = outcome.recipe
    return _stamp(live, wall_time) | {
        "part": outcome.part,
        "lane": outcome.lane,
        "verdict": "pass" if outcome.passed else "gap" if outcome.is_gap else "reject",
        "reason": outcome.reason,
        "score": outcome.score,
        "ms": outcome.latency_ms,
        "start_mm": outcome.start_mm,
        "end_mm": outcome.end_mm,
        "recipe": recipe and recipe.name,
        "recipe_number": recipe and recipe.number,
        "revision": recipe and recipe.revision,
        "trial": outcome.trial,
        "defects": [_defect(finding) for finding in outcome.findings],
    }


def event(live: Live, happened: Event, wall_time: float) -> Payload:
    fields = ("kind", "level", "text", "part", "position_mm")
    return _stamp(live, wall_time) | {name: getattr(happened, name) for name in fields}


def _defect(finding: Finding) -> Payload:
    return {"number": finding.number, "repeat": finding.repeat, **asdict(finding.defect), "place": finding.place}


def _stamp(live: Live, wall_time: float) -> Payload:
    return {"unit": live.name, "run": live.status.run, "time": datetime.fromtimestamp(wall_time, UTC)}
