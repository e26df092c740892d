"""Absent targets, errors, RT limits and degenerate displays."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import egs_ppl as egs
from tests.models.helpers import (
    build_trials,
    build_unguided_trials,
    build_value_and_gradient,
    compute_gradients,
    compute_log_densities,
    encode_with_percept,
    get_expected_steps,
    get_responses,
    get_values,
    query_model,
)

SIMULATED_VALUES = {
    "mu1": 40,
    "priority_noise": 1,
    "miss_rate": 0.08,
    "motor_error": 0.03,
    "absent_cost": 50,
    "lapse": 0.02,
}
VALUES = SIMULATED_VALUES | {"error_cost": -40}
RED = {"color": "red", "orientation": 0}
GREEN = {"color": "green", "orientation": 0}
CONJUNCTION = egs.Paradigm(
    "red vertical, or not, among red horizontal and green vertical",
    [
        egs.display(size, RED, RED | {"orientation": 90}, GREEN, target_present=is_present)
        for size in (4, 16)
        for is_present in (True, False)
    ],
)
RT_GRID = np.arange(302.5, 1200, 5)


def build_unguided_detection(trial_count):
    return build_unguided_trials(
        set_size=np.resize([4, 4, 16, 16], trial_count), target_present=np.resize([True, False], trial_count)
    )


def integrate_joint_density(trace):
    log_densities = trace["rt"]["fn"].log_prob(np.tile(RT_GRID[:, None], 8))
    return 5 * jnp.exp(compute_log_densities(trace)["correct"] + log_densities).sum(0)


def get_accuracy(trace):
    return trace["correct"]["fn"].mean


@pytest.mark.parametrize("is_guided", [True, False], ids=["conjunction", "unguided"])
def test_sampled_responses_match_the_item_level_simulator(is_guided):
    design = build_trials(CONJUNCTION, 40_000) if is_guided else build_unguided_detection(40_000)
    simulated = egs.simulate(design, **SIMULATED_VALUES)
    displays, _ = encode_with_percept(simulated, history=())
    responses = jax.device_get(query_model(get_responses, get_values(displays, **VALUES), displays))
    sampled = simulated.assign(rt=responses["rt"], correct=responses["correct"].astype(bool))

    cells = ["target_present", "set_size"]
    accuracies = (x.groupby(cells)["correct"].mean() for x in (simulated, sampled))
    np.testing.assert_allclose(*accuracies, atol=0.02)
    quantiles = (x[x["correct"]].groupby(cells)["rt"].quantile([0.1, 0.5, 0.9]) for x in (simulated, sampled))
    np.testing.assert_allclose(*quantiles, rtol=0.04)


@pytest.mark.parametrize(
    ("paradigm", "selection"),
    [(CONJUNCTION, "rank"), (CONJUNCTION, "accumulator"), ("priming-of-popout", "rank")],
    ids=["detection-rank", "detection-accumulator", "discrimination-rank"],
)
def test_joint_density_of_answer_and_rt_integrates_to_one(paradigm, selection, float64):
    observer = egs.Observer(selection=selection)
    trials = build_trials(paradigm, 8).assign(rt=np.resize([301.0, 1199.0], 8))
    trials = egs.read_trials(trials, rt_range=(300, 1200))

    def compute_probability(correct):
        displays, rt = encode_with_percept(trials.assign(correct=correct), errors=True)
        values = get_values(displays, observer, **VALUES)
        return np.array(query_model(integrate_joint_density, values, displays, rt, observer))

    error_probability = compute_probability(False)
    np.testing.assert_allclose(compute_probability(True) + error_probability, 1, atol=1e-3)
    assert (error_probability > 0.03).all()


def test_joint_density_of_a_lone_target_matches_closed_form(float64):
    trials = build_unguided_trials(
        set_size=1, target_present=[1, 1, 0], correct=[1, 0, 1], rt=[500, 1500, 520]
    )
    displays, rt = encode_with_percept(trials, history=())
    values = get_values(displays, **VALUES, miss_slope=0)
    log_densities = jax.device_get(query_model(compute_log_densities, values, displays, rt))

    def compute_density(rt, cost):
        return stats.exponnorm.pdf(rt, 100 / 48, 400 + 40 + cost - 100, 48)

    hit_rate = 0.92 * 0.97 + 0.08 * 0.03
    without_lapses = [hit_rate * compute_density(500, 0), (1 - hit_rate) * compute_density(1500, 50)]
    expected = 0.98 * np.array(without_lapses) + 0.02 / 2 / 9850
    np.testing.assert_allclose(np.exp(sum(log_densities.values())[:2]), expected, rtol=1e-3)


@pytest.mark.parametrize("rt_range", [(150, 850), (650, 10_000)], ids=["deadline", "lower limit"])
def test_accuracy_matches_the_simulated_trials_within_the_limits(rt_range):
    values = {"mu1": 45, "miss_rate": 0.15, "miss_slope": 0, "motor_error": 0.02, "absent_cost": 120}
    design = build_unguided_trials(set_size=12, target_present=np.arange(60_000) % 4 > 0)
    trials = egs.read_trials(egs.simulate(design, **values), rt_range=rt_range)
    # Every target-present trial has the same predicted accuracy.
    displays, rt = encode_with_percept(trials.head(200), history=())
    accuracy = np.array(query_model(get_accuracy, get_values(displays, **values), displays, rt))

    present = trials[trials["target_present"]]
    expected = present["correct"][present["rt"].between(*rt_range)].mean()
    assert abs(expected - present["correct"].mean()) > 0.04
    assert accuracy[displays.trials.is_present].mean() == pytest.approx(expected, abs=0.01)


def test_gradient_with_every_term_matches_finite_differences(float64):
    indices = np.arange(60)
    trials = build_trials(CONJUNCTION, 60).assign(target_location=indices % 7 % 4, correct=indices % 9 > 0)
    displays, rt = encode_with_percept(trials)
    history_values = {
        "location_gain": 0.4,
        "response_repetition": 9.0,
        "response_change_probability": 0.4,
        "practice": 0.02,
        "search_practice": 0.1,
    }
    values = get_values(displays, **VALUES, **history_values)
    assert history_values.keys() <= values.keys()
    np.testing.assert_allclose(*compute_gradients(values, displays, rt, step=1e-6), rtol=1e-4, atol=1e-5)


SINGLETONS_SPREADS_AND_EMPTY_DISPLAY = {
    "set_size": [0, 1, 8, 8, 30],
    "target_present": [0, 1, 1, 0, 1],
    "target_hue": 350,
    "distractor_hue": 30,
    "distractor_hue_sd": [0, 0, 10, 25, 5],
    "distractor2_hue": 200,
    "distractor2_count": [0, 0, 1, 0, 1],
    "rt": [450, 500, 700, 900, 800],
}
MISSING_VALUES = {
    "set_size": [1, 4, 4, 6],
    "target_present": [1, 0, 1, 1],
    "target_color": "red",
    "distractor_color": [None, "green", "green", "blue"],
    "rt": [500, 600, None, 700],
}


@pytest.mark.parametrize(
    "columns", [SINGLETONS_SPREADS_AND_EMPTY_DISPLAY, MISSING_VALUES], ids=["displays", "missing values"]
)
def test_gradient_on_degenerate_trials_is_finite(columns):
    displays, rt = encode_with_percept(pd.DataFrame(columns), history=())
    vector, evaluate = build_value_and_gradient(get_values(displays, **VALUES), displays, rt)
    assert np.isfinite(evaluate(vector)[1]).all()


def test_unguided_search_has_no_learner_and_a_uniform_rank():
    displays, _ = encode_with_percept(build_unguided_detection(4).assign(target_present=True))
    values = get_values(displays)
    assert "change_probability" not in values
    steps = query_model(get_expected_steps, values, displays)
    np.testing.assert_allclose(steps, [2.5, 2.5, 8.5, 8.5], rtol=0.005)
