"""Independence Metropolis with a Student t proposal, for a few coordinates and no gradient.

Proposals do not depend on the state, so the density of many of them is evaluated as one batch.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, PRNGKeyArray
from scipy.special import softmax
from scipy.stats import multivariate_t

from egs_ppl.mcmc.state import create_generator, split_on_host

_DEGREES_OF_FREEDOM = 4
_MAX_ROUND_COUNT = 40
_UNTEMPERED_ROUND_COUNT = 2
_POINTS_PER_ROUND = 192
_MIN_IMPORTANCE_ESS = 32
_TEMPERING_FACTOR = 0.7
_MIN_EXPONENT = 1e-12

type Points = Float[np.ndarray, "points dimension"]
type BatchLogDensity = Callable[[Points], Float[np.ndarray, " points"]]


class StudentProposal(NamedTuple):
    center: Float[np.ndarray, " dimension"]
    shape: Float[np.ndarray, "dimension dimension"]


class WeightedPoints(NamedTuple):
    """Points with their log importance weights. With one point per chain, it is the state of the chains."""

    points: Points
    log_weights: Float[np.ndarray, " points"]


def fit_proposal(
    key: PRNGKeyArray, log_density: BatchLogDensity, proposal: StudentProposal
) -> StudentProposal:
    """Refit `proposal` to the moments of importance samples, with weights tempered to an ESS of 32."""
    untempered_count = 0
    for round_key in split_on_host(key, _MAX_ROUND_COUNT):
        points, log_weights = _draw_weighted_points(round_key, log_density, proposal, _POINTS_PER_ROUND)
        exponent = 1.0
        weights = softmax(log_weights)
        while 1 / np.square(weights).sum() < _MIN_IMPORTANCE_ESS and exponent > _MIN_EXPONENT:
            exponent *= _TEMPERING_FACTOR
            weights = softmax(exponent * log_weights)
        proposal = StudentProposal(weights @ points, np.atleast_2d(np.cov(points.T, aweights=weights)))
        if exponent == 1:
            untempered_count += 1
        if untempered_count == _UNTEMPERED_ROUND_COUNT:
            break
    return proposal


def resample_initial_state(
    key: PRNGKeyArray, log_density: BatchLogDensity, proposal: StudentProposal, chain_count: int
) -> WeightedPoints:
    """Start the chains at an importance resample, so that they need no burn-in."""
    proposal_key, choice_key = split_on_host(key)
    points, log_weights = _draw_weighted_points(proposal_key, log_density, proposal, _POINTS_PER_ROUND)
    indices = create_generator(choice_key).choice(len(points), chain_count, p=softmax(log_weights))
    return WeightedPoints(points[indices], log_weights[indices])


def run_independence_chains(
    key: PRNGKeyArray,
    state: WeightedPoints,
    log_density: BatchLogDensity,
    proposal: StudentProposal,
    draw_count: int,
) -> tuple[WeightedPoints, Float[np.ndarray, "chains draws dimension"]]:
    """Advance all chains. A proposal is accepted with probability min(1, its weight / the current weight).

    Args:
        key: Determines the result.
        state: One point per chain, weighted under `proposal`.
        log_density: Is called once, on chains * `draw_count` points.
        proposal: Its tails should be heavier than the target's.
        draw_count: Per chain.

    Returns:
        The last state, and the draws.
    """
    chain_count = len(state.points)
    proposal_key, acceptance_key = split_on_host(key)
    proposals = _draw_weighted_points(proposal_key, log_density, proposal, draw_count * chain_count)
    proposed_points = proposals.points.reshape(draw_count, chain_count, -1)
    proposed_weights = proposals.log_weights.reshape(draw_count, chain_count)
    log_uniforms = -create_generator(acceptance_key).exponential(size=proposed_weights.shape)
    draws = []
    for points, log_weights, log_uniform in zip(proposed_points, proposed_weights, log_uniforms, strict=True):
        is_accepted = log_uniform < log_weights - state.log_weights
        state = WeightedPoints(
            np.where(is_accepted[:, None], points, state.points),
            np.where(is_accepted, log_weights, state.log_weights),
        )
        draws.append(state.points)
    return state, np.stack(draws, axis=1)


def _draw_weighted_points(
    key: PRNGKeyArray, log_density: BatchLogDensity, proposal: StudentProposal, count: int
) -> WeightedPoints:
    """A density that overflows, far in the proposal's tails, gets the weight 0."""
    distribution = multivariate_t(*proposal, df=_DEGREES_OF_FREEDOM, seed=create_generator(key))
    points = distribution.rvs(count).reshape(count, -1)
    log_weights = log_density(points) - distribution.logpdf(points)
    return WeightedPoints(points, np.where(np.isfinite(log_weights), log_weights, -np.inf))
