"""Figures for `inference.exact_vs_approximate`."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from egs_ppl.reports.style import BLACK, apply_plot_style, create_panels
from egs_ppl.utils.files import write_atomically


class _HeatMapStyle(NamedTuple):
    title: str
    min_value: float
    max_value: float
    colormap: str = "Oranges"
    decimals_below_one: int = 3


_STYLES = {
    "rate_gap": _HeatMapStyle("RMS gap in rates", 1e-3, 0.3),
    "log_score_loss": _HeatMapStyle("log score lost (nats a trial)", 1e-3, 100),
    "ms_gap": _HeatMapStyle("RMS gap in RT (ms)", 0.1, 100, decimals_below_one=1),
    "best_decay": _HeatMapStyle("best decay constant", 0.005, 1, colormap="Blues"),
}


@apply_plot_style()
def plot_measures_by_evidence(environments: pd.DataFrame, set_size: int = 4) -> Figure:
    """Plot every measure for each value of `evidence_per_item`, at one set size."""
    groups = environments[environments["set_size"] == set_size].groupby("evidence_per_item")
    figure = _plot_heat_maps({f"N = {evidence}": rows for evidence, rows in groups}, list(_STYLES))
    figure.suptitle(f"Simulated worlds of {set_size} items")
    return figure


@apply_plot_style()
def plot_gaps_by_set_size(environments: pd.DataFrame, evidence_per_item: int = 1) -> Figure:
    """Plot the differences in rates and in RT for each set size."""
    groups = environments[environments["evidence_per_item"] == evidence_per_item].groupby("set_size")
    figure = _plot_heat_maps({f"{size} items": rows for size, rows in groups}, ["rate_gap", "ms_gap"])
    figure.suptitle(f"Simulated worlds with N = {evidence_per_item}")
    return figure


@apply_plot_style()
def plot_priming_curves(curves: pd.DataFrame) -> Figure:
    """Plot the observed colour priming by lag, with each learner's prediction."""
    figure, (axes,) = create_panels(1, 1, (5.5, 3.2))
    for learner, curve in curves.groupby("learner", sort=False):
        axes.plot(curve["lag"], curve["predicted"], label=learner)
        axes.fill_between(curve["lag"], curve["lower"], curve["upper"], alpha=0.12, linewidth=0)
    observed = curves.drop_duplicates("lag")
    axes.plot(observed["lag"], observed["observed"], "o", color=BLACK, markersize=4, label="observed")
    axes.set(xlabel="trials back", ylabel="RT colour changed - RT repeated (ms)")
    axes.legend()
    return figure


@apply_plot_style()
def write_figure(figure: Figure, path: Path) -> None:
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=90)


def _plot_heat_maps(rows_by_condition: Mapping[str, pd.DataFrame], measures: Sequence[str]) -> Figure:
    """Plot a row of panels for each measure, and a column for each condition."""
    column_count = len(rows_by_condition)
    figure, all_axes = create_panels(len(measures) * column_count, column_count, (3.3, 2.1))
    for axes, (measure, condition) in zip(all_axes, product(measures, rows_by_condition), strict=True):
        _draw_heat_map(axes, rows_by_condition[condition], measure, condition)
    return figure


def _draw_heat_map(axes: Axes, rows: pd.DataFrame, measure: str, condition: str) -> None:
    style = _STYLES[measure]
    table = rows.pivot(index="prior_strength", columns="change_probability", values=measure)
    clipped = table.to_numpy().clip(style.min_value, style.max_value)
    color_levels = LogNorm(style.min_value, style.max_value)(clipped.ravel()).reshape(table.shape)
    axes.imshow(color_levels, cmap=style.colormap, vmin=0, vmax=1, origin="lower", aspect="auto")
    for (row, column), value in np.ndenumerate(table.to_numpy()):
        text_color = "white" if color_levels[row, column] > 0.65 else BLACK
        axes.text(
            column, row, _format_value(value, style), ha="center", va="center", size=8, color=text_color
        )
    axes.set_xticks(range(len(table.columns)), [f"{value:g}" for value in table.columns])
    axes.set_yticks(range(len(table.index)), [f"{value:g}" for value in table.index])
    axes.set(title=f"{style.title}, {condition}", xlabel="lambda", ylabel="phi + theta")


def _format_value(value: float, style: _HeatMapStyle) -> str:
    if value >= 10:
        return f"{value:.0f}"
    if value >= 1:
        return f"{value:.1f}"
    return f"{value:z.{style.decimals_below_one}f}"
