"""Draft the [keep] and [drop] tables, which remove the rows of a log that are not trials."""

import re
from typing import NamedTuple

import numpy as np

from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.candidates import Candidates, ColumnSummary
from egs_ppl.experiments.reading.draft.text import format_array, format_string

# The kind of row, in jsPsych, lab.js, Gorilla and Inquisit.
_ROW_KIND_NAME = re.compile(r"trial type|sender|zone type|trialcode")


class Filters(NamedTuple):
    lines: list[str]
    is_kept: np.ndarray


def draft_filters(columns: list[ColumnSummary], candidates: dict[str, Candidates]) -> Filters:
    """Return the lines of `[drop]` and `[keep]`, and the mask of the rows that they keep."""
    is_kept = np.ones(columns[0].row_count, dtype=bool)
    lines = [
        "",
        "# Rows that are not trials. Keep errors and outliers: they update the learner.",
        "[drop]",
    ]
    marker = _find_trial_marker(columns, candidates)
    if marker is None:
        lines.append('# phase = ["instructions", "feedback"]')
    else:
        is_kept = marker.codes >= 0
        row_counts = f"{marker.row_count - marker.filled_count:,} of {marker.row_count:,} rows"
        values = format_array(["", *_find_placeholders(marker)]) if _find_placeholders(marker) else '""'
        lines.append(f"{format_string(marker.name)} = {values}  # empty on {row_counts}")
    is_answered = is_kept & _find_answered_rows(candidates, len(is_kept))
    for column in columns:
        if not _ROW_KIND_NAME.fullmatch(column.words) or not is_answered.any():
            continue
        trial_codes = np.unique(column.codes[is_answered & (column.codes >= 0)])
        is_trial = np.isin(column.codes, trial_codes)
        if len(trial_codes) and not is_trial[is_kept].all():
            kinds = format_array(column.levels[code] for code in trial_codes)
            lines += [
                "",
                "[keep]",
                f"{format_string(column.name)} = {kinds}  # the kinds of row that have answers",
            ]
            return Filters(lines, is_kept & is_trial)
    return Filters(lines, is_kept)


def _find_trial_marker(
    columns: list[ColumnSummary], candidates: dict[str, Candidates]
) -> ColumnSummary | None:
    """Return a column that is filled on every trial and empty on some other rows."""
    set_sizes = candidates["set_size"]
    markers = set_sizes.columns if set_sizes.is_by_name and len(set_sizes.columns) == 1 else []
    counters = [column for column in columns if column.name.endswith(".thisN")]
    markers = markers or (counters if len(counters) == 1 else [])
    return next((column for column in markers if column.filled_count < column.row_count), None)


def _find_placeholders(column: ColumnSummary) -> list[str]:
    """Return the texts, such as None, that stand for no value but that a filter on "" does not match."""
    return sorted(set(cells.normalize_levels(column.profile.column)[column.codes < 0]) - cells.MISSING)


def _find_answered_rows(candidates: dict[str, Candidates], row_count: int) -> np.ndarray:
    """Mark the correct responses. No row is marked unless the draft has one column for accuracy."""
    accuracy = candidates["correct"]
    rts = candidates["rt"].columns
    if (
        not accuracy.is_by_name
        or len(accuracy.columns) != 1
        or not re.search("corr|acc", accuracy.columns[0].words)
    ):
        return np.zeros(row_count, dtype=bool)
    is_correct = cells.match_values(accuracy.columns[0].profile.column, ["1", "correct"]).to_numpy()
    return is_correct & (rts[0].codes >= 0) if len(rts) == 1 else is_correct
