"""Find the distinct modes to which given positions belong, and rank them by mass."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, PRNGKeyArray
from scipy.special import softmax

from egs_ppl.mcmc.batched_bfgs import minimize_batch
from egs_ppl.mcmc.local_modes import BlockObjective, Mode, approximate_modes
from egs_ppl.mcmc.state import create_generator
from egs_ppl.mcmc.target import Position
from egs_ppl.mcmc.trees import stack_trees

MAX_MODE_COUNT = 4
"""For each block."""

_BARRIER_FRACTIONS = (0.2, 0.5, 0.8)


type ModesByBlock = dict[int, list[Mode]]
"""Only blocks with several modes. The first mode of each contains the base position."""


def find_modes(
    key: PRNGKeyArray,
    objective: BlockObjective,
    candidates: Sequence[Position],
    distance_size: int | None = None,
) -> ModesByBlock:
    """Optimise from the base position and from each candidate, and approximate each distinct optimum.

    Args:
        key: For the signs of the probes.
        objective: Defines the blocks and the base position.
        candidates: Initial values of the optimiser.
        distance_size: If given, optima are distinct only if this many leading coordinates differ.
    """
    runner = objective.runner
    starts = [objective.origin, *objective.standardize(candidates)]
    optima, energies = stack_trees(
        runner.map_in_threads(lambda start: minimize_batch(objective, start), starts)
    )
    centers = _select_distinct_optima(objective, optima, energies, distance_size)
    if not centers:
        return {}

    # Blocks without an optimum of a given rank stay in their first mode, which disturbs the others least.
    ranked_starts = [optima[0], *fill_ranks(centers, optima[0])]
    generators = create_generator(key).spawn(len(ranked_starts))

    max_energies = energies[0] + runner.config.max_energy_gap

    def approximate_rank(rank: int) -> dict[int, Mode]:
        blocks = [block for block, block_centers in centers.items() if rank <= len(block_centers)]
        return approximate_modes(objective, ranked_starts[rank], blocks, max_energies, generators[rank])

    ranked_modes = runner.map_in_threads(approximate_rank, range(len(ranked_starts)))
    result = {}
    for block in centers:
        modes = [rank_modes[block] for rank_modes in ranked_modes if block in rank_modes]
        first, *others = _merge_overlapping(modes, runner.config.min_mode_distance)
        if others:
            result[block] = [first, *sorted(others, key=lambda mode: -mode.log_mass)][:MAX_MODE_COUNT]
    return result


def drop_minor_modes(modes: ModesByBlock, min_log_mass_ratio: float) -> ModesByBlock:
    """Keep each block's first mode, and the others whose mass relative to the largest exceeds the limit."""
    result = {}
    for block, (first, *others) in modes.items():
        min_log_mass = max(mode.log_mass for mode in (first, *others)) + min_log_mass_ratio
        if kept := [mode for mode in others if mode.log_mass > min_log_mass]:
            result[block] = [first, *kept]
    return result


def compute_mass_shares(modes: Sequence[Mode]) -> Float[np.ndarray, " modes"]:
    return softmax([mode.log_mass for mode in modes])


def describe_modes(objective: BlockObjective, block: int, modes: Sequence[Mode]) -> dict[str, object]:
    """Return the details of a sampler event about the modes of `block`."""
    shares = [round(float(share), 4) for share in compute_mass_shares(modes)]
    return {"participant": None if objective.is_joint else block, "estimated_shares": shares}


def fill_ranks[Value](values: dict[int, list[Value]], default: np.ndarray) -> list[np.ndarray]:
    """Return copies of `default`. Copy k holds the kth value of each block that has one."""
    rank_count = max(map(len, values.values()), default=0)
    copies = [default.copy() for _ in range(rank_count)]
    for block, block_values in values.items():
        for rank, value in enumerate(block_values):
            copies[rank][block] = value
    return copies


def _merge_overlapping(modes: list[Mode], min_distance: float) -> list[Mode]:
    kept: list[Mode] = []
    for mode in modes:
        distances = [max(mode.compute_distance(x.center), x.compute_distance(mode.center)) for x in kept]
        if min(distances, default=np.inf) >= min_distance:
            kept.append(mode)
    return kept


def _select_distinct_optima(
    objective: BlockObjective, optima: np.ndarray, energies: np.ndarray, distance_size: int | None
) -> dict[int, list[np.ndarray]]:
    """For each block, return the optima that are distant from the first and behind a barrier."""
    config = objective.runner.config
    block_count = optima.shape[1]
    distant = {}
    for block in range(block_count):
        points = optima[:, block, :distance_size]
        kept = [0]
        for index in np.argsort(energies[:, block]).tolist():
            is_distant = np.linalg.norm(points[kept] - points[index], axis=1) > config.min_mode_distance
            if is_distant.all() and np.isfinite(energies[index, block]):
                kept.append(index)
        distant[block] = kept[1:]

    separated: dict[int, list[np.ndarray]] = {}
    blocks = np.arange(block_count)
    for indices in fill_ranks(distant, np.zeros(block_count, int)):
        ends = optima[indices, blocks]
        path = optima[0] + np.multiply.outer(_BARRIER_FRACTIONS, ends - optima[0])
        end_energies = energies[indices, blocks]
        barriers = objective.compute_energies(path)[0].max(0) - np.maximum(end_energies, energies[0])
        # A barrier is NaN where the density is undefined, which also separates two optima.
        is_separated = ~(barriers < config.min_barrier_height)
        # A much lower optimum counts too: the first optimiser stopped on a plateau.
        is_separated |= end_energies < energies[0] - config.min_barrier_height
        for block in np.flatnonzero(is_separated & (indices > 0)).tolist():
            separated.setdefault(block, []).append(ends[block])
    return separated
