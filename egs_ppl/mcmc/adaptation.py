"""Fit the preconditioner and the trajectory length to a window of draws."""

from collections.abc import Callable
from functools import partial
from math import ceil

import jax
import numpy as np
from arviz_stats.base import array_stats
from jaxtyping import Bool, Float

from egs_ppl.mcmc.batch import Draws
from egs_ppl.mcmc.chains import ChainRunner
from egs_ppl.mcmc.config import SamplerConfig
from egs_ppl.mcmc.estimators import GradientSample, estimate_metric, estimate_participant_likelihoods
from egs_ppl.mcmc.preconditioner import Preconditioner
from egs_ppl.mcmc.state import SamplerState, create_generator
from egs_ppl.mcmc.trees import concatenate_trees, index_tree, pool_chains

_ESS_ALLOWANCE = 10
"""Added to the minimum ESS, because the minimum of many noisy estimates is biased low."""
_LENGTH_FACTOR_LIMITS = (0.8, 1.6)
_ROUND_TRIP_TOLERANCE = 1e-4


def adapt_preconditioner(
    runner: ChainRunner, state: SamplerState, draws: Draws, is_stationary: bool
) -> SamplerState:
    """Update the participants' likelihoods and then the metric, which depends on them.

    Args:
        runner: Evaluates the gradient at probes around the chains' positions.
        state: Without mode jumps.
        draws: Shape (chains, draws, ...), made with the state's preconditioner.
        is_stationary: Whether `draws` are from the typical set. If not, slopes come from the probes alone.
    """
    draw_count = draws.log_acceptance_ratio.shape[1]
    if is_stationary:
        draws = index_tree(draws, np.s_[:, :: ceil(draw_count / runner.config.max_adaptation_sample_count)])
    else:
        draws = index_tree(draws, np.s_[:, draw_count // 2 :])
    runner.prepare_adaptation(draws)

    is_coupled = runner.initialization.is_coupled
    coordinate_count = draws.position.participant.shape[-1]
    if coordinate_count:
        pooled = pool_chains(draws.sample)
        state, differences = _probe_gradient(
            runner, state, np.append(is_coupled, np.ones(coordinate_count, bool))
        )
        if is_stationary:
            centered = jax.tree.map(lambda values: values - values.mean(0), pooled)
            differences = concatenate_trees([differences, centered])
        estimate = partial(
            estimate_participant_likelihoods,
            draws=pooled,
            differences=differences,
            is_coupled=is_coupled,
            is_stationary=is_stationary,
        )
        state = _update_preconditioner(runner, state, estimate)

    sample = None
    if is_stationary:
        # The gradient in standard population coordinates has changed with the participants' likelihoods.
        def reevaluate(chain: int) -> GradientSample:
            return runner.evaluate(state.tuning.preconditioner, index_tree(draws.position, chain)).sample

        sample = concatenate_trees(runner.map_in_threads(reevaluate, range(state.chain_count)))
    is_population_axis = np.arange(len(is_coupled) + coordinate_count) < len(is_coupled)
    state, differences = _probe_gradient(runner, state, is_population_axis)
    return _update_preconditioner(
        runner, state, partial(estimate_metric, differences=differences, draws=sample)
    )


def adapt_trajectory_length(
    config: SamplerConfig,
    state: SamplerState,
    draws: Draws,
    scale_changes: Float[np.ndarray, " population"] | float = 1.0,
) -> SamplerState:
    """Scale the trajectory length by sqrt(target ESS per draw / ESS per draw of the slowest coordinate).

    While it is low, the ESS grows with the square of the length, and of the coordinate's scale in the metric.
    Only population coordinates count. NUTS would turn with the many fast participant coordinates instead.

    Args:
        config: Holds the target and the limits of the length.
        state: Its tuning made `draws`, apart from `scale_changes`.
        draws: Shape (chains, draws, ...).
        scale_changes: The factor by which the metric has changed each population scale since `draws`.
    """
    population = np.asarray(draws.position.population)
    with np.errstate(invalid="ignore", divide="ignore"):
        ess = np.nan_to_num(array_stats.ess(population, chain_axis=0, draw_axis=1, method="mean"))
    ess_per_draw = ((ess * scale_changes**2).min() + _ESS_ALLOWANCE) / population[..., 0].size
    factor = np.clip(np.sqrt(config.target_ess_per_draw / ess_per_draw), *_LENGTH_FACTOR_LIMITS)
    length = factor * state.tuning.trajectory_length
    length = np.clip(length, config.min_trajectory_length, config.max_trajectory_length)
    return state.replace_tuning(trajectory_length=float(length))


def detect_finite(draws: Draws) -> Bool[np.ndarray, " *batch"]:
    """Whether the density is positive and its gradient finite."""
    has_finite_gradient = np.isfinite(np.asarray(draws.state.gradient)).all(-1)
    return np.isfinite(np.asarray(draws.state.potential_energy)) & has_finite_gradient


def _probe_gradient(
    runner: ChainRunner, state: SamplerState, is_probed: Bool[np.ndarray, " axes"]
) -> tuple[SamplerState, GradientSample]:
    """Return finite differences along some axes from each chain's position, pooled over chains.

    The axes are the population coordinates and then the coordinates of a participant. Given the population,
    participants are nearly independent, so one probe serves the same axis of all of them.
    """
    _, participant_count, coordinate_count = state.positions.participant.shape
    axes = np.eye(len(is_probed))[is_probed]
    population, participant = np.split(axes, [len(is_probed) - coordinate_count], axis=1)
    directions = np.hstack([population, np.tile(participant, participant_count)])
    directions = np.vstack([np.zeros(directions.shape[1]), directions])
    state, key = state.split_key()
    signs = create_generator(key).choice([-1, 1], (state.chain_count, *directions.shape))

    def probe(chain: int) -> GradientSample:
        offsets = runner.config.probe_distance * signs[chain] * directions
        draws = runner.evaluate_around(
            state.tuning.preconditioner, index_tree(state.positions, chain), offsets
        )
        is_finite = detect_finite(draws)[1:]
        return jax.tree.map(lambda values: values[1:][is_finite] - values[0], draws.sample)

    return state, concatenate_trees(runner.map_in_threads(probe, range(state.chain_count)))


def _update_preconditioner(
    runner: ChainRunner, state: SamplerState, estimate: Callable[[Preconditioner], Preconditioner]
) -> SamplerState:
    """Keep the old preconditioner if the estimate fails, or is too ill-conditioned to be inverted."""
    try:
        with np.errstate(all="ignore"):
            preconditioner = estimate(state.tuning.preconditioner)
    except np.linalg.LinAlgError:
        return state.record_event("skipped_metric_update")
    if all(np.isfinite(np.asarray(part)).all() for part in preconditioner):
        draws = runner.evaluate(preconditioner, state.positions)
        is_restored = all(
            np.allclose(after, before, rtol=_ROUND_TRIP_TOLERANCE, atol=_ROUND_TRIP_TOLERANCE)
            for after, before in zip(draws.position, state.positions, strict=True)
        )
        if is_restored and detect_finite(draws).all():
            return state.replace_tuning(preconditioner=preconditioner)
    return state.record_event("skipped_metric_update")
