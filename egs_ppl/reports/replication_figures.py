"""One figure for each replication, with example displays beside its curves."""

import math
from collections.abc import Sequence
from itertools import cycle
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from egs_ppl.analysis.replications.claims import (
    PARTICIPANT_COUNT,
    Findings,
    Panel,
    ReplicationResult,
    Sweep,
    compute_margin,
)
from egs_ppl.analysis.replications.robustness import SWEPT_REPLICATIONS
from egs_ppl.reports.display_plots import plot_display
from egs_ppl.reports.style import BLACK, BLUE, GREEN, GREY, ORANGE, PINK, VERMILION, apply_plot_style

_MODEL_NAME = "Experience-Guided Search"
_COMPARATOR_NAME = "Guided Search 2"
_COLORS = (BLUE, ORANGE, GREEN, PINK)
_MARKERS = "osD^vPX"
_REFERENCE_LINE_STYLES = (":", "--", "-.")
_DISPLAY_WIDTH_INCHES = 1.45
_GRAPH_WIDTH_INCHES = 2.9
_HEIGHT_INCHES = 3.9

_EFFECT_LABELS = {
    "asymmetry": "asymmetry\n(ms)",
    "conjunction": "conjunction - feature\nslope (ms/item)",
    "priming-of-popout": "priming, 1 back\n(ms)",
}
_GREEK_LETTERS = {"change_probability": "λ", "lambda": "λ", "phi": "φ", "theta": "θ"}


@apply_plot_style()
def plot_replication(result: ReplicationResult) -> Figure:
    if result.sweeps:
        figure = _plot_sweeps(result)
        qualifier = " unless varied. Values are evenly spaced"
    else:
        figure = _plot_curves(result)
        qualifier = ", with 95% intervals"
    verdict = "holds" if result.holds else "does not hold"
    title = f"{result.name} ({verdict}): {_substitute_greek_letters(result.claim)}"
    figure.suptitle(fill(title, int(13 * figure.get_figwidth())), x=0.01, ha="left", fontsize=9.5)
    values = ", ".join(f"{name} = {value:g}" for name, value in result.parameters.items())
    caption = (
        f"Means of {PARTICIPANT_COUNT} simulated participants at {_substitute_greek_letters(values)}"
        f"{qualifier}. The target is circled."
    )
    figure.supxlabel(caption, x=0.01, ha="left", fontsize=7, color="#666666")
    return figure


def _plot_curves(result: ReplicationResult) -> Figure:
    graph_count = len(result.findings.panels)
    if result.guided_search:
        graph_count += 1
    display_column_count = math.ceil(len(result.example_rows) / 2)
    widths = [display_column_count * _DISPLAY_WIDTH_INCHES, max(graph_count, 1.5) * _GRAPH_WIDTH_INCHES]
    figure = Figure(figsize=(sum(widths), _HEIGHT_INCHES), layout="constrained")
    displays, graphs = figure.subfigures(1, 2, width_ratios=widths, squeeze=False)[0]
    for index, title in enumerate(result.example_rows):
        _draw_example(displays.add_subplot(2, display_column_count, index + 1), result, title)

    axes = list(graphs.subplots(1, graph_count, squeeze=False)[0])
    if result.guided_search:
        _draw_both_models(graphs, axes, result.findings, result.guided_search)
    else:
        for axis, panel in zip(axes, result.findings.panels, strict=True):
            _draw_panel(axis, panel)
            _add_panel_legend(axis, panel)
    return figure


def _draw_both_models(figure: SubFigure, axes: Sequence[Axes], model: Findings, comparator: Findings) -> None:
    """Draw the first panel once for each model, and each further panel with a line for each model."""
    model_axis, comparator_axis, *other_axes = axes
    _draw_panel(model_axis, model.panels[0])
    _draw_panel(comparator_axis, comparator.panels[0])
    model_axis.set_title(_MODEL_NAME)
    comparator_axis.set(title=_COMPARATOR_NAME, ylabel="")
    comparator_axis.sharey(model_axis)
    comparator_axis.autoscale_view()
    for axis, panel, comparator_panel in zip(
        other_axes, model.panels[1:], comparator.panels[1:], strict=True
    ):
        lines = {_MODEL_NAME: panel.lines[""], _COMPARATOR_NAME: comparator_panel.lines[""]}
        combined = panel._replace(lines=lines)
        _draw_panel(axis, combined)
        _add_panel_legend(axis, combined)
    handles, labels = model_axis.get_legend_handles_labels()
    column_count = 4 if len(labels) == 4 else len(axes) + 1
    figure.legend(handles, labels, fontsize=7.5, loc="outside lower center", ncols=column_count)


def _add_panel_legend(axis: Axes, panel: Panel) -> None:
    if len(panel.lines) > 1:
        column_count = max(1, 36 // (4 + max(map(len, panel.lines))))
        axis.legend(fontsize=7.5, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=column_count)


def _draw_example(axis: Axes, result: ReplicationResult, title: str) -> None:
    plot_display(result.recording, result.example_rows[title], axis)
    axis.set_title(title, fontsize=8, pad=3)


def _draw_panel(axis: Axes, panel: Panel) -> None:
    line_count = len(panel.lines)
    colors = _COLORS if line_count <= len(_COLORS) else colormaps["viridis"](np.linspace(0, 0.88, line_count))
    for (label, values), color, marker in zip(panel.lines.items(), colors, cycle(_MARKERS), strict=False):
        axis.errorbar(
            values.columns,
            values.mean(),
            compute_margin(values, 0.975),
            label=label,
            color=color,
            marker=marker,
            markersize=3.5,
            linewidth=1.3,
            elinewidth=0.8,
        )
    x_values = list(dict.fromkeys(x for values in panel.lines.values() for x in values))
    is_categorical = isinstance(x_values[0], str)
    ticks = x_values if is_categorical else _thin_ticks(x_values)
    axis.set(xlabel=panel.x_label, ylabel=panel.y_label, xticks=ticks)
    axis.margins(x=0.2 if is_categorical else 0.05)
    for (label, y), line_style in zip(
        panel.reference_lines.items(), cycle(_REFERENCE_LINE_STYLES), strict=False
    ):
        if isinstance(y, pd.Series):
            axis.plot(y, label=label, color=GREY, linewidth=1, linestyle=line_style, zorder=0)
        else:
            axis.axhline(y, color=GREY, linewidth=1, linestyle=line_style, zorder=0)
            axis.text(1.01, y, label, transform=axis.get_yaxis_transform(), va="center", fontsize=7.5)


def _thin_ticks(x_values: Sequence[float]) -> list[float]:
    """Return the values that are far enough apart for their labels not to overlap."""
    min_distance = (max(x_values) - min(x_values)) / 16
    ticks = [min(x_values)]
    for x in sorted(x_values):
        if x - ticks[-1] >= min_distance:
            ticks.append(x)
    return ticks


def _plot_sweeps(result: ReplicationResult) -> Figure:
    figure = Figure(figsize=(11.5, 6.2), layout="constrained")
    names = list(SWEPT_REPLICATIONS)
    rows = figure.subplots(len(names), 1 + len(result.sweeps), width_ratios=(0.7, 1.3, 1.05, 1, 1.3))
    for (example_axis, *axes), name in zip(rows, names, strict=True):
        is_last_row = name == names[-1]
        _draw_example(example_axis, result, name)
        for axis in axes[1:]:
            axis.sharey(axes[0])
        for axis, sweep in zip(axes, result.sweeps, strict=True):
            _draw_sweep(axis, sweep, name)
            axis.tick_params(labelleft=axis is axes[0], labelbottom=is_last_row, labelsize=7.5)
            if is_last_row:
                axis.set_xlabel(_substitute_greek_letters(sweep.label))
        axes[0].set_ylabel(_EFFECT_LABELS[name])
    rows[0, -1].set_title("corners of the claimed range", fontsize=8)
    figure.legend(*rows[0, 1].get_legend_handles_labels(), loc="outside lower right", ncols=3, fontsize=7.5)
    return figure


def _draw_sweep(axis: Axes, sweep: Sweep, name: str) -> None:
    all_findings = [findings_by_name[name] for findings_by_name in sweep.findings.values()]
    effects = np.array([findings.checks[0].estimate for findings in all_findings])
    holds = np.array([findings.holds for findings in all_findings])
    positions = np.arange(len(effects))
    axis.axhline(0, color=GREY, linewidth=0.7)
    if sweep.claimed_range:
        labels = [f"{value:g}" for value in sweep.findings]
        start, stop = np.interp(sweep.claimed_range, list(sweep.findings), positions)
        axis.axvspan(start, stop, color=GREEN, alpha=0.12, linewidth=0, label="claimed range")
        axis.plot(positions, effects, color=BLACK, linewidth=1)
    else:
        labels = ["\n".join(f"{value:g}" for value in corner) for corner in sweep.findings]
    axis.plot(positions[holds], effects[holds], "o", color=BLUE, markersize=5, label="the whole claim holds")
    axis.plot(positions[~holds], effects[~holds], "X", color=VERMILION, markersize=7, label="a check fails")
    axis.set_xticks(positions, labels)


def _substitute_greek_letters(text: str) -> str:
    for name, letter in _GREEK_LETTERS.items():
        text = text.replace(name, letter)
    return text
