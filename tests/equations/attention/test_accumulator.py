"""The accumulator: its steps in one display, their mean in the likelihood, and a fit."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtr, softmax

import egs_ppl as egs
from egs_ppl.equations.attention.accumulator import Accumulator
from egs_ppl.equations.attention.saliency import Moments
from inference.fixed_parameters import build_fixed_context
from tests.compilation import jit_unoptimized

pytestmark = pytest.mark.usefixtures("unoptimized")
OBSERVER = egs.Observer(selection="accumulator")
ODDBALL = egs.Paradigm(
    "",
    [
        egs.display(size, {"color": target}, {"color": distractor})
        for target, distractor in (("red", "green"), ("green", "red"))
        for size in (6, 12, 24)
    ],
)


def compute_mean_steps(mean, variance, counts, gain):
    return Accumulator().compute_mean_steps(Moments(mean, variance), counts, {"accumulator_gain": gain})


def test_count_steps_is_the_negative_log_share_of_the_target():
    trials, _, items, _ = egs.record(ODDBALL, OBSERVER, trials=200, accumulator_gain=3)
    shares = softmax(np.where(items.shown, 3.0 * items.priority, -np.inf), axis=0)
    assert_allclose(trials["steps"], -np.log(shares[0]), atol=1e-5)


@pytest.mark.parametrize(("gain", "tolerance"), [(0.3, 0.003), (1.0, 0.01), (2.0, 0.06)])
@pytest.mark.parametrize("counts", [(1, 1, 0), (1, 3, 0), (1, 12, 5)])
def test_compute_mean_steps_matches_sampling(gain, tolerance, counts):
    mean = np.array([0.4, -0.3, 0.1])
    sd = np.array([0.5, 0.3, 0.45])
    draws = np.random.default_rng(0).normal(mean.repeat(counts), sd.repeat(counts), (100_000, sum(counts)))
    expected = -np.log(softmax(gain * draws, axis=1)[:, 0]).mean()
    actual = jit_unoptimized(compute_mean_steps)(*np.array([mean, sd**2, counts])[..., None], gain)
    assert_allclose(actual, expected, atol=tolerance)


def test_compute_step_distribution_when_stopping_treats_the_threshold_as_the_target():
    @jit_unoptimized
    def compute_distribution(mean, variance, counts, threshold):
        priorities = Moments(mean, variance)
        return Accumulator().compute_step_distribution(priorities, counts, threshold, 6, {})

    arrays = np.array([[1, 0], [0.25, 0.09], [1, 5]])[..., None]
    distribution = jax.device_get(compute_distribution(*arrays, np.array([0.4])))
    abandoned = distribution.probabilities.abandoned
    draws = np.random.default_rng(0).normal([0.4, 0, 0, 0, 0, 0], [0, 0.3, 0.3, 0.3, 0.3, 0.3], (100_000, 6))
    expected_steps = -np.log(softmax(draws, axis=1)[:, 0]).mean()
    assert_allclose(abandoned.sum(), ndtr((0.4 - 1) / 0.5), rtol=1e-4)
    assert_allclose(distribution.steps[abandoned > 0], [expected_steps], atol=0.005)


@jit_unoptimized
def differentiate_sparse_displays(mean, gain):
    """The first display has only the target, and neither has the last kind."""

    def compute_steps(mean, gain):
        counts = jnp.array([[1.0, 1.0], [0.0, 3.0], [0.0, 0.0]])
        return compute_mean_steps(mean[:, None].repeat(2, 1), jnp.full((3, 2), 0.1), counts, gain)

    return compute_steps(mean, gain), *jax.jacrev(compute_steps, (0, 1))(mean, gain)


@pytest.mark.parametrize("gain", [1e-3, 1.0, 25.0])
def test_compute_mean_steps_ignores_kinds_that_are_not_shown(gain):
    steps, by_mean, by_gain = jax.device_get(differentiate_sparse_displays(np.array([0.5, 0, 9]), gain))
    assert steps[0] < 1e-6
    assert np.isfinite(by_mean).all()
    assert np.isfinite(by_gain).all()
    assert_allclose(by_mean[:, 2], 0)


def test_likelihood_mean_steps_match_the_simulator():
    @jit_unoptimized
    def predict_steps(displays):
        context = build_fixed_context(OBSERVER, displays, {})
        return OBSERVER(context).map_responses(context, lambda response: response.mean_steps)

    trials = egs.simulate(ODDBALL, trials=20_000, selection="accumulator")
    residuals = trials["steps"] - np.array(predict_steps(egs.encode(trials, history=())[0]))
    is_repeat = trials["target_color"] == trials["target_color"].shift()
    assert_allclose(residuals.groupby([trials["set_size"], is_repeat]).mean(), 0, atol=0.04)


@pytest.mark.slow
def test_fit_recovers_the_parameters():
    truth = {"change_probability": 0.3, "prior_strength": 35, "accumulator_gain": 1.5, "mu0": 400, "mu1": 120}
    trials = egs.simulate(ODDBALL, trials=3000, selection="accumulator", **truth)
    fit = egs.fit(trials, selection="accumulator")
    summary = fit.summary().loc[list(truth)]
    assert fit.convergence.converged
    assert ((summary["mean"] - list(truth.values())).abs() < 3 * summary["sd"]).all(), summary
    assert (summary["sd"] < 0.35 * summary["mean"]).all(), summary
