"""The talk's selection rule: items are inspected in order of priority, and the best rank is 1.

A rank is a step function of the parameters, so the likelihood uses its distribution when each item's priority
is an independent Gaussian.
"""

from functools import cache
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float
from scipy import stats

from egs_ppl.core.displays import ByKind
from egs_ppl.core.parameter import NARROW, POSITIVE, Parameter, Parameters
from egs_ppl.core.search import OutcomeProbabilities, StepDistribution
from egs_ppl.core.special import normal_cdf
from egs_ppl.equations.attention.rank_quadrature import integrate_rank_distribution
from egs_ppl.equations.attention.saliency import Moments
from egs_ppl.equations.attention.selection import SelectionRule

MAX_ENUMERATED_RANK = 6
"""Up to this set size, an outcome for each rank costs less than quadrature."""

_TIE_TOLERANCE = 1e-5
"""Rounding in float32 depends on which channels fired, so it would break ties in favour of one feature."""


class RankRule(SelectionRule):
    """steps = the rank of the target's priority"""

    parameters: ClassVar[dict[str, Parameter]] = {
        "priority_noise": Parameter(
            "SD of the noise added to saliency", "", POSITIVE, 0.2, "LogNormal(-0.7, 1)", NARROW
        )
    }
    inspects_items = True

    def compute_step_distribution(
        self, priorities: Moments, counts: ByKind, threshold: Array | None, max_set_size: int, _: Parameters
    ) -> StepDistribution:
        if len(counts) > 2 or threshold is not None or max_set_size > MAX_ENUMERATED_RANK:
            return integrate_rank_distribution(priorities, counts, threshold, max_set_size)
        ranks = jnp.arange(1, max_set_size + 1, dtype=counts.dtype)[:, None]
        probabilities = OutcomeProbabilities(_enumerate_ranks(priorities, counts, max_set_size), None)
        mean = compute_expected_rank(priorities, counts)
        return StepDistribution(ranks, jnp.zeros_like(ranks), probabilities, mean)

    def compute_mean_steps(self, priorities: Moments, counts: ByKind, _: Parameters) -> Array:
        return compute_expected_rank(priorities, counts)

    def count_steps(self, priority: Array, is_shown: Array, _: Parameters) -> Array:
        return 1 + mark_inspected(priority, is_shown).sum(0)


def compute_expected_rank(priorities: Moments, counts: ByKind) -> Float[Array, " trials"]:
    """E[rank] = 1 + sum_k n_k Phi((m_k - m_0) / sqrt(v_k + v_0)), over the kinds k of distractor."""
    mean, variance = priorities
    lead = (mean[1:] - mean[:1]) * jax.lax.rsqrt(variance[1:] + variance[:1])
    return 1 + (counts[1:] * normal_cdf(lead)).sum(0)


def mark_inspected(
    priority: Float[Array, "items *trials"], is_shown: Bool[Array, "items *trials"]
) -> Float[Array, "items *trials"]:
    """Return 1 for each distractor that precedes item 0. Spike counts can tie, and a tie counts as a half."""
    lead = priority - priority[:1]
    precedence = jnp.where(jnp.abs(lead) <= _TIE_TOLERANCE, 0.5, (jnp.sign(lead) + 1) / 2)
    return jnp.where(is_shown, precedence, 0).at[0].set(0)


def _enumerate_ranks(priorities: Moments, counts: ByKind, rank_count: int) -> Float[Array, "ranks trials"]:
    """With one kind of distractor, P(rank > r) = P(the r-th best distractor exceeds the target).

    That margin is nearly Gaussian. A Cornish-Fisher term corrects its skew, so no quadrature is needed.
    """
    target_mean, distractor_mean = jnp.unstack(priorities.mean)
    target_variance, distractor_variance = jnp.unstack(priorities.variance)
    one = jnp.ones_like(counts[:1])
    if rank_count == 1:
        return one

    table = jnp.asarray(_tabulate_order_statistics(rank_count - 1), counts.dtype)
    first, second, third = table.at[..., counts[1].astype(jnp.int32)].get(mode="promise_in_bounds")
    sd = jnp.sqrt(distractor_variance)
    inverse_sd = jax.lax.rsqrt(second * distractor_variance + target_variance)
    z = (distractor_mean + first * sd - target_mean) * inverse_sd
    skew = third * (sd * inverse_sd) ** 3
    corrected_z = z + skew / 6 * (z**2 - 1) + skew**2 * z**3 / 27
    is_possible = jnp.arange(rank_count - 1, dtype=counts.dtype)[:, None] < counts[1]
    survival = jnp.where(is_possible, normal_cdf(corrected_z), 0)
    return jnp.maximum(jnp.concatenate([one, survival]) - jnp.concatenate([survival, 0 * one]), 0)


@cache
def _tabulate_order_statistics(max_count: int) -> Float[np.ndarray, "3 ranks counts"]:
    """The mean, variance and third cumulant of the r-th largest of n standard Gaussians, at [:, r - 1, n]."""
    table = np.zeros((3, max_count, max_count + 1))
    x = np.linspace(-7, 7, 561)[:, None]
    for n in range(1, max_count + 1):
        density = stats.binom.pmf(np.arange(n), n - 1, stats.norm.sf(x)) * stats.norm.pdf(x)
        density /= density.sum(0)
        mean = (density * x).sum(0)
        table[:, :n, n] = mean, (density * (x - mean) ** 2).sum(0), (density * (x - mean) ** 3).sum(0)
    return table
