"""Trials without a response that the log gives an RT."""

import numpy as np
import pandas as pd
import pytest

from egs_ppl.experiments.rt_limits import compute_rt_limits
from egs_ppl.utils.errors import InputError
from tests.experiments.reading.simulated_logs import (
    IS_PRESENT,
    ROWS,
    build_log,
)


def build_timeout_log():
    """Return a log with a deadline of 1,000 ms, and which of its trials timed out."""
    rng = np.random.default_rng(0)
    rt = rng.uniform(700, 1050, 600).round()
    is_timeout = rt >= 1000
    elapsed = np.where(is_timeout, 1000 + rng.integers(4, size=600), rt)
    correct = ~is_timeout & (rng.random(600) < 0.9)
    return pd.DataFrame({"set_size": 4, "features": "none", "rt": elapsed, "correct": correct}), is_timeout


@pytest.mark.filterwarnings("ignore:.*key pressed")
@pytest.mark.parametrize(
    ("column", "timed_out", "responded"),
    [
        ("response", "None", "z"),
        ("key_resp.keys", "", "z"),
        ("Timed Out", 1, 0),
        ("ended_on", "timeout", "key"),
    ],
)
def test_find_timeouts_removes_rts_and_gives_the_deadline(read_logs, column, timed_out, responded):
    log, is_timeout = build_timeout_log()
    trials = read_logs(log.assign(**{column: np.where(is_timeout, timed_out, responded)}))
    assert trials["rt"].isna().tolist() == is_timeout.tolist()
    assert compute_rt_limits(trials) == (150, log["rt"][~is_timeout].max())


def test_unmarked_timeouts_need_rt_deadline(read_logs):
    log, is_timeout = build_timeout_log()
    with pytest.raises(InputError, match=r"rt_deadline = 1000|missing = \[100"):
        read_logs(log)
    assert read_logs(log, "rt_deadline = 1000")["rt"].isna().tolist() == is_timeout.tolist()


def test_find_timeouts_ignores_a_slow_key_coded_0(read_logs):
    rt = build_log()["rt"] + np.where(IS_PRESENT, 0, 2000)
    assert (
        read_logs(build_log(rt=rt, target_present=IS_PRESENT, key=IS_PRESENT.astype(int)))["rt"].tolist()
        == rt.tolist()
    )


def test_find_timeouts_ignores_the_key_of_another_screen(read_logs):
    assert read_logs(build_log(**{"break.keys": np.where(ROWS % 30 == 0, "space", "")}))["rt"].notna().all()
