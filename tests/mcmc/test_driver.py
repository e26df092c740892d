"""Warm-up, the driver loop and the Laplace approximation, against quadrature."""

from types import SimpleNamespace

import jax
import numpy as np
import pytest

from egs_ppl.mcmc.config import SamplerConfig
from egs_ppl.mcmc.driver import run_mcmc
from egs_ppl.mcmc.laplace import fit_laplace
from egs_ppl.mcmc.warmup import InvalidStartError, initialize_chains
from tests.mcmc.targets import (
    HierarchicalTarget,
    create_gaussian,
    create_gaussian_data,
    create_runner,
    diagnose_draws,
    get_events,
    integrate_population,
    sample_target,
)


def test_run_mcmc_and_fit_laplace_trace_the_model_once():
    """This test comes first, because the others would leave the compilation in the cache."""
    previous_count = HierarchicalTarget.trace_count
    runner = create_runner(create_gaussian_data(0.5))
    sample_target(runner)
    fit_laplace(jax.random.key(0), runner)
    assert HierarchicalTarget.trace_count == max(previous_count, 1)


@pytest.mark.parametrize("observation_sd", [0.01, 0.5, 5.0])
def test_run_mcmc_hierarchical_gaussian_matches_quadrature(observation_sd):
    result = sample_target(create_runner(create_gaussian_data(observation_sd)), draw_count=1000)
    assert diagnose_draws(result.draws).converged
    assert result.state.tuning.modes is None
    for name, (mean, sd) in integrate_population(observation_sd).items():
        assert result.draws.values[name].mean() == pytest.approx(mean, abs=0.1 * sd)
        assert result.draws.values[name].std() == pytest.approx(sd, rel=0.1)


def test_run_mcmc_is_determined_by_key_and_reports_progress():
    updates = []
    runner = create_runner(create_gaussian_data(0.5), on_progress=updates.append)
    first = sample_target(runner).draws.values["mean_x"]
    stage_index = [update.stage for update in updates].index("Sampling")
    assert sum(update.draw_count for update in updates[stage_index:] if not update.stage) == first.size
    np.testing.assert_array_equal(sample_target(runner).draws.values["mean_x"], first)
    assert not np.isin(sample_target(runner, seed=1).draws.values["mean_x"], first).any()
    assert not np.isin(first[0], first[1:]).any()


@pytest.mark.parametrize(("growth", "discarded_counts"), [(2, []), (5, [50, 100])], ids=["extend", "retune"])
def test_run_mcmc_keeps_only_draws_of_the_final_tuning(growth, discarded_counts):
    def diagnose(draws):
        draw_count = draws.log_acceptance_ratio.shape[1]
        return SimpleNamespace(mixed=draw_count >= 200, draws_needed=growth * draw_count)

    runner = create_runner(create_gaussian_data(0.5), config=SamplerConfig(acceptance_targets=(0.9,)))
    result = run_mcmc(runner, initialize_chains(jax.random.key(0), runner, 4), 50, 1000, diagnose)
    assert [event["draws"] for event in get_events(result, "discarded_draws")] == discarded_counts
    np.testing.assert_array_equal(
        result.draws.statistics["step_size"], np.full((4, 200), result.state.tuning.step_size)
    )


def test_run_mcmc_disagreeing_chains_restart_with_higher_acceptance_targets():
    runner = create_runner(create_gaussian_data(0.01))
    diagnostics = SimpleNamespace(mixed=False, draws_needed=np.inf)
    result = run_mcmc(
        runner, initialize_chains(jax.random.key(0), runner, 4), 50, 1000, lambda _: diagnostics
    )
    assert [event["reason"] for event in get_events(result, "discarded_draws")] == ["chains disagree"] * 2
    assert result.target_acceptance == 0.99
    assert result.draws.statistics["acceptance_rate"].mean() > 0.95


def test_run_mcmc_interrupt_from_progress_callback_propagates():
    def interrupt(progress):
        if progress.stage is None:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sample_target(create_runner(create_gaussian_data(0.5), on_progress=interrupt))


def test_initialize_chains_undefined_density_raises():
    runner = create_runner(create_gaussian_data(np.nan))
    with pytest.raises(InvalidStartError):
        initialize_chains(jax.random.key(0), runner, 4)


def test_fit_laplace_gaussian_posterior_is_exact():
    """With log_sd fixed at 0, mean_x has precision 4 / (1 + 0.5^2) + 1 / 2^2."""
    data = create_gaussian_data(0.5)._replace(prior=create_gaussian([0, 0, 0], [2, 2, 0.001]))
    result = fit_laplace(jax.random.key(0), create_runner(data), 4000)
    precision = 4 / 1.25 + 1 / 4
    assert result.draws.values["mean_x"].mean() == pytest.approx(1.1 / 1.25 / precision, abs=0.03)
    assert result.draws.values["mean_x"].std() == pytest.approx(precision**-0.5, rel=0.05)
    assert result.pareto_k < 0.5
    assert result.mean_errors.max() < 0.05
