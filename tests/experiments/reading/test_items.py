"""The features and counts of the items."""

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import read_trials
from egs_ppl.experiments.table import list_dimensions
from tests.experiments.reading.simulated_logs import (
    ROWS,
    build_log,
    build_table,
)


def test_read_items_gives_the_remainder_to_earlier_kinds():
    trials = read_trials(
        build_table(
            rows=5,
            set_size=[9, 9, 9, 9, 1],
            target_present=[1, 0, 1, 1, 1],
            distractor2_color=["blue", "blue", None, "blue", "blue"],
            distractor3_color="yellow",
            distractor_count=[None, None, None, 1, None],
        )
    )
    counts = trials[[f"{kind}_count" for kind in table.list_distractor_kinds(trials)]]
    assert counts.to_numpy().tolist() == [[3, 3, 2], [3, 3, 3], [4, 0, 4], [1, 4, 3], [0, 0, 0]]
    assert trials["distractor2_color"].isna().tolist() == [False, False, True, False, True]


def test_read_items_normalizes_features():
    trials = read_trials(
        build_table(
            target_present=["Present", "absent", "yes"],
            target_color=[" RED", "None", "#F00"],
            target_gap=["none", None, "None"],
            distractor_gap=[1.0, "1", "1.0"],
            target_orientation=[0, None, "-22.5"],
            distractor_orientation=90,
            distractor_orientation_sd=[5, None, 0],
        )
    )
    assert table.list_dimensions(trials) == ["color", "gap", "orientation"]
    assert trials["target_color"].fillna("").tolist() == ["red", "", "red"]
    assert trials["target_gap"].fillna("").tolist() == ["none", "", "none"]
    assert trials["distractor_gap"].tolist() == ["1"] * 3
    np.testing.assert_array_equal(trials["target_orientation"], [0, np.nan, -22.5])
    assert trials["distractor_orientation_sd"].tolist() == [5, 0, 0]


def test_read_items_keeps_unpaired_columns():
    trials = read_trials(build_table(target_x=[1, 2, 3], target_position=1, distractor_position=2))
    assert table.list_dimensions(trials) == ["color"]
    assert trials["target_x"].tolist() == [1, 2, 3]


def test_read_items_without_features_round_trips(tmp_path):
    trials = read_trials(build_table(target_color=None, distractor_color=None, Features="None"))
    assert (table.list_dimensions(trials), table.list_distractor_kinds(trials)) == ([], ["distractor"])
    assert trials["distractor_count"].tolist() == [3] * 3
    table.write_trials(trials, tmp_path / "saved.csv")
    for source in (trials, tmp_path / "saved.csv", pd.read_csv(tmp_path / "saved.csv")):
        assert_frame_equal(read_trials(source, rt_range=table.DEFAULT_RT_RANGE), trials)


def test_read_items_hue_is_continuous_with_a_spread():
    hues = np.linspace(0, 359, 100)
    trials = read_trials(
        build_table(100, target_hue=hues, distractor_hue="10,5", distractor_hue_sd=[None, 8] * 50)
    )
    assert table.list_dimensions(trials) == ["color", "hue"]
    np.testing.assert_array_equal(trials["target_hue"], hues)
    assert trials[["distractor_hue", "distractor_hue_sd"]][:2].to_numpy().tolist() == [[10.5, 0], [10.5, 8]]


def test_read_items_accepts_displays_without_distractors():
    trials = read_trials(build_table(set_size=[1, 0, 1], target_present=[1, 0, 0]))
    assert trials["distractor_count"].tolist() == [0, 0, 1]
    assert_frame_equal(read_trials(trials), trials)


def test_read_items_accepts_colors_as_arbitrary_levels():
    assert read_trials(build_table(target_color=1, distractor_color="rot"))["target_color"][0] == "1"


def test_list_dimensions_excludes_predictions(read_logs):
    names = ["predicted_rt", "target_advantage", "target_rate_color_red", "distractor_rate_color_red"]
    predictions = {name + bound: ROWS / 200 for name in names for bound in ("", "_lower", "_upper")}
    trials = read_logs(build_log(target_rate_of_motion=1, distractor_rate_of_motion=2, **predictions))
    assert list_dimensions(trials) == ["color", "rate_of_motion"]
    assert trials["target_rate_color_red"].tolist() == (ROWS / 200).tolist()
