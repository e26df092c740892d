"""Validate and unify each feature's levels across all files."""

import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.colors import parse_color
from egs_ppl.experiments.reading.raw_table import RawTable, format_list, quote_value


def validate_levels(raw_tables: list[RawTable]) -> None:
    """Reject tables with different dimensions, a mix of colours and other words, or too many levels."""
    dimensions = table.list_dimensions(raw_tables[0].cells)
    for raw_table in raw_tables:
        if (table_dimensions := table.list_dimensions(raw_table.cells)) != dimensions:
            raw_table.raise_error(
                f"its features are {format_list(table_dimensions)}, but {raw_tables[0].name} has "
                f"{format_list(dimensions)}."
            )
    for dimension in dimensions:
        if dimension not in table.CONTINUOUS:
            _validate_dimension(raw_tables, dimension)


def _validate_dimension(raw_tables: list[RawTable], dimension: str) -> None:
    columns = [
        (raw_table, f"{item}_{dimension}")
        for raw_table in raw_tables
        for item in ("target", *table.list_distractor_kinds(raw_table.cells))
    ]
    levels = pd.concat([raw_table.cells[name] for raw_table, name in columns]).dropna().unique().tolist()
    colors = [level for level in levels if dimension == "color" and parse_color(level)]
    if colors:
        invalid_levels = list(set(levels) - set(colors))
        cause = f"which is not a CSS colour name or hex code, although {quote_value(colors[0])} is."
    else:
        invalid_levels = levels[table.MAX_LEVELS :]
        cause = f"one of {len(levels):,} levels of {dimension}; the limit is {table.MAX_LEVELS}."
    if invalid_levels:
        for raw_table, name in columns:
            raw_table.validate_cells(raw_table.cells[name].isin(invalid_levels), name, cause)


def unify_color_spellings(trials: pd.DataFrame) -> None:
    """Give equal colours, such as `red` and `#ff0000`, one spelling: a name, if any of them is one."""
    if "color" not in table.list_dimensions(trials):
        return
    names = [f"{item}_color" for item in ("target", *table.list_distractor_kinds(trials))]
    levels = {level for name in names for level in trials[name].dropna().unique()}
    spellings: dict[object, str] = {}
    replacements = {}
    for level in sorted(levels, key=lambda level: (level.startswith("#"), len(level), level)):
        replacements[level] = spellings.setdefault(parse_color(level) or level, level)
    if len(spellings) < len(levels):
        for name in names:
            trials[name] = trials[name].map(replacements).astype("str")
