"""The log predictive density of each trial under one fit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from jaxtyping import Float, Int
from scipy.special import logsumexp

from egs_ppl.analysis.comparison.folds import HeldOutMask
from egs_ppl.fitting.result import FitResult
from egs_ppl.mcmc.pareto import get_pareto_k_limit

_MAX_DENSITY_COUNT = 50_000_000
_MIN_DRAW_COUNT = 100
_MAX_DRAW_COUNT = 2000
_BATCH_TRIAL_COUNT = 1000

type LogDensities = Float[np.ndarray, "trials draws"]


class Scores(NamedTuple):
    """Leave-one-out scores, indexed by the row of the trial table. Densities are per ms."""

    elpd: pd.Series
    pareto_k: pd.Series
    effective_parameter_count: float
    draw_count: int
    """The number of posterior draws that were scored, after thinning."""

    @property
    def pareto_k_limit(self) -> float:
        return get_pareto_k_limit(self.draw_count)


def leave_one_out(fit: FitResult, includes_answers: bool) -> Scores:
    """Estimate log p(y_i | y_-i) for each fitted trial, by Pareto-smoothed importance sampling.

    Args:
        includes_answers: Whether y_i is the answer and the RT. Otherwise it is the RT of a correct trial,
            given its answer.
    """
    rows, densities = _compute_log_densities(fit, includes_answers)
    draw_count = densities.shape[1]
    # ArviZ cannot smooth equal weights, which a trial that is certainly a lapse has.
    tie_breaker = np.linspace(0, 1e-9, draw_count)
    results = []
    for batch in _split_into_batches(densities):
        batch += tie_breaker
        log_weights, pareto_k = array_stats.psislw(batch)
        results.append([logsumexp(batch + log_weights, axis=1), pareto_k, _average_over_draws(batch)])
    elpd, pareto_k, in_sample = np.hstack(results)
    effective_parameter_count = float((in_sample - elpd).sum())
    return Scores(pd.Series(elpd, rows), pd.Series(pareto_k, rows), effective_parameter_count, draw_count)


def score_held_out_trials(fit: FitResult, includes_answers: bool, held_out: HeldOutMask) -> pd.Series:
    """Return the log posterior predictive density of each `held_out` row, which `fit` has not observed."""
    rows, densities = _compute_log_densities(fit, includes_answers)
    scores = np.concatenate([_average_over_draws(batch) for batch in _split_into_batches(densities)])
    return pd.Series(scores, rows)[held_out[rows]]


def _compute_log_densities(
    fit: FitResult, includes_answers: bool
) -> tuple[Int[np.ndarray, " trials"], LogDensities]:
    """Return the rows that are scored, and their log densities at each draw."""
    draw_count = int(np.clip(_MAX_DENSITY_COUNT // len(fit.trials), _MIN_DRAW_COUNT, _MAX_DRAW_COUNT))
    labelled = fit.build_evaluator().thin(draw_count).compute_log_likelihood(includes_answers)["rt"]
    rows = labelled["trial"].to_numpy()
    densities = labelled.to_numpy().reshape(-1, len(rows)).T
    is_correct = fit.trials["correct"].to_numpy()[rows]
    if includes_answers or is_correct.all():
        return rows, densities
    return rows[is_correct], densities[is_correct]


def _split_into_batches(densities: LogDensities) -> Iterator[LogDensities]:
    """Yield float64 copies of a few rows at a time, which bounds the memory."""
    for start in range(0, len(densities), _BATCH_TRIAL_COUNT):
        yield densities[start : start + _BATCH_TRIAL_COUNT].astype(float)


def _average_over_draws(densities: LogDensities) -> Float[np.ndarray, " trials"]:
    return logsumexp(densities, axis=1) - np.log(densities.shape[1])
