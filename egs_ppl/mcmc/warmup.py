"""The schedule of warm-up: exploration, adaptation windows, and a last window for the step size."""

from dataclasses import replace

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from egs_ppl.mcmc.adaptation import adapt_preconditioner, adapt_trajectory_length, detect_finite
from egs_ppl.mcmc.batch import Draws
from egs_ppl.mcmc.chains import ChainRunner
from egs_ppl.mcmc.multimodality import detect_disagreement, enable_jumps, move_to_largest_modes
from egs_ppl.mcmc.preconditioner import create_preconditioner
from egs_ppl.mcmc.state import SamplerState, Tuning, create_generator, split_on_host
from egs_ppl.mcmc.target import Position
from egs_ppl.mcmc.trees import index_tree

_STATIONARY_ENERGY_SD = 1.5
"""In units of sqrt(dimension), which is the SD of the Hamiltonian of a Gaussian."""
_MAX_RESTART_COUNT = 3
"""Of the adaptation windows, after chains were moved to another mode."""


class InvalidStartError(Exception):
    """The density is zero, or its gradient is not finite, at the initial position of a chain."""


def initialize_chains(key: PRNGKeyArray, runner: ChainRunner, chain_count: int) -> SamplerState:
    """Draw dispersed initial positions.

    Raises:
        InvalidStartError: If the density or its gradient is not finite at one of them.
    """
    config = runner.config
    key, position_key = split_on_host(key)
    generator = create_generator(position_key)

    def disperse(center: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return center + config.initial_dispersion * scale * generator.uniform(
            -1, 1, (chain_count, *center.shape)
        )

    positions = jax.tree.map(disperse, runner.initialization.position, runner.initialization.scales)
    preconditioner = create_preconditioner(runner.initialization)
    if not detect_finite(runner.evaluate(preconditioner, positions)).all():
        raise InvalidStartError
    tuning = Tuning(preconditioner, config.initial_step_size, config.initial_trajectory_length)
    return SamplerState(key, positions, tuning)


def run_warmup(runner: ChainRunner, state: SamplerState, target_acceptance: float) -> SamplerState:
    """Tune chains that start at arbitrary positions."""
    return _run_adaptation(runner, _run_exploration(runner, state), target_acceptance)


def retune(runner: ChainRunner, state: SamplerState, draws: Draws, target_acceptance: float) -> SamplerState:
    """Tune the chains again with `draws` of shape (chains, draws, ...), which then count as warm-up."""
    disagreement = detect_disagreement(draws, runner.config.min_mode_distance)
    modes = state.tuning.modes
    if modes is not None or disagreement:
        if modes is not None and not state.has_joint_modes:
            # Jumps of single participants that are never accepted indicate modes that they enter together.
            is_stuck = disagreement.participants & (np.asarray(modes.mode_counts) > 1)
            state = replace(state, has_joint_modes=bool(is_stuck.any()))
        state = state.replace_tuning(modes=None)
        state, has_moved = move_to_largest_modes(runner, state, _select_base(draws), disagreement.population)
        if has_moved or modes is not None:
            return _run_adaptation(runner, state, target_acceptance)
    state, scale_changes = _adapt_to_window(runner, state, draws)
    state = adapt_trajectory_length(runner.config, state, draws, scale_changes)
    return _finish_warmup(runner, state, draws, target_acceptance)


def _run_exploration(runner: ChainRunner, state: SamplerState) -> SamplerState:
    """Move the chains to the typical set, with a preconditioner that follows the local curvature."""
    config = runner.config
    max_energy_sd = _STATIONARY_ENERGY_SD * np.sqrt(state.tuning.preconditioner.dimension)
    for window_count in range(1, config.max_exploration_window_count + 1):
        state, draws = runner.adapt(
            state,
            config.exploration_draw_count,
            config.exploration_acceptance,
            config.exploration_max_step_count,
        )
        energy_sd = draws.statistics["energy"].std()
        if window_count > 1:
            state, draws = _replace_stalled_chains(runner, state, draws)
        state = adapt_preconditioner(runner, state, draws, is_stationary=False)
        if window_count >= config.min_exploration_window_count and energy_sd < max_energy_sd:
            break
    return state


def _replace_stalled_chains(
    runner: ChainRunner, state: SamplerState, draws: Draws
) -> tuple[SamplerState, Draws]:
    """Copy the chain with the lowest energy over those that have stopped at a much higher one.

    A stalled chain would determine the tuning of all chains. Its position enters the next mode search, so its
    mass, not its density, decides whether the chains return there.
    """
    energies = np.asarray(draws.statistics["energy"])
    recent_decreases = energies[:, 0] - energies[:, -1]
    min_gap = state.tuning.preconditioner.dimension + runner.config.stalled_energy_margin
    source = int(energies[:, -1].argmin())
    is_stalled = energies[:, -1] - energies[source, -1] > np.maximum(recent_decreases, min_gap)
    if not is_stalled.any():
        return state, draws
    chains = np.flatnonzero(is_stalled).tolist()
    stalled = (*state.stalled_positions, *(index_tree(state.positions, chain) for chain in chains))
    sources = np.where(is_stalled, source, np.arange(state.chain_count))
    state = replace(state, positions=index_tree(state.positions, sources), stalled_positions=stalled)
    state = state.record_event("copied_chain", chains=chains, source=source, reason="stalled")
    return state, index_tree(draws, sources)


def _run_adaptation(runner: ChainRunner, state: SamplerState, target_acceptance: float) -> SamplerState:
    """Run windows of increasing length until the metric is stable. Restart them if chains change modes."""
    config = runner.config
    restart_count = 0
    window_count = 0
    while True:
        draw_count = config.adaptation_draw_counts[window_count]
        state, draws = runner.adapt(state, draw_count, target_acceptance, config.adaptation_max_step_count)
        window_count += 1
        disagreement = detect_disagreement(draws, config.min_mode_distance)
        if (disagreement or state.stalled_positions) and restart_count < _MAX_RESTART_COUNT:
            state, has_moved = move_to_largest_modes(
                runner, state, _select_base(draws), disagreement.population
            )
            if has_moved:
                state = _run_exploration(runner, state)
                restart_count += 1
                window_count = 0
                continue
        state, scale_changes = _adapt_to_window(runner, state, draws)
        if state.tuning.trajectory_length <= config.adaptation_max_step_count * state.tuning.step_size:
            state = adapt_trajectory_length(config, state, draws, scale_changes)
        is_stable = np.abs(np.log(scale_changes)).max() < np.log(config.scale_tolerance) and not disagreement
        is_last = window_count == len(config.adaptation_draw_counts)
        if is_last or (is_stable and window_count >= config.min_adaptation_window_count):
            return _finish_warmup(runner, state, draws, target_acceptance)


def _adapt_to_window(
    runner: ChainRunner, state: SamplerState, draws: Draws
) -> tuple[SamplerState, np.ndarray]:
    """Return the state with a new preconditioner, and the factor by which each population scale changed."""
    previous_scales = state.tuning.preconditioner.population_scales
    state = adapt_preconditioner(runner, state, draws, is_stationary=True)
    return state, state.tuning.preconditioner.population_scales / previous_scales


def _finish_warmup(
    runner: ChainRunner, state: SamplerState, draws: Draws, target_acceptance: float
) -> SamplerState:
    config = runner.config
    if state.mode_candidates or state.stalled_positions:
        state = enable_jumps(runner, state, _select_base(draws))
    state, draws = runner.adapt(state, config.step_size_draw_count, target_acceptance, config.max_step_count)
    return runner.prepare_sampling(adapt_trajectory_length(config, state, draws))


def _select_base(draws: Draws) -> Position:
    """Return the last position of the chain with the lowest mean energy. Masses are conditional on it."""
    energies = np.asarray(draws.statistics["energy"])
    chain = energies[:, energies.shape[1] // 4 :].mean(1).argmin()
    return index_tree(draws.position, (chain, -1))
