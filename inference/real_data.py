"""Fit eight public data sets with default priors, and compare the predicted effects with the observed."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import egs_ppl as egs
from egs_ppl.analysis.checks import PredictiveCheck, compute_predictive_checks
from egs_ppl.reports.check_figures import plot_checks
from egs_ppl.reports.fit_text import describe_modes
from egs_ppl.reports.style import apply_plot_style
from egs_ppl.utils.files import write_atomically
from inference.common import build_study_parser, load_data_set

FIT_NAMES = (
    "wolfe2010_feature",
    "wolfe2010_conjunction",
    "wolfe2010_serial",
    "chetverikov2016",
    "buetti2016_4",
    "buetti2016_1a",
    "psychopy_conjunction",
    "opensesame_singleton",
    "buetti2016_4:linear",
)
"""Each is a data set, optionally followed by a colon and a value of `saliency`."""

_PRINTED_CHECKS = (
    "slope",
    "misses",
    "streak",
    "distance_orientation",
    "swap_target_color",
    "rt_by_distractor2_count",
)


def load_or_fit(fit_name: str, path: Path, seed: int, reuse: bool) -> egs.Fit:
    """Fit and save to `path`, unless `reuse` is true and `path` exists. Return the saved fit."""
    if not (reuse and path.exists()):
        data_set, _, saliency = fit_name.partition(":")
        start_time = time.process_time()
        fit = egs.fit(load_data_set(data_set), saliency=saliency or "gaussian", seed=seed)
        cpu_seconds = time.process_time() - start_time
        replace(fit, settings={**fit.settings, "cpu_seconds": cpu_seconds}).save(path)
    return egs.load(path)


def compute_percentile_errors(checks: dict[str, PredictiveCheck]) -> pd.Series:
    """Return each cell's mean absolute error of the 10th to 90th percentiles, in % of the observed value."""
    table = checks["percentiles_by_cell"].table
    percent_errors = 100 * (table["predicted"] / table["observed"] - 1).abs()
    return percent_errors.groupby(table.index.names[:-1]).mean()


def compute_set_size_trends(checks: dict[str, PredictiveCheck]) -> pd.DataFrame:
    """Return the slopes of RT and of priming against log2(set size), for displays with distractors."""
    table = checks["swap_target_color"].table[["observed", "predicted"]].drop(1, level="set size")
    swap_rts = table.loc["swap"]
    repeat_rts = table.loc["repeat"]
    curves = {"RT": (swap_rts + repeat_rts) / 2, "priming": swap_rts - repeat_rts}
    slopes = {name: np.polyfit(np.log2(curve.index), curve, 1)[0] for name, curve in curves.items()}
    return pd.DataFrame(slopes, table.columns)


def print_results(fit_name: str, fit: egs.Fit, checks: dict[str, PredictiveCheck]) -> None:
    draw_count = fit.posterior.sizes["chain"] * fit.posterior.sizes["draw"]
    cpu_minutes = fit.settings["cpu_seconds"] / 60
    print(f"\n{fit_name}: {len(fit.trials):,} trials, {draw_count:,} draws, {cpu_minutes:.1f} CPU minutes")
    print(fit.convergence.verdict, describe_modes(fit), flush=True)
    for name in _PRINTED_CHECKS:
        if name in checks:
            print(checks[name].title)
            print(checks[name].table[["observed", "predicted"]].T.round(1).to_string())
    if "percentiles_by_cell" in checks:
        errors = compute_percentile_errors(checks)
        print(f"Error of percentiles: {errors.mean():.1f}% on average; by cell {errors.round(1).to_dict()}")
    if fit_name.startswith("buetti2016_4"):
        print("ms for each doubling of the set size")
        print(compute_set_size_trends(checks).round(1), flush=True)


def main() -> None:
    parser = build_study_parser("real_data", __doc__)
    parser.add_argument("--only", choices=FIT_NAMES, nargs="+", default=FIT_NAMES)
    parser.add_argument("--reuse", action="store_true", help="load existing fits from the output directory")
    options = parser.parse_args()
    for fit_name in options.only:
        path = options.output / f"{fit_name.replace(':', '_')}.nc"
        fit = load_or_fit(fit_name, path, options.seed, options.reuse)
        fit.report(path.with_suffix(".html"))
        checks = compute_predictive_checks(fit)
        with write_atomically(path.with_suffix(".png")) as temporary_path, apply_plot_style():
            plot_checks(list(checks.values())).savefig(temporary_path, dpi=110)
        print_results(fit_name, fit, checks)


if __name__ == "__main__":
    main()
