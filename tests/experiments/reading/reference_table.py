"""One small simulated table, which the tests of each file format must reproduce."""

import tempfile
from pathlib import Path

import pandas as pd
from pandas.testing import assert_frame_equal

from egs_ppl.experiments.reading import read_trials

FIXTURES = Path(__file__).parents[2] / "fixtures" / "formats"
COLUMNS = {
    "participant": ["Zoë"] * 3,
    "trial": [1, 2, 3],
    "set_size": [4, 8, 4],
    "target_color": ["red", "green", "red"],
    "distractor_color": ["green", "red", "green"],
    "rt": [512.5, None, 1250],
    "correct": [True, False, True],
}
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]


def assert_expected_trials(trials):
    assert_frame_equal(trials, read_trials(pd.DataFrame(COLUMNS)), check_dtype=False)


def read_with_design(source, design_text):
    with tempfile.TemporaryDirectory() as directory:
        design_path = Path(directory, "design.toml")
        design_path.write_text(design_text, encoding="utf-8")
        return read_trials(source, design_path)
