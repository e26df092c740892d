"""The order of each participant's sessions."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from egs_ppl.experiments.reading import read_trials
from egs_ppl.utils.errors import InputError
from tests.experiments.reading.simulated_logs import (
    HALVES,
    ROW_COUNT,
    build_log,
)


def build_sessions(names):
    return {name: build_log(seed, participant="p") for seed, name in enumerate(names)}


@pytest.mark.parametrize(
    "names",
    [
        ["day2", "day10"],
        ["p_A", "p_B"],
        ["9_pre", "10_post"],
        ["p_2023-12-30_10h15", "p_2024-01-02_09h00"],
        ["p_2023_Mar_28", "p_2023_Mar_30"],
        ["p_2023_Dec_28", "p_2024_Jan_02"],
        ["p", "p_2"],
    ],
)
def test_sort_sessions_uses_natural_order(read_logs, names):
    assert read_logs(build_sessions(names))["session"].unique().tolist() == names


@pytest.mark.parametrize(
    "names",
    [
        ["pre", "post"],
        ["p_2023_Mar_28", "p_2023_Apr_04"],
        ["28Mar", "04Apr"],
        ["p_28-03-2023", "p_04-04-2023"],
        ["p_280323", "p_040423"],
        ["p_L", "p_R"],
        ["60b1c2d3e4f5", "5f3a9c0d1e2b"],
    ],
)
def test_sort_sessions_ambiguous_names_need_session_order(read_logs, names):
    with pytest.raises(InputError, match=r"which was run first.*session_order"):
        read_logs(build_sessions(names))
    trials = read_logs(build_sessions(names), f"session_order = {names}")
    assert trials["session"].unique().tolist() == names
    assert_frame_equal(read_trials(trials), trials)


def test_sort_sessions_matches_words_and_requires_every_session(read_logs):
    logs = build_sessions(["p_Mar_9", "p_Mar_28", "p_Apr_04"])
    trials = read_logs(logs, 'session_order = ["Mar", "Apr"]')
    assert trials["session"].unique().tolist() == list(logs)
    renumbered = trials.assign(session=trials.index // ROW_COUNT)
    assert read_trials(renumbered)["session"].unique().tolist() == ["0", "1", "2"]
    with pytest.raises(InputError, match="'p_Apr_04' must match exactly one"):
        read_logs(logs, 'session_order = ["Mar", "May"]')


def test_sort_sessions_prefers_numbers_to_file_names(read_logs):
    logs = {"a": build_log(1, participant="p", session=10), "b": build_log(2, participant="p", session=9)}
    assert read_logs(logs)["rt"].tolist() == [*logs["b"]["rt"], *logs["a"]["rt"]]


@pytest.mark.parametrize(
    ("session_names", "expected"),
    [(["s10", "s2"], ["s2", "s10"]), (["pre", "post"], ["pre", "post"]), (["B", "A"], ["B", "A"])],
)
def test_sort_sessions_keeps_row_order_of_unnumbered_sessions(session_names, expected):
    assert (
        read_trials(build_log(session=np.take(session_names, HALVES)))["session"].unique().tolist()
        == expected
    )
