"""Excel workbooks and Parquet files."""

import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import read_trials
from egs_ppl.utils.errors import InputError

HEADER = ["participant", "trial", "set_size", "target_color", "distractor_color", "rt", "correct"]
ROWS = [
    ["01", 1, 4, "red", "green", 512.5, True],
    ["01", 2, 8, "green", "red", None, False],
    ["01", 3, 4, "red", "green", 1250, True],
]
REFERENCE_TABLE = pd.DataFrame(ROWS, columns=HEADER)


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def test_read_workbook_irregular_cells_give_the_same_table(tmp_path):
    irregular_rows = [
        ["Pop-out, pilot"],
        [],
        [None, "Participant", "TRIAL", "Set Size ", "Target Colour", "distractor_colour", "RT", "Correct"],
        [None, "01", 1.0, "4", " Red", "GREEN", "0.5125 ", "yes"],
        [],
        [None, "01", 2, 8, "green", "red", "n/a", False],
        [None, "01", 3, 4, "red", "green", 1.25, 1],
    ]
    path = write_workbook(tmp_path / "a.XLSX", notes=[["Ran on Monday"]], empty=[], data=irregular_rows)
    assert_frame_equal(read_trials(path), read_trials(REFERENCE_TABLE))


def test_read_workbook_ambiguous_sheet_or_invalid_cell_raises(tmp_path):
    invalid_rows = [[], HEADER, ROWS[0], [*ROWS[2][:5], "slow", True]]
    path = write_workbook(tmp_path / "a.xlsx", one=[HEADER, *ROWS], two=invalid_rows)
    with pytest.raises(InputError, match="any of the sheets 'one', 'two'"):
        read_trials(path)
    design = tmp_path / "design.toml"
    for sheet, message in [("Two", r"a\.xlsx, row 4: rt is 'slow'"), ("three", "no sheet 'three'")]:
        design.write_text(f'[files]\nsheet = "{sheet}"')
        with pytest.raises(InputError, match=message):
            read_trials(path, design)


def test_read_parquet_keeps_the_index_and_uses_the_file_name(tmp_path):
    REFERENCE_TABLE.set_index("trial").drop(columns="participant").to_parquet(tmp_path / "01.parquet")
    assert_frame_equal(read_trials(tmp_path), read_trials(REFERENCE_TABLE))


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.xlsx", "not an Excel workbook"), ("a.parquet", "not a Parquet file"), ("a.xls", "Save it as .xlsx")],
)
def test_read_file_wrong_suffix_raises(tmp_path, name, message):
    REFERENCE_TABLE.to_csv(tmp_path / name)
    with pytest.raises(InputError, match=message):
        read_trials(tmp_path / name)


def test_read_file_metadata_over_the_limit_raises(tmp_path, monkeypatch):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "rt"
    workbook.active["XFD1000000"] = 1
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="reaches to cell XFD1000000"):
        read_trials(tmp_path / "a.xlsx")
    REFERENCE_TABLE.to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="the file has more than the limit of 2 rows"):
        read_trials(tmp_path / "a.parquet")
