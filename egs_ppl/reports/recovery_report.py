"""The HTML report of a recovery study, and its figures."""

from pathlib import Path

from matplotlib.figure import Figure

from egs_ppl.analysis.recovery.calibration import ECDF_LEVELS, compute_rank_ecdf, compute_simultaneous_band
from egs_ppl.analysis.recovery.result import RecoveryResult
from egs_ppl.reports.formatting import format_count
from egs_ppl.reports.page import write_page
from egs_ppl.reports.recovery_text import describe_recovery, format_recovery_tables
from egs_ppl.reports.style import BLUE, GREY, VERMILION, apply_plot_style, create_panels, wrap_parameter_name


def write_recovery_report(recovery: RecoveryResult, path: str | Path) -> None:
    participant_count, trial_count = recovery.size
    write_page(
        "recovery.html",
        path,
        recovery=recovery,
        verdict=describe_recovery(recovery),
        size=f"{format_count(participant_count, 'participant')} with {format_count(trial_count, 'trial')}",
        tables=format_recovery_tables(recovery),
        estimate_figure=plot_estimates(recovery),
        calibration_figure=None if recovery.truth else plot_calibration(recovery),
    )


@apply_plot_style()
def plot_estimates(recovery: RecoveryResult) -> Figure:
    """Plot each parameter's posterior median and 90% interval against its true value."""
    by_parameter = recovery.design_estimates.groupby("parameter", sort=False)
    figure, axes = create_panels(len(by_parameter), 4, (2.3, 2.1))
    for axis, (name, rows) in zip(axes, by_parameter, strict=True):
        axis.vlines(rows["truth"], rows["lower"], rows["upper"], BLUE, linewidth=0.5, alpha=0.5)
        axis.plot(rows["truth"], rows["median"], ".", color=BLUE, markersize=3)
        limits = rows["truth"].agg(["min", "max"])
        axis.plot(limits, limits, color=GREY, linewidth=0.8)
        axis.set_title(wrap_parameter_name(str(name)))
        axis.locator_params(nbins=3)
    figure.supxlabel("true value (simulated data)")
    figure.supylabel("median and 90% interval")
    return figure


@apply_plot_style()
def plot_calibration(recovery: RecoveryResult) -> Figure:
    """Plot the ECDF of each parameter's ranks minus the uniform one, with the simultaneous band."""
    by_parameter = recovery.design_estimates.groupby("parameter", sort=False)
    figure, axes = create_panels(len(by_parameter), 4, (2.3, 1.6))
    for axis, (name, rows) in zip(axes, by_parameter, strict=True):
        lower, upper = compute_simultaneous_band(len(rows), len(by_parameter))
        axis.fill_between(ECDF_LEVELS, lower - ECDF_LEVELS, upper - ECDF_LEVELS, color=GREY, alpha=0.3, lw=0)
        color = BLUE if recovery.table.loc[name, "uniform"] else VERMILION
        axis.plot(ECDF_LEVELS, compute_rank_ecdf(rows["rank"].to_numpy()) - ECDF_LEVELS, color=color)
        axis.set(title=wrap_parameter_name(str(name)), xticks=[0, 0.5, 1])
    figure.supxlabel("rank of the true value among the draws (simulated data)")
    figure.supylabel("ECDF minus uniform")
    return figure
