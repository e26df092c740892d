import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import betaln, digamma

from egs_ppl.equations.learning.beta_ratio import log_beta_ratio


@jax.jit
def compute_value_and_gradient(*arguments):
    gradient = jax.grad(lambda arguments: log_beta_ratio(*arguments).sum())(arguments)
    return log_beta_ratio(*arguments), gradient


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 3e-5), ("float64", 1e-11)])
def test_log_beta_ratio_value_and_gradient_match_scipy(dtype, tolerance, float64):
    exponents = np.random.default_rng(0).uniform([-3, -3, -2, -2], [3, 3, 1, 1], (2000, 4))
    arguments = (10**exponents).astype(dtype).T
    value, gradient = compute_value_and_gradient(*arguments)

    alpha, beta, spikes, failures = arguments.astype(float)
    expected = betaln(alpha + spikes, beta + failures) - betaln(alpha, beta)
    assert_allclose(value, expected, rtol=tolerance, atol=tolerance)
    by_spikes = digamma(alpha + spikes) - digamma(alpha + beta + spikes + failures)
    by_failures = digamma(beta + failures) - digamma(alpha + beta + spikes + failures)
    by_alpha = by_spikes - digamma(alpha) + digamma(alpha + beta)
    by_beta = by_failures - digamma(beta) + digamma(alpha + beta)
    expected_gradient = by_alpha, by_beta, by_spikes, by_failures
    assert_allclose(gradient, expected_gradient, rtol=10 * tolerance, atol=30 * tolerance)


def test_log_beta_ratio_is_accurate_at_large_counts_in_float32(float64):
    value, _ = compute_value_and_gradient(*np.tile(np.float32([[3e6], [1e6], [1], [0]]), 2000))
    assert value.dtype == np.float32
    assert_allclose(value, np.log(0.75), rtol=0, atol=1e-6)
