"""The rows of one file or DataFrame, and error messages that locate a row or cell in them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from egs_ppl.utils.errors import InputError

_MAX_QUOTED_LENGTH = 80


class NoTrialsError(InputError):
    """A file contains no trials. It is skipped if other files do."""


@dataclass
class RawTable:
    """One source of trials. Each step of the reader updates it in place.

    Attributes:
        name: The file's path, or "DataFrame".
        cells: The rows, indexed by a file's line or row numbers, or by a DataFrame's row positions.
        format_name: Such as "Parquet" or "text split on commas".
        is_file: False for a DataFrame.
        is_text: Whether the cells are strings whose types are yet to be inferred.
        row_label: What error messages call an entry of the index, such as "line".
        decimal: The declared decimal mark, if any.
        read_description: A sentence for error messages that lists the columns as they were parsed.
        origins: By standard column, a description of where its values came from.
        filtered_row_count: The number of rows that `[keep]` and `[drop]` removed.
        is_rt_mapped: Whether the design file names the RT column.
        rt_unit: The unit of the RTs in the source, "ms" or "s".
        rt_unit_reason: How `rt_unit` was determined.
        timeout_count: The number of logged RTs that were removed as timeouts.
        is_lookup_table: Whether this is the table of a `[[join]]`, and not trials.
        matched_cases: The column name and index of each case of the design file that applied to a row.
        unmatched_cases: For each of the other cases, a description of the values that its condition met.
    """

    name: str
    cells: pd.DataFrame
    format_name: str = "DataFrame"
    is_file: bool = False
    is_text: bool = True
    row_label: str = "row"
    decimal: str | None = None
    read_description: str = ""
    origins: dict[str, str] = field(default_factory=dict)
    filtered_row_count: int = 0
    is_rt_mapped: bool = False
    rt_unit: str = "ms"
    rt_unit_reason: str = "there are no RTs"
    timeout_count: int = 0
    is_lookup_table: bool = False
    matched_cases: set[tuple[str, int]] = field(default_factory=set)
    unmatched_cases: dict[tuple[str, int], str] = field(default_factory=dict)

    @property
    def stem(self) -> str:
        """The default participant name: the file's name without its suffix, or "1" for a DataFrame."""
        return Path(self.name).stem.strip() if self.is_file else "1"

    def raise_error(self, cause: str, error_type: type[InputError] = InputError) -> NoReturn:
        """Raise an error that names this source."""
        raise error_type(f"{self.name}: {cause}")

    def raise_row_error(self, row_index: int, cause: str) -> NoReturn:
        """Raise an `InputError` that names this source and the line of `cells.iloc[row_index]`."""
        raise InputError(f"{self.name}, {self.row_label} {self.cells.index[row_index]}: {cause}")

    def validate_cells(self, is_invalid: ArrayLike, column: str, cause: str) -> None:
        """Raise "<column> is <value>, <cause>" at the first row where `is_invalid` is true, if any."""
        mask = np.asarray(is_invalid)
        if mask.any():
            row_index = int(mask.argmax())
            value = self.cells[column].iloc[row_index]
            is_empty = pd.isna(value) is True or str(value) == ""
            description = "empty" if is_empty else quote_value(value)
            self.raise_row_error(row_index, f"{column} is {description}, {cause}")


def locate_row(raw_tables: list[RawTable], row_index: int) -> tuple[RawTable, int]:
    """Return the table that contains a row of the tables' concatenation, and the row's index in it."""
    for raw_table in raw_tables:
        if row_index < len(raw_table.cells):
            return raw_table, row_index
        row_index -= len(raw_table.cells)
    raise IndexError(row_index)


def raise_concatenated_row_error(raw_tables: list[RawTable], row_index: int, cause: str) -> NoReturn:
    """Raise an `InputError` that names the file and line of a row of the tables' concatenation."""
    raw_table, local_index = locate_row(raw_tables, row_index)
    raw_table.raise_row_error(local_index, cause)


def quote_value(value: object) -> str:
    """Return `value` as an escaped, quoted string of bounded length, for a message."""
    text = str(value)
    if len(text) > _MAX_QUOTED_LENGTH:
        text = text[: _MAX_QUOTED_LENGTH - 3] + "..."
    return repr(text)


def format_list(values: Iterable[object], max_count: int = 30) -> str:
    """Quote and join the first `max_count` values, and count the rest."""
    texts = [quote_value(value) for value in values]
    ending = f" and {len(texts) - max_count} more" if len(texts) > max_count else ""
    return ", ".join(texts[:max_count]) + ending
