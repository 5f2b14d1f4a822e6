"""The report's plots, as SVG to put inline. They hold numbers and our own words only."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from arpa_io.support.arrays import Floats

_INK, _GREY, _RULE, _BLUE = "#1b2430", "#667085", "#e4e7ec", "#2458c5"
_GREEN, _RED = "#0b7a6b", "#c4401f"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # Text stays text, in the page's own font.
    "svg.hashsalt": "rerank",  # So the same results give the same file.
    "font.size": 10,
    "axes.edgecolor": _RULE,
    "axes.labelcolor": _GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": _RULE,
    "xtick.color": _GREY,
    "ytick.color": _GREY,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.labelcolor": _GREY,
}


@matplotlib.rc_context(_STYLE)
def lm_weight_curve(
    weights: Floats, rates: Floats, *, first_pass: float, now: float | None, metric: str
) -> Markup:
    """Plot the error rate, in percent, against the LM weight."""
    axes = _axes("LM weight", f"{metric} %")
    axes.axhline(first_pass, color=_GREY, lw=1, ls="--", label="first pass")
    axes.plot(weights, rates, color=_BLUE, lw=2)
    if now is not None:
        axes.plot(now, np.interp(now, weights, rates), "o", color=_INK, mec="w", ms=8, label="now")
    axes.legend()
    return _svg(axes)


@matplotlib.rc_context(_STYLE)
def weight_map(
    largest: float,
    bonuses: Floats,
    changes: Floats,
    *,
    now: tuple[float, float] | None,
    metric: str,
) -> Markup:
    """Map the change from the first pass, in points, over LM weights from 0 and word bonuses."""
    axes = _axes("LM weight", "Word bonus")
    axes.grid(False)
    # The scale fits the gains or the typical loss, since the worst losses would flatten it.
    reach = max(-changes.min(), np.median(changes)) or 1
    colours = LinearSegmentedColormap.from_list("change", [_GREEN, "white", "#e8a48f"])
    levels = MaxNLocator(16, symmetric=True).tick_values(-reach, reach)
    weights = np.linspace(0, largest, changes.shape[1])
    filled = axes.contourf(weights, bonuses, changes, list(levels), cmap=colours, extend="max")
    ticks = levels[len(levels) // 2 % 3 :: 3]  # Every third level, with 0 among them.
    bar = axes.figure.colorbar(filled, label=f"Change in {metric}, points", ticks=ticks)
    bar.outline.set_visible(False)
    if now is not None:
        axes.plot(*now, "o", color=_INK, mec="w", ms=8)
    return _svg(axes)


@matplotlib.rc_context(_STYLE)
def oracle_by_depth(rates: Floats, *, reranked: float, metric: str) -> Markup:
    """Plot the best error rate, in percent, that the first so many hypotheses allow."""
    axes = _axes("Hypotheses kept", f"{metric} %")
    marker = "o" if len(rates) <= 20 else ""
    depths = np.arange(1, len(rates) + 1)
    axes.plot(depths, rates, color=_GREEN, lw=2, marker=marker, ms=4, label="oracle")
    axes.axhline(reranked, color=_BLUE, lw=1, ls="--", label="reranked")
    axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
    axes.legend()
    return _svg(axes)


@matplotlib.rc_context(_STYLE)
def winning_ranks(ranks: Sequence[int], changes: Sequence[int]) -> Markup:
    """Count the winners by rank, from 2, and by their change in errors.

    Rank 0 stands for a hypothesis that was not in the decoder's list.
    """
    axes = _axes("The winner's rank in the decoder's list", "Utterances")
    last = min(max(*ranks, 2), 11)
    names = [*map(str, range(2, last)), f"{last}+" if max(ranks) > last else str(last)]
    if 0 in ranks:
        names.append("new")
    bars = np.where(np.equal(ranks, 0), last + 1, np.minimum(ranks, last))
    below = np.zeros(len(names))
    for sign, label, colour in (
        (-1, "fixed", _GREEN),
        (0, "unchanged", "#c5cad3"),
        (1, "broken", _RED),
    ):
        counts = np.bincount(bars[np.sign(changes) == sign], minlength=len(names) + 2)[2:]
        axes.bar(names, counts, 0.7, bottom=below, color=colour, label=label)
        below += counts
    axes.set_xlim(-0.7, max(len(names), 4) - 0.3)
    axes.set_ylim(0, max(below.max(), 1) * 1.05)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.legend()
    return _svg(axes)


@matplotlib.rc_context(_STYLE)
def calibration(confidences: Floats, shares_right: Floats, sizes: Floats) -> Markup:
    """Plot how often each group of words is right against its mean confidence."""
    axes = _axes("Confidence %", "Words that are right %")
    axes.plot([0, 100], [0, 100], color=_GREY, lw=1, ls="--", label="as claimed")
    x, y = 100 * confidences, 100 * shares_right
    axes.plot(x, y, color=_BLUE, lw=1.5)
    areas = 12 + 150 * np.sqrt(sizes / sizes.sum())
    axes.scatter(x, y, areas, color=_BLUE, edgecolors="w", zorder=3, clip_on=False)
    axes.legend()
    return _svg(axes)


def _axes(x: str, y: str) -> Axes:
    figure = Figure((5, 2.9), layout="constrained")
    axes = figure.add_subplot(xlabel=x, ylabel=y)
    axes.grid(axis="y")
    return axes


def _svg(axes: Axes) -> Markup:
    file, figure = io.StringIO(), axes.figure
    assert isinstance(figure, Figure)
    figure.savefig(
        file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return Markup("<svg" + file.getvalue().partition("<svg")[2])
