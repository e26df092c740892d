"""The HTML report that compares the decaying average with exact inference."""

from pathlib import Path

from egs_ppl.analysis.filters import MEASURES, FilterComparisonResult
from egs_ppl.reports import filter_figures
from egs_ppl.reports.filter_text import describe_filter_comparison
from egs_ppl.reports.page import write_page


def write_filter_report(comparison: FilterComparisonResult, path: str | Path) -> None:
    write_page(
        "filters.html",
        path,
        comparison=comparison,
        verdict=describe_filter_comparison(comparison),
        sequence=comparison.sequence,
        is_simulated=comparison.sequence.true_rates is not None,
        measure_descriptions=MEASURES,
        max_trial_count=filter_figures.MAX_TRIAL_COUNT,
        max_channel_count=filter_figures.MAX_CHANNEL_COUNT,
        belief_figure=filter_figures.plot_beliefs(comparison),
        run_length_figure=filter_figures.plot_run_lengths(comparison),
        behavior_figure=filter_figures.plot_behavior(comparison),
    )
