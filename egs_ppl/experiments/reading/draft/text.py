"""Format the values of a log for a draft design file."""

from collections.abc import Iterable, Mapping

import numpy as np

from egs_ppl.experiments.reading.candidates import ColumnSummary

_MAX_LISTED_LEVELS = 6
_MAX_LEVEL_LENGTH = 30


def format_string(value: str) -> str:
    """Return a TOML string, which is also safe inside a comment."""
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    characters = [char if char.isprintable() else f"\\U{ord(char):08X}" for char in escaped]
    return '"' + "".join(characters) + '"'


def format_array(values: Iterable[str]) -> str:
    """Return a TOML array of strings."""
    return f"[{', '.join(map(format_string, values))}]"


def format_recoding(column: ColumnSummary, codes: Mapping[str, str]) -> str:
    """Return a `{ from, codes }` entry. `codes` maps each level to a TOML value."""
    pairs = ", ".join(f"{format_string(level)} = {code}" for level, code in codes.items())
    return f"{{ from = {format_string(column.name)}, codes = {{ {pairs} }} }}"


def describe_values(column: ColumnSummary) -> str:
    """Return a short description of the column's levels or numeric range, for a comment."""
    if not column.levels:
        return "empty"
    is_short = len(column.levels) <= _MAX_LISTED_LEVELS
    if column.numbers is None or (is_short and not (column.numbers % 1).any()):
        shown = column.levels if is_short else column.levels[:3]
        description = ", ".join(format_string(level[:_MAX_LEVEL_LENGTH]) for level in shown)
        if not is_short:
            description += f" and {len(column.levels) - len(shown):,} more"
    else:
        low, median, high = np.quantile(column.numbers, [0, 0.5, 1])
        description = f"{low:g} to {high:g}, median {median:g}"
        if column.has_lists:
            description = f"lists whose first elements are {description}"
    if column.filled_count < column.row_count:
        description += f"; filled on {column.filled_count:,} of {column.row_count:,} rows"
    return description
