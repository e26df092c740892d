"""Queries on a trial table, and CSV output."""

import csv

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal

from egs_ppl.experiments.reading import read_trials
from egs_ppl.experiments.table import (
    exclusions,
    is_detection,
    list_dimensions,
    list_distractor_kinds,
    write_trials,
)

DISPLAY = {"set_size": 4, "target_color": "red", "distractor_color": "green"}


def test_list_kinds_and_dimensions_ignore_other_item_columns():
    names = (
        "target_shape target_color target_location target_present target_onset distractor10_color "
        "distractor2_count distractor_shape distractor_color distractor_orientation_sd distractor_locations"
    )
    trials = pd.DataFrame(columns=names.split())
    assert list_distractor_kinds(trials) == ["distractor", "distractor2", "distractor10"]
    assert list_dimensions(trials) == ["color", "shape"]


def test_find_exclusions_gives_the_first_reason():
    rows = [
        (200, True, True, ""),
        (900, True, True, ""),
        (np.nan, False, False, "no RT"),
        (50, False, False, "error"),
        (500, True, False, ""),
        (199, True, True, "RT out of range"),
        (901, True, True, "RT out of range"),
    ]
    log = pd.DataFrame(rows, columns=["rt", "correct", "target_present", "reason"]).assign(**DISPLAY)
    assert exclusions(read_trials(log, rt_range=(200, 900)), errors=False).tolist() == log["reason"].tolist()


def test_find_exclusions_keeps_errors_only_in_detection():
    log = pd.DataFrame({"rt": [500, 600, 50], "correct": [1, 0, 0], **DISPLAY})
    discrimination = read_trials(log)
    detection = read_trials(log.assign(target_present=[0, 1, 1]))
    assert (is_detection(discrimination), is_detection(detection)) == (False, True)
    assert exclusions(discrimination).tolist() == ["", "error", "error"]
    assert exclusions(detection).tolist() == ["", "", "RT out of range"]
    assert exclusions(discrimination, errors=True).tolist() == ["", "", "RT out of range"]


def test_write_trials_escapes_formulas_and_round_trips(tmp_path):
    special_names = ["=1+1", "+a", "-b", "@c", "'=d", "'e", 'f,"g"\nh', "007"]
    columns = {
        "participant": special_names,
        "=note": special_names,
        "cued": [True, False] * 4,
        "target_shape": "+",
        "distractor_shape": "-",
        "target_orientation": -22.5,
        "distractor_orientation": 0,
        "rt": [np.nan, *np.random.default_rng(0).uniform(300, 900, 7)],
    }
    trials = read_trials(pd.DataFrame(DISPLAY | columns))
    path = tmp_path / "trials.csv"
    write_trials(trials, path)
    with path.open(newline="", encoding="utf-8") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {cell for cell in cells if cell.startswith(("=", "+", "-", "@"))} == {"-22.5"}
    assert_frame_equal(read_trials(path), trials, check_exact=True)
    assert trials["participant"].tolist() == special_names
