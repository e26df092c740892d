"""MATLAB files. SciPy writes the simulated ones, and its test data has files that MATLAB wrote."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io

from egs_ppl.experiments.reading import read_trials
from egs_ppl.experiments.reading.draft import draft_design
from egs_ppl.experiments.reading.formats import limits
from egs_ppl.utils.errors import InputError
from tests.experiments.reading.reference_table import (
    COLUMNS,
    RECORDS,
    assert_expected_trials,
    read_with_design,
)

SCIPY_DATA = Path(scipy.io.matlab.__file__).parent / "tests" / "data"
VECTORS = {
    "participant": "Zoë",
    "trial": np.array([1, 2, 3], dtype=np.uint8),
    "set_size": np.array([[4.0], [8], [4]]),
    "target_color": np.array(COLUMNS["target_color"], dtype=object),
    "distractor_color": np.array(COLUMNS["distractor_color"]),
    "rt": np.array([512.5, np.nan, 1250]),
    "correct": np.array(COLUMNS["correct"]),
}
ROWS = [tuple(np.zeros((0, 0)) if value is None else value for value in row.values()) for row in RECORDS]
STRUCT_ARRAY = np.array(ROWS, dtype=[(name, object) for name in COLUMNS])
CELLS = np.array([tuple(COLUMNS), *ROWS], dtype=object)
LAYOUTS = {
    "struct of columns": {"data": VECTORS, "settings": {"sizes": [4, 8], "keys": [70, 74], "size": 2}},
    "workspace of columns": VECTORS | {"target_present": 0, "levels": [4, 8, 12, 16, 20, 24, 28]},
    "struct array": {"trials": STRUCT_ARRAY, "image": np.ones((4, 4))},
    "nested struct array": {"study": {"trials": STRUCT_ARRAY}},
    "cell array of structs": {"trials": np.array([dict(zip(COLUMNS, row, strict=True)) for row in ROWS])},
    "cell matrix": {"results": CELLS},
    "cell matrix and header": {"data": CELLS[1:], "header": CELLS[0]},
}
MATRIX = np.array([[4, 500, 1], [8, 600, 0], [4, 550, 1], [8, 700, 1]])
HEADER = ["set_size", "rt", "correct"]


@pytest.fixture
def save_variables(tmp_path):
    def save_variables(variables, **options):
        scipy.io.savemat(tmp_path / "a.mat", variables, **options)
        return tmp_path / "a.mat"

    return save_variables


@pytest.mark.parametrize("layout", LAYOUTS)
def test_read_matlab_layout_gives_the_expected_trials(save_variables, layout):
    assert_expected_trials(read_trials(save_variables(LAYOUTS[layout], do_compression=True)))


@pytest.mark.parametrize(
    ("variables", "design"),
    [
        ({"data": MATRIX, "header": np.array(HEADER, dtype=object)}, ""),
        ({"s": {"data": MATRIX.T, "colnames": np.array(HEADER)}}, ""),
        ({"data": np.vstack([MATRIX, np.zeros((9, 3))]), "header": "set_size, rt, correct"}, ""),
        ({"data": MATRIX, "palette": np.ones((5, 4))}, f"files.header = {HEADER}"),
    ],
    ids=["cell header", "transposed", "preallocated", "design header"],
)
def test_read_matlab_matrix_finds_its_header(save_variables, variables, design):
    trials = read_with_design(save_variables(variables), f'features = "none"\n{design}')
    assert trials[HEADER].to_numpy(dtype=float).tolist() == MATRIX.tolist()


def test_read_matlab_struct_array_gives_participants(save_variables):
    participants = [(np.full(10, size), np.linspace(900, 400, 10)) for size in (4, 8)]
    path = save_variables(
        {"participants": np.array(participants, dtype=[("set_size", object), ("rt", object)])}
    )
    trials = read_with_design(path, 'features = "none"')
    assert trials.groupby("participant")["set_size"].sum().to_dict() == {"a-1": 40, "a-2": 80}


def test_read_matlab_adds_a_nested_identifier(save_variables):
    path = save_variables({"info": {"subject": 7}, "data": {"set_size": [4, 8], "secs": [0.5, 0.6]}})
    design = 'features = "none"\ncolumns = { participant = "info.subject", rt = "secs" }'
    assert read_with_design(path, design)[["participant", "rt"]].to_numpy().tolist() == [
        ["7", 500],
        ["7", 600],
    ]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"practice": STRUCT_ARRAY, "main": STRUCT_ARRAY}, "any of the tables 'practice', 'main'"),
        ({"data": VECTORS | {"correct": [1, 0]}}, "'correct' has 2 elements, but there are 3 trials"),
        ({"data": np.tile(STRUCT_ARRAY, (2, 1))}, "'data' is a 2 x 3 struct array"),
        ({"data": MATRIX}, "'column_3'.*header under"),
        ({"x": 1}, "no table of trials"),
    ],
)
def test_read_matlab_unusable_variables_raise(save_variables, variables, message):
    with pytest.raises(InputError, match=message):
        read_trials(save_variables(variables))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("testhdf5_7.4_GLNX86.mat", r"version 7\.3.*'-v7'"),
        ("testmatlabstring_7_WIN64.mat", "'matstring1' is a MATLAB string object"),
        ("corrupted_zlib_data.mat", "damaged"),
    ],
)
def test_read_matlab_unsupported_file_names_the_cause(name, message):
    if not (SCIPY_DATA / name).exists():
        pytest.skip("SciPy is installed without its test data")
    with pytest.raises(InputError, match=message):
        read_trials(SCIPY_DATA / name)


def test_read_matlab_text_file_raises(tmp_path):
    (tmp_path / "a.mat").write_text("set_size rt\n" + "4 500\n" * 50)
    with pytest.raises(InputError, match="not a MATLAB file"):
        read_trials(tmp_path)


def test_read_matlab_decompressed_size_over_the_limit_raises(save_variables, monkeypatch):
    path = save_variables({"data": VECTORS, "padding": np.zeros(10_000)}, do_compression=True)
    monkeypatch.setattr(limits, "MAX_BYTES", 80_000)
    with pytest.raises(InputError, match="decompressed, the file is larger than the limit"):
        read_trials(path)


def test_draft_design_without_known_names_describes_the_widest_table(save_variables):
    path = save_variables(
        {"keys": {"code": [70, 74], "side": [1, 2]}, "d": {"k": [4, 8], "t": [0.5, 0.6], "y": [1, 0]}}
    )
    assert '#   "t": 0.5 to 0.6' in draft_design(path)
