"""Simulated tables that the reader's tests share."""

import numpy as np
import pandas as pd


def build_table(rows=3, **columns):
    """A valid table with `columns` added or replaced; None removes a column."""
    columns = {"set_size": 4, "target_color": "red", "distractor_color": "green", "rt": 500.0} | columns
    return pd.DataFrame(
        {name: value for name, value in columns.items() if value is not None}, index=range(rows)
    )


ROW_COUNT = 120
ROWS = np.arange(ROW_COUNT)
IS_CORRECT = ROWS % 11 != 5
IS_PRESENT, IS_LEFT = np.random.default_rng(1).random((2, ROW_COUNT)) < 0.5
ANSWERS = np.where(IS_LEFT, "left", "right")
KEYS = np.where(IS_LEFT == IS_CORRECT, "left", "right")
HALVES = ROWS // 60


def build_log(seed=0, **columns):
    """Return a valid table with `columns` added or replaced. None removes a column."""
    rng = np.random.default_rng(seed)
    defaults = {
        "set_size": rng.choice([4, 8], ROW_COUNT),
        "target_color": "red",
        "distractor_color": "green",
        "rt": rng.lognormal(6.4, 0.25, ROW_COUNT).round(),
        "correct": IS_CORRECT.astype(int),
    }
    return pd.DataFrame({name: values for name, values in (defaults | columns).items() if values is not None})
