"""Trial counters, and rows that are sorted, shuffled or duplicated."""

import numpy as np
import pandas as pd
import pytest

from egs_ppl.experiments.reading import read_trials
from egs_ppl.utils.errors import InputError
from tests.experiments.reading.simulated_logs import (
    ROWS,
    build_log,
    build_table,
)


def build_blocked_table(counter):
    rng = np.random.default_rng(0)
    trial = np.arange(120) % 40 + 1 if counter == "restarts" else np.arange(120) + 1
    return build_table(120, block=np.arange(120) // 40, trial=trial, set_size=rng.choice([4, 8], 120))


@pytest.mark.parametrize("counter", ["restarts", "runs on"])
@pytest.mark.parametrize("dropped", [[], ["block"]])
def test_validate_order_accepts_restarts_gaps_and_interleaving(counter, dropped):
    log = build_blocked_table(counter).drop(columns=dropped)
    with_gaps = log.sample(frac=0.6, random_state=0).sort_index()
    two_participants = pd.concat([log.assign(participant=name) for name in "ab"]).sort_index(kind="stable")
    for rows in (log, with_gaps, two_participants):
        assert read_trials(rows)["trial"].tolist() == rows["trial"].tolist()


@pytest.mark.parametrize("counter", ["restarts", "runs on"])
def test_validate_order_sorted_or_shuffled_rows_raise(counter):
    log = build_blocked_table(counter)
    shuffled = log.sample(frac=1, random_state=0)
    by_condition = log.sort_values("set_size", kind="stable")
    for rows in (shuffled, by_condition, log[::-1], shuffled.drop(columns="block")):
        with pytest.raises(InputError, match="sorted or shuffled"):
            read_trials(rows)


def test_validate_order_interleaved_blocks_raise():
    with pytest.raises(InputError, match="row 1: trial 1 comes after trial 1"):
        read_trials(build_blocked_table("restarts").sort_values(["trial", "block"]))


def test_validate_order_displaced_duplicated_or_rt_sorted_rows_raise():
    log = (
        build_blocked_table("restarts")
        .drop(columns="block")
        .assign(rt=np.random.default_rng(1).uniform(300, 900, 120))
    )
    for rows, message in [
        (log.iloc[[*range(10), 11, 10, *range(12, 120)]], "row 11: trial 11 comes after trial 12"),
        (log.iloc[[*range(10), *range(9, 120)]], "row 10: trial 10 is here a second time"),
        (pd.concat([log, log]), "row 120: trial 1 is here a second time"),
        (log.drop(columns="trial").sort_values("rt"), "sorted by RT"),
    ]:
        with pytest.raises(InputError, match=message):
            read_trials(rows)


@pytest.mark.parametrize("name", ["trial_number", "TrialNo", "trials.thisN", "tno", "order", "volgnummer"])
def test_infer_trial_counter_sorted_rows_raise(read_logs, name):
    log = build_log(**{name: ROWS + 1})
    with pytest.raises(InputError, match=f'sorted or shuffled.*sort_by = "{name}"'):
        read_logs(log.sort_values("set_size", kind="stable"))
    assert read_logs(log.sort_values("set_size"), f'sort_by = "{name}"')["rt"].tolist() == log["rt"].tolist()


def test_infer_trial_counter_copies_the_counter_to_trial():
    trials = read_trials(build_log(trial_number=ROWS + 1))
    assert trials["trial"].tolist() == trials["trial_number"].tolist() == (ROWS + 1).tolist()


def test_validate_one_trial_per_row_loop_summary_raises(read_logs):
    with pytest.raises(InputError, match="line 2: n is '3', so this row of a loop summary"):
        read_logs(build_log(n=3, rt_mean=0.5, order=ROWS))
