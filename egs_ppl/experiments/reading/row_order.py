"""Distinguish a trial counter that restarts or skips from rows that were sorted, shuffled or duplicated."""

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading.cells import format_cell
from egs_ppl.experiments.reading.raw_table import RawTable, quote_value
from egs_ppl.experiments.sequence import read_counter

_MAX_BACKWARD_STEP_FRACTION = 0.15
"""Shuffling makes about half of all steps decrease to above the counter's minimum. Lost rows make few."""
_MIN_COUNTER_SPAN = 15
"""In a shorter counter with gaps, a restart can look like one misordered row."""
_MIN_DUPLICATED_ROW_COUNT = 5
_MIN_SORTED_ROW_COUNT = 20


def validate_order(raw_table: RawTable, session_indices: np.ndarray) -> None:
    """Reject rows that the column `trial`, or else the RTs, show not to be in the order run."""
    if "trial" in raw_table.cells:
        validate_counter(raw_table, "trial", read_counter(raw_table.cells, "trial"), session_indices)
    else:
        _validate_not_sorted_by_rt(raw_table, session_indices)


def validate_counter(
    raw_table: RawTable, name: str, numbers: np.ndarray, session_indices: np.ndarray
) -> None:
    """Reject misordered or duplicated rows, given the values `numbers` of the trial counter `name`."""
    block_numbers = read_counter(raw_table.cells, "block")
    if _is_strictly_increasing(numbers, session_indices, block_numbers):
        return
    has_blocks = "block" in raw_table.cells
    rows = pd.DataFrame(
        {
            "session": session_indices,
            "block_code": pd.factorize(raw_table.cells["block"])[0] if has_blocks else 0,
            "block_number": block_numbers,
            "trial": numbers,
            "rt": raw_table.cells["rt"].to_numpy(),
        }
    ).dropna(subset="trial")
    rows["block"] = rows.groupby(["session", "block_code"]).ngroup()
    rows["session_step"] = rows.groupby("session")["trial"].diff()
    rows["block_step"] = rows.groupby("block")["trial"].diff()
    is_misordered = _find_misordered_rows(rows)
    if is_misordered.any():
        row_index = is_misordered.idxmax()
        row = rows.loc[row_index]
        step = row["block_step"] if row["block_step"] < 0 else row["session_step"]
        sort_keys = f'["block", "{name}"]' if has_blocks else f'"{name}"'
        raw_table.raise_row_error(
            row_index,
            f"{name} {format_cell(row['trial'])} comes after {name} {format_cell(row['trial'] - step)}, so "
            "the rows seem sorted or shuffled, and the model learns from their order. Put them in the order "
            f"run, or in a design file set sort_by = {sort_keys}. If {name} is not a counter, list it there "
            "under ignore.",
        )
    _validate_no_duplicates(raw_table, rows)


def _find_misordered_rows(rows: pd.DataFrame) -> pd.Series:
    """Mark the rows at which the counter decreases or stalls in a way that no restart explains."""
    trial = rows["trial"]
    by_session = trial.groupby(rows["session"])
    by_block = trial.groupby(rows["block"])
    decreases_in_block = rows["block_step"] < 0
    is_next_block = rows.groupby("session")["block_number"].diff() > 0

    def compute_session_fraction(mask: pd.Series) -> pd.Series:
        return mask.groupby(rows["session"]).transform("mean")

    def has_unique_numbers(group_name: str) -> pd.Series:
        return ~rows.duplicated([group_name, "trial"]).groupby(rows[group_name]).transform("any")

    # A counter that restarts uses its numbers again.
    is_permuted_block = decreases_in_block & has_unique_numbers("block")
    is_permuted_session = (rows["session_step"] < 0) & ~is_next_block & has_unique_numbers("session")

    is_partial_decrease = decreases_in_block & (trial > by_session.transform("min"))
    is_shuffled = is_partial_decrease & (
        compute_session_fraction(is_partial_decrease) > _MAX_BACKWARD_STEP_FRACTION
    )

    # After one misordered row the counter resumes its sequence, which it does not after a restart.
    resumes_sequence = (by_block.shift(2) < trial) | (by_block.shift(-1) > by_block.shift(1))
    is_long = by_block.transform("max") - by_block.transform("min") >= _MIN_COUNTER_SPAN
    is_single_displacement = is_partial_decrease & resumes_sequence & is_long

    # Sorting by a counter that restarts puts equal numbers next to each other.
    is_repeat = (rows["session_step"] == 0) & (by_session.transform("nunique") > 1)
    is_sorted_by_counter = is_repeat & (compute_session_fraction(is_repeat) >= 0.5)
    return (
        is_permuted_block | is_permuted_session | is_shuffled | is_single_displacement | is_sorted_by_counter
    )


def _is_strictly_increasing(
    numbers: np.ndarray, session_indices: np.ndarray, block_numbers: np.ndarray
) -> bool:
    """Return whether each session's (block, trial) pairs increase. This common case needs no grouping."""
    order = np.argsort(session_indices, kind="stable")
    is_new_session = np.diff(session_indices[order]) > 0
    increases = np.diff(numbers[order]) > 0
    if (is_new_session | increases).all():
        return True
    block_steps = np.diff(block_numbers[order])
    return bool((is_new_session | (block_steps > 0) | ((block_steps == 0) & increases)).all())


def _validate_no_duplicates(raw_table: RawTable, rows: pd.DataFrame) -> None:
    """Reject a trial that is logged in two consecutive rows, or a sequence of trials that is logged again."""
    is_repeated = rows.duplicated(["block", "trial", "rt"]) & rows["rt"].notna()
    if not is_repeated.any():
        return
    by_block = rows.groupby("block")
    rt_steps = by_block["rt"].diff()
    counter_varies = by_block["trial"].transform("nunique") > 1
    equals_previous_row = (rows["block_step"] == 0) & (rt_steps == 0) & counter_varies
    # With a restarting counter, a single trial can match an earlier one by chance.
    window_counts = (is_repeated & (rt_steps != 0)).rolling(_MIN_DUPLICATED_ROW_COUNT).sum()
    ends_sequence = window_counts == _MIN_DUPLICATED_ROW_COUNT
    starts_sequence = ends_sequence.shift(1 - _MIN_DUPLICATED_ROW_COUNT, fill_value=False)
    is_duplicate = equals_previous_row | starts_sequence
    if is_duplicate.any():
        row_index = is_duplicate.idxmax()
        raw_table.raise_row_error(
            row_index,
            f"trial {format_cell(rows['trial'][row_index])} is here a second time, with the same RT, and the "
            "model would learn from it twice. Remove the duplicated rows.",
        )


def _validate_not_sorted_by_rt(raw_table: RawTable, session_indices: np.ndarray) -> None:
    rt_steps = raw_table.cells["rt"].groupby(session_indices).diff().round(6)
    by_session = rt_steps.groupby(session_indices)
    is_monotonic = (by_session.min() >= 0) | (by_session.max() <= 0)
    is_sorted = is_monotonic & (by_session.count() >= _MIN_SORTED_ROW_COUNT)
    if is_sorted.any():
        is_sorted &= by_session.nunique() > 3  # Evenly spaced RTs are synthetic rather than sorted.
    if is_sorted.any():
        row_index = np.argmax(session_indices == is_sorted.idxmax())
        participant = raw_table.cells["participant"].iloc[row_index]
        raw_table.raise_error(
            f"the rows of participant {quote_value(participant)} are sorted by RT, and the model learns from "
            "their order. Put them in the order run."
        )
