"""Renders an evaluation as one HTML page that needs no other file."""

import base64
from pathlib import Path

import jinja2
import numpy as np

from edge.files import printable
from edge.inspection.inspector import Inspector
from export.evaluation import charts
from export.evaluation.evaluation import NO_CRITERIA, Evaluation
from export.evaluation.gallery import HEAT_RANGE, heat_colours, worst_cards
from export.evaluation.outcomes import name_within


def render(evaluation: Evaluation) -> str:
    outcomes, inspector = evaluation.tested.outcomes, Inspector(evaluation.tested.recipe)
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    pages.filters |= {
        "embedded": lambda content, kind: f"data:image/{kind};base64,{base64.b64encode(content).decode()}",
        "printable": printable,
    }
    return pages.get_template("report.html").render(
        evaluation=evaluation,
        recipe=evaluation.tested.path,
        manifest=inspector.manifest,
        no_criteria=NO_CRITERIA,
        name_within=name_within,
        summary=evaluation.summary,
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
