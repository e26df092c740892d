"""A faster exact filter for one stream of zeros and ones, in which old runs provably do not matter.

A run with no change in the last K trials gives them at most the likelihood of their best-fitting rate. All
such runs together therefore weigh at most the run of exactly K trials, divided by lambda, times that rate's
likelihood over its marginal likelihood. While this bound is within the tolerance, a window of K runs
suffices.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import xlogy
from jaxtyping import Array, Bool, Float

from egs_ppl.equations.learning.beta_ratio import log_beta_ratio

_MAX_EXPONENT = 700


class WindowState(NamedTuple):
    trial: Array
    weights: Float[Array, " window+trials"]
    """Of the run that starts at each trial. The window moves along this array, so nothing is shifted."""
    means: Float[Array, " trials"]
    second_moments: Float[Array, " trials"]


def run_window_filter(
    window: int, spikes: Bool[Array, " trials"], alpha: Array, beta: Array, change_probability: Array
) -> WindowState:
    """Return the final state, with the first two moments of the rate before each trial."""
    trial_count = len(spikes)
    inverse_strength = 1 / (alpha + beta + jnp.arange(window, -1, -1))
    spike_totals = _accumulate_spikes(window, spikes)

    def step(state: WindowState) -> WindowState:
        trial = state.trial
        weights = jax.lax.dynamic_slice_in_dim(state.weights, trial, window)
        earlier_totals = jax.lax.dynamic_slice_in_dim(spike_totals, trial, window)
        counts = alpha + (spike_totals[trial + window - 1] - earlier_totals)
        spike_weights = weights * counts * inverse_strength[1:]
        terms = spike_weights, weights, spike_weights * (counts + 1) * inverse_strength[:-1]
        # One reduction computes all three sums.
        spike_total, total, square = jax.lax.reduce(
            terms, (0.0,) * 3, partial(jax.tree.map, jax.lax.add), (0,)
        )
        scale = (1 - change_probability) / jax.lax.select(spikes[trial], spike_total, total - spike_total)
        weights = scale * jax.lax.select(spikes[trial], spike_weights, weights - spike_weights)
        return WindowState(
            trial + 1,
            jax.lax.dynamic_update_slice_in_dim(state.weights, weights, trial, 0),
            jax.lax.dynamic_update_index_in_dim(state.means, spike_total / total, trial, 0),
            jax.lax.dynamic_update_index_in_dim(state.second_moments, square / total, trial, 0),
        )

    weights = jnp.concatenate([jnp.zeros(window - 1), jnp.ones(1), jnp.full(trial_count, change_probability)])
    initial = WindowState(jnp.uint32(0), weights, jnp.zeros(trial_count), jnp.zeros(trial_count))
    return jax.lax.while_loop(lambda state: state.trial < trial_count, step, initial)


def tabulate_max_ratios(window: int, alpha: Array, beta: Array) -> Float[Array, " window+1"]:
    """Return the maximum likelihood of a window over its marginal likelihood, for each number of spikes."""
    ones = jnp.arange(window + 1.0)
    zeros = ones[::-1]
    max_log_likelihood = xlogy(ones, ones / window) + xlogy(zeros, zeros / window)
    log_marginal = log_beta_ratio(jnp.full_like(ones, alpha), jnp.full_like(ones, beta), ones, zeros)
    return jnp.exp(jnp.minimum(max_log_likelihood - log_marginal, _MAX_EXPONENT))


def bound_dropped_weight(
    spikes: Bool[Array, " trials"], max_ratios: Float[Array, " window+1"], state: WindowState
) -> Float[Array, " trials"]:
    """Return lambda times an upper bound on the weight of the runs that leave the window on each trial."""
    window = len(max_ratios) - 1
    spike_totals = _accumulate_spikes(window, spikes)
    spikes_in_window = (spike_totals[window:] - spike_totals[: len(spikes)]).astype(int)
    return state.weights[: len(spikes)] * max_ratios[spikes_in_window]


def _accumulate_spikes(window: int, spikes: Bool[Array, " trials"]) -> Float[Array, " window+trials"]:
    return jnp.concatenate([jnp.zeros(window), jnp.cumsum(spikes, dtype=float)])
