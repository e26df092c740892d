"""`ExWald` against the numerical convolution of SciPy's Wald and exponential distributions."""

import jax
import numpy as np
import pytest
from scipy import integrate, stats

from egs_ppl.equations.observation.ex_wald import ExWald
from tests.compilation import jit_unoptimized

ONSET = 100
RT_GRID = np.linspace(-400, 6000, 32_001)


def evaluate_functions(fields, rt, onset_scale=0.0):
    distribution = ExWald(*fields, onset_scale)
    return {"pdf": distribution.compute_density(rt), "cdf": distribution.compute_cdf(rt)}


compute_functions = jit_unoptimized(evaluate_functions)
compute_jacobians = jit_unoptimized(jax.jacrev(evaluate_functions))


def get_fields(mean, sd, tail):
    """Return the onset, bound, drift and tail, for a Wald time with this `mean` and `sd`."""
    return np.array([ONSET, mean**1.5 / sd, mean**0.5 / sd, tail])


def convolve(name, fields, rt):
    onset, bound, drift, tail = fields
    elapsed = (rt - onset)[:, None]
    wald_time = elapsed * np.linspace(0, 1, 20_001)
    wald_density = stats.invgauss.pdf(wald_time, 1 / (bound * drift), scale=bound**2)
    residual = getattr(stats.expon, name)(elapsed - wald_time, scale=tail)
    return integrate.simpson(wald_density * residual, x=wald_time)


@pytest.mark.parametrize(("mean", "sd", "tail"), [(60, 90, 50), (400, 60, 120), (200, 140, 98), (30, 5, 200)])
def test_density_and_cdf_match_convolution(mean, sd, tail):
    fields = get_fields(mean, sd, tail)
    rt = ONSET + np.linspace(20, 3 * (mean + tail), 12)
    actual = compute_functions(fields, rt)
    np.testing.assert_allclose(actual["pdf"], convolve("pdf", fields, rt), rtol=2e-3, atol=1e-7)
    np.testing.assert_allclose(actual["cdf"], convolve("cdf", fields, rt), rtol=2e-3, atol=1e-4)


@pytest.mark.parametrize("name", ["pdf", "cdf"])
@pytest.mark.parametrize(("mean", "sd", "tail"), [(60, 90, 50), (400, 60, 120), (500, 25, 70), (12, 8, 200)])
def test_gradient_matches_finite_differences_of_convolution(mean, sd, tail, name):
    fields = get_fields(mean, sd, tail)
    rt = ONSET + np.linspace(0.3, 3, 8) * (mean + tail)
    steps = 1e-5 * np.diag(fields)
    expected = (
        np.array([convolve(name, fields + x, rt) - convolve(name, fields - x, rt) for x in steps]) / 2e-5
    )
    actual = np.array(compute_jacobians(fields, rt)[name]) * fields
    np.testing.assert_allclose(actual, expected.T, atol=1e-3 * np.abs(expected).max())


def test_density_with_nearly_constant_wald_time_keeps_its_precision():
    rt = np.linspace(200, 3000, 12)
    actual = compute_functions(get_fields(20, 0.02, 300), rt)["pdf"]
    np.testing.assert_allclose(actual, stats.expon.pdf(rt, ONSET + 20, 300), rtol=1e-3)


def test_smoothed_onset_has_consistent_density_cdf_and_samples():
    fields = get_fields(10, 8, 30)
    rt = np.arange(0.0, 600)
    actual = jax.device_get(compute_functions(fields, rt, 10.0))
    assert actual["cdf"][ONSET] > 0.03
    integral = integrate.cumulative_trapezoid(actual["pdf"], rt, initial=0)
    np.testing.assert_allclose(integral, actual["cdf"], atol=1e-3)

    uniforms = np.random.default_rng(0).random((2, 20_000))
    samples = jit_unoptimized(lambda x: ExWald(*fields, 10.0).sample(x, jax.random.key(0)))(uniforms)
    assert stats.kstest(samples, lambda x: np.interp(x, rt, actual["cdf"])).statistic < 0.012


@pytest.mark.parametrize("onset_scale", [0.0, 5.0, 40.0])
@pytest.mark.parametrize(("mean", "sd", "tail"), [(60, 90, 50), (400, 60, 120), (30, 5, 200)])
def test_density_integrates_to_the_cdf_and_to_one_at_any_onset_scale(mean, sd, tail, onset_scale):
    actual = jax.device_get(compute_functions(get_fields(mean, sd, tail), RT_GRID, onset_scale))
    integral = integrate.cumulative_simpson(actual["pdf"].astype(float), x=RT_GRID, initial=0)
    assert integral[-1] == pytest.approx(1, abs=1e-4)
    np.testing.assert_allclose(actual["cdf"], integral, atol=1e-4)


def test_smoothed_onset_changes_the_density_only_near_the_onset():
    fields = get_fields(60, 90, 50)
    unsmoothed = np.array(compute_functions(fields, RT_GRID, 0.0)["pdf"])
    smoothed = np.array(compute_functions(fields, RT_GRID, 5.0)["pdf"])
    delay = RT_GRID - ONSET
    assert not unsmoothed[delay <= 0].any()
    assert (smoothed[(delay > -5) & (delay <= 0)] > 0).all()
    np.testing.assert_allclose(smoothed[delay > 60], unsmoothed[delay > 60], rtol=1e-4, atol=1e-9)
