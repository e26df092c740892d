"""The accumulator: items share one resource in proportion to exp(g s), and search ends when one has it all.

The target's share p grows at a constant proportional rate, so it reaches 1 after -log p time constants:

    steps = logsumexp(g s) - g s_target = softplus(log sum_distractors exp(g s) - g s_target)
"""

from functools import reduce
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import logsumexp
from jaxtyping import Array

from egs_ppl.core.displays import ByKind
from egs_ppl.core.parameter import POSITIVE, SHARED, Parameter, Parameters
from egs_ppl.core.search import OutcomeProbabilities, StepDistribution
from egs_ppl.core.special import normal_cdf
from egs_ppl.equations.attention.saliency import Moments
from egs_ppl.equations.attention.selection import SelectionRule

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(3)
_MIN_COUNT = 1e-20
"""Replaces an empty sum, whose logarithm would make the gradient NaN."""


class Accumulator(SelectionRule):
    """steps = -log of the target's share. Where no feature guides, the data cannot identify g, which is 1."""

    parameters: ClassVar[dict[str, Parameter]] = {
        "accumulator_gain": Parameter(
            "g: an item's share is proportional to exp(g s)", "", POSITIVE, 1, "LogNormal(0, 0.7)", SHARED
        )
    }
    inspects_items = False

    def compute_step_distribution(
        self, priorities: Moments, counts: ByKind, threshold: Array | None, _: int, parameters: Parameters
    ) -> StepDistribution:
        """Return one outcome for finding the target and one for stopping, both without variance.

        Independent items would overstate the variance: in a sparse display, a neighbour raises the contrast
        of target and distractor alike.
        """
        find_steps = self.compute_mean_steps(priorities, counts, parameters)
        if threshold is None:
            steps = find_steps[None]
            probabilities = OutcomeProbabilities(jnp.ones_like(steps), None)
            return StepDistribution(steps, jnp.zeros_like(steps), probabilities, find_steps)
        mean, variance = priorities
        at_threshold = Moments(jnp.vstack([threshold, mean[1:]]), jnp.vstack([0 * threshold, variance[1:]]))
        stop_steps = self.compute_mean_steps(at_threshold, counts, parameters)
        found = counts[0] * normal_cdf((mean[0] - threshold) * jax.lax.rsqrt(variance[0]))
        return StepDistribution(
            steps=jnp.stack([find_steps, stop_steps]),
            variance=jnp.zeros((2, 1), mean.dtype),
            probabilities=OutcomeProbabilities(
                jnp.stack([found, 0 * found]), jnp.stack([0 * found, 1 - found])
            ),
            mean=found * find_steps + (1 - found) * stop_steps,
        )

    def compute_mean_steps(self, priorities: Moments, counts: ByKind, parameters: Parameters) -> Array:
        """Approximate the distractors' sum of lognormals by the lognormal with its mean and variance.

        The argument of the softplus is then Gaussian, and Gauss-Hermite quadrature averages over it.
        """
        gain = parameters.get("accumulator_gain", 1.0)
        mean, variance = priorities
        is_shown = counts[1:] > 0
        log_count = jnp.log(counts[1:] + _MIN_COUNT)
        item_variance = gain**2 * variance[1:]
        log_item_mean = jnp.where(is_shown, gain * (mean[1:] - mean[0]) + item_variance / 2, 0)
        log_excess = jnp.where(is_shown, item_variance + jnp.log(-jnp.expm1(-item_variance - 1e-12)), 0)
        log_sum_mean = reduce(jnp.logaddexp, jnp.unstack(log_count + log_item_mean))
        log_sum_variance = reduce(jnp.logaddexp, jnp.unstack(log_count + 2 * log_item_mean + log_excess))

        sum_variance = jnp.where(
            counts[1:].sum(0) > 0, jax.nn.softplus(log_sum_variance - 2 * log_sum_mean), 0
        )
        centre = log_sum_mean - sum_variance / 2
        sd = jnp.sqrt(sum_variance + gain**2 * variance[0] + 1e-12)
        nodes = jnp.asarray(_NODES[:, None], mean.dtype)
        weights = jnp.asarray(_WEIGHTS[:, None] / _WEIGHTS.sum(), mean.dtype)
        return (weights * jax.nn.softplus(centre + nodes * sd)).sum(0)

    def count_steps(self, priority: Array, is_shown: Array, parameters: Parameters) -> Array:
        lead = parameters["accumulator_gain"] * (priority - priority[:1])
        return logsumexp(jnp.where(is_shown.at[0].set(True), lead, -jnp.inf), axis=0)
