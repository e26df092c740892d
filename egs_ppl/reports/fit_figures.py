"""Figures of one fit's posterior."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtri

from egs_ppl.fitting.result import FitResult
from egs_ppl.reports.style import BLACK, BLUE, GREY, apply_plot_style, create_panels, wrap_parameter_name

_COLUMN_COUNT = 4
_BIN_COUNT = 40
_MAX_LABELLED_PARTICIPANT_COUNT = 40
_MAX_Z_SCORE = 3.5


@apply_plot_style()
def plot_posteriors(fit: FitResult) -> Figure:
    """Plot a histogram of each population parameter, with its prior."""
    priors = _get_sampled_priors(fit)
    figure, axes = create_panels(len(priors), _COLUMN_COUNT, (2.4, 1.6))
    for axis, (name, prior_draws) in zip(axes, priors.items(), strict=True):
        draws = fit.posterior[name].to_numpy().ravel()
        edges = _choose_bin_edges(draws, prior_draws)
        axis.stairs(_compute_density(draws, edges), edges, label="posterior", fill=True)
        axis.stairs(_compute_density(prior_draws, edges), edges, label="prior", baseline=None, color=BLACK)
        axis.set(title=wrap_parameter_name(name), xlabel=fit.parameters.get_unit(name), yticks=[])
        axis.xaxis.set_major_locator(MaxNLocator(3))
        axis.spines["left"].set_visible(False)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


@apply_plot_style()
def plot_standardized_posteriors(fit: FitResult) -> Figure:
    """Plot each parameter's central 50% and 95% on the scale that makes its prior a standard Gaussian."""
    priors = _get_sampled_priors(fit)
    figure, (axis,) = create_panels(1, 1, (7.5, 0.8 + 0.19 * len(priors)))
    quantiles = [0.025, 0.25, 0.5, 0.75, 0.975]
    prior_probabilities = [
        np.searchsorted(np.sort(draws), np.quantile(fit.posterior[name], quantiles)) / len(draws)
        for name, draws in priors.items()
    ]
    z_scores = ndtri(np.reshape(prior_probabilities, (-1, len(quantiles)))).clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
    lower, first_quartile, median, third_quartile, upper = z_scores.T
    rows = np.arange(len(priors))
    for half_width in ndtri([0.75, 0.975]):
        axis.axvspan(-half_width, half_width, color=GREY, alpha=0.18, linewidth=0)
    axis.hlines(rows, lower, upper, BLUE, linewidth=1)
    axis.hlines(rows, first_quartile, third_quartile, BLUE, linewidth=3)
    axis.plot(median, rows, "|", color=BLACK, markersize=6)
    axis.set_yticks(rows, [name[:48] for name in priors], fontsize=7.5)
    axis.set(
        ylim=(len(priors) - 0.3, -0.7),
        xlim=(-3.7, 3.7),
        xlabel="posterior (blue) within the prior (grey), in prior SDs",
    )
    return figure


@apply_plot_style()
def plot_participants(fit: FitResult) -> Figure:
    """Plot each participant's median and central 95%, for each parameter that varies among them."""
    names = [name for name in fit.parameters if f"{name}_participant" in fit.posterior]
    participants = fit.posterior["participant"].to_numpy()
    rows = np.arange(len(participants))
    height = 0.9 + 0.14 * min(len(participants), _MAX_LABELLED_PARTICIPANT_COUNT)
    figure, axes = create_panels(len(names), _COLUMN_COUNT, (2.4, height))
    for axis, name in zip(axes, names, strict=True):
        draws = fit.posterior[f"{name}_participant"]
        lower, median, upper = draws.quantile([0.025, 0.5, 0.975], ["chain", "draw"])
        axis.hlines(rows, lower, upper, color=BLUE, linewidth=1)
        axis.plot(median, rows, "o", color=BLUE, markersize=3)
        axis.set(title=wrap_parameter_name(name), xlabel=fit.parameters.get_unit(name))
        axis.set(yticks=[], ylim=(len(participants) - 0.5, -0.5))
    if len(participants) <= _MAX_LABELLED_PARTICIPANT_COUNT:
        for axis in axes[::_COLUMN_COUNT]:
            axis.set_yticks(rows, [participant[:20] for participant in participants], fontsize=7)
    return figure


@apply_plot_style()
def plot_traces(fit: FitResult) -> Figure:
    """Plot each chain of each sampled population parameter, and mark the divergences."""
    names = [name for name in fit.priors or fit.prior_draws if name in fit.posterior]
    figure, axes = create_panels(len(names), _COLUMN_COUNT, (2.4, 1.3))
    chain_indices, draw_indices = np.nonzero(fit.sample_stats["diverging"].to_numpy())
    for axis, name in zip(axes, names, strict=True):
        draws = fit.posterior[name].to_numpy()
        axis.plot(draws.T, linewidth=0.4, alpha=0.7, rasterized=True)
        axis.plot(draw_indices, draws[chain_indices, draw_indices], "x", color=BLACK)
        axis.set(title=wrap_parameter_name(name), xticks=[])
    return figure


def _get_sampled_priors(fit: FitResult) -> dict[str, np.ndarray]:
    return {name: draws for name, draws in fit.prior_draws.items() if name in fit.posterior}


def _choose_bin_edges(draws: np.ndarray, prior_draws: np.ndarray) -> np.ndarray:
    """Cover the posterior with a margin on each side, which ends where the prior's draws end."""
    lower, upper = np.quantile(draws, [0.002, 0.998])
    margin = (upper - lower) / 2 or 1
    start = max(lower - margin, min(prior_draws.min(), lower))
    stop = min(upper + margin, max(prior_draws.max(), upper))
    return np.linspace(start, stop, _BIN_COUNT + 1)


def _compute_density(draws: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Normalize by all draws, including those outside `edges`."""
    counts, _ = np.histogram(draws, edges)
    return counts / len(draws) / np.diff(edges)
