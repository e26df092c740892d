"""The trial table's defaults, types and units, and the combination of several files."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import read_trials
from egs_ppl.utils.errors import InputError
from tests.experiments.reading.simulated_logs import build_table


def write_table(path, **columns):
    path.parent.mkdir(exist_ok=True)
    build_table(**columns).to_csv(path, index=False)
    return path


def test_read_trials_fills_in_defaults():
    expected = {
        "participant": "1",
        "session": "1",
        "set_size": 4,
        "target_present": True,
        "target_color": "red",
        "distractor_count": 3,
        "distractor_color": "green",
        "rt": 500.0,
        "correct": True,
    }
    trials = read_trials(build_table())
    assert_frame_equal(trials, pd.DataFrame(expected, index=range(3)), check_index_type=True)
    assert trials.attrs["rt_range"] == (150.0, 10000.0)


def test_read_trials_is_pure_and_idempotent():
    log = build_table(rt=[0.57, np.nan, 1.2], Cue=[None, " A", 2], distractor2_color=["Blue ", None, "blue"])
    log.index = [7, 7, 3]
    original = log.copy(deep=True)
    trials = read_trials(log, rt_range=(100, 900))
    assert_frame_equal(log, original)
    assert log.attrs == {}
    assert trials["Cue"].tolist() == [None, " A", 2]
    np.testing.assert_array_equal(trials["rt"], [570, np.nan, 1200])
    reread = read_trials(trials)
    assert_frame_equal(reread, trials)
    assert reread.attrs == trials.attrs
    assert reread.attrs["rt_range"] == (100, 900)


def test_read_trials_never_rescales_its_own_output():
    trials = read_trials(build_table(rt=[5, 600, 700]))
    assert read_trials(trials.iloc[:1], require_rt=False)["rt"].tolist() == [5]


def test_read_trials_accepts_extension_types_and_a_named_index():
    log = build_table(participant=[1.0, 1.0, 2.0], rt=[500, None, 600], correct=[True, None, False])
    log = log.convert_dtypes().astype({"target_color": "category"}).set_index("participant")
    trials = read_trials(log)
    assert trials["participant"].tolist() == ["1", "1", "2"]
    assert table.exclusions(trials).tolist() == ["", "no RT", "error"]


def test_read_trials_without_require_rt_accepts_displays():
    displays = read_trials(build_table(rt=None), require_rt=False)
    assert displays["rt"].isna().all()
    assert read_trials(displays.assign(rt=0.5))["rt"].tolist() == [500] * 3


MANY_KINDS = {f"distractor{number}_color": "blue" for number in range(2, 10)}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"rt": None}, "no column rt. The columns are 'set_size', "),
        ({"rt": [500, -1, 500]}, "row 1: rt is '-1', but an RT cannot be negative"),
        ({"rt": [500, 500, "slow"]}, "row 2: rt is 'slow', which is not a number"),
        ({"rt": [500, np.inf, 500]}, "row 1: rt is 'inf'"),
        ({"rt": 50}, "median RT is 50, which could be in seconds or in ms"),
        ({"RT": 600}, "'rt', 'RT' could each be rt"),
        ({"rows": 6, "participant": list("aaabbb"), "rt": [500] * 3 + [0.5] * 3}, "'b' look like seconds"),
        ({"correct": 0}, r"no usable trial \(error: 3\)"),
        ({"correct": [1, 2, 1]}, "row 1: correct is '2', which is neither"),
        ({"correct": [1, None, 1]}, "row 1: correct is empty"),
        ({"target_present": [1, None, 1]}, "row 1: target_present is empty"),
        ({"participant": [1, None, 1]}, "row 1: participant is empty"),
        ({"Subject": [1, 1, 2]}, "no column participant, but 'Subject' looks like one"),
        ({"acc": [1, 0, 1]}, "no column correct, but 'acc' looks like one"),
        ({"set_size": [4, 4.5, 4]}, "row 1: set_size is '4.5', but must be a whole number"),
        ({"set_size": 129}, "from 0 to 128"),
        ({"set_size": [4, None, 4]}, "row 1: set_size is empty"),
        ({"distractor_count": [3, 4, 3]}, "row 1: the counts do not add up.*leaves 3.*distractor_count 4"),
        ({"distractor_color": ["green", None, "green"]}, "row 1: the counts.*features are empty"),
        ({"distractor_count": 3, "distractor_color": ["red", "", "red"]}, "row 1: distractor_color is empty"),
        ({"target_color": ["red", None, "red"]}, "row 1: target_color is empty, but the target is present"),
        ({"target_color": ["red", "gren", "red"]}, "row 1: target_color is 'gren', which is not a CSS"),
        ({"target_color": None, "distractor_color": None}, r"no feature columns.*\[constants\]"),
        ({"target_shape": "o", "distractor_shpe": "x"}, "no partner for 'target_shape', 'distractor_shpe'"),
        ({"target_orientation": 0}, "no partner for 'target_orientation'"),
        ({"distractor2_count": 1}, "no column distractor2_color"),
        ({"distractor_orientation_sd": 5}, "needs target_orientation"),
        (MANY_KINDS, "9 kinds of distractor; the limit is 8"),
        ({"rows": 65, "target_size": range(65), "distractor_size": 0}, "65 levels of size; the limit is 64"),
        ({"set_size": [4, 0, 4]}, "row 1: set_size is '0', but it counts the target"),
        ({"participant": ["ab", "AB", "ab"]}, "row 1: participant is 'AB', but elsewhere it is 'ab'"),
        ({"distractor_hue_sd": 5}, "needs target_hue"),
        ({"target_color": None, "distractor_color": None, "distractor_count": 3}, "no feature columns"),
        ({"distractor_color": None, "features": "none"}, "no partner for 'target_color'"),
        ({"rows": 0}, "there are no trials"),
    ],
)
def test_read_trials_invalid_table_raises(columns, message):
    with pytest.raises(InputError, match=message):
        read_trials(build_table(**columns))


@pytest.mark.parametrize("rt_range", [(500, 100), (0, np.inf), (np.nan, 1), (1,), 5, "19"])
def test_read_trials_invalid_rt_range_raises(rt_range):
    with pytest.raises(InputError, match="rt_range must be"):
        read_trials(build_table(), rt_range=rt_range)


def test_read_trials_too_many_rows_raises(monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="limit of 2 rows"):
        read_trials(build_table())


def test_read_trials_files_have_their_own_units_and_kinds(tmp_path):
    write_table(tmp_path / "01.csv", rt=0.5, note=1)
    write_table(tmp_path / "02.csv", rt=600, note="late", distractor2_color="blue")
    (tmp_path / "README.txt").write_text("Not data.")
    trials = read_trials(tmp_path)
    columns = ["participant", "session", "rt", "distractor_count", "distractor2_count", "note"]
    expected = [["01", "1", 500, 3, 0, "1"], ["02", "1", 600, 2, 1, "late"]]
    assert trials[columns].iloc[[0, 3]].to_numpy().tolist() == expected
    assert_frame_equal(read_trials(trials), trials)


def test_read_trials_files_of_one_participant_are_sessions(tmp_path):
    files = [write_table(tmp_path / f"{day}.csv", participant="NA") for day in ("day1", "day2")]
    trials = read_trials(files)
    assert set(trials["participant"]) == {"NA"}
    assert trials["session"].tolist() == ["day1"] * 3 + ["day2"] * 3


def test_read_trials_incompatible_files_raise(tmp_path):
    first = write_table(tmp_path / "a" / "01.csv")
    for second, message in [
        (first, "given twice"),
        (write_table(tmp_path / "b" / "01.csv"), "participant '01'.* is also in"),
        (
            write_table(tmp_path / "02.csv", target_shape="o", distractor_shape="x"),
            "features are 'color', 'shape'",
        ),
        (
            write_table(tmp_path / "03.csv", target_color=1, distractor_color=2),
            r"03\.csv, line 2: target_color",
        ),
    ]:
        with pytest.raises(InputError, match=message):
            read_trials([first, second])
