"""The report's two charts, as SVG."""

import io
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from export.evaluation.outcomes import FrameResults
from export.evaluation.rates import Rate, roc_curve

_GOOD, _FAULTY, _INK = "#2b7bba", "#d9541e", "#39434d"
_STYLE: dict[Any, Any] = {
    "axes.edgecolor": "#aab2ba",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9.5,
    "legend.frameon": False,
    "svg.hashsalt": "pickglass",  # equal charts then give equal bytes
    **dict.fromkeys(("axes.labelcolor", "text.color", "xtick.color", "ytick.color"), _INK),
}


@matplotlib.rc_context(_STYLE)
def histograms(outcomes: FrameResults) -> bytes:
    """One panel each for good and faulty frames, so that thousands of one do not flatten a dozen of the other."""
    groups = [each for each in [("Good", _GOOD, outcomes.good), ("Faulty", _FAULTY, outcomes.faulty)] if each[2]]
    judged = [outcome.score for _, _, group in groups for outcome in group if outcome.judged]
    top = min(max(int(np.ceil(max(judged, default=0))), 2), 4)
    edges = np.linspace(0, top, 12 * top + 1 if top > 2 else 41)
    figure = Figure((6.4, 3.7), layout="constrained")
    panels = figure.subplots(len(groups), sharex=True, squeeze=False)[:, 0]
    for axes, (name, colour, group) in zip(panels, groups, strict=True):
        # A score of exactly 1 passes, so it belongs to the left of the line.
        axes.hist(np.clip([each.score - 1e-9 for each in group], 0, top), edges, color=colour, rwidth=0.88)
        axes.axvline(1, color=_INK, linestyle="--", linewidth=1)
        axes.set_ylabel(f"{name} frames")
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    panels[0].annotate("limit", (1, 1), (4, -10), xycoords=("data", "axes fraction"), textcoords="offset points")
    ticks = np.arange(0, top + 0.1, 0.5)
    panels[-1].set_xticks(ticks, [f"{tick:g}" + "+" * bool(tick == top) for tick in ticks])
    panels[-1].set(xlabel="Score", xlim=(0, top + 0.02))
    return _svg(figure)


@matplotlib.rc_context(_STYLE)
def roc(outcomes: FrameResults) -> bytes:
    groups = outcomes.good, outcomes.faulty
    rejected, caught = roc_curve(*([outcome.score for outcome in group] for group in groups))
    figure = Figure((4.1, 3.7), layout="constrained")
    axes: Axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="#aab2ba", linestyle=":", linewidth=1)
    axes.fill_between(rejected, caught, color=_GOOD, alpha=0.1, linewidth=0)
    axes.plot(rejected, caught, color=_GOOD, linewidth=2)
    at_limit = [Rate.of(outcome.rejected for outcome in group).share for group in groups]
    axes.plot(*at_limit, "o", color=_FAULTY, markersize=7, clip_on=False, label="at the recipe's limit")
    axes.set(xlabel="Good frames rejected", ylabel="Faulty frames caught", xlim=(-0.02, 1), ylim=(0, 1.02))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right", handletextpad=0)
    return _svg(figure)


def _svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()
