"""The mixture of RT over ranks and lapses: its normalisation, moments and draws."""

from functools import partial

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from egs_ppl.equations.observation.response_time import ResponseTime
from egs_ppl.equations.observation.timing import Timing, build_rt_distribution
from tests.compilation import jit_unoptimized

RANKS = np.arange(1.0, 5)
RANK_PROBABILITIES = np.array([0.5, 0.3, 0.15, 0.05])
GRID_SIZE = 20_001


@jit_unoptimized
def build_components(timing, steps, step_variance):
    return build_rt_distribution(timing._replace(mu0=timing.mu0 + np.array([0, 50])), steps, step_variance)


def build_distribution(timing, lapse, rt_range, is_truncated=(True, True), step_variance=0.0, column_count=1):
    """Two trials, of which the second is 50 ms slower. With one column, the steps broadcast over trials."""
    steps = np.tile(RANKS[:, None], column_count)
    components = build_components(Timing(*map(float, timing)), steps, step_variance)
    weights = np.tile(RANK_PROBABILITIES[:, None], 2)
    return ResponseTime(weights, components, float(lapse), rt_range, is_truncated)


def compute_density(distribution, rt):
    return np.exp(compute_log_density(distribution, np.tile(rt[:, None], 2)))


@jit_unoptimized
def compute_log_density(distribution, rt):
    return distribution.log_prob(rt)


@partial(jit_unoptimized, static_argnums=1)
def sample_rts(distribution, draw_count):
    return distribution.sample(jax.random.key(0), (draw_count,))


@pytest.mark.parametrize("column_count", [1, 2])
@pytest.mark.parametrize("rt_range", [(150.0, 10_000.0), (400.0, 700.0)])
@pytest.mark.parametrize(
    ("timing", "lapse"),
    [((400, 50, 40, 100, 60, 0.2), 0), ((100, 200, 80, 5, 0, 0), 0.3), ((400, 25, 10, 900, 200, 1), 0.01)],
)
def test_log_prob_integrates_to_one(timing, lapse, rt_range, column_count, float64):
    rt = np.linspace(*rt_range, GRID_SIZE)
    density = compute_density(build_distribution(timing, lapse, rt_range, column_count=column_count), rt)
    assert_allclose(integrate.simpson(density, x=rt, axis=0), 1, atol=1e-6)


@pytest.mark.parametrize("is_truncated", [(False, False), (True, False), (False, True)])
def test_log_prob_with_an_ignored_limit_integrates_to_one(is_truncated, float64):
    distribution = build_distribution((400, 50, 40, 100, 60, 0.2), 0.1, (400, 700), is_truncated)
    density = compute_density(distribution, np.arange(-500.05, 5000, 0.1))
    assert_allclose(0.1 * density.sum(0), 1, rtol=1e-5)


def test_log_prob_has_the_mean_and_variance_of_the_equations(float64):
    rt = np.linspace(-500, 9000, GRID_SIZE)
    distribution = build_distribution((400, 50, 40, 100, 60, 0.3), 0, (-500.0, 9000.0), step_variance=0.5)
    density = compute_density(distribution, rt)[:, 0]
    mean = integrate.simpson(density * rt, x=rt)
    variance = integrate.simpson(density * (rt - mean) ** 2, x=rt)

    mean_rank = RANK_PROBABILITIES @ RANKS
    rank_variance = RANK_PROBABILITIES @ (RANKS - mean_rank) ** 2
    speed_variance = RANK_PROBABILITIES @ (0.3 * (RANKS - 1)) ** 2
    residual_variance = 40**2 + 100**2 + 60**2 * (mean_rank - 1)
    assert mean == pytest.approx(400 + 50 * mean_rank)
    assert variance == pytest.approx(residual_variance + 50**2 * (0.5 + rank_variance + speed_variance))


@pytest.mark.parametrize("rt_range", [(150.0, 10_000.0), (400.0, 700.0)])
def test_sample_follows_the_density(rt_range, float64):
    distribution = build_distribution((400, 120, 30, 60, 40, 0.3), 0.1, rt_range, step_variance=0.2)
    rt = np.linspace(*rt_range, GRID_SIZE)
    cdf = integrate.cumulative_trapezoid(compute_density(distribution, rt), rt, axis=0, initial=0)
    draws = np.array(sample_rts(distribution, 40_000))
    for trial in (0, 1):
        assert stats.kstest(np.interp(draws[:, trial], rt, cdf[:, trial]), "uniform").pvalue > 0.001
