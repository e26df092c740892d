"""A `response` column that holds the key pressed."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from egs_ppl.experiments.reading import read_trials
from egs_ppl.experiments.table import write_trials
from egs_ppl.utils.errors import InputError
from tests.experiments.reading.simulated_logs import (
    ANSWERS,
    IS_LEFT,
    KEYS,
    ROWS,
    build_log,
)


@pytest.mark.parametrize(
    ("columns", "design"),
    [
        ({"corrAns": ANSWERS}, ""),
        ({"target_present": IS_LEFT}, ""),
        ({"notch": IS_LEFT.astype(int)}, '[columns]\nrt = "rt"'),
    ],
)
def test_resolve_response_replaces_a_pressed_key(read_logs, tmp_path, columns, design):
    with pytest.warns(UserWarning, match="it is the key pressed"):
        trials = read_logs(build_log(response=KEYS, **columns), design)
    assert trials["response"].tolist() == ANSWERS.tolist()
    assert trials["original_response"].tolist() == KEYS.tolist()
    write_trials(trials, tmp_path / "saved.csv")
    assert_frame_equal(read_trials(tmp_path / "saved.csv"), trials)


def test_resolve_response_ambiguous_column_is_dropped_or_raises(read_logs):
    with pytest.warns(UserWarning, match="may be the key pressed"):
        assert "response" not in read_logs(build_log(response=KEYS), '[columns]\nrt = "rt"')
    with pytest.warns(UserWarning, match="may be the key pressed"):
        assert "response" not in read_logs(build_log(response=np.where(ROWS == 5, "space", KEYS)))
    with pytest.raises(InputError, match="set response = 'answer'"):
        read_logs(build_log(response=KEYS, answer=ANSWERS))
    with pytest.raises(InputError, match="seems to be the key pressed"):
        read_logs(build_log(key=KEYS, side=ANSWERS), '[columns]\nresponse = "key"')


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("columns", "design"),
    [
        ({"response": ANSWERS}, ""),
        ({"response": ANSWERS, "key": KEYS}, ""),
        ({"response": ANSWERS, "notch": IS_LEFT}, '[columns]\nrt = "rt"'),
        ({"correctAnswer": ANSWERS, "answer": KEYS}, '[columns]\nresponse = "correctAnswer"'),
    ],
)
def test_resolve_response_keeps_a_correct_answer(read_logs, columns, design):
    trials = read_logs(build_log(**columns), design)
    assert trials["response"].tolist() == ANSWERS.tolist()
    assert_frame_equal(read_trials(trials), trials)
