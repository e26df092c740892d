"""Read each trial's RT, in ms, and whether the response was correct."""

import re

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.raw_table import RawTable, format_list, quote_value
from egs_ppl.experiments.reading.timeouts import find_timeouts
from egs_ppl.utils.errors import UnmappedError

# No search has a median RT under 100 ms, and hardly any has one over 20 s.
_MAX_MEDIAN_SECONDS = 20
_MIN_MEDIAN_MS = 100
_MIN_RT_COUNT = 3
_MIN_CODED_ROW_COUNT = 20
_MAX_CODE_COUNT = 5
_UNIT_ADVICE = 'Set rt_unit = "ms" or "s" in a design file.'


def read_responses(
    raw_table: RawTable, design: Design, session_indices: np.ndarray, require_rt: bool
) -> dict[str, pd.Series]:
    """Return the columns `rt`, in ms, and `correct`. Records the RT unit and timeouts in `raw_table`."""
    rt = pd.Series(np.nan, index=raw_table.cells.index)
    if "rt" in raw_table.cells:
        rt = cells.read_numbers(raw_table, "rt")
        if design.negative_rt == "missing":
            rt = rt.mask(rt < 0)
        cause = 'but an RT cannot be negative. Empty it, or set negative_rt = "missing" in a design file.'
        raw_table.validate_cells(rt < 0, "rt", cause)
        if design.rt_unit:
            raw_table.rt_unit = design.rt_unit
            raw_table.rt_unit_reason = "as declared"
        elif (rt > 0).any():
            raw_table.rt_unit, raw_table.rt_unit_reason = _infer_rt_unit(raw_table, rt, session_indices)
        if raw_table.rt_unit == "s":
            if require_rt:
                _validate_not_status_codes(raw_table, rt, is_declared=design.rt_unit is not None)
            rt = (rt * 1000).round(9)  # 0.57 * 1000 is not quite 570.
        elif raw_table.is_text and raw_table.decimal != ".":
            _validate_thousands(raw_table, rt)
    correct = pd.Series(1.0, index=rt.index)
    if "correct" in raw_table.cells:
        correct = cells.read_booleans(raw_table, "correct")
    is_timeout = find_timeouts(raw_table, rt, correct)
    if design.rt_deadline is not None:
        is_timeout |= (rt >= design.rt_deadline).to_numpy()
    raw_table.timeout_count = int(is_timeout.sum())
    if raw_table.timeout_count:
        rt = rt.mask(is_timeout)
    raw_table.validate_cells(
        np.isnan(correct.to_numpy()) & ~np.isnan(rt.to_numpy()),
        "correct",
        "but a trial with an RT needs 1 or 0.",
    )
    return {"rt": rt, "correct": correct == 1}


def _infer_rt_unit(raw_table: RawTable, rt: pd.Series, session_indices: np.ndarray) -> tuple[str, str]:
    """Return the unit, and the reason for it."""
    if session_indices.any():
        _validate_one_unit(raw_table, rt.where(rt > 0), session_indices)
    values = rt.to_numpy()
    median = np.median(values[values > 0])
    if _MAX_MEDIAN_SECONDS < median < _MIN_MEDIAN_MS:
        raw_table.raise_error(
            f"the median RT is {median:g}, which could be in seconds or in ms. {_UNIT_ADVICE}"
        )
    if median <= _MAX_MEDIAN_SECONDS:
        return "s", f"as the median is at most {_MAX_MEDIAN_SECONDS}"
    return "ms", f"as the median is at least {_MIN_MEDIAN_MS}"


def _validate_one_unit(raw_table: RawTable, rt: pd.Series, session_indices: np.ndarray) -> None:
    """Reject a table whose RTs are in seconds in one session and in ms in another."""
    by_session = rt.groupby(session_indices)
    medians = by_session.transform("median").where(by_session.transform("count") >= _MIN_RT_COUNT)
    is_in_seconds = medians <= _MAX_MEDIAN_SECONDS
    if is_in_seconds.any() and (medians >= _MIN_MEDIAN_MS).any():
        row_index = int(np.argmax(is_in_seconds))
        participant = raw_table.cells["participant"].iloc[row_index]
        raw_table.raise_row_error(
            row_index,
            f"the RTs of participant {quote_value(participant)} look like seconds "
            f"(median {medians.iloc[row_index]:g}), but others look like ms. Give all RTs in one unit.",
        )


def _validate_not_status_codes(raw_table: RawTable, seconds: pd.Series, is_declared: bool) -> None:
    """No timer gives only whole seconds, so such a column holds codes or counts."""
    values = seconds.dropna()
    if len(values) < _MIN_RT_COUNT or (values % 1 != 0).any():
        return
    if is_declared and (len(values) < _MIN_CODED_ROW_COUNT or values.nunique() > _MAX_CODE_COUNT):
        return
    raw_table.raise_error(
        f"rt holds only the whole numbers "
        f"{format_list(map(cells.format_cell, np.unique(values).tolist()), max_count=8)}, which look like "
        f"codes rather than seconds. Name the column of RTs under [columns] in a design file: "
        f'rt = "...". {raw_table.read_description}',
        UnmappedError,
    )


def _validate_thousands(raw_table: RawTable, rt: pd.Series) -> None:
    """Among whole milliseconds, 1.234 is more likely a slow response than an impossibly fast one."""
    is_fractional = rt.to_numpy() % 1 > 0
    if is_fractional.any() and rt.to_numpy()[is_fractional].max() < _MIN_MEDIAN_MS:
        pattern = re.compile(r"[1-9][0-9]?\.[0-9]{3}")
        raw_table.validate_cells(
            cells.map_distinct(raw_table.cells["rt"], lambda text: bool(pattern.fullmatch(text)), bool),
            "rt",
            "among whole ms, so it may be in seconds or have a thousands separator. Write it in plain ms, "
            'or, if it is right, set decimal = "." under [files] in a design file.',
        )
