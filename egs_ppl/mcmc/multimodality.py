"""What warm-up does when chains are in different modes.

Chains share one tuning, so they are first moved to the mode with the most mass, and the other modes are kept
as candidates. After adaptation, the candidates are approximated again, the chains are distributed over them,
and the jump kernel is enabled. Kept draws therefore weight the modes by Metropolis tests alone.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from egs_ppl.mcmc.batch import Draws
from egs_ppl.mcmc.chains import ChainRunner
from egs_ppl.mcmc.local_modes import BlockObjective
from egs_ppl.mcmc.mode_jump import ModeMaps
from egs_ppl.mcmc.mode_search import (
    MAX_MODE_COUNT,
    ModesByBlock,
    compute_mass_shares,
    describe_modes,
    drop_minor_modes,
    fill_ranks,
    find_modes,
)
from egs_ppl.mcmc.state import SamplerState
from egs_ppl.mcmc.target import Position
from egs_ppl.mcmc.trees import index_tree, stack_trees


class Disagreement(NamedTuple):
    """Whether the means of two chains are distant in some coordinate, relative to the SD within them."""

    population: bool
    participants: Bool[np.ndarray, " participants"]

    def __bool__(self) -> bool:
        return self.population or bool(self.participants.any())


def detect_disagreement(draws: Draws, min_distance: float) -> Disagreement:
    """Compare the last three quarters of the chains in `draws`, which has shape (chains, draws, ...)."""

    def detect(values: np.ndarray) -> np.ndarray:
        recent = values[:, values.shape[1] // 4 :]
        means = recent.mean(1)
        variances = recent.var(1)
        pair_variances = (variances + variances[:, None]) / 2
        return (np.square(means - means[:, None]) > min_distance**2 * pair_variances).any(axis=(0, 1, -1))

    population, participant = map(np.asarray, draws.position)
    return Disagreement(bool(detect(population)), detect(participant))


def search_modes(
    runner: ChainRunner, state: SamplerState, base: Position, candidates: list[Position], try_joint: bool
) -> tuple[SamplerState, BlockObjective, ModesByBlock]:
    """Find the modes of `base`, of `candidates` and of the state's earlier candidates, and remember them.

    Modes are joint if they were joint before, or if their population coordinates differ, which is tested
    if `try_joint` is set or a chain has stalled. Otherwise, and above `max_joint_dimension`, they are sought
    for each participant.
    """
    candidates = [*candidates, *state.mode_candidates, *state.stalled_positions]
    can_be_joint = state.tuning.preconditioner.dimension <= runner.config.max_joint_dimension
    is_joint = (can_be_joint and state.has_joint_modes) or not base.participant.size
    state, key = state.split_key()
    modes: ModesByBlock = {}
    if is_joint or (can_be_joint and (try_joint or state.stalled_positions)):
        objective = BlockObjective(runner, state.tuning.preconditioner, base, is_joint=True)
        distance_size = None if is_joint else objective.population_count
        modes = find_modes(key, objective, candidates, distance_size)
    if not is_joint and not modes:
        objective = BlockObjective(runner, state.tuning.preconditioner, base, is_joint=False)
        modes = find_modes(key, objective, candidates)
    relevant = drop_minor_modes(modes, runner.config.min_candidate_log_mass_ratio)
    centers = {block: [mode.center for mode in block_modes] for block, block_modes in relevant.items()}
    optima = tuple(map(objective.convert_to_position, fill_ranks(centers, objective.origin)))
    has_joint_modes = objective.is_joint and bool(relevant)
    state = replace(state, mode_candidates=optima, stalled_positions=(), has_joint_modes=has_joint_modes)
    return state, objective, modes


def move_to_largest_modes(
    runner: ChainRunner, state: SamplerState, base: Position, try_joint: bool
) -> tuple[SamplerState, bool]:
    """Move each multimodal block of all chains to its mode with the most mass. Return whether any moved."""
    chains = [index_tree(state.positions, chain) for chain in range(state.chain_count)]
    state, objective, modes = search_modes(runner, state, base, chains, try_joint)
    labels = {}
    for block, block_modes in modes.items():
        gains = np.array([mode.log_mass for mode in block_modes]) - block_modes[0].log_mass
        label = int(gains.argmax()) if gains.max() > runner.config.min_log_mass_gain else 0
        labels[block] = np.full(state.chain_count, label)
    state, moved_chains = _assign_chains(state, objective, modes, labels)
    for block, moved in moved_chains.items():
        details = describe_modes(objective, block, modes[block])
        state = state.record_event("moved_to_mode", **details, chains=moved, mode=int(labels[block][0]))
    return state, bool(moved_chains)


def enable_jumps(runner: ChainRunner, state: SamplerState, base: Position) -> SamplerState:
    """Fit the jump kernel to the state's candidates, and start a chain in each mode with appreciable mass."""
    config = runner.config
    state, objective, modes = search_modes(runner, state, base, [], try_joint=False)
    modes = drop_minor_modes(modes, config.min_jump_log_mass_ratio)
    labels = {}
    for block, block_modes in modes.items():
        large_modes = np.flatnonzero(compute_mass_shares(block_modes) >= config.min_dispersed_share)
        # The rotation by `block` keeps the minor modes of all participants from meeting in one chain.
        labels[block] = np.roll(np.resize(large_modes, state.chain_count), block)
        state = state.record_event("mode_jumps", **describe_modes(objective, block, block_modes))
    if not modes:
        return state
    state, _ = _assign_chains(state, objective, modes, labels)
    return state.replace_tuning(modes=create_mode_maps(modes, *objective.origin.shape))


def create_mode_maps(modes: ModesByBlock, block_count: int, size: int) -> ModeMaps:
    """Pad `modes` to fixed shapes, so that the jump kernel is compiled once."""
    centers = np.zeros((block_count, MAX_MODE_COUNT, size))
    scales = np.tile(np.eye(size), (block_count, MAX_MODE_COUNT, 1, 1))
    mode_counts = np.ones(block_count, int)
    main_labels = np.zeros(block_count, int)
    for block, block_modes in modes.items():
        mode_counts[block] = len(block_modes)
        main_labels[block] = compute_mass_shares(block_modes).argmax()
        centers[block, : len(block_modes)] = [mode.center for mode in block_modes]
        scales[block, : len(block_modes)] = [mode.scale for mode in block_modes]
    return ModeMaps(
        centers, scales, np.linalg.inv(scales), np.linalg.slogdet(scales)[1], mode_counts, main_labels
    )


def _assign_chains(
    state: SamplerState, objective: BlockObjective, modes: ModesByBlock, labels: dict[int, np.ndarray]
) -> tuple[SamplerState, dict[int, list[int]]]:
    """Move each block of each chain to the centre of the mode in `labels`, unless it is in that mode.

    Returns:
        The new state, and the chains that moved, by block.
    """
    positions = [index_tree(state.positions, chain) for chain in range(state.chain_count)]
    standard = objective.standardize(positions)
    moved_chains: dict[int, list[int]] = {}
    for chain, position in enumerate(positions):
        blocks = objective.origin.copy()
        is_moved = np.zeros(len(blocks), bool)
        for block, block_modes in modes.items():
            label = labels[block][chain]
            distances = [mode.compute_distance(standard[chain, block]) for mode in block_modes]
            typical_distance = np.sqrt(blocks.shape[1]) + objective.runner.config.min_mode_distance
            if np.argmin(distances) != label or distances[label] > 2 * typical_distance:
                blocks[block] = block_modes[label].center
                is_moved[block] = True
                moved_chains.setdefault(block, []).append(chain)
        if is_moved.any():
            moved = objective.convert_to_position(blocks)
            if not objective.is_joint:
                participant = np.where(is_moved[:, None], moved.participant, position.participant)
                moved = position._replace(participant=participant)
            positions[chain] = moved
    return replace(state, positions=stack_trees(positions)), moved_chains
