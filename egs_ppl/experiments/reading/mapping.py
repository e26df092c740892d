"""Apply a design file to the rows of one table."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.columns import (
    is_available,
    list_source_columns,
    make_column,
    number_counter_runs,
)
from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.joins import is_lookup_table, join_lookup_table
from egs_ppl.experiments.reading.names import canonicalize_name, find_column, has_column, normalize_name
from egs_ppl.experiments.reading.raw_table import NoTrialsError, RawTable, format_list, quote_value


def apply_design(raw_table: RawTable, design: Design) -> None:
    """Filter and join rows, then replace source columns by the design's columns."""
    if is_lookup_table(raw_table, design.join):
        raw_table.is_lookup_table = True
        return
    from_file_name = design.files.parse_file_name(Path(raw_table.name).name) if raw_table.is_file else {}
    if from_file_name is None:
        raw_table.raise_error(
            f"the file's name does not fit the design file's {quote_value(design.files.name)}."
        )
    columns = {name: cases for name, cases in design.columns.items() if name not in design.lagged_columns}
    # Before the filters, which may remove the very rows where a counter starts again.
    run_numbers = {
        name: _number_restarts(raw_table, name, cases[0].restarts)
        for name, cases in columns.items()
        if cases[0].restarts
    }
    constants = design.constants | ({"features": design.features} if design.features else {})
    constant_columns: dict[str, object] = {**constants, **from_file_name}
    _filter_and_join(raw_table, design, constant_columns | run_numbers)
    _sort_rows(raw_table, design.sort_by)

    # An entry can name an earlier entry, a constant or a field of the file's name.
    referenced = set(map(normalize_name, design.list_source_names()))
    scope = _extend_scope(raw_table, constant_columns, referenced)
    new_columns: dict[str, object] = {}
    for name, cases in columns.items():
        if any(is_available(scope, case) for case in cases):
            new_columns[name] = run_numbers[name] if name in run_numbers else make_column(scope, name, cases)
            scope = _extend_scope(scope, {name: new_columns[name]}, referenced)
    raw_table.origins |= {name: "; ".join(map(str, columns[name])) for name in new_columns}
    raw_table.origins |= {name: f"always {quote_value(value)}" for name, value in constants.items()}
    raw_table.origins |= dict.fromkeys(from_file_name, "the file's name")
    new_columns |= constant_columns
    raw_table.is_rt_mapped = "rt" in new_columns

    available_cases = [case for cases in columns.values() for case in cases if is_available(scope, case)]
    source_names = {
        name for case in available_cases if not case.equal for name in list_source_columns(scope, case)
    }
    _replace_columns(raw_table, design, new_columns, source_names)


def _replace_columns(
    raw_table: RawTable, design: Design, new_columns: dict[str, object], source_names: set[str]
) -> None:
    """Add `new_columns`, drop their sources, and prefix replaced or ignored columns with `original_`."""
    replaced_names = {*new_columns, *design.lagged_columns, *map(canonicalize_name, design.ignore)}
    lagged_cases = [case for cases in design.lagged_columns.values() for case in cases]
    lagged_sources = [name for case in lagged_cases for name in case.list_referenced_names()]
    # A source with a standard name keeps its meaning, as with a `trial` from which `block` is computed.
    retained_names = set(map(normalize_name, [*table.LEADING_COLUMNS, *lagged_sources]))
    retained_names -= set(map(normalize_name, replaced_names))
    dropped_names = [
        name for name in source_names & set(raw_table.cells) if normalize_name(name) not in retained_names
    ]
    frame = raw_table.cells
    if replaced_names:
        frame = frame.drop(columns=dropped_names)
        frame = frame.rename(
            columns=lambda name: f"original_{name}" if canonicalize_name(name) in replaced_names else name
        )
        frame = pd.concat([pd.DataFrame(new_columns, index=frame.index), frame], axis="columns")
    # The copy consolidates a wide log's columns. Otherwise pandas warns when one is added.
    raw_table.cells = frame.copy()


def _extend_scope(raw_table: RawTable, columns: Mapping[str, object], referenced: set[str]) -> RawTable:
    """Return `raw_table` with those of `columns` that are `referenced`, and that the data do not have."""
    added = {
        name: values
        for name, values in columns.items()
        if normalize_name(name) in referenced and not has_column(raw_table, name)
    }
    if not added:
        return raw_table
    frames = [raw_table.cells, pd.DataFrame(added, index=raw_table.cells.index)]
    return replace(raw_table, cells=pd.concat(frames, axis="columns"))


def _number_restarts(raw_table: RawTable, name: str, counter: str) -> pd.Series:
    numbers = number_counter_runs(raw_table, counter)
    # Without the file's name, the first participants of two files would be taken for one.
    return (
        f"{raw_table.stem}-" + numbers.astype("str")
        if name == "participant" and raw_table.is_file
        else numbers
    )


def _filter_and_join(raw_table: RawTable, design: Design, known_columns: Mapping[str, object]) -> None:
    """Rows that are not trials are removed before a join, unless the filter needs a joined column."""
    filters = [(name, codes, True) for name, codes in design.keep.items()]
    filters += [(name, codes, False) for name, codes in design.drop.items()]
    for name in design.keep:
        if has_column(raw_table, name):
            _validate_near_matches(raw_table, name, design)
    deferred = [entry for entry in filters if design.join and not has_column(raw_table, entry[0])]
    for entry in filters:
        if entry not in deferred:
            _filter_rows(raw_table, *entry)
    for join in design.join:
        keys = {name: _get_join_key(raw_table, name, design, known_columns) for name in join.on}
        join_lookup_table(raw_table, join, keys)
    for entry in deferred:
        _filter_rows(raw_table, *entry)


def _validate_near_matches(raw_table: RawTable, name: str, design: Design) -> None:
    """Reject a cell that [keep] would discard only because of a trailing punctuation mark."""
    column = find_column(raw_table, name)
    declared = {*design.keep[name], *design.drop.get(name, [])}
    words = set(design.keep[name]) - {""}

    def is_near_match(text: str) -> bool:
        level = cells.normalize_level(text)
        return level not in declared and level.rstrip(".,;:") in words

    cause = "which nearly matches the design file's [keep]. Correct it, or list it under [keep] or [drop]."
    raw_table.validate_cells(cells.map_distinct(raw_table.cells[column], is_near_match, bool), column, cause)


def _get_join_key(
    raw_table: RawTable, name: str, design: Design, known_columns: Mapping[str, object]
) -> pd.Series:
    table_name = canonicalize_name(name)
    if not has_column(raw_table, name):
        if table_name in known_columns:
            return pd.Series(known_columns[table_name], index=raw_table.cells.index)
        if table_name in design.columns and table_name not in design.lagged_columns:
            return make_column(raw_table, table_name, design.columns[table_name])
        if table_name == "participant" and raw_table.is_file:
            return pd.Series(raw_table.stem, index=raw_table.cells.index)
    return raw_table.cells[find_column(raw_table, name)]


def _filter_rows(raw_table: RawTable, name: str, codes: list[str], keep_matches: bool) -> None:
    column = raw_table.cells[find_column(raw_table, name)]
    is_kept = cells.match_values(column, codes) == keep_matches
    if not is_kept.any():
        raw_table.raise_error(
            f"the design file's filter on {quote_value(name)} leaves no row. "
            f"That column holds {format_list(cells.normalize_levels(column).unique(), max_count=8)}.",
            NoTrialsError,
        )
    raw_table.filtered_row_count += int((~is_kept).sum())
    raw_table.cells = raw_table.cells[is_kept]


def _sort_rows(raw_table: RawTable, names: list[str]) -> None:
    keys = []
    for name in (find_column(raw_table, name) for name in names):
        keys.append(cells.read_numbers(raw_table, name))
        raw_table.validate_cells(keys[-1].isna(), name, "but the design file sorts the rows by it.")
    if keys:
        raw_table.cells = raw_table.cells.iloc[np.lexsort(keys[::-1])]
