"""A trial table that has lost its `attrs` never changes a result without a warning."""

import pandas as pd
import pytest

from egs_ppl.experiments.reading import read_trials
from egs_ppl.experiments.table import exclusions, get_rt_range
from tests.experiments.reading.simulated_logs import build_table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def trials():
    return read_trials(build_table(rt=[300, 500, 2000]), rt_range=(200, 900))


@pytest.fixture
def merged(trials):
    return trials.merge(pd.DataFrame({"participant": ["1"], "group": "young"}))


def test_merged_table_warns_in_read_trials_and_find_exclusions(merged):
    with pytest.warns(UserWarning, match="no attrs.*150 to 10,000 ms"):
        read_trials(merged)
    with pytest.warns(UserWarning, match="no attrs"):
        exclusions(merged)


def test_concatenation_of_different_ranges_warns(trials):
    other = read_trials(build_table(participant="2"))
    with pytest.warns(UserWarning, match="no attrs"):
        read_trials(pd.concat([trials, other]))


def test_advice_of_the_warning_restores_the_range(trials, merged):
    assert get_rt_range(read_trials(merged, rt_range=(200, 900))) == (200, 900)
    merged.attrs = trials.attrs
    assert exclusions(read_trials(merged)).tolist() == ["", "", "RT out of range"]


def test_new_table_does_not_warn():
    assert get_rt_range(read_trials(build_table(participant="a", session=1, correct=True))) == (150, 10_000)
