"""Renders an evaluation as one HTML page that needs no other file."""

import base64
from pathlib import Path

import jinja2
import numpy as np

from edge.files import printable
from edge.inspection.inspector import Inspector
from export.evaluation import charts
from export.evaluation.gallery import HEAT_RANGE, heat_colours, worst_cards
from export.evaluation.outcomes import FrameResults
from export.evaluation.summary import Summary


def render(
    inspector: Inspector, outcomes: FrameResults, summary: Summary, recipe: Path, digest: str, folder: Path
) -> str:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.filters |= {
        "embedded": lambda content, kind: f"data:image/{kind};base64,{base64.b64encode(content).decode()}",
        "printable": printable,
    }
    return pages.get_template("report.html").render(
        recipe=recipe,
        digest=digest,
        folder=folder,
        manifest=inspector.manifest,
        summary=summary,
        histograms=charts.histograms(outcomes),
        roc=charts.roc(outcomes) if outcomes.good and outcomes.faulty else None,
        misses=worst_cards(inspector, outcomes.faulty),
        false_rejects=worst_cards(inspector, outcomes.good),
        heat_range=HEAT_RANGE,
        heat_scale=[
            f"#{bytes(colour[::-1]).hex()}"
            for colour in heat_colours(np.linspace([HEAT_RANGE[0]], [HEAT_RANGE[1]], 9))[:, 0]
        ],
    )
