"""Recover parameters, drawn from the default priors, from simulated priming of pop-out.

The RTs come once from the likelihood itself, where the intervals must be calibrated, and once from the
item-by-item simulator, which makes none of the likelihood's approximations.
"""

import warnings
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from numpyro import handlers

import egs_ppl as egs
from egs_ppl.core.displays import Displays
from egs_ppl.core.priors import resolve_priors
from egs_ppl.core.structure import ModelStructure
from egs_ppl.fitting.summary import sample_priors
from egs_ppl.reports.style import GREY, apply_plot_style, create_panels
from egs_ppl.utils.files import write_atomically
from inference.common import build_study_parser

PARAMETER_SPECS = egs.Observer().get_parameter_specs(ModelStructure())


def simulate_item_by_item(trials: pd.DataFrame, true_values: dict, seed: int) -> pd.DataFrame:
    return egs.simulate(trials, seed=seed, **true_values)


def sample_from_likelihood(trials: pd.DataFrame, true_values: dict, seed: int) -> pd.DataFrame:
    displays, _ = egs.encode(trials, history=())
    rts = _sample_rts(displays, true_values, jax.random.key(seed))
    return trials.assign(rt=np.asarray(rts, float))


@jax.jit
def _sample_rts(displays: Displays, true_values: dict, key: jax.Array) -> jax.Array:
    model = handlers.seed(handlers.condition(egs.observer_model, true_values), key)
    return handlers.trace(model).get_trace(displays)["rt"]["value"]


RT_SOURCES = {"likelihood": sample_from_likelihood, "simulator": simulate_item_by_item}


def recover_parameters(experiment_count: int, trial_count: int, seed: int) -> pd.DataFrame:
    """Return a row with the true value and the 90% interval for each experiment, source and parameter."""
    prior_draws = sample_priors(resolve_priors(PARAMETER_SPECS))
    tables = []
    for experiment in range(seed * experiment_count, (seed + 1) * experiment_count):
        true_values = {name: prior_draws[name][experiment] for name in PARAMETER_SPECS}
        design = egs.simulate("priming-of-popout", trials=trial_count, seed=experiment)
        for source, simulate_rts in RT_SOURCES.items():
            trials = simulate_rts(design, true_values, experiment)
            # Convergence is recorded in the column `converged`.
            with warnings.catch_warnings(action="ignore", category=egs.ConvergenceWarning):
                fit = egs.fit(trials, seed=experiment, history=(), draws=250, progress=False)
            quantiles = fit.posterior[list(PARAMETER_SPECS)].quantile([0.05, 0.5, 0.95]).to_dataframe().T
            quantiles.columns = ["lower", "median", "upper"]
            converged = fit.convergence.converged
            tables.append(quantiles.assign(true_value=true_values, source=source, converged=converged))
    return pd.concat(tables).rename_axis("parameter").reset_index()


def summarize_recovery(results: pd.DataFrame) -> pd.DataFrame:
    """Return the rank correlation and the interval coverage for each parameter and source."""

    def summarize_group(rows: pd.DataFrame) -> pd.Series:
        correlation = rows["true_value"].corr(rows["median"], "spearman")
        coverage = rows["true_value"].between(rows["lower"], rows["upper"]).mean()
        return pd.Series({"correlation": correlation, "covered by 90%": coverage})

    return results.groupby(["parameter", "source"], sort=False).apply(summarize_group).unstack()


@apply_plot_style()
def write_recovery_figure(results: pd.DataFrame, path: Path) -> None:
    """Plot the estimates against the true values, with a panel for each parameter."""
    figure, all_axes = create_panels(len(PARAMETER_SPECS), 4, (2.1, 2.1))
    for axes, (name, parameter_rows) in zip(all_axes, results.groupby("parameter", sort=False), strict=True):
        for source, rows in parameter_rows.groupby("source"):
            error_bars = (rows["median"] - rows["lower"], rows["upper"] - rows["median"])
            label = f"from the {source}"
            axes.errorbar(rows["true_value"], rows["median"], error_bars, fmt=".", linewidth=0.4, label=label)
        limits = parameter_rows["true_value"].agg(["min", "max"])
        axes.plot(limits, limits, color=GREY, linewidth=0.8)
        axes.set(title=name)
        axes.locator_params(nbins=3)
    figure.supxlabel("true value (simulated data)")
    figure.supylabel("posterior median and 90% interval")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    with write_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=100)


def main() -> None:
    parser = build_study_parser("recovery", __doc__)
    parser.add_argument("--experiments", type=int, default=30)
    parser.add_argument("--trials", type=int, default=2000)
    options = parser.parse_args()
    results = recover_parameters(options.experiments, options.trials, options.seed)
    print(summarize_recovery(results).round(2).to_string())
    converged_fractions = results.groupby("source")["converged"].mean()
    print("Fraction of fits that converged:", converged_fractions.round(2).to_dict())
    write_recovery_figure(results, options.output / "recovery.png")


if __name__ == "__main__":
    main()
