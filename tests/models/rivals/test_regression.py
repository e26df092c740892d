import numpy as np
import pandas as pd
from scipy import stats

import egs_ppl as egs
from egs_ppl.encoding.similarity import find_varying_pairs
from tests.models.helpers import (
    build_ring_trials,
    compute_log_densities,
    find_repeated_locations,
    get_mean_rt,
    query_rival,
)


def test_mean_uses_equality_for_levels_and_a_cosine_for_angles():
    generator = np.random.default_rng(0)
    trials = pd.DataFrame(
        {"set_size": generator.choice([4, 8], 300), "rt": 600.0, "session": np.arange(300) // 150}
    )
    trials[["target_color", "distractor_color"]] = generator.choice(["red", "green", "blue"], (300, 2))
    trials[["target_orientation", "distractor_orientation"]] = generator.uniform(0, 180, (300, 2))
    mean_similarities = list(find_varying_pairs(egs.read_trials(trials)).values())
    assert len(mean_similarities) == 8

    def compute_saving(lag):
        earlier = trials.groupby("session").shift(lag)
        is_equal = trials["target_color"] == earlier["distractor_color"]
        cosine = np.cos(np.radians(2 * (trials["distractor_orientation"] - earlier["target_orientation"])))
        return np.nan_to_num(-30 * (is_equal - mean_similarities[1]) + 20 * (cosine - mean_similarities[6]))

    baseline = 400 + 5 * (trials["set_size"] - 1)
    np.testing.assert_allclose(query_rival(get_mean_rt, "no-history", trials, {"slope": 5}), baseline)

    values = {
        "slope": 5,
        "priming(color: target, last distractors)": -30,
        "priming(orientation: distractors, last target)": 20,
    }
    one_back = query_rival(get_mean_rt, "one-back", trials, values)
    np.testing.assert_allclose(one_back, baseline - compute_saving(1), atol=0.01)

    leaky = query_rival(get_mean_rt, "leaky-regression", trials, values | {"priming_change_probability": 0.4})
    leaky_saving = sum(0.6 ** (lag - 1) * compute_saving(lag) for lag in range(1, 40))
    np.testing.assert_allclose(leaky, baseline - leaky_saving, atol=0.3)


def test_repeated_location_lowers_the_mean():
    trials = build_ring_trials(200)
    values = {"location_benefit": 20, "location_change_probability": 0.8}
    means = query_rival(get_mean_rt, "no-history", trials, values, ("location",))
    is_repeated = find_repeated_locations(trials)
    assert means[is_repeated].mean() < means[~is_repeated].mean() - 1


def test_likelihood_with_absent_targets_matches_closed_form():
    generator = np.random.default_rng(0)
    set_size = generator.choice([4, 16], 60)
    is_present, is_correct, is_red = generator.random((3, 60)) < 0.7
    trials = pd.DataFrame(
        {
            "set_size": set_size,
            "target_present": is_present,
            "target_color": np.where(is_red, "red", "green"),
            "distractor_color": "blue",
            "correct": is_correct,
            "rt": 650.0,
        }
    )
    values = {
        "slope": 5,
        "absent_slope": 8,
        "absent_cost": 30,
        "growth": 0.2,
        "absent_scatter": 0.3,
        "priming(color: target, last target)": 40,
        "priming_growth": 0.5,
        "miss_rate": 0.1,
    }
    actual = query_rival(compute_log_densities, "one-back", trials, values)

    are_both_present = is_present[1:] & is_present[:-1]
    is_repeated = is_red[1:] == is_red[:-1]
    saving = 40 * np.append(0, are_both_present * (is_repeated - is_repeated[are_both_present].mean()))
    is_no = is_present != is_correct
    log_size = np.log(set_size) - np.log(set_size).mean()
    scale = np.exp(0.2 * log_size + 0.3 * is_no - 0.5 * saving / 100)
    mean = 400 + 30 * is_no - saving + (5 + 8 * is_no) * (set_size - 1)
    expected = stats.exponnorm.logpdf(650, 100 / 48, mean - 100 * scale, 48 * scale)
    np.testing.assert_allclose(actual["rt"], expected, atol=2e-3)

    yes_probability = 0.01 + 0.98 * is_present * stats.norm.sf(stats.norm.ppf(0.1) + 0.3 * log_size)
    np.testing.assert_allclose(np.exp(actual["correct"]), np.abs(is_no - yes_probability), rtol=1e-3)
