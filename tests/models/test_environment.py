import jax
import numpy as np
import pytest
from numpyro.infer import Predictive
from scipy import stats

import egs_ppl as egs
from tests.models.helpers import jit_unoptimized


@pytest.fixture(scope="module", params=["binomial", "gaussian"])
def samples(request):
    settings = {"phi": 6.0, "theta": 2.0, "change_probability": 0.2, "responses": request.param}
    predictive = Predictive(egs.environment_model, num_samples=400)
    return jax.device_get(jit_unoptimized(lambda: predictive(jax.random.key(0), 50, 4, 3, **settings))())


def test_environment_model_rates_have_the_beta_priors_on_every_trial(samples):
    for trial in (0, 49):
        distractor, target = (samples["rates"][:, trial, item_class].ravel() for item_class in (0, 1))
        assert stats.kstest(distractor, stats.beta(2, 6).cdf).pvalue > 0.001
        assert stats.kstest(target, stats.beta(6, 2).cdf).pvalue > 0.001


def test_environment_model_rates_change_together_with_probability_lambda(samples):
    has_changed = np.diff(samples["rates"], axis=1) != 0
    np.testing.assert_array_equal(has_changed.any((2, 3)), samples["change"][:, 1:])
    np.testing.assert_array_equal(has_changed.all((2, 3)), samples["change"][:, 1:])
    assert has_changed.mean() == pytest.approx(0.2, abs=0.01)


def test_environment_model_spikes_have_binomial_moments(samples):
    rate = samples["rates"][:, :, [1, 0, 0, 0]]
    standardized = (samples["spikes"] - 50 * rate) / np.sqrt(50 * rate * (1 - rate))
    assert standardized.mean() == pytest.approx(0, abs=0.01)
    assert standardized.var() == pytest.approx(1, abs=0.02)


def test_environment_model_activity_sums_estimate_the_rates(samples):
    np.testing.assert_array_equal(samples["item_counts"][0], [[3, 1]] * 50)
    mean_activity = samples["activity_sums"] / samples["item_counts"][..., None]
    assert np.abs(mean_activity - samples["rates"]).mean() < 0.05


def test_environment_model_theta_above_phi_raises():
    with pytest.raises(egs.InputError, match="below phi"):
        egs.environment_model(phi=2.0, theta=3.0)
