"""Figures that compare several models."""

from collections.abc import Mapping
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.typing import LineStyleType

from egs_ppl.analysis.checks import PredictiveCheck
from egs_ppl.analysis.comparison.result import ComparisonResult
from egs_ppl.reports.check_figures import get_short_title, set_x_ticks
from egs_ppl.reports.style import BLACK, GREY, PALETTE, apply_plot_style, create_panels

_LINE_STYLES: tuple[LineStyleType, ...] = ("-", "--", ":", "-.")
_MAX_NAME_LENGTH = 32
_MAX_ANNOTATED_LINE_COUNT = 4


@apply_plot_style()
def plot_ranking(comparison: ComparisonResult) -> Figure:
    """Plot each model's score minus that of the best model, in total and for each participant."""
    table = comparison.table
    participant_scores = comparison.by_participant
    panel_count = 2 if len(participant_scores) > 1 else 1
    figure, axes = create_panels(panel_count, 2, (4.2, 0.9 + 0.32 * len(table)))
    ranks = np.arange(len(table))
    colors = [_get_color(rank) for rank in range(len(table))]
    for axis in axes:
        axis.axvline(0, color=GREY, linewidth=0.7, zorder=0)
        axis.set_yticks(ranks, ["" for _ in ranks])
        axis.set(ylim=(len(table) - 0.5, -0.5), xlabel="score minus the best model's (nats)")

    axes[0].hlines(ranks, table["lower"], table["upper"], colors)
    axes[0].scatter(table["difference"], ranks, c=colors, zorder=3)
    axes[0].set_yticks(ranks, [name[:_MAX_NAME_LENGTH] for name in table.index])
    axes[0].set_title("All trials, with 95% intervals")
    if panel_count == 2:
        jitter = np.linspace(-0.22, 0.22, len(participant_scores))
        for rank in ranks[1:]:
            scores = participant_scores.iloc[:, rank]
            axes[1].plot(scores, rank + jitter, "o", color=colors[rank], markersize=3, alpha=0.8)
        axes[1].set_title("Each participant")
    return figure


@apply_plot_style()
def plot_model_checks(checks_by_model: Mapping[str, Mapping[str, PredictiveCheck]]) -> Figure:
    """Plot each observed effect with every model's prediction of it. The best model comes first."""
    all_checks = {name: check for checks in checks_by_model.values() for name, check in checks.items()}
    panels = [
        (name, part)
        for name, check in all_checks.items()
        if name != "percentiles_by_cell" and len(check.table) > 1
        for part in _split_by_target_presence(check)
    ]
    figure, axes = create_panels(len(panels), 3, (3.3, 2.8))
    for axis, (name, check) in zip(axes, panels, strict=True):
        tables = {
            rank: checks[name].table for rank, checks in enumerate(checks_by_model.values()) if name in checks
        }
        if name == "participants":
            _draw_participant_errors(axis, tables)
        else:
            _draw_effect(axis, check, tables)
        axis.set_title(fill(get_short_title(check), 36))

    handles = [Line2D([], [], label="observed", color=BLACK, marker="o", markersize=4, linestyle="")]
    for rank, name in enumerate(checks_by_model):
        label = f" {name[:_MAX_NAME_LENGTH]}"  # Matplotlib omits a label that begins with an underscore.
        handles.append(Line2D([], [], label=label, color=_get_color(rank), linestyle=_get_line_style(rank)))
    figure.legend(handles=handles, loc="outside upper right", ncols=min(len(handles), 2 * len(panels), 6))
    return figure


def _split_by_target_presence(check: PredictiveCheck) -> list[PredictiveCheck]:
    """An effect with many lines gets separate panels for present and absent targets."""
    index = check.table.index
    is_dense = index.nlevels > 2 or not pd.api.types.is_numeric_dtype(index.get_level_values(-1))
    if index.nlevels < 2 or index.names[0] != "target" or not is_dense:
        return [check]
    parts = check.table.groupby(level=0, sort=False)
    return [check._replace(title=f"{get_short_title(check)}, {level}", table=part) for level, part in parts]


def _draw_effect(axis: Axes, check: PredictiveCheck, tables_by_rank: Mapping[int, pd.DataFrame]) -> None:
    """The last index level is the x axis, and each combination of the other levels is a line."""
    index = check.table.index
    x_values = index.get_level_values(-1)
    is_numeric = pd.api.types.is_numeric_dtype(x_values)
    positions, tick_labels = (x_values.to_numpy(), None) if is_numeric else pd.factorize(x_values)
    line_factors = [index.get_level_values(level) for level in range(index.nlevels - 1)]
    lines = pd.Series(positions).groupby(line_factors or np.zeros(len(index)))
    observed = check.table["observed"].to_numpy()
    is_relative = x_values.name == "percentile"
    baseline = observed if is_relative else np.zeros(len(index))

    for levels, x in lines:
        for rank, table in tables_by_rank.items():
            estimates = table[["predicted", "lower", "upper"]].reindex(index).to_numpy().T - baseline
            predicted, lower, upper = estimates[:, x.index]
            color = _get_color(rank)
            if is_numeric and len(x) > 1:
                if rank == 0:
                    axis.fill_between(x, lower, upper, color=color, alpha=0.15, linewidth=0)
                line_style = _get_line_style(rank)
                axis.plot(x, predicted, color=color, linestyle=line_style, lw=1.2, zorder=_get_zorder(rank))
            else:
                offset = 0.5 * ((rank + 0.5) / len(tables_by_rank) - 0.5)
                axis.vlines(x + offset, lower, upper, color=color, alpha=0.2, linewidth=5)
                axis.plot(x + offset, predicted, "_", color=color, markersize=9, mew=2)
        y = (observed - baseline)[x.index]
        axis.plot(x, y, "o", color=BLACK, markersize=3.5, zorder=3)
        if 1 < len(lines) <= _MAX_ANNOTATED_LINE_COUNT:
            label = str(np.atleast_1d(levels)[-1])[:20]
            line_end = (x.iloc[-1], y[-1])
            axis.annotate(label, line_end, (-2, 5), textcoords="offset points", ha="right", fontsize=7)
    set_x_ticks(axis, tick_labels)
    axis.set(xlabel=x_values.name, ylabel="predicted - observed (ms)" if is_relative else check.unit)


def _draw_participant_errors(axis: Axes, tables_by_rank: Mapping[int, pd.DataFrame]) -> None:
    for rank, table in tables_by_rank.items():
        errors = table["predicted"] - table["observed"]
        axis.plot(table["observed"], errors, ".", color=_get_color(rank), ms=3.5, zorder=_get_zorder(rank))
    axis.axhline(0, color=GREY, linewidth=0.7, zorder=0)
    axis.set(xlabel="observed 10th, 50th and 90th (ms)", ylabel="predicted - observed (ms)")


def _get_color(rank: int) -> str:
    return PALETTE[rank % len(PALETTE)]


def _get_line_style(rank: int) -> LineStyleType:
    return _LINE_STYLES[rank // len(PALETTE) % len(_LINE_STYLES)]


def _get_zorder(rank: int) -> float:
    """A better model is drawn on top."""
    return 2 - rank / 100
