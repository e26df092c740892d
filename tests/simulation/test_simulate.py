"""`egs.simulate`: tables, parameters, absent targets and invalid input."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import egs_ppl as egs
from egs_ppl.simulation.paradigms import Paradigm, display
from egs_ppl.simulation.simulate import record

pytestmark = pytest.mark.usefixtures("unoptimized")
POPOUT = "priming-of-popout"
NO_RT_NOISE = {"residual_sd": 0, "residual_tail": 0, "inspection_sd": 0, "speed_sd": 0, "lapse": 0}
DETECTION = Paradigm(
    "",
    [
        display(size, {"color": "red"}, {"color": "green"}, target_present=present)
        for size in (4, 8)
        for present in (True, False)
    ],
)


def create_table(**columns):
    return pd.DataFrame({"set_size": 4, "target_color": "red", "distractor_color": "green"} | columns)


def test_simulate_and_record_are_determined_by_the_seed():
    first = egs.simulate(POPOUT, participants=2, trials=50, seed=3)
    assert_frame_equal(first, egs.simulate(POPOUT, participants=2, trials=50, seed=3))
    assert_frame_equal(first, record(POPOUT, participants=2, trials=50, seed=3).trials)
    assert not first["rt"].equals(egs.simulate(POPOUT, participants=2, trials=50, seed=4)["rt"])
    assert first["simulated"].all()


def test_simulate_rt_is_linear_in_rank_with_each_participants_values():
    trials = egs.simulate(POPOUT, participants=2, trials=100, mu0=[300, 500], mu1=[10, 40], **NO_RT_NOISE)
    assert_allclose(trials["rt"], np.repeat([300, 500], 100) + np.repeat([10, 40], 100) * trials["steps"])
    assert trials.attrs["parameters"]["mu1"] == [10, 40]


def test_simulate_residual_has_mean_zero_and_the_given_sd():
    trials = egs.simulate(
        POPOUT, trials=40_000, residual_sd=30, residual_tail=40, inspection_sd=0, speed_sd=0, lapse=0
    )
    residual = trials["rt"] - 400 - 25 * trials["steps"]
    assert_allclose([residual.mean(), residual.std()], [0, 50], atol=1)
    assert abs(residual.autocorr(2**14)) < 0.03  # The next batch has independent draws.


def test_simulate_spread_is_the_sd_on_the_unbounded_scale():
    trials = egs.simulate(POPOUT, participants=600, trials=1, mu1_spread=0.3)
    logs = np.log(trials.attrs["parameters"]["mu1"])
    assert_allclose([logs.mean(), logs.std()], [np.log(25), 0.3], atol=0.04)


def test_simulate_large_priority_noise_gives_random_search():
    noiseless, noisy = (egs.simulate("feature-search", priority_noise=sd, trials=8000) for sd in (0, 1000))
    assert noiseless["steps"].mean() < 1.1
    assert_allclose(noisy["steps"].mean(), (noisy["set_size"].mean() + 1) / 2, atol=0.15)


def test_simulate_table_keeps_its_rows_and_replaces_rts(tmp_path):
    rows = pd.DataFrame(
        {
            "participant": ["b", "a", "b", "a"],
            "set_size": [1, 7, 5, 7],
            "target_orientation": 0,
            "distractor_orientation": [None, 40, 90, 40],
            "distractor_orientation_sd": [0, 10, 0, 5],
            "note": list("wxyz"),
            "rt": [0.5, 0.6, 0.7, 0.8],
        }
    )
    rows.to_csv(tmp_path / "rows.csv", index=False)
    trials = egs.simulate(tmp_path / "rows.csv", mu0=[1000, 2000], **NO_RT_NOISE)
    assert trials["note"].tolist() == list("wxyz")
    assert trials["steps"][0] == 1
    assert_allclose(trials["rt"] - 25 * trials["steps"], [1000, 2000, 1000, 2000])


def test_record_threshold_determines_misses_and_absent_steps():
    recording = record(DETECTION, trials=3000, quit_threshold=-2.5, quit_slope=0.7, motor_error=0)
    trials = recording.trials
    items = recording.items
    threshold = -2.5 + 0.7 * np.log(trials["set_size"].to_numpy())
    is_found = trials["target_present"] & (items.priority[0] >= threshold)
    inspected_count = (items.shown & (items.priority > threshold))[1:].sum(0)
    assert 0.05 < (trials["target_present"] & ~is_found).mean() < 0.45
    assert (trials["correct"] == (is_found | ~trials["target_present"])).all()
    assert (trials["steps"] == 1 + inspected_count)[~is_found].all()


def test_simulate_error_rates_match_the_parameters():
    trials = egs.simulate(
        DETECTION, participants=2, trials=20_000, miss_rate=[0.05, 0.2], motor_error=[0, 0.1]
    )
    errors = 1 - trials.groupby(["participant", "target_present"])["correct"].mean()
    assert_allclose(errors, [0, 0.05, 0.1, 0.2 * 0.9 + 0.8 * 0.1], atol=0.015)


def test_simulate_discrimination_has_errors_only_if_requested():
    assert egs.simulate(POPOUT, lapse=0.2)["correct"].all()
    trials = egs.simulate(POPOUT, trials=20_000, motor_error=0.1, lapse=0, error_cost=80)
    assert trials["correct"].mean() == pytest.approx(0.9, abs=0.01)
    assert trials.groupby("correct")["rt"].mean().diff().iloc[-1] == pytest.approx(-80, abs=10)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("priming", {}, "Unknown paradigm 'priming'"),
        ("missing.csv", {}, "missing.csv"),
        (POPOUT, {"trials": 0}, "trials must be a whole number"),
        (POPOUT, {"participants": 3000, "trials": 1000}, "participants times trials"),
        (POPOUT, {"seed": -1}, "seed must be"),
        (POPOUT, {"design": "design.toml"}, "applies to a table"),
        (POPOUT, {"lamda": 0.1}, "Unknown parameter 'lamda'"),
        (POPOUT, {"change_probability": 1.5}, "between 0 and 1"),
        (POPOUT, {"theta": 30}, "below phi"),
        (POPOUT, {"phi": 30, "prior_bias": 0.2}, "not both"),
        (POPOUT, {"mu0": [1, 2]}, "one for each of 1 participants"),
        (POPOUT, {"accumulator_gain": 2}, "Unknown parameter 'accumulator_gain'"),
        (POPOUT, {"learn_from": "some"}, "Unknown learn_from"),
        (POPOUT, {"learn_from": "inspected", "selection": "accumulator"}, 'learn_from must be "all"'),
        (POPOUT, {"miss_rate": 0.1}, "only where targets can be absent"),
        (DETECTION, {"miss_rate": 2}, "between 0 and 1"),
        (DETECTION, {"quit_slope": np.nan}, "must be finite"),
        (DETECTION, {"miss_rate": 0.1, "quit_threshold": 0}, "not both"),
        (create_table(target_present=[False]), {}, "no target to miss"),
        (create_table(trial=[1]), {"trials": 5}, "A table has its own"),
    ],
)
def test_simulate_invalid_input_raises(source, options, message):
    with pytest.raises(egs.InputError, match=message):
        egs.simulate(source, **options)
