"""Run a learner over one session held in NumPy arrays. JAX must be in float64."""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from egs_ppl.equations.learning.base import Learner, TrialStatistics
from egs_ppl.equations.learning.beliefs import Beliefs, ByTrial, ExactBeliefs
from egs_ppl.equations.learning.exact import Exact
from egs_ppl.execution.compilation import compile_function, round_up_size
from egs_ppl.models.bernoulli_stream import filter_in_window
from egs_ppl.models.component_selection import filter_within_tolerance
from egs_ppl.utils.errors import InputError

type ObservationCounts = Float[np.ndarray, "trials 2"]

_ROUNDING_TOLERANCE = 1e-5
"""A sum computed in float32 may exceed its count by this fraction."""


class _FilterOutput(NamedTuple):
    rates: ByTrial
    variances: ByTrial
    log_predictive: Float[np.ndarray, "trials processes"]
    component_count: int


def run_session(
    learner: Learner,
    spike_counts: ByTrial,
    observation_counts: ObservationCounts,
    parameters: Mapping[str, float],
    tolerance: float,
) -> Beliefs:
    """Return the beliefs before each trial: `ExactBeliefs` for an exact learner.

    Args:
        learner: Any learner.
        spike_counts, observation_counts: From `validate_stream`.
        parameters: The learner's own, with `phi` and `theta` in place of their strength and bias.
        tolerance: The largest error in any rate of an exact learner.
    """
    if not isinstance(learner, Exact):
        statistics = build_padded_statistics(spike_counts, observation_counts)
        rates = compile_function(type(learner).compute_rates)(learner, statistics, parameters)
        return Beliefs(np.moveaxis(np.array(rates), -1, 0)[: len(spike_counts)])
    output = _filter_bernoulli_stream(spike_counts, observation_counts, parameters, tolerance)
    if output is None:
        output = _filter_by_merging(learner, spike_counts, observation_counts, parameters, tolerance)
    return ExactBeliefs(
        rates=output.rates,
        variances=output.variances,
        log_predictive=output.log_predictive if learner.independent else output.log_predictive[:, 0],
        components=output.component_count,
        spike_counts=spike_counts,
        observation_counts=observation_counts,
        **parameters,
    )


def build_padded_statistics(spike_counts: ByTrial, observation_counts: ObservationCounts) -> TrialStatistics:
    """Return device arrays with empty sessions appended, so that similar lengths share a compilation."""
    trial_count = len(spike_counts)
    padded_count = round_up_size(trial_count, digits=4)
    activity_sums = np.zeros((*spike_counts.shape[1:], padded_count))
    activity_sums[..., :trial_count] = np.moveaxis(spike_counts, 0, -1)
    item_counts = np.zeros((2, padded_count))
    item_counts[:, :trial_count] = observation_counts.T
    starts_session = np.arange(padded_count) >= trial_count
    starts_session[0] = True
    return TrialStatistics(*jax.device_put((activity_sums, item_counts, starts_session)))


def validate_stream(
    activity_sums: ArrayLike, item_counts: ArrayLike, evidence_per_item: float
) -> tuple[ByTrial, ObservationCounts]:
    """Check the arguments of `egs.learn`, and return both arrays multiplied by `evidence_per_item`."""
    validate_evidence_per_item(evidence_per_item)
    sums = np.asarray(activity_sums, float)
    counts = np.asarray(item_counts, float)
    if sums.ndim != 3 or sums.shape[1] != 2 or counts.shape != sums.shape[:2] or not sums.size:
        raise InputError(
            "activity_sums must have the shape (trials, 2, channels) and item_counts (trials, 2), "
            f"not {sums.shape} and {counts.shape}."
        )
    if not (np.isfinite(sums).all() and 0 <= counts.min() <= counts.max() < inf):
        raise InputError("activity_sums must be finite, and item_counts finite and not negative.")
    return sums * evidence_per_item, counts * evidence_per_item


def validate_evidence_per_item(evidence_per_item: float) -> None:
    """Raise `InputError` unless it is positive and finite."""
    if not 0 < evidence_per_item < inf:
        raise InputError(f"evidence_per_item must be above 0, not {evidence_per_item}.")


def validate_activities(spike_counts: ByTrial, observation_counts: ObservationCounts) -> None:
    """Raise `InputError` if a spike count is negative or exceeds its number of observations."""
    max_counts = observation_counts[..., None] * (1 + _ROUNDING_TOLERANCE)
    is_invalid = ((spike_counts < 0) | (spike_counts > max_counts)).any((1, 2))
    if is_invalid.any():
        raise InputError(
            f"trial {is_invalid.argmax()}: exact inference needs activities from 0 to 1, "
            "so each of activity_sums must lie between 0 and its item count."
        )


def _filter_by_merging(
    learner: Exact,
    spike_counts: ByTrial,
    observation_counts: ObservationCounts,
    parameters: Mapping[str, float],
    tolerance: float,
) -> _FilterOutput:
    validate_activities(spike_counts, observation_counts)
    statistics = build_padded_statistics(spike_counts, observation_counts)
    learner, result = filter_within_tolerance(tolerance, learner, statistics, parameters)
    rates, variances, log_predictive = (np.array(values)[: len(spike_counts)] for values in result)
    return _FilterOutput(rates, variances, log_predictive, learner.components)


def _filter_bernoulli_stream(
    spike_counts: ByTrial,
    observation_counts: ObservationCounts,
    parameters: Mapping[str, float],
    tolerance: float,
) -> _FilterOutput | None:
    """Return None unless every trial is a single 0 or 1, in one channel and always of the same class."""
    observed_class = int(observation_counts[0, 1] > 0)
    other_class = 1 - observed_class
    if spike_counts.shape[2] > 1:
        return None
    if (observation_counts[:, observed_class] != 1).any() or observation_counts[:, other_class].any():
        return None
    is_spike = spike_counts[:, observed_class, 0] == 1
    if np.count_nonzero(spike_counts != 0) != np.count_nonzero(is_spike):
        return None

    alpha_by_class = parameters["theta"], parameters["phi"]
    alpha = alpha_by_class[observed_class]
    beta = alpha_by_class[other_class]
    result = filter_in_window(is_spike, alpha, beta, parameters["change_probability"], tolerance)
    if result is None:
        return None
    rates, variances = np.empty((2, *spike_counts.shape))
    rates[:, observed_class, 0] = result.means
    variances[:, observed_class, 0] = result.variances
    # The other class keeps its prior, Beta(beta, alpha).
    rates[:, other_class, 0] = beta / (alpha + beta)
    variances[:, other_class, 0] = alpha * beta / (alpha + beta) ** 2 / (alpha + beta + 1)
    # The mean after a spike and 1 - mean after a failure, several times faster than np.where.
    predictive = np.abs(result.means - ~is_spike)
    return _FilterOutput(rates, variances, np.log(predictive)[:, None], result.window)
