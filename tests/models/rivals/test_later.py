import numpy as np
import pytest
from scipy import stats

import egs_ppl as egs
from tests.models.helpers import build_ring_trials, build_trials, compute_log_densities, query_rival

VALUES = {
    "non_decision_time": 7,
    "threshold": 6.97,
    "rate": 13.4,
    "rate_sd": 2.29,
    "feature_memory": 0.57,
    "feature_step": 0.064,
    "position_memory": 0.67,
    "target_step": 0.073,
    "distractor_step": 0.059,
    "response_memory": 0.915,
    "response_prior": 2,
    "response_reach": 0.62,
}


def compute_reference_log_densities(session):
    """Run the recursion of Allenmark and colleagues (2021) at `VALUES`, one trial at a time."""
    locations = np.arange(8)
    top_probabilities = np.linspace(0, 1, 2001)
    prior = stats.beta.pdf(top_probabilities, 2, 2)
    prior /= prior.sum()
    color_weight = 0
    location_weights = np.zeros(8)
    beliefs = np.tile(prior, (8, 1))
    log_densities = []
    for trial in session.itertuples():
        color_sign = 1 if trial.target_color == "green" else -1
        target = trial.target_location
        response_probabilities = top_probabilities if trial.response == "top" else 1 - top_probabilities

        probability = beliefs[target] @ response_probabilities
        distance = 6.97 - np.log(probability / (1 - probability))
        rate = 13.4 * (1 + color_sign * color_weight) * (1 + location_weights[target])
        seconds = trial.rt / 1000 - 0.007
        log_density = stats.norm.logpdf(1 / seconds, rate / distance, 2.29 / distance)
        log_densities.append(log_density - np.log(1000 * seconds**2))

        color_weight = 0.57 * (color_weight + color_sign * 0.064)
        has_distractor = np.isin(locations, [int(x) for x in trial.distractor_locations.split()])
        location_weights += 0.073 * np.where(locations == target, 1, -1 / 7)
        location_weights += 0.059 * np.where(has_distractor, -1 / 3, 1 / 5)
        location_weights *= 0.67
        offsets = abs(locations - target)
        reach = 0.62 ** np.minimum(offsets, 8 - offsets)[:, None]
        beliefs = 0.915 * beliefs * (reach * response_probabilities + (1 - reach) / 2) + 0.085 * prior
        beliefs /= beliefs.sum(1, keepdims=True)
    return log_densities


def test_likelihood_matches_the_published_recursion():
    trials = build_ring_trials(120).assign(session=np.repeat([1, 2], 60))
    expected = np.concatenate([compute_reference_log_densities(x) for _, x in trials.groupby("session")])
    actual = query_rival(compute_log_densities, "later-updating", trials, VALUES, ("location", "response"))
    np.testing.assert_allclose(actual["rt"], expected, atol=0.01, rtol=2e-3)


def test_fit_with_errors_raises():
    with pytest.raises(egs.InputError, match="later-updating predicts no errors"):
        egs.fit(build_trials("priming-of-popout", 50), rival="later-updating", errors=True)
