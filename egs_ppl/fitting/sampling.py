"""Connect a model's posterior to `egs_ppl.mcmc`, which knows parameters and participants only by index."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
import xarray as xr
from jaxtyping import Array, PyTree

from egs_ppl.core.prior_spec import Prior
from egs_ppl.execution.compilation import compile_function
from egs_ppl.fitting.convergence import Convergence
from egs_ppl.fitting.result import label_draws
from egs_ppl.mcmc.batch import Draws
from egs_ppl.mcmc.chains import ChainRunner, Progress
from egs_ppl.mcmc.driver import run_mcmc
from egs_ppl.mcmc.laplace import DEFAULT_DRAW_COUNT, fit_laplace
from egs_ppl.mcmc.state import SamplerEvent
from egs_ppl.mcmc.surrogate import Surrogate, SurrogateRunner
from egs_ppl.mcmc.target import Initialization, Target
from egs_ppl.mcmc.warmup import initialize_chains
from egs_ppl.utils.progress import ProgressMonitor


@dataclass(frozen=True)
class SamplingProblem:
    """A target with its data, and the labels of its coordinates."""

    target: Target
    data: PyTree
    initialization: Initialization
    population_names: Sequence[str]
    """One for each population coordinate."""
    participants: pd.Index
    priors: Mapping[str, Prior]

    def label_draws(self, draws: Draws) -> tuple[xr.Dataset, xr.Dataset]:
        """Return the posterior and the sampler's statistics."""
        values, statistics = jax.device_get((draws.values, draws.statistics))
        return label_draws(values, statistics, self.priors, self.participants)

    def label_events(self, events: Sequence[SamplerEvent]) -> list[SamplerEvent]:
        """Replace the index of each participant by their name."""
        labelled = []
        for event in events:
            if (index := event.get("participant")) is not None:
                event = event | {"participant": self.participants[index]}
            labelled.append(event)
        return labelled


class SamplingResult(NamedTuple):
    posterior: xr.Dataset
    sample_stats: xr.Dataset
    settings: dict[str, Any]
    """JSON values for `Fit.settings`."""


def sample_posterior(
    problem: SamplingProblem,
    seed: int,
    chain_count: int,
    draw_count: int,
    max_draw_count: int,
    monitor: ProgressMonitor,
    surrogate: Surrogate | None = None,
) -> SamplingResult:
    """Run MCMC until it has converged or each chain has `max_draw_count` draws. Requires float64.

    Args:
        problem: The posterior.
        seed: Determines the draws.
        chain_count: At least 2.
        draw_count: The minimum per chain.
        max_draw_count: The maximum per chain.
        monitor: Receives the progress, and can cancel the run.
        surrogate: If given, trajectories follow it, and it supplies the exact density.

    Raises:
        InvalidStartError: If the density is not finite at the initial position of a chain.
    """
    on_progress = _build_progress_callback(monitor)
    if surrogate is None:
        runner = ChainRunner(
            problem.target, problem.data, problem.initialization, compile_function, on_progress
        )
    else:
        runner = SurrogateRunner(surrogate, problem.initialization, compile_function, on_progress)

    def diagnose(draws: Draws) -> Convergence:
        return Convergence.from_draws(*problem.label_draws(draws))

    state = initialize_chains(create_key(seed), runner, chain_count)
    result = run_mcmc(runner, state, draw_count, max_draw_count, diagnose)
    settings = {
        "target_acceptance": result.target_acceptance,
        "sampler_events": problem.label_events(result.state.events),
    }
    return SamplingResult(*problem.label_draws(result.draws), settings)


def approximate_posterior(
    problem: SamplingProblem, seed: int, draw_count: int | None, monitor: ProgressMonitor
) -> SamplingResult:
    """Draw from the Laplace approximation. Requires float64.

    Raises:
        InvalidStartError: If the density is not finite at an initial position.
    """
    on_progress = _build_progress_callback(monitor)
    runner = ChainRunner(problem.target, problem.data, problem.initialization, compile_function, on_progress)
    result = fit_laplace(create_key(seed), runner, draw_count or DEFAULT_DRAW_COUNT)
    settings = {
        "pareto_k": result.pareto_k,
        "diagnostic_draws": result.diagnostic_draw_count,
        "largest_shift": float(result.mean_errors.max()),
        "worst_parameter": problem.population_names[int(result.mean_errors.argmax())],
        "sampler_events": problem.label_events(result.events),
    }
    return SamplingResult(*problem.label_draws(result.draws), settings)


def create_key(seed: int) -> Array:
    """Return a key for any non-negative integer. `jax.random.key` accepts at most 63 bits."""
    key_data = jax.device_put(np.random.SeedSequence(seed).generate_state(2))
    return jax.random.wrap_key_data(key_data, impl="threefry2x32")


def _build_progress_callback(monitor: ProgressMonitor) -> Callable[[Progress], None]:
    def report_progress(progress: Progress) -> None:
        if progress.stage is not None:
            monitor.start_stage(progress.stage, progress.draw_count)
            return
        for _ in range(progress.draw_count):
            monitor.advance()

    return report_progress
