"""The distribution of the target's rank, against brute force, quadrature and the simulator."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from egs_ppl.equations.attention.rank import RankRule
from egs_ppl.equations.attention.saliency import Moments
from egs_ppl.execution.compilation import compile_function
from inference.rank_accuracy import compare_with_brute_force, compare_with_simulator
from tests.compilation import jit_unoptimized


@partial(jit_unoptimized, static_argnums=4)
def compute_distribution(mean, variance, counts, threshold, max_set_size):
    return RankRule().compute_step_distribution(Moments(mean, variance), counts, threshold, max_set_size, {})


@pytest.mark.parametrize(
    ("set_size", "kind_count"),
    [(2, 1), (4, 1), (18, 1), (48, 1), (2, 2), (5, 2), (48, 2), (4, 3), (18, 3), (48, 3)],
)
def test_compute_step_distribution_matches_brute_force(set_size, kind_count, unoptimized):
    distances = compare_with_brute_force(set_size, kind_count, samples=200_000, seed=0)
    assert distances["ranks"].max() < 0.02, distances
    assert distances["RTs"].max() < 0.035, distances


def test_compute_step_distribution_with_the_most_skewed_order_statistics_matches_quadrature():
    target_priority = np.linspace(-1, 3, 4001)
    weights = stats.norm.pdf(target_priority, 1, 0.3) * 0.001
    expected = stats.binom.pmf(np.arange(6)[:, None], 5, stats.norm.sf(target_priority)) @ weights
    distribution = compute_distribution(*np.array([[1, 0], [0.09, 1], [1, 5]])[..., None], None, 6)
    assert_allclose(np.ravel(distribution.probabilities.found), expected, atol=0.004)


@pytest.mark.parametrize("kind_count", [1, 3])
def test_compute_step_distribution_of_mixed_set_sizes_is_normalized_with_the_closed_form_mean(kind_count):
    generator = np.random.default_rng(0)
    counts = np.vstack([np.ones(200), generator.integers(0, 12 // kind_count + 1, (kind_count, 200))])
    mean = 2 * generator.normal(size=counts.shape)
    variance = generator.uniform(0.5, 2, counts.shape)
    distribution = jax.device_get(compute_distribution(mean, variance, counts, None, 13))
    precedence_probability = stats.norm.cdf(mean[1:], mean[0], np.sqrt(variance[1:] + variance[0]))
    expected_rank = 1 + (counts[1:] * precedence_probability).sum(0)
    mean_steps = jit_unoptimized(RankRule().compute_mean_steps)(Moments(mean, variance), counts, {})
    assert_allclose(mean_steps, expected_rank, rtol=1e-5)
    assert_allclose(distribution.probabilities.found.sum(0), 1, atol=1e-4)
    assert_allclose(distribution.mean, expected_rank, atol=0.06)
    assert (distribution.mean <= counts.sum(0) + 1e-3).all()


@pytest.mark.parametrize("is_present", [False, True])
def test_compute_step_distribution_with_a_threshold_matches_brute_force(is_present):
    mean = np.array([1, 0, -0.6])
    sd = np.array([1.2, 1, 0.8])
    threshold = -0.3
    arrays = np.array([mean, sd**2, [is_present, 6, 9]])[..., None]
    distribution = jax.device_get(compute_distribution(*arrays, np.array([threshold]), 16))

    kind = np.repeat(range(3), [1, 6, 9])
    priority = np.random.default_rng(0).normal(mean[kind], sd[kind], (400_000, 16))
    is_found = (priority[:, 0] > threshold) & is_present
    steps = 1 + (priority[:, 1:] > np.where(is_found, priority[:, 0], threshold)[:, None]).sum(1)

    statistics = 1, distribution.steps == 1, distribution.steps, distribution.steps**2 + distribution.variance
    for probabilities, mask in zip(distribution.probabilities, (is_found, ~is_found), strict=True):
        expected = [(mask * values).mean() for values in (1, steps == 1, steps, steps**2)]
        actual = [(probabilities * values).sum() for values in statistics]
        assert_allclose(actual, expected, rtol=0.02, atol=0.002)


def test_count_steps_ignores_hidden_items_and_counts_a_tie_as_half():
    priority = np.array([[3.0, 0.0, 2.0], [1.0, 1.0, 1.0], [2.0, 2.0, 2.0], [9.0, 9.0, 9.0]])
    is_shown = np.tile([[True], [True], [True], [False]], 3)
    assert_array_equal(jit_unoptimized(RankRule().count_steps)(priority, is_shown, {}), [1, 3, 1.5])


def test_count_steps_counts_a_difference_of_rounding_as_a_tie():
    priority = 2 + np.array([[0, 0, 0], [1e-6, -1e-6, 1e-4], [-1, -1, -1], [-1, -1, -1]])
    steps = jit_unoptimized(RankRule().count_steps)(priority, np.ones((4, 3), bool), {})
    assert_array_equal(steps, [1.5, 1.5, 2])


@pytest.mark.parametrize("paradigm", ["conjunction-search", "priming-of-popout"])
def test_likelihood_mean_rank_matches_the_simulator(paradigm, unoptimized):
    cells = compare_with_simulator(paradigm, noise=0.2, trials=8000, seed=0)
    assert_allclose(cells["predicted rank"], cells["simulated rank"], rtol=0.1)


def test_gradient_with_impossible_ranks_matches_finite_differences(float64):
    """With two distractors, the moments of ranks beyond 3 are zero up to rounding."""
    generator = np.random.default_rng(0)
    priorities = Moments(generator.normal([[2], [0], [0]], size=(3, 400)), np.full((3, 400), 0.6))
    counts = np.stack([generator.integers(2, size=400), np.ones(400), np.ones(400)])
    thresholds = generator.normal(size=400)

    def summarize(thresholds):
        result = RankRule().compute_step_distribution(priorities, counts, thresholds, 16, {})
        found, abandoned = result.probabilities
        terms = ((found + 2 * abandoned) * jnp.sin(result.steps + result.variance)).sum(0)
        return terms.sum(), terms

    differentiate = compile_function(jax.grad(summarize, has_aux=True), 0)
    gradient, _ = differentiate(thresholds)
    above, below = (np.array(differentiate(thresholds + step)[1]) for step in (1e-6, -1e-6))
    assert_allclose(gradient, (above - below) / 2e-6, atol=1e-5)
