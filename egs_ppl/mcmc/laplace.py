"""A Gaussian approximation to the posterior at its mode in standard coordinates.

In those coordinates each participant is Gaussian given the population, so the mode is near that of the
population's marginal posterior, and no between-participant SD collapses to zero.
"""

from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats
from jaxtyping import Float, PRNGKeyArray
from scipy.optimize import minimize

from egs_ppl.mcmc.adaptation import adapt_preconditioner, detect_finite
from egs_ppl.mcmc.batch import Draws
from egs_ppl.mcmc.chains import ChainRunner, Progress
from egs_ppl.mcmc.mode_search import describe_modes, drop_minor_modes
from egs_ppl.mcmc.multimodality import move_to_largest_modes, search_modes
from egs_ppl.mcmc.state import SamplerEvent, SamplerState, create_generator
from egs_ppl.mcmc.target import Numeric
from egs_ppl.mcmc.trees import concatenate_trees, index_tree, pool_chains, repeat_tree, stack_trees
from egs_ppl.mcmc.warmup import initialize_chains

DEFAULT_DRAW_COUNT = 1000
"""Also the minimum number of draws for the diagnostics, however few are returned."""

_START_COUNT = 4
_ROW_COUNT = 2
_MAX_ROUND_COUNT = 15
_ITERATIONS_PER_ROUND = 20
_LOG_DENSITY_TOLERANCE = 0.5
_SCALE_TOLERANCE = 1.5
_PENALTY = 1e10
"""The energy that the optimiser sees where the density or its gradient is not finite."""
_PROGRESS_INTERVAL = 25


class LaplaceResult(NamedTuple):
    draws: Draws
    """Independent draws of shape (2, draws, ...)."""
    pareto_k: float
    """Of the importance ratios."""
    diagnostic_draw_count: int
    mean_errors: Float[np.ndarray, " population"]
    """Estimates of the absolute error of each population mean, in posterior SDs."""
    events: tuple[SamplerEvent, ...]


def fit_laplace(
    key: PRNGKeyArray, runner: ChainRunner, draw_count: int = DEFAULT_DRAW_COUNT
) -> LaplaceResult:
    """Approximate the mode with the most mass among those that 4 dispersed initial positions lead to.

    Optimisation alternates with updates of the preconditioner, until the posterior is a standard Gaussian
    to second order in standard coordinates.

    Args:
        key: Determines the result.
        runner: The target, its data and the progress callback.
        draw_count: Rounded up to an even number.

    Raises:
        InvalidStartError: If the density is not finite at an initial position.
    """
    row_length = ceil(max(draw_count, DEFAULT_DRAW_COUNT) / _ROW_COUNT)
    runner.on_progress(Progress(_ROW_COUNT * row_length, "Approximating"))
    state = initialize_chains(key, runner, _START_COUNT)
    other_starts = tuple(index_tree(state.positions, index) for index in range(1, _START_COUNT))
    state = replace(state, mode_candidates=other_starts)
    for _ in range(_MAX_ROUND_COUNT):
        state, optimum, log_density_gain = _optimize(runner, state)
        previous_scales = state.tuning.preconditioner.population_scales
        state = adapt_preconditioner(runner, state, repeat_tree(optimum, _ROW_COUNT), is_stationary=False)
        scale_change = np.abs(np.log(state.tuning.preconditioner.population_scales / previous_scales)).max()
        if log_density_gain < _LOG_DENSITY_TOLERANCE and scale_change < np.log(_SCALE_TOLERANCE):
            state, has_moved = move_to_largest_modes(runner, state, index_tree(state.positions, 0), False)
            if not has_moved:
                break
    state, optimum, _ = _optimize(runner, state)
    optimum = index_tree(optimum, 0)
    if state.mode_candidates:
        state, objective, modes = search_modes(runner, state, optimum.position, [], try_joint=False)
        for block, block_modes in drop_minor_modes(modes, runner.config.min_jump_log_mass_ratio).items():
            state = state.record_event("omitted_modes", **describe_modes(objective, block, block_modes))

    draws, log_ratios = _draw_samples(runner, state, optimum, row_length)
    is_finite = np.isfinite(log_ratios) & detect_finite(draws)
    statistics: dict[str, Numeric] = {"log_ratio": log_ratios, "diverging": np.zeros(log_ratios.shape, bool)}
    return LaplaceResult(
        draws=index_tree(draws._replace(statistics=statistics), np.s_[:, : ceil(draw_count / _ROW_COUNT)]),
        pareto_k=float(array_stats.psislw(-log_ratios[is_finite])[1]),
        diagnostic_draw_count=int(is_finite.sum()),
        mean_errors=_estimate_mean_errors(state, optimum, index_tree(pool_chains(draws), is_finite.ravel())),
        events=state.events,
    )


def _optimize(runner: ChainRunner, state: SamplerState) -> tuple[SamplerState, Draws, float]:
    """Run L-BFGS from the first position. Return the state, its evaluation and the gain in log density."""
    preconditioner = state.tuning.preconditioner
    start = index_tree(state.positions, 0)

    def evaluate(offset: np.ndarray) -> Draws:
        return runner.evaluate_around(preconditioner, start, offset[None])

    origin = np.zeros(preconditioner.dimension)
    initial_energy = evaluate(origin).state.potential_energy[0]

    def compute_objective(offset: np.ndarray) -> tuple[float, np.ndarray]:
        draws = evaluate(offset)
        if not detect_finite(draws).all():
            return _PENALTY, origin
        return float(draws.state.potential_energy[0] - initial_energy), np.asarray(draws.state.gradient[0])

    options = {"maxiter": _ITERATIONS_PER_ROUND}
    result = minimize(compute_objective, origin, jac=True, method="L-BFGS-B", options=options)
    optimum = evaluate(result.x)
    positions = repeat_tree(index_tree(optimum.position, 0), _ROW_COUNT)
    return replace(state, positions=positions), optimum, -result.fun


def _draw_samples(
    runner: ChainRunner, state: SamplerState, optimum: Draws, row_length: int
) -> tuple[Draws, Float[np.ndarray, "rows draws"]]:
    """Return draws from the approximation and their log importance ratios."""
    preconditioner = state.tuning.preconditioner
    noise = create_generator(state.key).standard_normal((_ROW_COUNT, row_length, preconditioner.dimension))

    def evaluate_row(offsets: np.ndarray) -> Draws:
        parts = []
        for chunk in np.array_split(offsets, ceil(row_length / _PROGRESS_INTERVAL)):
            parts.append(runner.evaluate_around(preconditioner, optimum.position, chunk))
            runner.on_progress(Progress(len(chunk)))
        return concatenate_trees(parts)

    draws = stack_trees(runner.map_in_threads(evaluate_row, noise))
    energy_changes = np.asarray(draws.state.potential_energy - optimum.state.potential_energy)
    return draws, np.square(noise).sum(-1) / 2 - energy_changes


def _estimate_mean_errors(state: SamplerState, optimum: Draws, draws: Draws) -> np.ndarray:
    """Return the Newton step that a linear regression of the draws' gradients implies, in posterior SDs."""
    offsets = draws.position.population - optimum.position.population
    design = np.column_stack([np.ones(len(offsets)), offsets])
    coefficients = np.linalg.lstsq(design, draws.sample.gradient.population)[0]
    newton_step = np.linalg.lstsq(coefficients[1:].T, coefficients[0])[0]
    return np.abs(newton_step) / state.tuning.preconditioner.population_scales
