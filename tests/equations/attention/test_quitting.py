import jax
import numpy as np
import pandas as pd

import egs_ppl as egs
from egs_ppl.equations.attention.quitting import compute_quit_increment

VALUES = {
    "quit_increment": 0.3,
    "quit_inhibition": -1.0,
    "quit_exponent": 0.5,
    "quit_priming": 0.8,
    "response_change_probability": 0.4,
}


def test_compute_quit_increment_matches_a_trace_updated_on_each_trial():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(
        {"set_size": generator.choice([4, 16], 80), "target_present": generator.random(80) < 0.5}
    )
    trials = egs.read_trials(table.assign(target_color="red", distractor_color="green", rt=500))
    encoder = egs.Observer(selection="race").build_encoder(trials, {})
    actual = jax.jit(compute_quit_increment)(VALUES, encoder.encode().trials)

    expected = []
    trace = 0.0
    for set_size, is_present in table.itertuples(index=False):
        expected.append(0.3 * (set_size / 8) ** 0.5 * np.exp(0.8 * trace - is_present))
        trace = 0.6 * trace + (0.5 - is_present)
    np.testing.assert_allclose(actual, expected, rtol=0.005)
