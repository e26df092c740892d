"""`observer_model` on searches in which the target is always present."""

import jax
import numpy as np
import pandas as pd
import pytest
from numpyro import handlers
from numpyro.infer import SVI, Predictive, Trace_ELBO, autoguide, init_to_value
from numpyro.infer.util import log_likelihood
from numpyro.optim import Adam
from scipy import stats

import egs_ppl as egs
from egs_ppl.models.percept import compute_percept
from tests.models.helpers import build_trials, compute_gradients, get_values, jit_unoptimized

VALUES = {
    "change_probability": 0.3,
    "prior_strength": 20.0,
    "prior_bias": 0.4,
    "priority_noise": 0.3,
    "mu0": 420.0,
    "mu1": 45.0,
    "residual_sd": 40.0,
    "residual_tail": 90.0,
    "inspection_sd": 50.0,
    "lapse": 0.01,
}


@jit_unoptimized
def compute_pointwise(values, displays, rt):
    return log_likelihood(egs.observer_model, values, displays, rt, batch_ndims=0)["rt"]


def compute_log_likelihood(trials, values=VALUES):
    return np.array(compute_pointwise(values, *egs.encode(trials, history=())))


@pytest.fixture(scope="module")
def popout():
    return build_trials("priming-of-popout", 40)


def test_likelihood_matches_monte_carlo_reference(popout, float64):
    """The reference uses the public learner and saliency, sampled spikes, and SciPy's ex-Gaussian."""
    displays = jax.device_get(egs.encode(popout)[0])
    activity, layout_sd = (
        x[:, 0].take(displays.trials.display_index, -1).swapaxes(1, 2)
        for x in compute_percept(displays.stimuli).activity
    )
    rates = egs.learn(np.stack([3 * activity[1], activity[0]], 1), [[3, 1]] * 40, 14, 6, 0.3).rates
    generator = np.random.default_rng(0)
    actual = compute_log_likelihood(popout)
    for trial in (0, 7, 39):
        moments = []
        for kind in (0, 1):
            rate = activity[kind, trial] + layout_sd[kind, trial] * generator.standard_normal((100_000, 1))
            saliency = egs.saliency(generator.binomial(50, rate.clip(0, 1)) / 50, rates[trial])
            moments.append((saliency.mean(), np.hypot(saliency.std(), 0.3)))
        priority = generator.normal(*np.array(moments)[[0, 1, 1, 1]].T, (100_000, 4))
        rank = 1 + (priority[:, 1:] > priority[:, :1]).sum(1)
        sd, tail = np.sqrt(1 + 50**2 * (rank - 1) / (40**2 + 90**2)) * np.array([[40], [90]])
        density = stats.exponnorm.pdf(popout["rt"][trial], tail / sd, 420 + 45 * rank - tail, sd).mean()
        assert actual[trial] == pytest.approx(np.log(0.99 * density + 0.01 / 9850), abs=0.02)


@pytest.mark.parametrize(
    ("paradigm", "saliency"),
    [("priming-of-popout", "gaussian"), ("feature-search", "binomial"), ("conjunction-search", "linear")],
)
def test_gradient_matches_finite_differences(paradigm, saliency, float64):
    displays, rt = egs.encode(build_trials(paradigm, 40), history=())
    values = get_values(displays, **VALUES | {"priority_noise": 1.0, "speed_sd": 0.3})
    gradients = compute_gradients(values, displays, rt, egs.Observer(saliency=saliency))
    np.testing.assert_allclose(*gradients, rtol=1e-5, atol=1e-7)


def test_likelihood_in_float32_matches_float64(popout):
    single = compute_log_likelihood(popout)
    with jax.enable_x64(True):
        double = compute_log_likelihood(popout)
    assert (single.dtype, double.dtype) == (np.float32, np.float64)
    np.testing.assert_allclose(single, double, atol=1e-5)


@pytest.mark.parametrize(("column", "value"), [("rt", np.nan), ("correct", False), ("rt", 20_000.0)])
def test_masked_trial_still_updates_the_learner(popout, column, value):
    masked = popout.copy()
    masked.loc[5, column] = value
    expected = compute_log_likelihood(popout)
    expected[5] = 0
    np.testing.assert_allclose(compute_log_likelihood(masked), expected, rtol=1e-6)


def test_beliefs_reset_at_a_session_but_not_at_a_block(popout):
    halves = np.repeat(["a", "b"], 20)
    undivided = compute_log_likelihood(popout)
    by_session = compute_log_likelihood(popout.assign(session=halves))
    second_half_first = pd.concat([popout[20:], popout[:20]], ignore_index=True).drop(columns="trial")
    np.testing.assert_array_equal(compute_log_likelihood(popout.assign(block=halves)), undivided)
    np.testing.assert_allclose(by_session[20:], compute_log_likelihood(second_half_first)[:20], rtol=1e-6)
    assert abs(by_session[20] - undivided[20]) > 1e-3


def test_likelihood_of_interleaved_participants_uses_each_ones_values(popout):
    interleaved = pd.concat([popout, popout.assign(participant="other")]).sort_index(kind="stable")
    priors = VALUES | {"mu0_spread": 50, "change_probability_spread": 1}
    participant_values = {
        "mu0_unbounded": np.array([420.0, 500.0]),
        "change_probability_unbounded": np.log([3 / 7, 4.0]),
    }

    @jit_unoptimized
    def compute_group_pointwise(*data):
        return log_likelihood(egs.observer_model, participant_values, *data, priors=priors, batch_ndims=0)

    second_values = VALUES | {"mu0": 500.0, "change_probability": 0.8}
    expected = np.concatenate([compute_log_likelihood(popout, x) for x in (VALUES, second_values)])
    actual = compute_group_pointwise(*egs.encode(interleaved, history=()))["rt"]
    np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_predictive_of_conditioned_model_has_the_expected_mean(popout):
    predictive = Predictive(handlers.condition(egs.observer_model, VALUES | {"lapse": 0.0}), num_samples=500)
    displays, _ = egs.encode(popout, history=())
    samples = jax.device_get(jit_unoptimized(lambda x: predictive(jax.random.key(0), x))(displays))
    assert samples["rt"].shape == (500, 40)
    assert samples["rt"].mean() == pytest.approx(420 + 45 * samples["expected_steps"].mean(), abs=4)


def test_svi_recovers_mu0():
    trials = egs.simulate("priming-of-popout", participants=1, trials=400, mu0=600).drop(columns="trial")
    guide = autoguide.AutoDelta(egs.observer_model, init_loc_fn=init_to_value(values={"mu0": 400.0}))
    priors = {name: value for name, value in VALUES.items() if name != "mu0"} | {"mu1": 25, "practice": 0}
    svi = SVI(egs.observer_model, guide, Adam(3.0), Trace_ELBO(), priors=priors)

    # Compiled as a whole: `SVI.init` would otherwise compile each operation separately.
    @jit_unoptimized
    def estimate_mu0(*data):
        return guide.median(svi.run(jax.random.key(0), 400, *data, progress_bar=False).params)["mu0"]

    assert estimate_mu0(*egs.encode(trials)) == pytest.approx(600, abs=20)
