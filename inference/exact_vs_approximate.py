"""Test the talk's claim that the decaying average is an "excellent approximation" to exact inference.

map: compare the learners in simulated environments and on search tasks. bias: simulate with one learner and
fit the other. gokce: fit each learner to priming of pop-out in 14 participants.
"""

import itertools
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd

import egs_ppl as egs
from egs_ppl.analysis.checks import compute_predictive_checks
from egs_ppl.analysis.comparison.ranking import compute_clustered_se
from egs_ppl.analysis.comparison.scoring import leave_one_out
from egs_ppl.core.prior_counts import compute_prior_counts, compute_strength_and_bias
from egs_ppl.models.parameter_table import DEFAULTS
from egs_ppl.utils.files import write_atomically
from inference.common import build_study_parser, load_gokce2014
from inference.exact_bias import compute_lambda_bias
from inference.exact_figures import (
    plot_gaps_by_set_size,
    plot_measures_by_evidence,
    plot_priming_curves,
    write_figure,
)

ENVIRONMENT_GRID = {
    "change_probability": (0.01, 0.03, 0.1, 0.3, 0.6),
    "prior_strength": (3.5, 11, 35, 110),
    "set_size": (2, 4, 16),
    "evidence_per_item": (1, 7, 50),
}
ENVIRONMENT_TRIAL_COUNT = 2000
TASKS = ("priming-of-popout", "feature-search", "conjunction-search")

_STUDY_PARTS = ("map", "bias", "gokce")
_SCORED_DRAWS_PER_CHAIN = 50
"""Scoring one draw runs the exact learner over all the data."""


def compare_in_environments(seed: int) -> pd.DataFrame:
    """Compare the two learners in a simulated environment for each point of `ENVIRONMENT_GRID`."""
    rows = []
    for values in itertools.product(*ENVIRONMENT_GRID.values()):
        setting: dict = dict(zip(ENVIRONMENT_GRID, values, strict=True))
        arguments = setting | _compute_phi_and_theta(setting["prior_strength"])
        del arguments["prior_strength"]
        comparison = egs.compare_filters(trials=ENVIRONMENT_TRIAL_COUNT, seed=seed, **arguments)
        rows.append({**setting, **comparison.measures, "holds": comparison.holds})
    return pd.DataFrame(rows)


def compare_on_tasks(seed: int) -> pd.DataFrame:
    """Compare the two learners on search tasks, whose trials do not follow the assumed environment."""
    rows = []
    for task in TASKS:
        trials = egs.simulate(task, seed=seed)
        for change_probability, prior_strength in itertools.product((0.03, 0.3, 0.6), (3.5, 35)):
            prior_counts = _compute_phi_and_theta(prior_strength)
            comparison = egs.compare_filters(trials, change_probability=change_probability, **prior_counts)
            setting = {
                "task": task,
                "change_probability": change_probability,
                "prior_strength": prior_strength,
            }
            rows.append({**setting, **comparison.measures, "holds": comparison.holds})
    return pd.DataFrame(rows)


def compare_on_gokce(output_directory: Path, seed: int, reuse: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Fit three learners with colour as the only history. Return a summary row for each, and their curves."""
    rows = []
    curves = []
    elpds = {}
    for learner in ("decaying", "two-timescale", "exact"):
        fit = _load_or_fit(learner, output_directory / f"gokce-{learner}.nc", seed, reuse)
        stride = max(fit.posterior.sizes["draw"] // _SCORED_DRAWS_PER_CHAIN, 1)
        thinned_fit = replace(fit, posterior=fit.posterior.isel(draw=slice(None, None, stride)))
        elpds[learner] = leave_one_out(thinned_fit, includes_answers=False).elpd
        rows.append(_summarize_fit(learner, fit, elpds[learner] - elpds["decaying"]))
        curve = compute_predictive_checks(thinned_fit)["priming_target_color"].table
        curves.append(curve.assign(learner=learner))
    return pd.DataFrame(rows), pd.concat(curves).reset_index()


def _load_or_fit(learner: str, path: Path, seed: int, reuse: bool) -> egs.Fit:
    if not (reuse and path.exists()):
        start_time = time.process_time()
        fit = egs.fit(load_gokce2014(), learner, seed=seed, history=())
        cpu_seconds = time.process_time() - start_time
        replace(fit, settings={**fit.settings, "cpu_seconds": cpu_seconds}).save(path)
    return egs.load(path)


def _summarize_fit(learner: str, fit: egs.Fit, pointwise_elpd_gain: pd.Series) -> dict[str, object]:
    row: dict[str, object] = {
        "learner": learner,
        "elpd_gain": pointwise_elpd_gain.sum(),
        "se": compute_clustered_se(pointwise_elpd_gain.to_frame(), fit.trials["participant"]).iloc[0],
    }
    lambda_summary = fit.summary().loc["change_probability"]
    for name in ("mean", "lower", "upper"):
        row[f"lambda_{name}"] = lambda_summary[name]
    for name in ("converged", "max_r_hat", "min_ess", "draws"):
        row[name] = getattr(fit.convergence, name)
    for name in ("seconds", "cpu_seconds", "sketch_acceptance"):
        row[name] = fit.settings.get(name)
    assert isinstance(fit.observer, egs.Observer)
    row["components"] = fit.observer.components
    return row


def _compute_phi_and_theta(prior_strength: float) -> dict:
    """Return phi and theta with the ratio of their defaults and the sum `prior_strength`."""
    parameters = compute_strength_and_bias(DEFAULTS["phi"], DEFAULTS["theta"])
    return compute_prior_counts(parameters | {"prior_strength": prior_strength})


def _write_table(table: pd.DataFrame, path: Path, print_rows: bool = True) -> None:
    with write_atomically(path) as temporary_path:
        table.to_csv(temporary_path, index=False)
    print(f"\n{path}", flush=True)
    if print_rows:
        print(table.to_string(index=False, float_format="{:.4g}".format), flush=True)


def main() -> None:
    parser = build_study_parser("exact_vs_approximate", __doc__)
    parser.add_argument("--only", choices=_STUDY_PARTS, nargs="+", default=_STUDY_PARTS)
    parser.add_argument("--reuse", action="store_true", help="load existing fits from the output directory")
    options = parser.parse_args()
    output_directory = options.output

    if "map" in options.only:
        environments = compare_in_environments(options.seed)
        _write_table(environments, output_directory / "environments.csv", print_rows=False)
        print(f"The claim holds in {environments['holds'].sum()} of {len(environments)} environments.")
        write_figure(plot_measures_by_evidence(environments), output_directory / "exact-map.png")
        write_figure(plot_gaps_by_set_size(environments), output_directory / "exact-set-size.png")
        _write_table(compare_on_tasks(options.seed), output_directory / "tasks.csv")
    if "bias" in options.only:
        _write_table(compute_lambda_bias(options.seed), output_directory / "bias.csv")
    if "gokce" in options.only:
        summary, curves = compare_on_gokce(output_directory, options.seed, options.reuse)
        _write_table(summary, output_directory / "gokce.csv")
        _write_table(curves, output_directory / "gokce-priming.csv", print_rows=False)
        write_figure(plot_priming_curves(curves), output_directory / "exact-gokce.png")


if __name__ == "__main__":
    main()
