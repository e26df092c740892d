"""A cheap, smooth surrogate of the exact learner, whose gradient a sampler can follow and then correct.

The exact filter runs once, at anchor parameters. Its merges and its counts above the prior are then kept as
data. At other parameters only the weights need a recurrence, which runs many sessions in parallel.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from egs_ppl.core.parameter import Parameters
from egs_ppl.equations.learning import mixture
from egs_ppl.equations.learning.base import Rates, TrialStatistics
from egs_ppl.equations.learning.beta_ratio import log_beta_ratio
from egs_ppl.equations.learning.exact import Exact

_MIN_RELATIVE_LIKELIHOOD = 1e-12
"""Keeps the sum of the weights above zero."""

type Weights = Float[Array, "processes components *sessions"]


class SurrogateFilter(NamedTuple):
    """Each component's counts above the prior before a trial, and the pair that is merged after it."""

    spike_counts: Float[Array, "cells processes components trials"]
    failure_counts: Float[Array, "cells processes components trials"]
    merge_index: Int[Array, "processes trials"]


def build_surrogate(learner: Exact, trials: TrialStatistics, anchor: Parameters) -> SurrogateFilter:
    """Run the filter at the parameters `anchor`, with as many components as `learner` has."""

    def step(state: mixture.Mixture, trial: TrialStatistics, parameters: Parameters) -> tuple:
        pairs, _ = learner.update_without_merging(state, trial, parameters)
        merge_index = mixture.find_min_cost_merge(pairs)
        alpha, beta = learner.get_prior(trial, parameters)
        excess = state.alpha - alpha[..., None], state.beta - beta[..., None]
        return mixture.merge_pair(pairs, merge_index), (excess, merge_index)

    excess, merge_index = learner.scan_trials(step, trials, anchor)
    spike_counts, failure_counts = (jnp.maximum(counts, 0).transpose(2, 1, 3, 0) for counts in excess)
    return SurrogateFilter(spike_counts, failure_counts, merge_index.T)


def advance_surrogate(
    learner: Exact,
    weights: Weights,
    surrogate: SurrogateFilter,
    trial: TrialStatistics,
    parameters: Parameters,
) -> tuple[Weights, Rates]:
    """Advance by one trial of each session. The last axis of every argument is the sessions.

    Returns:
        The weights after the trial, and the rates before it.
    """
    component = jax.lax.broadcasted_iota(surrogate.merge_index.dtype, weights.shape, 1)
    weights = jnp.where(trial.starts_session, component == 0, weights)
    prior_alpha, prior_beta = (x.swapaxes(0, 1)[:, :, None] for x in learner.get_prior(trial, parameters))
    spikes, failures = (x.swapaxes(0, 1)[:, :, None] for x in learner.get_counts(trial))
    alpha = prior_alpha + surrogate.spike_counts
    beta = prior_beta + surrogate.failure_counts
    rates = (weights * alpha / (alpha + beta)).sum(2)

    log_likelihood = log_beta_ratio(alpha, beta, spikes, failures).sum(0)
    maximum = jax.lax.stop_gradient(log_likelihood).max(1, keepdims=True)
    joint = weights * (jnp.exp(log_likelihood - maximum) + _MIN_RELATIVE_LIKELIHOOD)
    change_probability = jnp.broadcast_to(parameters["change_probability"], maximum.shape)
    older = joint * ((1 - change_probability) / joint.sum(1, keepdims=True))
    newer = jnp.concatenate([change_probability, older[:, :-1]], axis=1)
    merge_index = surrogate.merge_index[:, None]
    merged = jnp.where(component <= merge_index, newer, 0) + jnp.where(component >= merge_index, older, 0)
    return merged, learner.group_by_class(rates.swapaxes(0, 1))
