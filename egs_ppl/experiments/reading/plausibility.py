"""Reject RTs and accuracies that are valid cell by cell, but together must be codes or inverted."""

import re

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading.cells import format_cell
from egs_ppl.experiments.reading.raw_table import (
    RawTable,
    locate_row,
    quote_value,
    raise_concatenated_row_error,
)

_MIN_DISTINCT_RT_COUNT = 15
_NEIGHBOR_COUNT = 10
_MIN_REPEAT_COUNT = 3
_MIN_FREQUENCY_RATIO = 3
"""How many times more frequent than the neighbouring values a code is."""
_ALL_NINES = re.compile(r"9{3,}0*|99000")
_DEADLINE_JITTER_MS = 25
_MIN_DEADLINE_COUNT = 5
_MAX_ERROR_RATE = 0.65
_MIN_Z_SCORE = 3


def validate_error_rates(trials: pd.DataFrame, raw_tables: list[RawTable]) -> None:
    """Reject a session that is reliably below the 50% of guessing, as an inverted `correct` gives."""
    with_rts = trials[trials["rt"].notna()]
    errors = (~with_rts["correct"]).groupby([with_rts["participant"], with_rts["session"]], sort=False)
    error_rate = errors.transform("mean")
    z_score = (2 * error_rate - 1) * np.sqrt(errors.transform("size"))
    is_inverted = (error_rate > _MAX_ERROR_RATE) & (z_score > _MIN_Z_SCORE)
    if is_inverted.any():
        row = is_inverted.idxmax()
        raw_table, _ = locate_row(raw_tables, row)
        raw_table.raise_error(
            f"{error_rate[row]:.0%} of the responses of participant "
            f"{quote_value(trials['participant'][row])} are errors, so correct seems to be 1 for an error. "
            f"In a design file, invert it by adding codes = "
            '{ 0 = true, 1 = false } to its entry or, if the errors are real, set high_error_rate = "keep".'
        )


def validate_rt_codes(trials: pd.DataFrame, raw_tables: list[RawTable], only_nines: bool) -> None:
    """Reject an RT that stands for no response: a code such as 9999, or the deadline."""
    with_rts = trials[trials["rt"] > 0]
    by_value = (~with_rts["correct"]).groupby(with_rts["rt"]).agg(["size", "sum"])
    if len(by_value) < _MIN_DISTINCT_RT_COUNT:
        return
    values = by_value.index.to_numpy()
    counts, error_counts = by_value.to_numpy().T
    is_candidate = (counts >= _MIN_REPEAT_COUNT) & ((values % 1 == 0) | (error_counts == counts))
    is_candidate[-1] = True
    for index in np.flatnonzero(is_candidate)[::-1].tolist():
        if only_nines and not _is_all_nines(values[index]):
            continue
        if _is_code(values, counts, error_counts, index):
            _raise_code_error(trials, raw_tables, values[index], counts[index])
    if not only_nines:
        _validate_deadline(with_rts, raw_tables)


def _is_all_nines(value: float) -> bool:
    return bool(_ALL_NINES.fullmatch(format_cell(float(value))))


def _is_code(values: np.ndarray, counts: np.ndarray, error_counts: np.ndarray, index: int) -> bool:
    value = values[index]
    count = counts[index]
    is_largest = index == len(values) - 1
    is_isolated = is_largest and value > 1.2 * values[index - 1]
    are_all_errors = error_counts[index] == count
    is_nines = _is_all_nines(value)
    if is_nines and (is_isolated or (are_all_errors and count > _MIN_REPEAT_COUNT)):
        return True
    below = counts[max(index - _NEIGHBOR_COUNT, 0) : index]
    neighbors = np.concatenate([below, counts[index + 1 : index + 1 + _NEIGHBOR_COUNT]])
    is_round = value % 100 == 0
    if is_largest:
        is_excessive = count >= _MIN_FREQUENCY_RATIO * np.median(neighbors)
        return bool(is_excessive and (is_nines or is_round or is_isolated or are_all_errors))
    is_excessive = count > _MIN_FREQUENCY_RATIO * max(neighbors.max(), 2)
    return bool(is_excessive and (is_nines or are_all_errors))


def _raise_code_error(trials: pd.DataFrame, raw_tables: list[RawTable], value: float, count: int) -> None:
    raw_table, row_index = locate_row(raw_tables, int(np.argmax(trials["rt"] == value)))
    logged_value = format_cell(float(value / 1000 if raw_table.rt_unit == "s" else value))
    raw_table.raise_row_error(
        row_index,
        f"rt is {logged_value} on {count:,} of the trials, so it seems to be a code for no response. Empty "
        f"those "
        f"cells or, under [columns] in a design file, set rt = "
        f'{{ from = "rt", missing = [{logged_value}] }}. If these are real RTs, set repeated_rt = "keep".',
    )


def _validate_deadline(with_rts: pd.DataFrame, raw_tables: list[RawTable]) -> None:
    """The time elapsed at a deadline varies by a few ms, so it is a cluster rather than one value."""
    distance = (with_rts["rt"].max() - with_rts["rt"]) / _DEADLINE_JITTER_MS
    cluster = with_rts[(distance <= 1) & ~with_rts["correct"]]
    count_per_band = distance.between(1, 5, inclusive="right").sum() / 4
    correct_count = (distance <= 1).sum() - len(cluster)
    if len(cluster) >= max(_MIN_DEADLINE_COUNT, _MIN_FREQUENCY_RATIO * count_per_band, 2 * correct_count):
        deadline = int(cluster["rt"].quantile(0.1, interpolation="lower"))
        raise_concatenated_row_error(
            raw_tables,
            cluster.index[0],
            f"{len(cluster):,} errors have the longest RTs, at about {deadline} ms, so they seem to be "
            "timeouts. Empty their RTs, or give the deadline in ms at the top of a design file: "
            f'rt_deadline = {deadline}. If these are real RTs, set repeated_rt = "keep".',
        )
