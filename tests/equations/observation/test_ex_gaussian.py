import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from egs_ppl.equations.observation.ex_gaussian import ExGaussian


def build_reference(onset, sd, tail):
    return stats.exponnorm(tail / sd, onset, sd)


@jax.jit
def evaluate_distribution(fields, rt):
    def compute_density(fields):
        return ExGaussian(*fields).compute_density(rt)

    return compute_density(fields), ExGaussian(*fields).compute_cdf(rt), jax.jacrev(compute_density)(fields)


@pytest.mark.parametrize(("sd", "tail"), [(50, 100), (5, 400), (100, 10), (100, 2)])
def test_density_cdf_and_gradient_match_scipy(sd, tail, float64):
    fields = np.array([300.0, sd, tail])
    rt = 300 + np.linspace(-6 * sd, 6 * sd + 12 * tail, 400)
    density, cdf, jacobian = evaluate_distribution(fields, rt)
    assert_allclose(density, build_reference(*fields).pdf(rt), rtol=1e-7)
    assert_allclose(cdf, build_reference(*fields).cdf(rt), atol=1e-9)
    differences = [
        build_reference(*fields + step).pdf(rt) - build_reference(*fields - step).pdf(rt)
        for step in 1e-3 * np.eye(3)
    ]
    assert_allclose(jacobian, np.transpose(differences) / 2e-3, rtol=1e-4, atol=1e-10)


def test_compute_density_far_below_the_mode_is_accurate_in_float32():
    rt = np.linspace(-400, 600, 100_001, dtype=np.float32)
    density = jax.jit(ExGaussian.compute_density)(ExGaussian(*np.float32([0, 100, 8])), rt)
    assert_allclose(density, build_reference(0, 100, 8).pdf(rt), rtol=1e-3)
