"""The temporal order of trials, from the order of the rows, the blocks and the trial counter."""

import numpy as np
import pandas as pd

from egs_ppl.experiments.sessions import compute_session_indices

_BLOCK_TIME_GAP = 1000
"""The time step at the start of a block, in trials. It exceeds every lag, so no lag crosses a block."""


class Timeline:
    """Finds earlier trials. Its methods take and return arrays in the table's row order.

    Attributes:
        order: The row indices, sorted stably by session. The other attributes are in this order.
        is_session_start: Whether each trial is the first of its session.
        counter_steps: The change in the trial counter since the previous row, or NaN at a block's start.
        missing_counts: The number of trials that the counter skips before each trial.
    """

    def __init__(self, trials: pd.DataFrame) -> None:
        session_indices = compute_session_indices(trials)
        self.order = np.argsort(session_indices, kind="stable")
        self.is_session_start = _find_run_starts(session_indices[self.order])
        block_codes = pd.factorize(trials["block"])[0] if "block" in trials else np.zeros(len(trials))
        is_block_start = self.is_session_start | _find_run_starts(block_codes[self.order])

        steps = np.diff(read_counter(trials, "trial")[self.order], prepend=np.nan)
        steps[is_block_start] = np.nan
        self.counter_steps = steps
        # jsPsych also counts feedback screens, so the modal step need not be 1.
        forward_steps = pd.Series(steps[steps > 0])
        modal_step = forward_steps.mode().iloc[0] if len(forward_steps) else 1
        self.missing_counts = np.where(steps > modal_step, np.floor(steps / modal_step) - 1, 0)

        self._is_discontinuity = is_block_start | (steps < 0)
        time_steps = 1 + np.minimum(self.missing_counts, _BLOCK_TIME_GAP)
        self._times = np.cumsum(np.where(self._is_discontinuity, _BLOCK_TIME_GAP, time_steps))

    def find_previous_rows(self) -> np.ndarray:
        """Return the index of the previous row of each row's session, or -1."""
        return self._restore_row_order(np.where(self.is_session_start, -1, np.roll(self.order, 1)))

    def find_lagged_rows(self, lag: int) -> np.ndarray:
        """Return the row index of trial n - `lag` for each trial n, or -1 if it is not in the same block."""
        lagged_times = self._times - lag
        indices = np.searchsorted(self._times, lagged_times)
        is_found = self._times[indices] == lagged_times
        return self._restore_row_order(np.where(is_found, self.order[indices], -1))

    def compute_run_positions(self, codes: np.ndarray) -> np.ndarray:
        """Return each trial's position, from 1, in its run of equal `codes` within a block."""
        is_run_start = self._is_discontinuity | _find_run_starts(codes[self.order])
        start_times = np.maximum.accumulate(np.where(is_run_start, self._times, 0))
        return self._restore_row_order((self._times - start_times + 1).astype(int))

    def _restore_row_order(self, values: np.ndarray) -> np.ndarray:
        restored = np.empty_like(values)
        restored[self.order] = values
        return restored


def list_order_notes(trials: pd.DataFrame) -> list[str]:
    """Describe the gaps, restarts and repeats of the trial counter, and block numbers that decrease."""
    timeline = Timeline(trials)

    def describe_rows(mask: np.ndarray) -> str:
        row = trials.iloc[timeline.order[np.argmax(mask)]]
        location = f", at trial {row['trial']}" if "trial" in trials else ""
        return f"{mask.sum():,}, first for participant {row['participant']!r}{location}"

    notes = []
    if np.isnan(read_counter(trials, "trial")).all():
        notes.append("There is no trial counter, so the rows are taken to be complete and in the order run.")
    is_gap = timeline.missing_counts > 0
    if is_gap.any():
        notes.append(
            f"Gaps in the trial counter: {describe_rows(is_gap)}. Trials missing there: "
            f"{timeline.missing_counts.sum():,.0f}. They cannot update the learner, so keep errors and "
            "outliers in the data."
        )
    is_restart = timeline.counter_steps < 0
    if is_restart.any():
        notes.append(
            f"Restarts of the trial counter within a block: {describe_rows(is_restart)}. Learning continues "
            "across them; if they are new sessions or participants, map them in a design file."
        )
    is_repeat = timeline.counter_steps == 0
    if is_repeat.any():
        notes.append(
            f"Trial numbers that repeat the previous row's: {describe_rows(is_repeat)}. "
            "Each row counts as a trial, in the order of the rows."
        )
    block_steps = np.diff(read_counter(trials, "block")[timeline.order], prepend=np.nan)
    is_decrease = (block_steps < 0) & ~timeline.is_session_start
    if is_decrease.any():
        notes.append(
            f"Block numbers that decrease within a session: {describe_rows(is_decrease)}. The order of the "
            "rows is used; if it is not the order run, set sort_by in a design file."
        )
    return notes


def read_counter(trials: pd.DataFrame, name: str) -> np.ndarray:
    """Return column `name` as floats. A cell that is not a finite number, or an absent column, gives NaN."""
    if name not in trials:
        return np.full(len(trials), np.nan)
    column = trials[name]
    if column.dtype == np.int64:
        return column.to_numpy(float)
    codes, values = pd.factorize(column)
    numbers = pd.to_numeric(pd.Series(values, dtype=object), errors="coerce").astype(float)
    numbers = np.append(numbers, np.nan)  # For the code -1 of a missing cell.
    return np.where(np.isfinite(numbers), numbers, np.nan)[codes]


def _find_run_starts(values: np.ndarray) -> np.ndarray:
    return np.append(True, values[1:] != values[:-1])
