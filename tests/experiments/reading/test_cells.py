"""Spellings of numbers and colours."""

import numpy as np
import pandas as pd
import pytest

from egs_ppl.experiments.reading import read_trials
from tests.experiments.reading.simulated_logs import (
    build_log,
    build_table,
)


@pytest.mark.parametrize(
    "text", ["1,539.5", "1.539,5", "1\N{NO-BREAK SPACE}539,5", "\N{FULLWIDTH DIGIT ONE}539.5"]
)
def test_read_numbers_accepts_unambiguous_spellings(text):
    assert read_trials(build_table(rt=["500", text, "600"]))["rt"][1] == 1539.5


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["#ff0000", "Red", "#F00"], "red"),
        (["grey", "gray", "#808080"], "gray"),
        (["[1,-1,-1]", "(1.0, -1.0, -1.0)", "[ 1. -1. -1.]", "1,-1,-1", "array([1, -1, -1])"], "[1, -1, -1]"),
        (["[np.float64(1.0), np.int64(-1), -1]", [1, -1, -1.0], np.array([1, -1, -1])], "[1, -1, -1]"),
    ],
)
def test_unify_color_spellings_gives_one_level(spellings, expected):
    columns = {"set_size": 4, "target_color": spellings, "distractor_color": spellings[::-1], "rt": 500}
    trials = read_trials(pd.DataFrame(columns))
    assert {*trials["target_color"], *trials["distractor_color"]} == {expected}


def test_format_cell_strips_numpy_wrappers():
    point = "np.float64(0.5), np.float64(-1.0)"
    log = build_log(
        target_location=f"({point})",
        distractor_locations=f"[[{point}], array([0., 2.])]",
        rt="np.float64(0.5)",
        correct="np.True_",
    )
    values = read_trials(log).loc[0, ["target_location", "distractor_locations", "rt", "correct"]]
    assert values.tolist() == ["0.5_-1", "0.5_-1 0_2", 500, True]
