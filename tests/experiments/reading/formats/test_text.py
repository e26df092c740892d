"""Encodings, row names and the conventions of particular programs. All values are simulated."""

import pandas as pd
import pytest

from egs_ppl.experiments.checking import check
from egs_ppl.experiments.reading import read_trials
from egs_ppl.utils.errors import InputError
from tests.experiments.reading.reference_table import (
    COLUMNS,
    FIXTURES,
    assert_expected_trials,
    read_with_design,
)

CSV = pd.DataFrame(COLUMNS).to_csv(index=False, lineterminator="\n")


@pytest.mark.parametrize(
    ("encoding", "suffix"),
    [("utf-8", ""), ("utf-8-sig", ""), ("utf-16", " (UTF-16)"), ("cp1252", " (Windows-1252)")],
)
def test_decode_file_detects_and_reports_the_encoding(tmp_path, encoding, suffix):
    (tmp_path / "a.csv").write_text(CSV, encoding=encoding, newline="\r\n")
    result = check(tmp_path)
    assert_expected_trials(result.trials)
    assert result.summary["files"][0]["format"] == f"text split on commas{suffix}"


@pytest.mark.parametrize("title", ["***", "\x1b€€€ §§§", "charset=windows-1252", "😀"])
@pytest.mark.parametrize("name", ["Ã©", "Œ€", "被験者"])
def test_decode_file_always_prefers_valid_utf_8(tmp_path, title, name):
    (tmp_path / "a.csv").write_text(f"{title}\n" + CSV.replace("Zoë", name), encoding="utf-8")
    assert read_trials(tmp_path)["participant"][0] == name


def test_decode_file_uses_the_declared_encoding(tmp_path):
    (tmp_path / "a.csv").write_text(CSV.replace("Zoë", "Łucja"), encoding="cp1250")
    assert read_with_design(tmp_path, 'files.encoding = "cp1250"')["participant"][0] == "Łucja"
    with pytest.raises(InputError, match="not UTF-8 text, which the design file's encoding declares"):
        read_with_design(tmp_path, 'files.encoding = "utf-8"')


@pytest.mark.parametrize(
    "name",
    ["write_table.txt", "write_table.csv", "write_table_unquoted.tsv", "write_csv.csv", "write_csv2.csv"],
)
def test_read_delimited_drops_r_row_numbers(name):
    assert_expected_trials(read_trials(FIXTURES / name))


def test_read_delimited_short_header_raises(tmp_path):
    (tmp_path / "a.txt").write_text("trial set_size rt\n1 4 500 1\n2 8 600 0\n3 4 550 1\n")
    with pytest.raises(InputError, match="line 2: split on white space, this row has 4 cells for 3"):
        read_trials(tmp_path)


def test_read_delimited_without_header_keeps_the_first_row(tmp_path):
    (tmp_path / "a.txt").write_text("test 4 500 \ntest 8 600 \n")
    with pytest.raises(InputError, match="There is no header"):
        read_trials(tmp_path)
    design = 'features = "none"\ncolumns = { set_size = "column_2", rt = "column_3" }'
    assert read_with_design(tmp_path, design)["rt"].tolist() == [500, 600]


@pytest.mark.filterwarnings("ignore:.*response may be the key pressed")
def test_read_trials_inquisit_removes_timeouts_and_the_summary(tmp_path):
    header = "subject\tvalues.items\tresponse\tcorrect\tlatency\n"
    answered = "".join(f"1\t4\t{key}\t1\t{rt}\n" for key, rt in [(18, 500), (23, 700), (18, 600)])
    (tmp_path / "search_raw_1.iqdat").write_text(header + answered + "1\t8\t0\t0\t3000\n")
    (tmp_path / "search_summary_1.iqdat").write_text("script.subjectid\texpressions.meanRT\n1\t500\n")
    design = """
        features = "none"
        columns = { participant = "subject", set_size = "values.items", rt = "latency" }
    """
    assert read_with_design(tmp_path, design)["rt"].fillna(-1).tolist() == [500, 700, 600, -1]
