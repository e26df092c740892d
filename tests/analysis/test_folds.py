"""Each cross-validation scheme holds out the rows that it documents."""

import numpy as np
import pandas as pd
import pytest

import egs_ppl as egs
from egs_ppl.analysis.comparison.folds import SCHEMES


@pytest.fixture(scope="module")
def trials():
    """Seven interleaved participants, each with four blocks of ten trials."""
    numbers = np.repeat(np.arange(1, 41), 7)
    columns = {
        "participant": np.tile(list("abcdefg"), 40),
        "trial": numbers,
        "block": (numbers - 1) // 10 + 5,
    }
    constants = {"set_size": 4, "target_color": "red", "distractor_color": "green", "rt": 500.0}
    return egs.read_trials(pd.DataFrame(columns | constants))


def test_later_holds_out_the_last_quarter(trials):
    (held_out,) = SCHEMES["later"].build_folds(trials)
    np.testing.assert_array_equal(held_out, trials["trial"] > 30)


def test_blocks_holds_out_alternate_blocks(trials):
    first, second = SCHEMES["blocks"].build_folds(trials)
    np.testing.assert_array_equal(first, trials["block"].astype(int) % 2 == 0)
    np.testing.assert_array_equal(second, ~first)


def test_participants_holds_out_each_participant_once(trials):
    folds = pd.DataFrame(np.transpose(SCHEMES["participants"].build_folds(trials)))
    assert folds.shape[1] == 5
    assert (folds.sum(axis=1) == 1).all()
    assert (folds.groupby(trials["participant"]).nunique() == 1).all(axis=None)
