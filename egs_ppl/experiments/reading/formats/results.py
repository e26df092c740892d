"""Distinguish the participants in a file that holds several results, each with its own list of trials."""

import re

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.names import canonicalize_name
from egs_ppl.experiments.reading.raw_table import RawTable, quote_value
from egs_ppl.experiments.reading.roles import split_words

BLOCK_LIST_NAME = re.compile(r"block|\bruns?\b|phase|series", re.IGNORECASE)
PARTICIPANT_NAME = re.compile(
    r"(participant|subject|subj|sub|observer|worker|prolific)( ?(p?id|nr|no|num|number|code))?"
)
_RESULT_ORIGIN = "one for each result in a file"
_TRIAL_COUNTER_NAME = re.compile(r"trial( ?(index|n|nr|no|num|number|count))?")
_BLOCK_COUNTER_NAME = re.compile(r"block( ?(index|n|nr|no|num|number|count))?")


def is_specified(name: str, raw_table: RawTable, design: Design) -> bool:
    """Return whether the file or the design gives the trial table's column `name`."""
    names = {*map(canonicalize_name, raw_table.cells.columns), *design.files.field_names}
    return name in names or name in design.columns or name in design.constants


def add_result_participants(raw_table: RawTable, result_indices: np.ndarray, design: Design) -> None:
    """Add a `participant` column if there is none. `result_indices` numbers each row's result."""
    is_first_row = np.diff(result_indices, prepend=result_indices[:1]) != 0
    if is_specified("participant", raw_table, design):
        return
    for name, column in raw_table.cells.items():
        if PARTICIPANT_NAME.fullmatch(split_words(name)):
            identifiers = _get_identifiers(column, result_indices)
            if identifiers is not None:
                raw_table.cells = raw_table.cells.assign(participant=identifiers)
                raw_table.origins["participant"] = quote_value(name)
                return
    if is_first_row.any():
        is_first_row &= ~_continues_counter(raw_table, result_indices)
    if is_first_row.any():
        numbers = pd.Series(np.cumsum(is_first_row) + 1, index=raw_table.cells.index)
        names = cells.map_distinct(numbers, lambda number: f"{raw_table.stem}-{number}")
        raw_table.cells = raw_table.cells.assign(participant=names)
        raw_table.origins["participant"] = _RESULT_ORIGIN


def name_single_results(raw_tables: list[RawTable]) -> None:
    """Beside a file of several unnamed results, name the participant of a file of one by its stem."""
    if any(raw_table.origins.get("participant") == _RESULT_ORIGIN for raw_table in raw_tables):
        for raw_table in raw_tables:
            if "participant" not in map(canonicalize_name, raw_table.cells.columns):
                raw_table.cells = raw_table.cells.assign(participant=raw_table.stem)
                raw_table.origins["participant"] = _RESULT_ORIGIN


def _get_identifiers(column: pd.Series, result_indices: np.ndarray) -> pd.Series | None:
    """Return each row's identifier, if `column` has exactly one in each result."""
    texts = cells.map_distinct(column, lambda text: None if text.lower() in cells.NO_VALUE else text)
    by_result = texts.groupby(result_indices)
    identifiers = by_result.transform("first")
    # OSWeb gives every participant the number 0 by default.
    is_usable = (by_result.nunique() == 1).all() and (identifiers != "0").any()
    return identifiers if is_usable else None


def _continues_counter(raw_table: RawTable, result_indices: np.ndarray) -> np.ndarray:
    """Mark the rows that continue the count of the row before, as when an experiment saves each block."""
    continues = np.zeros(len(raw_table.cells), dtype=bool)
    for name, column in raw_table.cells.items():
        is_trial = _TRIAL_COUNTER_NAME.fullmatch(split_words(name))
        if not is_trial and not _BLOCK_COUNTER_NAME.fullmatch(split_words(name)):
            continue
        numbers = cells.map_distinct(column, cells.parse_number, float)
        by_result = numbers.groupby(result_indices)
        lowest = by_result.transform("min")
        previous_highest = by_result.transform("max").shift()
        is_next = lowest > previous_highest if is_trial else lowest == previous_highest + 1
        continues |= is_next.to_numpy()
    return continues
