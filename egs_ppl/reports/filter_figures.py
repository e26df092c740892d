"""Figures that compare the exact learner with the decaying learner."""

from itertools import product

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.markers import CARETUP

from egs_ppl.analysis.filters import FilterComparisonResult
from egs_ppl.reports.style import BLACK, BLUE, GREY, ORANGE, VERMILION, apply_plot_style, create_panels

MAX_TRIAL_COUNT = 1000
MAX_CHANNEL_COUNT = 4

_WIDTH = 9.6
_CLASS_INDICES = {"target": 1, "distractors": 0}
_MAX_CROPPED_PROBABILITY = 0.02


@apply_plot_style()
def plot_beliefs(comparison: FilterComparisonResult) -> Figure:
    """Plot both learners' rates over the trials, for each channel and class of item."""
    exact = comparison.exact
    sequence = comparison.sequence
    trials = _get_trial_numbers(comparison)
    panels = list(product(_select_channels(comparison), _CLASS_INDICES))
    figure, axes = create_panels(len(panels), 1, (_WIDTH, 1.55))
    for axis, (channel, class_name) in zip(axes, panels, strict=True):
        index = np.s_[: len(trials), _CLASS_INDICES[class_name], channel]
        mean = exact.rates[index]
        sd = np.sqrt(exact.variances[index])
        if sequence.true_rates is not None:
            axis.step(
                trials, sequence.true_rates[index], BLACK, where="mid", linewidth=0.7, label="true rate"
            )
        axis.fill_between(trials, mean - sd, mean + sd, color=BLUE, alpha=0.15, linewidth=0)
        axis.plot(trials, mean, color=BLUE, linewidth=1, label="exact, with 1 SD")
        axis.plot(trials, comparison.decaying_rates[index], color=ORANGE, linewidth=1, label="decaying")
        axis.set(title=f"{sequence.channels[channel]}, {class_name}", ylabel="rate")
        axis.margins(x=0)
    axes[-1].set(xlabel="trial")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    return figure


@apply_plot_style()
def plot_run_lengths(comparison: FilterComparisonResult) -> Figure:
    """Plot the exact learner's posterior over the number of trials since the last change."""
    exact = comparison.exact
    trials = _get_trial_numbers(comparison)
    has_independent_channels = exact.log_predictive.ndim == 2
    channels = _select_channels(comparison) if has_independent_channels else [0]
    probabilities = np.zeros((len(channels), len(trials), len(trials)))  # channel, run length, trial
    for trial in range(len(trials)):
        by_change_time = exact.last_change(trial).reshape(trial + 1, -1)
        probabilities[:, : trial + 1, trial] = by_change_time[::-1, channels].T
    tail_probabilities = probabilities[:, ::-1].cumsum(axis=1).max(axis=(0, 2))[::-1]
    row_count = max(np.flatnonzero(tail_probabilities > _MAX_CROPPED_PROBABILITY).max() + 1, 2)

    figure, axes = create_panels(len(channels), 1, (_WIDTH, 3.0 if len(channels) == 1 else 2.2))
    for axis, channel, matrix in zip(axes, channels, probabilities[:, :row_count], strict=True):
        y_limits = (-0.5, len(matrix) - 0.5)
        extent = (0.5, len(trials) + 0.5, *y_limits)
        image = axis.imshow(
            matrix, "Blues", PowerNorm(0.4, 0, 1), aspect="auto", origin="lower", extent=extent
        )
        figure.colorbar(image, label="probability", pad=0.01)
        if (true_changes := comparison.sequence.true_changes) is not None:
            x = trials[true_changes[: len(trials)]]
            y = np.full(len(x), y_limits[0])
            axis.plot(x, y, marker=CARETUP, linestyle="", color=VERMILION, markersize=4, clip_on=False)
        axis.set(ylabel="trials since a change", ylim=y_limits)
        if has_independent_channels:
            axis.set_title(comparison.sequence.channels[channel])
    axes[-1].set(xlabel="trial")
    return figure


@apply_plot_style()
def plot_behavior(comparison: FilterComparisonResult) -> Figure:
    """Plot the target's expected rank under each learner, and the difference in expected RT."""
    figure, (rank_axis, rt_axis) = create_panels(2, 1, (_WIDTH, 1.9))
    trials = _get_trial_numbers(comparison)
    ranks = comparison.ranks.iloc[: len(trials)].set_index(trials).dropna()
    rank_axis.plot(ranks["exact"], color=BLUE, linewidth=0.8, label="exact")
    rank_axis.plot(ranks["decaying"], color=ORANGE, linewidth=0.8, label="decaying")
    rank_axis.set(ylabel="expected rank")
    rt_axis.axhline(0, color=GREY, linewidth=0.7)
    rt_axis.plot(
        comparison.settings["mu1"] * (ranks["decaying"] - ranks["exact"]), color=BLACK, linewidth=0.8
    )
    rt_axis.set(xlabel="trial", ylabel="decaying - exact (ms)")
    for axis in (rank_axis, rt_axis):
        axis.margins(x=0)
    figure.legend(loc="outside upper right", ncols=2)
    return figure


def _select_channels(comparison: FilterComparisonResult) -> list[int]:
    """Return the indices of the channels in which the learners differ most."""
    squared_differences = ((comparison.exact.rates - comparison.decaying_rates) ** 2).sum(axis=(0, 1))
    return sorted(np.argsort(-squared_differences)[:MAX_CHANNEL_COUNT].tolist())


def _get_trial_numbers(comparison: FilterComparisonResult) -> np.ndarray:
    return np.arange(1, min(len(comparison.ranks), MAX_TRIAL_COUNT) + 1)
