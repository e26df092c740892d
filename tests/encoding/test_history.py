import numpy as np
import pytest

import egs_ppl as egs
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.equations.learning.series import evaluate_series
from egs_ppl.equations.observation.history import compute_time_adjustment
from egs_ppl.equations.observation.timing import Timing
from tests.models.helpers import build_ring_trials, find_repeated_locations, jit_unoptimized

evaluate_log_odds = jit_unoptimized(evaluate_series)


def encode_trials(trials, history=None):
    return Encoder(egs.read_trials(trials), history=history).encode().trials


@pytest.mark.parametrize("change_probability", [0.003, 0.05, 0.4, 0.97])
def test_location_log_odds_match_the_decaying_update(change_probability):
    trials = build_ring_trials(600).assign(session=np.repeat([1, 2], [450, 150]))
    expected = []
    for _, session in trials.groupby("session"):
        counts = np.ones((2, 8))
        for trial in session.itertuples():
            distractors = [int(x) for x in trial.distractor_locations.split()]
            log_odds = np.log(counts[1] / counts[0])
            expected.append(log_odds[trial.target_location] - log_odds[distractors].mean())
            counts[1, trial.target_location] += 1
            counts[0, distractors] += 1
            counts = change_probability + (1 - change_probability) * counts
    series = encode_trials(trials).history.location_log_odds
    np.testing.assert_allclose(evaluate_log_odds(series, change_probability), expected, atol=5e-3)


def test_location_log_odds_without_distractor_locations_favour_a_repetition():
    trials = build_ring_trials(600).drop(columns="distractor_locations")
    log_odds = np.array(evaluate_log_odds(encode_trials(trials).history.location_log_odds, 0.8))
    is_repeated = find_repeated_locations(trials)
    assert log_odds[is_repeated].min() > log_odds[~is_repeated].max()


def test_history_terms_default_to_those_that_have_columns():
    def get_terms(trials, history=None):
        return egs.encode(trials, history=history)[0].structure.history

    trials = build_ring_trials(50)
    assert get_terms(trials) == ("location", "response", "practice")
    assert get_terms(trials.drop(columns="target_location")) == ("response", "practice")
    assert get_terms(trials.assign(response="top")) == ("location", "practice")
    assert get_terms(trials, "practice") == ("practice",)
    with pytest.raises(egs.InputError, match="location needs a column target_location"):
        get_terms(trials.drop(columns="target_location"), ["location"])
    with pytest.raises(egs.InputError, match="Unknown history term 'colour'"):
        get_terms(trials, ["colour"])


def test_practice_without_a_trial_counter_is_unchanged():
    trials = build_ring_trials(50)
    with_counter = encode_trials(trials)
    without_counter = encode_trials(trials.drop(columns="trial"))
    assert without_counter.structure == with_counter.structure
    np.testing.assert_array_equal(
        without_counter.history.log2_trial_count, with_counter.history.log2_trial_count
    )


def test_each_session_has_its_own_pace_and_warm_up():
    lengths = [30, 10, 20, 25]
    trials = build_ring_trials(85).assign(
        participant=np.repeat(list("aaab"), lengths), session=np.repeat(list("zxyq"), lengths)
    )
    encoder = Encoder(egs.read_trials(trials))
    assert encoder.structure.history[-1] == "session"
    history = encoder.encode().trials.history._replace(log2_trial_count=None)
    values = {"session_pace(2)": 0.1, "session_pace(3)": -0.3, "warm_up": 0.2}
    timing = Timing.from_parameters(
        dict.fromkeys(Timing._fields, 1), compute_time_adjustment(history, values)
    )
    log2_count = np.log2(200 + np.concatenate([np.arange(length) for length in lengths]))
    expected = np.repeat([0.05, 0.15, -0.2, 0], lengths) - 0.2 * (log2_count - log2_count.mean())
    np.testing.assert_allclose(np.log(timing.mu0), expected, atol=1e-6)

    # A new sequence starts without practice, so it also has the pace of a first session.
    new_history = encoder.encode(encoder.add_reference_trials(encoder.trials.head(30))).trials.history
    np.testing.assert_array_equal(
        np.array(new_history.session_contrasts)[:, :30], np.array(history.session_contrasts)[:, :30]
    )
