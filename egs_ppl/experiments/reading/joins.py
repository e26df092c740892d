"""Add the columns of a table of stimuli or participants to each trial's row."""

from pathlib import Path

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.design import Join
from egs_ppl.experiments.reading.identifiers import normalize_identifier
from egs_ppl.experiments.reading.names import find_column, normalize_name
from egs_ppl.experiments.reading.raw_table import RawTable, format_list, quote_value


def is_lookup_table(raw_table: RawTable, joins: list[Join]) -> bool:
    """Whether `raw_table` is a joined table that was found among the data files."""
    paths = {Path(join.lookup.name).resolve() for join in joins}
    return raw_table.is_file and Path(raw_table.name).resolve() in paths


def join_lookup_table(raw_table: RawTable, join: Join, keys: dict[str, pd.Series]) -> None:
    """Add the lookup table's columns to `raw_table`. `keys` has the trials' values of each name in `on`."""
    lookup = join.lookup
    key_names = [find_column(lookup, name) for name in join.on.values()]
    names = [find_column(lookup, name) for name in join.columns]
    names = names or [name for name in lookup.cells if name not in key_names]
    existing = set(map(normalize_name, raw_table.cells))
    if clashes := [name for name in names if normalize_name(name) in existing]:
        raw_table.raise_error(
            f"{lookup.name} also has {format_list(clashes)}. List the columns to add under [[join]] in the "
            'design file, as in columns = ["group"].'
        )

    lookup_keys = _build_index([lookup.cells[name] for name in key_names])
    contents = pd.DataFrame(
        {name: cells.normalize_levels(lookup.cells[name]).to_numpy() for name in names}, lookup_keys
    )
    is_repeated_row = contents.reset_index(allow_duplicates=True).duplicated().to_numpy()
    is_used = ~is_repeated_row & _has_values(lookup_keys)
    is_conflicting = np.zeros(len(is_used), bool)
    is_conflicting[is_used] = lookup_keys[is_used].duplicated()
    cause = (
        f"but an earlier row has the same {format_list(key_names)}. A joined table needs one row for each "
        f"key."
    )
    lookup.validate_cells(is_conflicting, key_names[0], cause)

    trial_keys = _build_index(list(keys.values()))
    positions = lookup_keys[is_used].get_indexer(trial_keys)
    is_unmatched = (positions < 0) & _has_values(trial_keys)
    if is_unmatched.any():
        row = int(is_unmatched.argmax())
        described = " and ".join(f"{name} {quote_value(values.iloc[row])}" for name, values in keys.items())
        raw_table.raise_row_error(row, f"{lookup.name} has no row for {described}. Add one, or use [drop].")
    rows = lookup.cells.loc[is_used, names].reset_index(drop=True)
    if lookup.is_text and not raw_table.is_text:  # Only a text table's columns are given types later.
        rows = pd.DataFrame(
            {name: cells.infer_column_type(lookup, name)[is_used].to_numpy() for name in names}
        )
    added = rows.reindex(positions).set_axis(raw_table.cells.index)
    raw_table.cells = pd.concat([raw_table.cells, added], axis="columns")


def _build_index(columns: list[pd.Series]) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([cells.map_distinct(column, _normalize_key) for column in columns])


def _normalize_key(text: str) -> str:
    return "" if not text else normalize_identifier(cells.normalize_level(text))


def _has_values(keys: pd.MultiIndex) -> np.ndarray:
    return (keys.to_frame() != "").all(axis="columns").to_numpy()
