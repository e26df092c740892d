"""Find the trial counter of a table that has no column `trial`, and check the rows' order by it."""

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading import roles
from egs_ppl.experiments.reading.raw_table import RawTable, quote_value
from egs_ppl.experiments.reading.roles import ColumnProfile
from egs_ppl.experiments.reading.row_order import validate_counter

_MIN_ROW_COUNT = 20


def infer_trial_counter(raw_table: RawTable, names: list[object], session_indices: np.ndarray) -> None:
    """Check each of the columns `names` that is a trial counter, and copy the first to `trial`."""
    counters = {}
    for name in names:
        profile = ColumnProfile(name, raw_table.cells[name])
        is_named = roles.has_counter_name(profile)
        if not is_named and not pd.api.types.is_any_real_numeric_dtype(profile.column):
            continue
        if (numbers := roles.parse_counter(profile)) is None:
            continue
        if is_named and ("order" not in profile.words or _is_unique(raw_table, numbers, session_indices)):
            validate_counter(raw_table, str(name), numbers, session_indices)
            counters[name] = numbers
        elif _is_sorted_counter(numbers, session_indices):
            validate_counter(raw_table, str(name), numbers, session_indices)
    if counters:
        name = max(counters, key=lambda name: len(pd.unique(counters[name])))
        numbers = counters[name]
        trial = pd.Series(numbers if np.isnan(numbers).any() else numbers.astype(int), raw_table.cells.index)
        raw_table.cells = pd.concat([raw_table.cells, trial.rename("trial")], axis="columns")
        raw_table.origins["trial"] = quote_value(name)


def validate_one_trial_per_row(raw_table: RawTable) -> None:
    """Reject PsychoPy's summary of a repeated loop, whose rows each hold several trials side by side."""
    columns = raw_table.cells
    is_summary = {"n", "order"} <= set(columns) and any(str(name).endswith("_mean") for name in columns)
    if is_summary and pd.api.types.is_any_real_numeric_dtype(columns["n"]):
        cause = (
            "so this row of a loop summary holds several trials. Read PsychoPy's trial-by-trial log instead."
        )
        raw_table.validate_cells(columns["n"] > 1, "n", cause)


def _is_unique(raw_table: RawTable, numbers: np.ndarray, session_indices: np.ndarray) -> bool:
    """Whether no number repeats within a block, as the code of a counterbalanced order would."""
    blocks = pd.factorize(raw_table.cells["block"])[0] if "block" in raw_table.cells else 0
    rows = pd.DataFrame({"history": session_indices, "block": blocks, "number": numbers}).dropna()
    is_constant = rows.groupby("history")["number"].nunique().max() < 5
    return not is_constant or not rows.duplicated().any()


def _is_sorted_counter(numbers: np.ndarray, session_indices: np.ndarray) -> bool:
    """Whether the numbers count each session's rows once, in the few ascending runs that sorting leaves."""
    by_session = pd.Series(numbers).groupby(session_indices)
    row_counts = by_session.size()
    spans = by_session.max() - by_session.min() + 1
    if row_counts.max() < _MIN_ROW_COUNT or (spans > 1.25 * row_counts).any():
        return False
    if (by_session.nunique() < row_counts).any():
        return False
    steps = by_session.diff().dropna()
    return bool((steps > 0).mean() >= 0.75 and (steps == 1).mean() < 0.8)
