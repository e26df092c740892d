"""Find the header among the first rows of a text file or a worksheet, and name the columns by it."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading import cells as cell_values
from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.names import canonicalize_name, is_table_name, normalize_name

MAX_TITLE_LINE_COUNT = 50
NO_HEADER = "There is no header, so name the columns with header under [files] in a design file."


def count_known_names(rows: Sequence[Sequence[str]], design: Design) -> list[int]:
    """Count, for each row, the different names in it that the trial table or the design file uses."""
    mapped = {normalize_name(name) for name in design.list_source_names()}
    known_names: dict[str, str] = {}
    for cell in set(chain.from_iterable(rows)):
        name = canonicalize_name(cell)
        if is_table_name(name) or (mapped and normalize_name(name) in mapped):
            known_names[cell] = name
    return [len({known_names[cell] for cell in row if cell in known_names}) for row in rows]


def find_first_full_row(rows: Sequence[Sequence[str]]) -> int:
    """Return the index of the first row with at least 75% of the median number of non-empty cells."""
    filled_counts = np.array([sum(map(bool, row)) for row in rows])
    if not filled_counts.any():
        return 0
    return int(np.argmax(filled_counts >= 0.75 * np.median(filled_counts[filled_counts > 0])))


def is_headerless(first_row: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Return whether `first_row` is data: it has no name above any column of numbers, and has a number."""
    if not any(np.isfinite(cell_values.parse_number(cell)) for cell in first_row):
        return False
    full_rows = [row for row in rows if len(row) >= len(first_row)]
    first_values = []
    for first_cell, *column in zip(first_row, *full_rows, strict=False):
        numbers = np.array([cell_values.parse_number(cell) for cell in column])
        if np.isfinite(numbers).sum() > np.isinf(numbers).sum() or not column:
            first_values.append(cell_values.parse_number(first_cell))
    return bool(np.isfinite(first_values).any() and not np.isinf(first_values).any())


def make_default_header(column_count: int) -> list[str]:
    """Return `column_1`, `column_2` and so on."""
    return [f"column_{index + 1}" for index in range(column_count)]


def has_row_names(header: Sequence[str], rows: Sequence[Sequence[str]], are_quoted: bool) -> bool:
    """Return whether each row starts with a name that `header` has no cell for, as write.table() writes."""
    if not rows or any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    if len({row[0] for row in rows}) < len(rows):
        return False
    if are_quoted and header[0] != "":
        return True
    # Unquoted, the first cell could be the header's first column, with a name missing at the end.
    is_counter_first = "trial" in normalize_name(header[0]) or "index" in normalize_name(header[0])
    second_cells = np.array([cell_values.parse_number(row[1]) for row in rows])
    is_shifted = not is_counter_first or (
        np.isfinite(second_cells).all() and (np.diff(second_cells) == 1).mean() > 0.7
    )
    return bool(all(row[0].isdigit() for row in rows) and is_shifted)


def name_columns(cells: pd.DataFrame, header: Sequence[str], is_filled: np.ndarray) -> pd.DataFrame:
    """Name the columns, and drop the empty rows and the columns with neither a name nor a value.

    `is_filled` has the shape of `cells`, and marks those that are not empty strings.
    """
    column_indices = [index for index, name in enumerate(header) if name or is_filled[:, index].any()]
    names = [header[index] or f"column_{index + 1}" for index in column_indices]
    return cells.iloc[is_filled.any(axis=1), column_indices].set_axis(names, axis="columns")
