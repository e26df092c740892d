"""The driver loop: warm up, sample, and extend or restart the chains until they have converged."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from egs_ppl.mcmc.batch import Draws
from egs_ppl.mcmc.chains import ChainRunner, Progress
from egs_ppl.mcmc.convergence import Diagnostics
from egs_ppl.mcmc.state import SamplerState
from egs_ppl.mcmc.trees import concatenate_trees
from egs_ppl.mcmc.warmup import retune, run_warmup

_MAX_GROWTH_FACTOR = 2
"""Of the chains between two diagnoses, because the ESS of short chains is unreliable."""


class MCMCResult(NamedTuple):
    draws: Draws
    """Shape (chains, draws, ...). All were made with `state.tuning`."""
    state: SamplerState
    target_acceptance: float


def run_mcmc(
    runner: ChainRunner,
    state: SamplerState,
    draw_count: int,
    max_draw_count: int,
    diagnose: Callable[[Draws], Diagnostics],
) -> MCMCResult:
    """Sample the runner's target. Whenever the chains are tuned again, all earlier draws are discarded.

    Chains that are somewhat too short are extended. Chains that are much too short are tuned again. After a
    divergence, or if long chains disagree, they are tuned again for the next higher acceptance target.

    Args:
        runner: The target, its data, the thresholds and the progress callback.
        state: From `initialize_chains`, with at least 2 chains. Its key determines the result.
        draw_count: The minimum number of kept draws per chain.
        max_draw_count: The maximum. The result may then not have converged.
        diagnose: Computes the diagnostics of the quantities that must converge.
    """
    config = runner.config
    target_acceptance, *later_targets = config.acceptance_targets

    def start_stage(stage: str, count: int) -> None:
        runner.on_progress(Progress(count * state.chain_count, stage))

    start_stage("Warming up", config.min_warmup_draw_count)
    state = run_warmup(runner, state, target_acceptance)
    start_stage("Sampling", draw_count)
    requested_count = draw_count
    parts: list[Draws] = []
    while True:
        state, draws = _extend_chains(runner, state, parts, requested_count, bool(later_targets))
        completed_count = _count_draws(draws)
        if later_targets and draws.statistics["diverging"].any():
            reason = "divergence"
        else:
            diagnostics = diagnose(draws)
            chains_disagree = np.isinf(diagnostics.draws_needed)
            is_final = diagnostics.mixed or completed_count == max_draw_count
            if chains_disagree and later_targets:
                reason = "chains disagree"
            elif chains_disagree or is_final:
                return MCMCResult(draws, state, target_acceptance)
            else:
                max_count = min(_MAX_GROWTH_FACTOR * completed_count, max_draw_count)
                requested_count = int(min(diagnostics.draws_needed, max_count))
                if diagnostics.draws_needed <= config.max_extension_factor * completed_count:
                    start_stage("Sampling longer", requested_count - completed_count)
                    parts = [draws]
                    continue
                reason = "slow mixing"

        if reason != "slow mixing":
            target_acceptance, *later_targets = later_targets
            requested_count = draw_count
        state = state.record_event("discarded_draws", draws=completed_count, reason=reason)
        start_stage("Retuning", config.step_size_draw_count)
        state = retune(runner, state, draws, target_acceptance)
        start_stage("Sampling again", requested_count)
        parts = []


def _extend_chains(
    runner: ChainRunner, state: SamplerState, parts: list[Draws], draw_count: int, stop_at_divergence: bool
) -> tuple[SamplerState, Draws]:
    """Append to the draws in `parts` until each chain has `draw_count`."""
    parts = list(parts)
    while (remaining_count := draw_count - sum(map(_count_draws, parts))) > 0:
        state, draws = runner.sample(state, min(runner.config.check_interval, remaining_count))
        parts.append(draws)
        if stop_at_divergence and draws.statistics["diverging"].any():
            break
    return state, concatenate_trees(parts, axis=1)


def _count_draws(draws: Draws) -> int:
    return draws.log_acceptance_ratio.shape[1]
