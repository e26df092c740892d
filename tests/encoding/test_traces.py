import jax
import numpy as np

import egs_ppl as egs
from egs_ppl.equations.learning.location_map import SLOW_CHANGE_PROBABILITY, compute_location_priority
from tests.models.test_race import build_singleton_trials

VALUES = {
    "location_gain": 0.7,
    "location_change_probability": 0.35,
    "location_slow_weight": 0.1,
    "singleton_suppression": 0.9,
    "singleton_location_gain": 2.0,
    "location_spillover": 0.3,
}


def test_location_priority_matches_a_map_updated_on_each_trial():
    trials = build_singleton_trials(120, rt=500, session=np.arange(120) // 70)
    encoder = egs.Observer(selection="race").build_encoder(trials, {})
    actual = jax.jit(compute_location_priority)(VALUES, encoder.encode().trials.history.location_traces)

    expected = []
    for index, trial in trials.iterrows():
        if index in (0, 70):
            fast = slow = np.zeros(8)
        trace = 0.9 * fast + 0.1 * slow
        priority = 0.7 * (trace + 0.3 * (np.roll(trace, 1) + np.roll(trace, -1)))
        target = np.eye(8)[int(trial["target_location"])]
        singleton = (
            np.eye(8)[int(trial["distractor2_locations"])] if trial["distractor2_count"] else np.zeros(8)
        )
        relative = priority - priority[target + singleton == 0].mean()
        expected.append([relative @ target, 2.0 * relative @ singleton])
        fast = 0.65 * fast + target - 0.9 * singleton
        slow = (1 - SLOW_CHANGE_PROBABILITY) * slow + target - 0.9 * singleton
    np.testing.assert_allclose(np.transpose(actual), expected, atol=0.005)
