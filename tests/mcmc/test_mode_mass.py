"""Draws follow the mass of each mode, not its height. The targets are mixtures with known weights."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from egs_ppl.mcmc.config import SamplerConfig
from egs_ppl.mcmc.laplace import fit_laplace
from egs_ppl.mcmc.target import Evaluation, Initialization, Position
from tests.mcmc.targets import (
    PARTICIPANT_COUNT,
    HierarchicalData,
    create_gaussian,
    create_mixture,
    create_runner,
    diagnose_draws,
    get_events,
    sample_target,
)

DIMENSION = 10
BROAD_SD = 0.1


@dataclass(frozen=True)
class MixtureTarget:
    """Without participant-level coordinates."""

    def evaluate(self, position, data):
        values = {"x": position.population[0]}
        return Evaluation(
            data.compute_log_density(position.population), values, position.participant, jnp.zeros(1)
        )

    def compute_population_moments(self, population):
        return jnp.zeros(0), jnp.zeros(0)


def create_mixture_runner(weight, narrow_sd, center=0.0, scale=1.0):
    """The narrow mode has `weight` and is at x = 2; the broad one is at the origin."""
    means = np.zeros((2, DIMENSION))
    means[1, 0] = 2
    initialization = Initialization(
        position=Position(center * np.eye(DIMENSION)[0], np.zeros((1, 0))),
        scales=Position(np.append(scale, np.full(DIMENSION - 1, 0.1)), np.zeros((1, 0))),
        observation_counts=np.array([100.0]),
        is_direct=np.ones(DIMENSION, bool),
        is_coupled=np.ones(DIMENSION, bool),
    )
    return create_runner(
        create_mixture(weight, means, [[BROAD_SD], [narrow_sd]]), MixtureTarget(), initialization
    )


@pytest.mark.parametrize(
    ("weight", "narrow_sd", "narrow_chain_count"),
    [(0.1, 0.002, 3), (0.8, 0.002, 1), (0.3, 0.05, 2), (0.1, 1e-7, 1)],
)
def test_run_mcmc_tall_narrow_mode_gets_its_mass(weight, narrow_sd, narrow_chain_count):
    """In 10 dimensions, a mode 50 times as narrow is 39 nats higher; at SD 1e-7 the other chains stall."""
    population = np.zeros((4, DIMENSION))
    population[:narrow_chain_count, 0] = 2
    result = sample_target(
        create_mixture_runner(weight, narrow_sd), positions=Position(population, np.zeros((4, 1, 0)))
    )
    x = result.draws.values["x"]
    is_narrow = x > 1
    assert is_narrow.mean() == pytest.approx(weight, abs=0.04)
    assert (x[~is_narrow].std(), x[is_narrow].std()) == pytest.approx((BROAD_SD, narrow_sd), rel=0.2)
    assert diagnose_draws(result.draws).converged
    event = get_events(result, "mode_jumps")[-1]
    assert event["participant"] is None
    assert sorted(event["estimated_shares"]) == pytest.approx(sorted([weight, 1 - weight]), abs=0.02)
    assert result.draws.statistics["other_modes"].mean() == pytest.approx(min(weight, 1 - weight), abs=0.04)


@pytest.mark.parametrize("weight", [1e-6, 1e-90])
def test_run_mcmc_negligible_mode_is_left_without_jumps(weight):
    population = np.zeros((4, DIMENSION))
    population[1:, 0] = 2
    runner = create_mixture_runner(weight, 0.002)
    runner.config = SamplerConfig(max_energy_gap=100)
    result = sample_target(runner, positions=Position(population, np.zeros((4, 1, 0))))
    assert result.draws.values["x"].max() < 1
    assert result.state.tuning.modes is None
    assert result.state.events[0]["chains"] == [1, 2, 3]


def create_participant_mixture(weights, sds):
    """The population is fixed at Normal(0, 1), and the weights are divided by its marginal likelihoods."""
    means = np.array([[0.0, 0.0], [1.0, 0.6]])
    sds = np.array(sds)[:, None]
    evidence = stats.norm.pdf(means, 0, np.hypot(1, sds)).prod(1)
    odds = np.divide(weights, np.subtract(1, weights)) * evidence[0] / evidence[1]
    return HierarchicalData(create_gaussian([0, 0, 0], 0.01), create_mixture(odds / (1 + odds), means, sds))


def create_split_positions():
    """Chain j starts with participant j in the second mode."""
    return Position(np.zeros((4, 3)), np.eye(PARTICIPANT_COUNT)[..., None] * [1.0, 0.6])


def test_run_mcmc_each_participants_modes_get_their_mass():
    weights = [0.1, 0.5, 0.9, 1e-9]
    runner = create_runner(create_participant_mixture(weights, [BROAD_SD, 0.002]))
    result = sample_target(runner, positions=create_split_positions())
    x = result.draws.values["x"]
    np.testing.assert_allclose((x > 0.6).mean((0, 1)), weights, atol=0.04)
    assert (x[x < 0.6].std(), x[x > 0.6].std()) == pytest.approx((BROAD_SD, 0.002), rel=0.1)
    assert diagnose_draws(result.draws).converged
    assert {event["participant"] for event in get_events(result, "mode_jumps")} == {0, 1, 2}


def sample_joint_modes(config):
    """All participants follow mean_x closely, so none can change modes alone."""
    prior = create_mixture(0.3, [[0, 0, -3], [2, 0, -3]], [[0.1, 0.1, 0.1], [0.01, 0.1, 0.1]])
    likelihood = create_gaussian(np.tile([1.0, 0.0], (PARTICIPANT_COUNT, 1)), [10, 0.1])
    population = np.array([[0.0, 0, -3], [0, 0, -3], [2, 0, -3], [2, 0, -3]])
    positions = Position(population, np.repeat(population[:, None, :2], PARTICIPANT_COUNT, axis=1))
    runner = create_runner(HierarchicalData(prior, likelihood), config=config)
    return sample_target(runner, positions=positions)


def test_run_mcmc_joint_modes_of_population_and_participants_get_their_mass():
    result = sample_joint_modes(SamplerConfig())
    np.testing.assert_allclose((result.draws.values["x"] > 1).mean((0, 1)), 0.3, atol=0.04)
    assert diagnose_draws(result.draws).converged
    assert get_events(result, "mode_jumps")[-1]["participant"] is None


def test_run_mcmc_joint_modes_above_the_dimension_limit_do_not_converge():
    result = sample_joint_modes(SamplerConfig(max_joint_dimension=3))
    assert not get_events(result, "mode_jumps")
    assert not diagnose_draws(result.draws).converged


@pytest.mark.parametrize("weight", [0.1, 0.9])
def test_fit_laplace_takes_mode_with_most_mass_and_records_the_other(weight):
    """The narrow mode is higher at both weights. The initial positions lie on both sides of the barrier."""
    result = fit_laplace(jax.random.key(0), create_mixture_runner(weight, 0.05, center=1.3, scale=2.5), 20)
    assert result.draws.values["x"].size == 20
    assert (result.draws.values["x"] > 1).mean() == round(weight)
    assert result.events[-1]["action"] == "omitted_modes"
    assert result.events[-1]["estimated_shares"] == pytest.approx([0.9, 0.1], abs=0.02)
