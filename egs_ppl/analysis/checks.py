"""Posterior predictive checks: each statistic is computed on the data and on replications from the fit."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Float, Shaped

from egs_ppl.experiments.effects import effects
from egs_ppl.experiments.table import exclusions
from egs_ppl.fitting.result import FitResult

_PERCENTILES = (5, 10, 30, 50, 70, 90, 95, 99)
_CELL_PERCENTILES = (10, 30, 50, 70, 90)
_PARTICIPANT_PERCENTILES = (10, 50, 90)
_MAX_REPLICATED_RT_COUNT = 10_000_000
_MIN_REPLICATION_COUNT = 50
_MAX_REPLICATION_COUNT = 400
_MAX_LEVEL_COUNT = 12
_MIN_CELL_TRIAL_COUNT = 10

type RtSamples = Float[np.ndarray, "samples trials"]
"""Row 0 holds the observed RTs, and each further row one replication."""


class PredictiveCheck(NamedTuple):
    title: str
    unit: str
    table: pd.DataFrame
    """`observed`, `predicted`, the `lower` and `upper` bounds of the central 95%, and `misfit`."""


def compute_predictive_checks(fit: FitResult) -> dict[str, PredictiveCheck]:
    """Compare the data with replications from the posterior.

    Returns:
        By name, a check of each effect that `egs check` shows, and checks of the percentiles of correct RTs:
        `percentiles` and, where the design allows, `participants` and `percentiles_by_cell`.
    """
    trials = fit.trials
    affordable_count = _MAX_REPLICATED_RT_COUNT // len(trials)
    draw_count = int(np.clip(affordable_count, _MIN_REPLICATION_COUNT, _MAX_REPLICATION_COUNT))
    replications = fit.predict(draws=draw_count)
    rt = _stack_samples(trials["rt"], replications["rt"])
    correct = None
    if "correct" in replications:
        correct = _stack_samples(trials["correct"], replications["correct"])

    checks = {}
    for effect in effects(trials):
        if effect.measure == "rt":
            statistics = effect.of(rt, correct)
        elif correct is not None:
            statistics = effect.of(~correct)
        else:
            continue
        table = _summarize_statistics(statistics, effect.index)
        checks[effect.name] = PredictiveCheck(effect.title, effect.unit, table)

    correct_rt = rt if correct is None else np.where(correct, rt, np.nan)
    return checks | _check_rt_distribution(correct_rt, trials)


def _stack_samples(observed: pd.Series, replicated: xr.DataArray) -> Shaped[np.ndarray, "samples trials"]:
    """Return the observed values followed by each replication. Masked trials keep their observed value."""
    fitted_rows = replicated["trial"].to_numpy()
    replications = replicated.to_numpy().reshape(-1, len(fitted_rows))
    samples = np.tile(observed.to_numpy(replicated.dtype), (1 + len(replications), 1))
    samples[1:, fitted_rows] = replications
    return samples


def _check_rt_distribution(rt: RtSamples, trials: pd.DataFrame) -> dict[str, PredictiveCheck]:
    included = trials[exclusions(trials, errors=False) == ""]
    overall = _compare_percentiles(rt, included, {}, _PERCENTILES)
    checks = {"percentiles": PredictiveCheck("Percentiles of correct RTs", "ms", overall)}

    if included["participant"].nunique() > 1:
        factors = {"participant": included["participant"]}
        table = _compare_percentiles(rt, included, factors, _PARTICIPANT_PERCENTILES)
        if len(table):
            title = "Percentiles of each participant's correct RTs"
            checks["participants"] = PredictiveCheck(title, "ms", table)

    candidates = {
        "target": included["target_present"].map({True: "present", False: "absent"}),
        "set size": included["set_size"],
    }
    factors = {
        name: column for name, column in candidates.items() if 1 < column.nunique() <= _MAX_LEVEL_COUNT
    }
    if factors:
        table = _compare_percentiles(rt, included, factors, _CELL_PERCENTILES)
        if len(table):
            title = "Percentiles of correct RTs in each cell"
            checks["percentiles_by_cell"] = PredictiveCheck(title, "ms", table)
    return checks


def _compare_percentiles(
    rt: RtSamples, trials: pd.DataFrame, factors: Mapping[str, pd.Series], percentiles: Sequence[int]
) -> pd.DataFrame:
    """Compute each participant's percentiles in each cell of `factors`, and average over participants."""
    cells = trials.groupby(list(factors.values())) if factors else [((), trials)]
    min_trial_count = _MIN_CELL_TRIAL_COUNT if factors else 1
    means: dict[tuple[object, ...], np.ndarray] = {}
    for cell, cell_trials in cells:
        by_participant = [
            compute_row_percentiles(rt[:, rows], percentiles)
            for rows in cell_trials.groupby("participant").groups.values()
            if len(rows) >= min_trial_count
        ]
        if by_participant:
            for percentile, mean in zip(percentiles, np.nanmean(by_participant, axis=0), strict=True):
                means[*cell, percentile] = mean
    index = pd.MultiIndex.from_tuples(means, names=[*factors, "percentile"])
    statistics = np.reshape(list(means.values()), (-1, len(rt))).T
    return _summarize_statistics(statistics, index if factors else index.get_level_values(0))


def compute_row_percentiles(
    rt: RtSamples, percentiles: Sequence[int]
) -> Float[np.ndarray, "percentiles samples"]:
    """Equal to `np.nanpercentile(rt, percentiles, axis=1)`, which is slow because it loops over rows."""
    sorted_rt = np.sort(rt)
    rows = np.arange(len(rt))
    last_indices = np.maximum(np.isfinite(rt).sum(axis=1) - 1, 0)
    positions = np.array(percentiles)[:, None] / 100 * last_indices
    lower = sorted_rt[rows, np.floor(positions).astype(int)]
    upper = sorted_rt[rows, np.ceil(positions).astype(int)]
    return lower + positions % 1 * (upper - lower)


def _summarize_statistics(statistics: Float[np.ndarray, "samples points"], index: pd.Index) -> pd.DataFrame:
    observed = statistics[0]
    replicated = statistics[1:]
    lower, upper = np.quantile(replicated, [0.025, 0.975], axis=0)
    columns = {
        "observed": observed,
        "predicted": replicated.mean(axis=0),
        "lower": lower,
        "upper": upper,
        "misfit": (observed < lower) | (observed > upper),
    }
    return pd.DataFrame(columns, index).dropna()
