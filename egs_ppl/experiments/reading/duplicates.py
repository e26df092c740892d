"""Reject trials that are in two files, as with a copy or a merged file beside its parts."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from egs_ppl.experiments.reading.raw_table import RawTable

_WINDOW_LENGTH = 16
_MIN_WINDOW_LENGTH = 5
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def validate_no_shared_trials(raw_tables: list[RawTable]) -> None:
    """Reject two tables that have the same sequence of RTs and set sizes, whatever their participants."""
    if len(raw_tables) < 2:
        return
    windows = pd.concat(
        [_hash_windows(raw_table, index) for index, raw_table in enumerate(raw_tables)], ignore_index=True
    )
    first_table = windows.groupby("hash")["table"].transform("first")
    shared = windows[windows["table"] != first_table]
    if shared.empty:
        return
    duplicate_index = shared.index[0]
    original_index = (windows["hash"] == windows["hash"][duplicate_index]).idxmax()
    other = raw_tables[windows["table"][original_index]]
    other_row = f"{other.row_label} {other.cells.index[windows['row_index'][original_index]]}"
    raw_tables[windows["table"][duplicate_index]].raise_row_error(
        windows["row_index"][duplicate_index],
        f"the trials from here on are also in {other.name}, from {other_row}, and would be counted twice. "
        "Remove one of the files, or select files with pattern under [files] in a design file.",
    )


def _hash_windows(raw_table: RawTable, index: int) -> pd.DataFrame:
    """Return the hash and first row of each window of a participant's correct trials.

    Errors are skipped, since a merged file often omits them.
    """
    trials = raw_table.cells
    rts = trials["rt"].to_numpy().round()
    positions = np.flatnonzero(~np.isnan(rts) & trials["correct"].to_numpy())
    row_hashes = pd.util.hash_array(rts + 1e9 * trials["set_size"].to_numpy())
    participants = pd.factorize(trials["participant"])[0][positions]
    order = np.argsort(participants, kind="stable")
    boundaries = np.flatnonzero(np.diff(participants[order])) + 1
    hashes = [np.array([], np.uint64)]
    starts = [np.array([], int)]
    for rows in np.split(positions[order], boundaries):
        if (length := min(_WINDOW_LENGTH, len(rows))) < _MIN_WINDOW_LENGTH:
            continue
        # RTs with few values, or in even steps, can coincide in independent files.
        steps = np.sort(np.diff(sliding_window_view(rts[rows], length)))
        is_distinctive = np.count_nonzero(np.diff(steps), axis=1) >= 0.6 * (length - 2)
        powers = np.cumprod(np.full(length, _HASH_MULTIPLIER))
        window_hashes = sliding_window_view(row_hashes[rows], length) @ powers
        hashes.append(window_hashes[is_distinctive])
        starts.append(rows[: len(window_hashes)][is_distinctive])
    return pd.DataFrame({"hash": np.concatenate(hashes), "row_index": np.concatenate(starts), "table": index})
