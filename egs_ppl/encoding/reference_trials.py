"""Append fitted trials to a new table, so that a new trial's prediction depends on no later row.

The model derives its channels, its locations and each participant's stopping threshold from the table that it
runs on. Reference trials give these their fitted values. They follow the new trials in sessions of their own,
so they change neither the beliefs nor the practice of a new trial, and they are omitted from every result.
"""

import numpy as np
import pandas as pd

from egs_ppl.encoding.locations import get_target_locations
from egs_ppl.encoding.stimuli import find_distinct_stimuli
from egs_ppl.experiments.sessions import sort_by_session
from egs_ppl.experiments.table import (
    MAX_ROWS,
    is_detection,
    list_dimensions,
    list_distractor_kinds,
    list_standard_columns,
)
from egs_ppl.utils.errors import InputError

IS_REFERENCE = "egs_ppl.is_reference"
SETS_THRESHOLD = "egs_ppl.sets_threshold"
"""The names of two Boolean columns that `append_reference_trials` adds."""


def append_reference_trials(new: pd.DataFrame, fitted: pd.DataFrame) -> pd.DataFrame:
    """Return `new` and its reference trials, sorted by session. Row i of `new` has the index i."""
    new = _add_missing_dimensions(new, fitted)
    fitted = _add_missing_dimensions(fitted, new)
    examples = _select_examples(fitted).assign(participant=new["participant"].iloc[-1])
    references = [_label_rows(examples, "1", is_reference=True, sets_threshold=False)]
    if is_detection(fitted):
        threshold_trials = _select_threshold_trials(new, fitted)
        references.append(_label_rows(threshold_trials, "2", is_reference=True, sets_threshold=True))

    # A formula matches column names in any letter case.
    spellings = {str(name).casefold(): name for name in new}
    renamed = {name: spellings.get(str(name).casefold(), name) for name in fitted if name not in new}
    tables = [_label_rows(new, "0", is_reference=False, sets_threshold=False)]
    tables += [rows.rename(columns=renamed) for rows in references]
    combined = pd.concat(tables, ignore_index=True)
    if "response" not in new:
        combined = combined.drop(columns="response", errors="ignore")
    count_columns = [f"{kind}_count" for kind in list_distractor_kinds(combined)]
    combined[count_columns] = combined[count_columns].fillna(0).astype(int)
    combined.attrs = new.attrs
    return sort_by_session(combined)


def _label_rows(
    rows: pd.DataFrame, session_prefix: str, *, is_reference: bool, sets_threshold: bool
) -> pd.DataFrame:
    """Add the two Boolean columns. `session_prefix` separates these sessions from those of the other rows."""
    session = f"{session_prefix} " + rows["session"].astype(str)
    return rows.assign(session=session, **{IS_REFERENCE: is_reference, SETS_THRESHOLD: sets_threshold})


def _add_missing_dimensions(trials: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """On a dimension that only `other` has, give every item the most frequent value of its targets."""
    columns = {}
    for dimension in sorted({*list_dimensions(other)} - {*list_dimensions(trials)}):
        modes = other[f"target_{dimension}"].mode()
        for item in ("target", *list_distractor_kinds(trials)):
            columns[f"{item}_{dimension}"] = modes.get(0, np.nan)
    return trials.assign(**columns)


def _select_examples(fitted: pd.DataFrame) -> pd.DataFrame:
    """Return a few trials that cover every channel, every target location and the largest set size."""
    stimuli, display_index = find_distinct_stimuli(fitted)
    _, first_rows = np.unique(display_index, return_index=True)
    is_active = stimuli.responses.any(axis=(0, 1))  # By channel and display.
    is_selected = np.zeros(len(fitted), bool)
    is_selected[first_rows[is_active.argmax(axis=1)]] = True
    is_selected[fitted["set_size"].argmax()] = True
    if "target_location" in fitted:
        is_selected |= ~get_target_locations(fitted).duplicated().to_numpy()
    return fitted[is_selected]


def _select_threshold_trials(new: pd.DataFrame, fitted: pd.DataFrame) -> pd.DataFrame:
    """Return each participant's fitted trials. A new one gets those of the one with the most targets."""
    groups = fitted.groupby("participant", sort=False)
    rows_by_participant = groups.indices
    default_rows = rows_by_participant[groups["target_present"].sum().idxmax()]
    first_trials = new.drop_duplicates("participant").set_index("participant")
    rows = [rows_by_participant.get(name, default_rows) for name in first_trials.index]
    row_counts = list(map(len, rows))
    if sum(row_counts) > MAX_ROWS:
        raise InputError(
            f"The stopping thresholds of {len(rows):,} participants need {sum(row_counts):,} fitted trials, "
            f"and the limit is {MAX_ROWS:,}. Predict fewer participants at a time."
        )
    participant = first_trials.index.repeat(row_counts)
    trials = fitted.iloc[np.concatenate(rows)].assign(participant=participant.to_numpy())

    # A new participant keeps their own value of a between-participant predictor, such as their group.
    is_fitted = participant.isin(list(rows_by_participant))
    shared_columns = first_trials.columns.intersection(fitted.columns)
    for name in shared_columns.difference(list_standard_columns(fitted)):
        level_counts = fitted[name].astype(str).groupby(fitted["participant"]).nunique()
        if level_counts.max() == 1:
            new_values = first_trials[name].reindex(participant).to_numpy()
            trials[name] = np.where(is_fitted, trials[name], new_values)
    return trials
