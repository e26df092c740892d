"""Simulation-based calibration: the rank of a true value among correct posterior draws is uniform."""

from functools import cache

import numpy as np
from jaxtyping import Float, Int
from scipy import stats

from egs_ppl.analysis.recovery.experiment import RANKED_DRAW_COUNT

_BIN_COUNT = 20
ECDF_LEVELS = np.arange(1, _BIN_COUNT) / _BIN_COUNT

_FALSE_ALARM_RATE = 0.05
_NULL_SAMPLE_COUNT = 100_000
_ROUNDING_TOLERANCE = 1e-9

type Ecdf = Float[np.ndarray, " levels"]


def compute_rank_ecdf(ranks: Int[np.ndarray, " simulations"]) -> Ecdf:
    """Return the fraction of `ranks` below each of `ECDF_LEVELS`."""
    thresholds = np.round(ECDF_LEVELS * (RANKED_DRAW_COUNT + 1))
    return (np.asarray(ranks)[:, None] < thresholds).mean(axis=0)


@cache
def compute_simultaneous_band(simulation_count: int, parameter_count: int) -> tuple[Ecdf, Ecdf]:
    """Return the lower and upper limit of a 95% band for the ECDF of uniform ranks.

    The coverage holds jointly over all levels and all parameters. The pointwise binomial limits are widened
    until simulated uniform ranks reach it (Säilynoja, Bürkner and Vehtari, 2022).
    """
    generator = np.random.default_rng(0)
    bin_counts = generator.multinomial(
        simulation_count, np.full(_BIN_COUNT, 1 / _BIN_COUNT), _NULL_SAMPLE_COUNT
    )
    null_counts = bin_counts.cumsum(axis=1)[:, :-1]

    distribution = stats.binom(simulation_count, ECDF_LEVELS)
    counts = np.arange(simulation_count + 1)[:, None]
    tail_probabilities = np.minimum(distribution.cdf(counts), distribution.sf(counts - 1))
    null_minima = tail_probabilities[null_counts, np.arange(len(ECDF_LEVELS))].min(axis=1)
    threshold = np.quantile(null_minima, _FALSE_ALARM_RATE / parameter_count, method="lower")
    accepted = np.where(tail_probabilities >= threshold, counts / simulation_count, np.nan)
    return np.nanmin(accepted, axis=0), np.nanmax(accepted, axis=0)


def is_uniform(ranks: Int[np.ndarray, " simulations"], parameter_count: int) -> bool:
    """Return whether the ECDF of one parameter's `ranks` lies within the band at every level."""
    lower, upper = compute_simultaneous_band(len(ranks), parameter_count)
    ecdf = compute_rank_ecdf(ranks)
    return bool(((lower - _ROUNDING_TOLERANCE <= ecdf) & (ecdf <= upper + _ROUNDING_TOLERANCE)).all())
