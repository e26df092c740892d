"""Saliency against Bayes' rule, and its moments against enumeration and sampling."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import special, stats

import egs_ppl as egs
from egs_ppl.equations.attention.saliency import SALIENCY_FORMS, compute_saliency_moments
from tests.compilation import jit_unoptimized

pytestmark = pytest.mark.usefixtures("unoptimized")
N = 50
RATES = arrays(float, (2, 3), elements=st.floats(0.02, 0.98))
SPIKES = arrays(int, (5, 3), elements=st.integers(0, N))
LOG_DENSITIES = {
    "gaussian": lambda count, rate: stats.norm.logpdf(count, N * rate, np.sqrt(N * rate * (1 - rate))),
    "binomial": lambda count, rate: stats.binom.logpmf(count, N, rate),
}

derandomize = settings(derandomize=True, deadline=None, max_examples=40)


def compute_log_likelihood_ratio(form, spikes, rates):
    return (LOG_DENSITIES[form](spikes, rates[1]) - LOG_DENSITIES[form](spikes, rates[0])).sum(1)


@partial(jit_unoptimized, static_argnums=0)
def compute_moments(form, activity, layout_sd, rates):
    """For one kind on one trial. `activity` and `layout_sd` have the shape (variants, channels)."""
    gains = SALIENCY_FORMS[form](rates[..., None])
    mean, variance = compute_saliency_moments(activity[None, ..., None], layout_sd[None, ..., None], gains)
    return mean[0, 0], variance[0, 0]


@pytest.mark.parametrize("form", LOG_DENSITIES)
@derandomize
@given(spikes=SPIKES, rates=RATES, prior=st.floats(0.01, 0.99))
def test_target_probability_follows_bayes_rule(form, spikes, rates, prior):
    expected = special.expit(special.logit(prior) + compute_log_likelihood_ratio(form, spikes, rates))
    assert_allclose(egs.target_probability(spikes / N, rates, form, prior), expected, rtol=1e-9, atol=1e-300)


@pytest.mark.parametrize("form", LOG_DENSITIES)
@derandomize
@given(spikes=SPIKES, rates=RATES)
def test_saliency_is_the_log_odds_up_to_a_constant(form, spikes, rates):
    log_odds = compute_log_likelihood_ratio(form, spikes, rates)
    assert np.ptp(log_odds - N / 2 * egs.saliency(spikes / N, rates, form)) < 1e-8


@derandomize
@given(spikes=SPIKES, rates=RATES)
def test_saliency_gaussian_and_linear_forms_match_the_talk(spikes, rates):
    f = spikes / N
    rho0, rho1 = rates
    squares = (f - rho0) ** 2 / (rho0 * (1 - rho0)) - (f - rho1) ** 2 / (rho1 * (1 - rho1))
    assert_allclose(egs.saliency(f, rates), squares.sum(1), atol=1e-10)
    gains = 2 * (rho1 - rho0) / ((1 - rho0) * (1 - rho1))
    assert_allclose(egs.saliency(f, rates, "linear"), f @ gains, atol=1e-10)


@pytest.mark.parametrize("form", SALIENCY_FORMS)
@pytest.mark.parametrize("variants", [[[0.7, 0.05]], [[0.7, 0.05], [0.3, 0.5]]])
def test_compute_saliency_moments_matches_enumeration_of_spike_counts(form, variants, float64):
    rates = np.array([[0.1, 0.4], [0.8, 0.3]])
    spikes = np.indices((N + 1, N + 1)).reshape(2, -1).T
    weights = np.mean([stats.binom.pmf(spikes, N, activity).prod(1) for activity in variants], axis=0)
    values = egs.saliency(spikes / N, rates, form)
    mean, variance = compute_moments(form, np.array(variants), np.zeros_like(variants), rates)
    assert_allclose(mean, weights @ values, rtol=1e-10)
    assert_allclose(variance, weights @ values**2 - (weights @ values) ** 2, rtol=1e-9)


@pytest.mark.parametrize("variant_count", [1, 2])
def test_compute_saliency_moments_includes_the_variance_between_layouts(variant_count, float64):
    generator = np.random.default_rng(0)
    rates = np.array([[0.2, 0.4], [0.7, 0.5]])
    activity = np.tile([0.6, 0.4], (variant_count, 1))
    layout_sd = np.tile([0.08, 0.05], (variant_count, 1))
    spikes = generator.binomial(N, activity[0] + layout_sd[0] * generator.standard_normal((100_000, 1)))
    values = egs.saliency(spikes / N, rates)
    mean, variance = compute_moments("gaussian", activity, layout_sd, rates)
    assert_allclose(mean, values.mean(), atol=0.006)
    assert_allclose(variance, values.var(), rtol=0.03)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0.5]], [[0.2], [1.0]]), "strictly between 0 and 1"),
        (([[0.5, 0.5]], [[0.2], [0.8]]), r"\(1, 2\) and \(2, 1\)"),
        (([[0.5]], [[0.2], [0.8]], "cubic"), "Unknown saliency 'cubic'"),
    ],
)
def test_saliency_invalid_input_raises(arguments, message):
    with pytest.raises(egs.InputError, match=message):
        egs.saliency(*arguments)
