import jax
import numpy as np
from numpy.polynomial.chebyshev import chebval, chebvander
from numpy.testing import assert_allclose

from egs_ppl.equations.learning.series import MIN_CHANGE_PROBABILITY, evaluate_series
from tests.compilation import jit_unoptimized


def test_evaluate_series_has_gradients_for_the_coefficients_and_the_change_probability(float64):
    generator = np.random.default_rng(0)
    series = generator.normal(size=(16, 5))
    change_probability = generator.uniform(0.01, 0.9, 5)

    def compute_argument(change_probability):
        return 1 - 2 * np.log(change_probability) / np.log(MIN_CHANGE_PROBABILITY)

    def compute_reference(change_probability):
        return chebval(compute_argument(change_probability), series, tensor=False)

    differentiate = jax.value_and_grad(lambda *arguments: evaluate_series(*arguments).sum(), (0, 1))
    total, (by_series, by_change) = jit_unoptimized(differentiate)(series, change_probability)
    difference = compute_reference(change_probability + 1e-7) - compute_reference(change_probability - 1e-7)
    assert_allclose(total, compute_reference(change_probability).sum())
    assert_allclose(by_series, chebvander(compute_argument(change_probability), 15).T, atol=1e-12)
    assert_allclose(by_change, difference / 2e-7, rtol=1e-5)
