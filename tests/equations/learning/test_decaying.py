"""The decaying learner, against the talk's update."""

import jax
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from numpyro import handlers

import egs_ppl as egs
from tests.compilation import jit_unoptimized

pytestmark = pytest.mark.usefixtures("unoptimized")


def compute_reference_rates(activity_sums, item_counts, phi, theta, change_probability):
    alpha0 = np.array([[theta], [phi]]) * np.ones(activity_sums.shape[2])
    beta0 = alpha0[::-1]
    alpha = alpha0
    beta = beta0
    rates = []
    for sums, counts in zip(activity_sums, item_counts, strict=True):
        rates.append(alpha / (alpha + beta))
        alpha = change_probability * alpha0 + (1 - change_probability) * (alpha + sums)
        beta = change_probability * beta0 + (1 - change_probability) * (beta + counts[:, None] - sums)
    return np.array(rates)


def create_stream(seed):
    generator = np.random.default_rng(seed)
    item_counts = np.column_stack([generator.integers(0, 20, 60), generator.integers(0, 2, 60)])
    return item_counts[..., None] * generator.random((60, 2, 3)), item_counts


@settings(derandomize=True, deadline=None, max_examples=40)
@given(seed=st.integers(0, 99), theta=st.floats(0.1, 50), excess=st.floats(0.1, 50), change=st.floats(0, 1))
@example(seed=0, theta=10, excess=15, change=0)
@example(seed=0, theta=10, excess=15, change=1)
def test_learn_matches_the_talks_update(seed, theta, excess, change):
    arguments = (*create_stream(seed), theta + excess, theta, change)
    assert_allclose(egs.learn(*arguments).rates, compute_reference_rates(*arguments), rtol=1e-12)


def test_learn_with_more_evidence_per_item_equals_a_weaker_prior():
    actual = egs.learn(*create_stream(0), phi=25, theta=10, evidence_per_item=5).rates
    assert_allclose(actual, egs.learn(*create_stream(0), phi=5, theta=2).rates, rtol=1e-12)


@pytest.mark.parametrize("responses", ["binomial", "gaussian"])
def test_learn_tracks_the_rates_of_environment_model(responses):
    @jit_unoptimized
    def sample_sites():
        model = handlers.trace(handlers.seed(egs.environment_model, 0))
        trace = model.get_trace(3000, responses=responses, phi=4.0, theta=2.0, change_probability=0.05)
        return [trace[name]["value"] for name in ("activity_sums", "item_counts", "rates")]

    activity_sums, item_counts, true_rates = jax.device_get(sample_sites())

    def compute_error(change_probability):
        beliefs = egs.learn(activity_sums, item_counts, 4, 2, change_probability)
        return np.sqrt(np.mean((beliefs.rates - true_rates) ** 2))

    assert compute_error(0.05) < 0.85 * compute_error(1)
    assert compute_error(0.05) < 0.85 * compute_error(0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"phi": 10, "theta": 10}, "theta must be above 0 and below phi, but phi is 10 and theta is 10"),
        ({"change_probability": 1.5}, "change_probability must lie between 0 and 1, not 1.5"),
        ({"change_probability": float("nan")}, "change_probability"),
        ({"learner": "unknown"}, "Unknown learner 'unknown'. Choose from: decaying"),
        ({"evidence_per_item": 0}, "evidence_per_item must be above 0"),
    ],
)
def test_learn_invalid_option_raises(options, message):
    with pytest.raises(egs.InputError, match=message):
        egs.learn(*create_stream(0), **options)
