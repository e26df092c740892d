"""The distribution of the target's rank in any display, at a cost that grows as the root of the set size.

Given the target's priority, each kind has a binomial number of items ahead of it. Quadrature averages over
that priority. Ranks 1 and 2 are separate outcomes, because they shape the leading edge of the RT
distribution. The residual blurs later ranks, so a few overlapping groups represent them, each with its exact
mean and variance.
"""

from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from egs_ppl.core.displays import ByKind
from egs_ppl.core.search import OutcomeProbabilities, StepDistribution
from egs_ppl.core.special import clip_rounding_error, normal_cdf
from egs_ppl.equations.attention.saliency import Moments

type ByNode = Float[Array, "nodes trials"]
type ByTrial = Float[Array, " trials"]

_TARGET_RANGE = (-2.7, 3.0)
_DISTRACTOR_RANGE = 3.3
"""In SDs. Nodes lie only where the two ranges overlap."""

_NO_THRESHOLD = -8
_MIN_GROUP_PROBABILITY = 1e-5
"""A group with less probability is mostly rounding error, so its moments are shrunk."""


class Distractors(NamedTuple):
    """Each kind of distractor, on the scale where the target's priority is a standard Gaussian."""

    mean: Float[Array, "kinds trials"]
    inverse_sd: Float[Array, "kinds trials"]
    item_count: Float[Array, "kinds trials"]


class _CountsAhead(NamedTuple):
    """The distribution of the number K of distractors whose priority exceeds a given one."""

    none: ByNode
    """P(K = 0)"""
    one: ByNode
    more: ByNode
    excess: ByNode
    """E[max(K - 2, 0)]"""
    squared_excess: ByNode


def integrate_rank_distribution(
    priorities: Moments, counts: ByKind, threshold: ByTrial | None, max_set_size: int
) -> StepDistribution:
    """Return the distribution of the rank. The search stops below the priority `threshold`, if any."""
    distractors, limit = standardize_priorities(priorities, counts, threshold)
    nodes, weights, unrivalled = compute_nodes(distractors, limit, counts[0], max_set_size)
    ahead = _CountsAhead(*(weights * x for x in _count_ahead(nodes, distractors)))
    membership = jnp.asarray(_get_group_membership(len(nodes), max_set_size), counts.dtype)
    more, excess, squared_excess = (
        clip_rounding_error(jnp.dot(membership, x, precision="highest")) for x in ahead[2:]
    )
    zero = jnp.zeros_like(limit)
    found = jnp.vstack([ahead.none.sum(0) + unrivalled, ahead.one.sum(0), more])
    abandoned = None
    if threshold is not None:
        # Stopping takes one step, as finding the target does: the threshold acts as the target.
        above = _CountsAhead(*map(clip_rounding_error, _count_ahead(limit[None], distractors)))
        stop_probability = 1 - counts[0] * normal_cdf(-limit)
        abandoned = stop_probability * jnp.vstack([above.none, above.one, jnp.zeros_like(more), above.more])
        found = jnp.vstack([found, zero])
        more = jnp.vstack([more, above.more])
        excess = jnp.vstack([excess, above.excess])
        squared_excess = jnp.vstack([squared_excess, above.squared_excess])

    normalizer = 1 / (more + _MIN_GROUP_PROBABILITY)
    mean_excess = excess * normalizer
    steps = jnp.vstack([zero + 1, zero + 2, 3 + mean_excess])
    variance = jnp.vstack([zero, zero, clip_rounding_error(squared_excess * normalizer - mean_excess**2)])
    total = found if abandoned is None else found + abandoned
    return StepDistribution(steps, variance, OutcomeProbabilities(found, abandoned), (total * steps).sum(0))


def standardize_priorities(
    priorities: Moments, counts: ByKind, threshold: ByTrial | None
) -> tuple[Distractors, ByTrial]:
    """Return the distractors and the threshold in SDs of the target's priority from its mean."""
    mean, variance = priorities
    scale = jax.lax.rsqrt(variance[0])
    distractors = Distractors((mean[1:] - mean[0]) * scale, jnp.sqrt(variance[0] / variance[1:]), counts[1:])
    limit = jnp.full_like(scale, _NO_THRESHOLD) if threshold is None else (threshold - mean[0]) * scale
    return distractors, limit


def compute_nodes(
    distractors: Distractors, limit: ByTrial, target_count: ByTrial, max_set_size: int
) -> tuple[ByNode, ByNode, ByTrial]:
    """Apply the midpoint rule to the priority of a target that exceeds `limit`.

    Most Gauss-Hermite nodes would fall outside the overlap with the distractors. The rank given the target's
    priority narrows as 1 / sqrt(set size), which sets the number of nodes.

    Returns:
        The nodes, their probabilities, and the probability of a target above every distractor.
    """
    node_count = int(3 * max_set_size**0.5 + 1)
    lowest, highest = _TARGET_RANGE
    half_width = _DISTRACTOR_RANGE / distractors.inverse_sd
    is_shown = distractors.item_count > 0
    low = jnp.where(is_shown, distractors.mean - half_width, highest).min(0)
    high = jnp.where(is_shown, distractors.mean + half_width, lowest).max(0)
    low = jnp.minimum(jnp.maximum(jnp.maximum(low, lowest), limit), highest)
    high = jnp.maximum(jnp.minimum(high, highest), low)

    fractions = (np.arange(node_count)[:, None] + 0.5).astype(limit.dtype) / node_count
    nodes = low + (high - low) * fractions
    density = jnp.exp(-(nodes**2) / 2)
    below_limit, below_low, below_high = (
        target_count * normal_cdf(jnp.maximum(edge, limit)) for edge in (limit, low, high)
    )
    weights = density * ((below_high - below_low) / density.sum(0))
    # The first node also represents the targets between the limit and the overlap.
    weights += (fractions == fractions[0]) * (below_low - below_limit)
    return nodes, weights, target_count - below_high


def _count_ahead(nodes: ByNode, distractors: Distractors) -> _CountsAhead:
    kind_mean, inverse_sd, count = (values[:, None] for values in distractors)
    probability = (1 - 1e-6) * normal_cdf((kind_mean - nodes) * inverse_sd)
    mean = (count * probability).sum(0)
    variance = (count * probability * (1 - probability)).sum(0)
    none = jnp.exp((count * jnp.log(1 - probability)).sum(0))
    one = none * (count * probability / (1 - probability)).sum(0)
    excess = mean - 2 + 2 * none + one
    squared_excess = variance + (mean - 2) ** 2 - 4 * none - one
    return _CountsAhead(none, one, 1 - none - one, excess, squared_excess)


@cache
def _get_group_membership(node_count: int, max_set_size: int) -> Float[np.ndarray, "groups nodes"]:
    """Each node is divided between the two nearest groups. The highest nodes have few items ahead anyway."""
    group_count = round(max_set_size**0.5)
    centres = np.linspace(0.12, 0.66, group_count)
    fractions = (np.arange(node_count) + 0.5) / node_count
    return np.array([np.interp(fractions, centres, row) for row in np.eye(group_count)])
