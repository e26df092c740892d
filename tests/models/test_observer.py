"""The observer's default priors, and the effects of its history terms on the mean RT."""

import numpy as np
import pytest

import egs_ppl as egs
from egs_ppl.core.priors import resolve_priors
from egs_ppl.core.structure import ModelStructure
from egs_ppl.models.learners import LEARNERS
from tests.models.helpers import build_ring_trials, encode_with_percept, get_mean_rt, get_values, query_model


def compute_mean_rts(displays, **overrides):
    return np.array(query_model(get_mean_rt, get_values(displays, lapse=0, **overrides), displays))


def compute_response_cost(trials, lag):
    """Return -10 ms where the response equals that `lag` trials earlier in the session, and 10 ms if not."""
    earlier = trials.groupby("session")["response"].shift(lag)
    return np.where(earlier.isna(), 0, np.where(trials["response"] == earlier, -10, 10))


@pytest.fixture(scope="module")
def trials():
    return build_ring_trials(400).assign(session=np.repeat([1, 2], 200), set_size=8, distractor_count=7)


@pytest.fixture(scope="module")
def displays(trials):
    return encode_with_percept(trials, history=["response", "practice"])[0]


@pytest.mark.parametrize("learner", LEARNERS)
def test_default_prior_of_prior_bias_lies_on_one_branch(learner):
    """Priming depends on b (1 - b^2). If that is monotonic over the support, b is identifiable."""
    specs = egs.Observer(learner).get_parameter_specs(ModelStructure())
    priors = resolve_priors(specs)
    bias = np.linspace(*priors["prior_bias"].support, 1000)
    assert (np.diff(bias * (1 - bias**2)) > 0).all()
    assert bias[0] < specs["prior_bias"].default < bias[-1]
    # A participant's deviation could otherwise reach the other branch.
    assert priors["prior_bias_spread"] == 0


def test_repetition_and_practice_change_the_mean_as_documented(trials, displays):
    baseline = compute_mean_rts(displays)
    expected = baseline + compute_response_cost(trials, 1)
    np.testing.assert_allclose(compute_mean_rts(displays, response_repetition=20), expected, rtol=1e-5)

    log2_trial_count = np.log2(200 + np.arange(400))
    scale = np.exp(-0.1 * (log2_trial_count - log2_trial_count.mean()))
    np.testing.assert_allclose(compute_mean_rts(displays, practice=0.1), baseline * scale, rtol=1e-5)
    expected = 400 + (baseline - 400) * scale
    np.testing.assert_allclose(compute_mean_rts(displays, search_practice=0.1), expected, rtol=1e-5)


@pytest.mark.parametrize("change_probability", [0.01, 0.3])
def test_effect_of_earlier_responses_decays_geometrically(trials, displays, change_probability):
    decay = 1 - change_probability
    expected = sum(decay ** (lag - 1) * compute_response_cost(trials, lag) for lag in range(1, 200))
    actual = compute_mean_rts(
        displays, response_repetition=20, response_change_probability=change_probability
    )
    np.testing.assert_allclose(actual - compute_mean_rts(displays), expected, atol=0.3)


def test_mean_with_history_terms_matches_the_simulator():
    values = {"location_gain": 1, "response_repetition": 30, "practice": 0.03, "mu1": 80, "priority_noise": 1}
    trials = egs.simulate(build_ring_trials(40_000), lapse=0, **values)
    trials["expected"] = compute_mean_rts(encode_with_percept(trials)[0], **values)
    cells = [trials[name] == trials[name].shift() for name in ("target_location", "response")]
    means = trials.groupby([*cells, trials["trial"] > 20_000])[["rt", "expected"]].mean()
    np.testing.assert_allclose(means["rt"], means["expected"], atol=12)
    assert np.ptp(means["expected"]) > 80
