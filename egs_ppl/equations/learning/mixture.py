"""A mixture of Betas with a fixed number of components, the most recent change first, and its filter steps.

A cell is one rate. The cells of a process change together, and processes change independently.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from egs_ppl.equations.learning.beta_ratio import log_beta_ratio

type ByCell = Float[Array, "processes cells"]
type ByProcess = Float[Array, " processes"]
type ByComponent = Float[Array, "processes cells components"]


class Mixture(NamedTuple):
    """A component stands for one time of the last change, or for several adjacent times that were merged."""

    weights: Float[Array, "processes 1 components"]
    alpha: ByComponent
    beta: ByComponent


class AdjacentPairs(NamedTuple):
    """A mixture with one extra component, as two views: all but its last component, and all but its first."""

    newer: Mixture
    older: Mixture


def initialize_mixture(alpha: ByCell, beta: ByCell, component_count: int) -> Mixture:
    """Return Beta(alpha, beta), with all the weight on the first component."""
    alpha = jnp.repeat(alpha[..., None], component_count, axis=-1)
    beta = jnp.repeat(beta[..., None], component_count, axis=-1)
    weights = jnp.broadcast_to(jnp.eye(1, component_count, dtype=alpha.dtype), alpha[:, :1].shape)
    return Mixture(weights, alpha, beta)


def compute_mean(mixture: Mixture) -> ByCell:
    """E[rho] = sum_k w_k alpha_k / (alpha_k + beta_k)"""
    weights, alpha, beta = mixture
    return (weights * alpha / (alpha + beta)).sum(-1)


def compute_variance(mixture: Mixture) -> ByCell:
    """Var[rho], by the law of total variance."""
    means, variances = _compute_moments(mixture)
    deviations = means - compute_mean(mixture)[..., None]
    return (mixture.weights * (variances + deviations**2)).sum(-1)


def condition_on_counts(
    mixture: Mixture, spike_counts: ByCell, failure_counts: ByCell
) -> tuple[Mixture, ByProcess]:
    """Apply Bayes' rule: w_k <- w_k prod B(alpha + spikes, beta + failures) / B(alpha, beta), normalised.

    Returns:
        The posterior mixture, and the log probability of the counts under `mixture`.
    """
    weights, alpha, beta = mixture
    spikes = spike_counts[..., None]
    failures = failure_counts[..., None]
    log_likelihood = log_beta_ratio(alpha, beta, spikes, failures).sum(1, keepdims=True)
    # The logarithm of an empty component would make the gradient NaN, even under a mask.
    has_weight = weights > _get_negligible_weight(weights)
    log_joint = jnp.where(has_weight, jnp.log(jnp.where(has_weight, weights, 1)) + log_likelihood, -jnp.inf)
    maximum = jax.lax.stop_gradient(log_joint).max(-1, keepdims=True)
    joint = jnp.exp(log_joint - maximum)
    total = joint.sum(-1, keepdims=True)
    return Mixture(joint / total, alpha + spikes, beta + failures), (maximum + jnp.log(total))[:, 0, 0]


def predict_change(
    mixture: Mixture, alpha: ByCell, beta: ByCell, probability: Float[Array, ""]
) -> AdjacentPairs:
    """Scale the weights by 1 - `probability`, and add Beta(alpha, beta) with the weight `probability`."""
    probability = jnp.full_like(mixture.weights[..., :1], probability)
    older = mixture._replace(weights=(1 - probability) * mixture.weights)
    prior = Mixture(probability, alpha[..., None], beta[..., None])
    newer = jax.tree.map(lambda first, rest: jnp.concatenate([first, rest[..., :-1]], -1), prior, older)
    return AdjacentPairs(newer, older)


def find_min_cost_merge(pairs: AdjacentPairs) -> Int[Array, " processes"]:
    """Return the pair with the least cost: their distance times the square root of the smaller weight.

    The weight itself would give the current error. Its root preserves light components, which may recover.
    """
    newer, older = jax.lax.stop_gradient(pairs)
    newer_mean, newer_variance = _compute_moments(newer)
    older_mean, older_variance = _compute_moments(older)
    precision = 1 / (newer_variance + older_variance)
    distance = (newer_mean - older_mean) ** 2 * precision + (
        (newer_variance - older_variance) * precision
    ) ** 2
    cost = jnp.sqrt(jnp.minimum(newer.weights, older.weights)[:, 0]) * distance.sum(1)
    return _find_minimum_index(cost)


def merge_pair(pairs: AdjacentPairs, pair_index: Int[Array, " processes"]) -> Mixture:
    """Replace one pair of each process by a single Beta a cell, with the pair's mean and variance."""
    index = pair_index[:, None, None]
    selected = jax.tree.map(lambda x: jnp.take_along_axis(x, index, -1, mode="promise_in_bounds"), pairs)
    merged = _match_moments(*selected)
    offset = jax.lax.broadcasted_iota(index.dtype, pairs.older.weights.shape, 2) - index

    def select(newer: Array, older: Array, merged: Array) -> Array:
        return jnp.where(offset < 0, newer, jnp.where(offset > 0, older, merged))

    return jax.tree.map(select, *pairs, merged)


def _match_moments(newer: Mixture, older: Mixture) -> Mixture:
    weights = newer.weights + older.weights
    has_weight = weights > _get_negligible_weight(weights)
    divisor = jnp.where(has_weight, weights, 1)
    newer_share = jnp.where(has_weight, newer.weights / divisor, 0.5)
    older_share = jnp.where(has_weight, older.weights / divisor, 0.5)

    def average(newer_value: Array, older_value: Array) -> Array:
        return newer_share * newer_value + older_share * older_value

    newer_total = newer.alpha + newer.beta
    older_total = older.alpha + older.beta
    newer_mean, newer_variance = _compute_moments(newer)
    older_mean, older_variance = _compute_moments(older)
    between_variance = newer_share * older_share * (newer_mean - older_mean) ** 2
    variance = average(newer_variance, older_variance) + between_variance
    # alpha + beta = E[rho (1 - rho)] / Var[rho]. Unlike the usual formula, this has no cancellation.
    total = average(newer_variance * newer_total, older_variance * older_total) / variance
    alpha = total * average(newer_mean, older_mean)
    return Mixture(weights, alpha, total * average(newer.beta / newer_total, older.beta / older_total))


def _compute_moments(mixture: Mixture) -> tuple[ByComponent, ByComponent]:
    _, alpha, beta = mixture
    total = alpha + beta
    return alpha / total, alpha * beta / (total * total * (total + 1))


def _find_minimum_index(values: Float[Array, "processes components"]) -> Int[Array, " processes"]:
    """An argmin in one reduction: positive floats order as their bits do, whose lowest hold the index."""
    bits = jax.lax.bitcast_convert_type(values, f"int{jnp.finfo(values.dtype).bits}")
    mask = (1 << (values.shape[-1] - 1).bit_length()) - 1
    keys = bits & ~mask | jax.lax.broadcasted_iota(bits.dtype, bits.shape, 1)
    return (keys.min(-1) & mask).astype(jnp.int32)


def _get_negligible_weight(weights: Array) -> float:
    """The weight whose square underflows, as it would in the derivative of a quotient."""
    return float(jnp.finfo(weights.dtype).tiny) ** 0.5
