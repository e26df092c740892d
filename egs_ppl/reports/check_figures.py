"""Plot and describe the posterior predictive checks of one fit."""

from collections.abc import Hashable, Sequence
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from egs_ppl.analysis.checks import PredictiveCheck
from egs_ppl.reports.style import BLACK, BLUE, GREY, PALETTE, VERMILION, apply_plot_style, create_panels

_LEGEND_COLORS = (*PALETTE, GREY, BLACK)
_MAX_HORIZONTAL_LABEL_LENGTH = 32
_MAX_SLANTED_LABEL_COUNT = 8


@apply_plot_style()
def plot_checks(checks: Sequence[PredictiveCheck], panel_size: tuple[float, float] = (3.3, 2.8)) -> Figure:
    """Plot the observed values of each check over the predicted ones."""
    figure, axes = create_panels(len(checks), 3, panel_size)
    for axis, check in zip(axes, checks, strict=True):
        _draw_check(axis, check)
    handles = [
        Line2D([], [], label="observed", marker="o", markersize=4, linestyle="", color=BLACK),
        Line2D([], [], label="predicted, with 95% band", color=BLUE),
        Line2D([], [], label="outside the band", marker="o", fillstyle="none", linestyle="", color=VERMILION),
    ]
    figure.legend(handles=handles, loc="outside upper right", ncols=3)
    return figure


def format_point_label(index: pd.Index, point: Hashable) -> str:
    """Return text such as "target absent, set size 6" for one entry of `index`."""
    levels = point if isinstance(point, tuple) else (point,)
    return ", ".join(
        f"{name} {_format_level(level)}" for name, level in zip(index.names, levels, strict=True)
    )


def describe_misfit(check: PredictiveCheck) -> str:
    """Return how many points lie outside the 95% band, and the largest error among them."""
    misfits = check.table[check.table["misfit"]]
    if misfits.empty:
        return "all within the model's 95% band"
    errors = misfits["predicted"] - misfits["observed"]
    worst_point = errors.abs().idxmax()
    error = errors[worst_point]
    unit = check.unit.replace("%", "points")
    direction = "high" if error > 0 else "low"
    label = format_point_label(check.table.index, worst_point)
    return (
        f"the model misses {len(misfits)} of {len(check.table)}; "
        f"at {label} it is {abs(error):.1f} {unit} too {direction}"
    )


def get_short_title(check: PredictiveCheck) -> str:
    """Return the title without the explanation after its colon."""
    return check.title.partition(": ")[0]


def set_x_ticks(axis: Axes, labels: pd.Index | None) -> None:
    """Put a tick at each of the categorical `labels` or, if there are none, at integers."""
    if labels is None:
        axis.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        return
    texts = [_format_level(label) for label in labels]
    if sum(map(len, texts)) <= _MAX_HORIZONTAL_LABEL_LENGTH:
        rotation = 0
    elif len(labels) <= _MAX_SLANTED_LABEL_COUNT:
        rotation = 30
    else:
        rotation = 90
    axis.set_xticks(range(len(labels)), [text[:24] for text in texts], rotation=rotation)
    axis.set_xlim(-0.5, len(labels) - 0.5)


def _draw_check(axis: Axes, check: PredictiveCheck) -> None:
    """The last index level is the x axis, and each combination of the other levels is a line."""
    table = check.table
    y_label = check.unit
    x_values = table.index.get_level_values(-1)
    if x_values.name == "percentile":
        # A misfit of a few ms would be invisible on the scale of the RTs.
        table = table.assign(**table.drop(columns="misfit").sub(table["predicted"], axis=0))
        y_label = "RT - predicted RT (ms)"
    if x_values.name in ("percentile", "lag"):
        axis.axhline(0, color=GREY, linewidth=0.7)
    # Several bands around zero would overlap, so they are drawn side by side.
    is_dodged = x_values.name == "percentile" and table.index.nlevels > 1
    is_numeric = pd.api.types.is_numeric_dtype(x_values) and not is_dodged
    positions, tick_labels = (x_values.to_numpy(), None) if is_numeric else pd.factorize(x_values)
    line_factors = [table.index.get_level_values(level) for level in range(table.index.nlevels - 1)]
    lines = table.assign(x=positions).groupby(line_factors or [np.zeros(len(table))], sort=False)
    has_legend = 1 < len(lines) <= len(_LEGEND_COLORS)

    for index, (levels, line) in enumerate(lines):
        color = PALETTE[index % len(PALETTE)]
        # Matplotlib omits a label that begins with an underscore.
        label = " " + ", ".join(map(_format_level, levels))
        if is_dodged:
            line = line.assign(x=line["x"] + 0.8 * ((index + 0.5) / len(lines) - 0.5))
            color = _LEGEND_COLORS[index] if has_legend else BLUE
            width = 110 / len(table)
            axis.vlines(line["x"], line["lower"], line["upper"], color, alpha=0.35, lw=width, label=label)
        elif is_numeric and len(line) > 1:
            line_style = "-" if index < len(PALETTE) else "--"
            axis.fill_between(line["x"], line["lower"], line["upper"], color=color, alpha=0.2, linewidth=0)
            axis.plot(line["x"], line["predicted"], line_style, color=color, linewidth=1.2, label=label)
        else:
            axis.vlines(line["x"], line["lower"], line["upper"], color=color, alpha=0.25, linewidth=14)
            axis.plot(line["x"], line["predicted"], "_", color=color, markersize=14, label=label)
        _draw_observed(axis, line, BLACK if len(lines) == 1 else color)

    set_x_ticks(axis, tick_labels)
    if has_legend:
        column_count = 2 if len(lines) > 4 else 1
        # Dodged bands widen to the right.
        axis.legend(
            loc="upper left" if is_dodged else "best", fontsize=6, ncols=column_count, handlelength=1.2
        )
    axis.set(title=fill(get_short_title(check), 36), xlabel=x_values.name, ylabel=y_label)


def _draw_observed(axis: Axes, line: pd.DataFrame, color: str) -> None:
    axis.plot(line["x"], line["observed"], "o", color=color, markersize=3.5)
    misfits = line[line["misfit"]]
    axis.plot(
        misfits["x"], misfits["observed"], "o", color=VERMILION, fillstyle="none", markersize=8, mew=0.7
    )


def _format_level(level: object) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level)
