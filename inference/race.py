"""Fit the race and other models to the public data sets, and compare main effects and LOO scores."""

import argparse
import time
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

import egs_ppl as egs
from egs_ppl.analysis.comparison.scoring import leave_one_out
from egs_ppl.analysis.model_names import VARIANTS
from inference.common import build_study_parser, load_data_set, select_participants
from inference.main_effects import CONDITION_COLUMNS, MEASURES, Responses


def load_or_fit(data_set: str, model: str, options: argparse.Namespace) -> egs.Fit:
    """Return the fit in the output directory, after creating it if it does not exist."""
    path = options.output / f"{data_set}-{model}-{options.participants or 'all'}.nc"
    if not path.exists():
        trials = select_participants(load_data_set(data_set), options.participants)
        settings = {"rival": model}
        if model in VARIANTS:
            settings = {"learner": VARIANTS[model].learner, "selection": VARIANTS[model].selection}
        start_time = time.process_time()
        with warnings.catch_warnings(action="ignore", category=egs.ConvergenceWarning):
            fit = egs.fit(trials, seed=options.seed, progress=False, **settings)  # type: ignore[arg-type]
        fit = replace(fit, settings={**fit.settings, "cpu_seconds": time.process_time() - start_time})
        fit.keep_columns([name for name in CONDITION_COLUMNS if name in trials]).save(path)
    return egs.load(path)


def predict_responses(fit: egs.Fit) -> Responses:
    """Return each trial's posterior predictive error rate, and its mean RT if the answer is correct."""
    replicated = fit.predict()
    rows = replicated["trial"].to_numpy()
    rt = np.full(len(fit.trials), np.nan)
    error_rate = np.zeros(len(fit.trials))
    correct = replicated.get("correct", True)
    rt[rows] = replicated["rt"].where(correct).mean(["chain", "draw"])
    if "correct" in replicated:
        error_rate[rows] = 1 - replicated["correct"].mean(["chain", "draw"])
    return Responses(fit.trials, rt, error_rate)


def compare_effects(data_set: str, fit: egs.Fit) -> pd.DataFrame:
    """Return each main effect as observed and as predicted, and whether it is within its tolerance."""
    trials = fit.trials
    observed = Responses(trials, trials["rt"].to_numpy(), 1 - trials["correct"].to_numpy())
    table = pd.DataFrame(MEASURES[data_set](observed)).set_index("name")
    predicted = [effect.value for effect in MEASURES[data_set](predict_responses(fit))]
    tolerance = np.maximum(table["absolute_tolerance"], table["relative_tolerance"] * table["value"].abs())
    result = np.where((predicted - table["value"]).abs() <= tolerance, "met", "missed")
    return pd.DataFrame(
        {"observed": table["value"], "predicted": predicted, "result": np.where(tolerance > 0, result, "")}
    )


def print_lead(model: str, differences: pd.Series, trials: pd.DataFrame) -> None:
    """The standard error treats participants as independent."""
    by_participant = differences.groupby(trials["participant"]).sum()
    standard_error = by_participant.std() * np.sqrt(len(by_participant))
    print(f"  lead over {model}: {differences.sum():.0f} nats, SE {standard_error:.0f}", flush=True)


def main() -> None:
    parser = build_study_parser("race", __doc__)
    parser.add_argument("--only", choices=MEASURES, nargs="+", default=MEASURES)
    parser.add_argument(
        "--against", nargs="*", default=["decaying", "leaky-regression", "competitive-ex-gaussian"]
    )
    parser.add_argument("--participants", type=int, help="use only the first so many")
    options = parser.parse_args()
    for data_set in options.only:
        fit = load_or_fit(data_set, "race", options)
        effects = compare_effects(data_set, fit)
        print(f"\n{data_set}: {len(fit.trials):,} trials, {fit.settings['cpu_seconds']:.0f} CPU s")
        print(fit.convergence.verdict)
        print(effects.round(1).to_string(), flush=True)
        print(
            f"  RMS error {np.sqrt(((effects['predicted'] - effects['observed']) ** 2).mean()):.1f}",
            flush=True,
        )
        scores = leave_one_out(fit, fit.options["errors"]).elpd if options.against else None
        for model in options.against:
            other = load_or_fit(data_set, model, options)
            print_lead(model, scores - leave_one_out(other, other.options["errors"]).elpd, fit.trials)


if __name__ == "__main__":
    main()
