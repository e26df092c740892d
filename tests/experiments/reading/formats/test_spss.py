"""SPSS files that R's haven package wrote. fixtures/formats/write_fixtures.R has their values."""

import pytest

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import read_trials
from egs_ppl.utils.errors import InputError
from tests.experiments.reading.reference_table import FIXTURES, assert_expected_trials, read_with_design

PATH = FIXTURES / "labelled.sav"


@pytest.mark.parametrize("name", ["labelled.sav", "labelled.zsav"])
def test_read_spss_applies_labels_and_user_missing_values(name):
    assert_expected_trials(read_trials(FIXTURES / name))


@pytest.mark.parametrize("codes", ['{ 1 = "blue", 2 = "pink" }', '{ red = "blue", green = "pink" }'])
def test_read_spss_design_recodes_codes_or_labels(codes):
    trials = read_with_design(PATH, f'columns.target_color = {{ from = "target_color", codes = {codes} }}')
    assert trials["target_color"].tolist() == ["blue", "pink", "blue"]


def test_read_spss_value_labels_false_keeps_codes():
    design = 'files.value_labels = false\nconstants.target_color = "blue"'
    assert read_with_design(PATH, design)["set_size"].tolist() == [1, 2, 1]


@pytest.mark.parametrize("content", [b"rt\n500\n", PATH.read_bytes()[:-30]], ids=["text", "truncated"])
def test_read_spss_damaged_file_raises(tmp_path, content):
    (tmp_path / "a.sav").write_bytes(content)
    with pytest.raises(InputError, match="not an SPSS data file, or it is damaged"):
        read_trials(tmp_path)


def test_read_spss_too_many_rows_raises(monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="the file has more than the limit of 2 rows"):
        read_trials(PATH)
