"""The terminal output of `egs check`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from rich.console import Console, JustifyMethod
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from egs_ppl.experiments.checking import Check
from egs_ppl.reports.terminal import create_console, escape_control_characters

_MIN_WIDTH = 100
_MAX_LISTED_COUNT = 12

type Summary = Mapping[str, Any]


def print_check(result: Check) -> None:
    """Print the overview, the column mapping, the notes and the effects."""
    console = create_console(max(Console().width, _MIN_WIDTH))

    def print_line(text: str) -> None:
        console.print(escape_control_characters(text), soft_wrap=True)

    def print_heading(text: str) -> None:
        console.print("\n" + escape_control_characters(text), style="bold", soft_wrap=True)

    summary = result.summary
    for line in _list_overview_lines(summary):
        print_line(line)
    print_heading("Columns")
    console.print(_build_grid(list(summary["columns"].items()), "left"))
    if other_columns := summary["other_columns"]:
        print_line(f"  Other columns: {_abbreviate_list(other_columns)}")
    notes = [f"Skipped {reason}" for reason in summary["skipped_files"]] + list(summary["notes"])
    if notes:
        print_heading("Notes")
        for note in notes:
            print_line(f"  - {note}")
    for effect, values in result.effects:
        print_heading(f"{effect.title} ({effect.unit})")
        decimal_count = 0 if effect.unit == "ms" and values.abs().min() >= 100 else 1
        console.print(_build_grid(_arrange_effect(values, decimal_count), "right"))


def _list_overview_lines(summary: Summary) -> list[str]:
    min_rt, max_rt = summary["rt_range"]
    features = ", ".join(summary["features"]) or "none"
    return [
        f"Participants: {summary['participants']:,}. Sessions: {summary['sessions']:,}. "
        f"Trials: {summary['trials']:,}.",
        _describe_files(summary["files"]),
        f"Task: {summary['task']}. Features: {features}. Set sizes: {_format_sizes(summary['set_sizes'])}.",
        _describe_rt_units(summary["files"]),
        f"Mean RT: {summary['mean_rt']:,.1f} ms, over correct trials from {min_rt:,g} to {max_rt:,g} ms. "
        f"Errors: {summary['error_rate']:.1%}.",
        _describe_exclusions(summary),
    ]


def _describe_files(files: Sequence[Summary]) -> str:
    format_counts = Counter(file["format"] for file in files)
    text = f"Files: {'; '.join(f'{count} as {name}' for name, count in format_counts.items())}."
    if filtered_count := sum(file["filtered_rows"] for file in files):
        text += f" Rows filtered out as not trials: {filtered_count:,}."
    return text


def _describe_rt_units(files: Sequence[Summary]) -> str:
    unit_counts = Counter(f"{file['rt_unit']}, {file['rt_unit_reason']}" for file in files)
    if len(unit_counts) == 1:
        return f"RT unit: {next(iter(unit_counts))}."
    return f"RT unit: {'; '.join(f'{unit} ({count} of the files)' for unit, count in unit_counts.items())}."


def _describe_exclusions(summary: Summary) -> str:
    text = f"Fitted: {summary['fitted']:,} trials."
    if excluded := ", ".join(f"{reason}: {count:,}" for reason, count in summary["exclusions"].items()):
        text += f" The rest still update the learner ({excluded})."
    return text


def _format_sizes(set_sizes: Sequence[int]) -> str:
    if len(set_sizes) > _MAX_LISTED_COUNT:
        return f"{set_sizes[0]} to {set_sizes[-1]}"
    return ", ".join(map(str, set_sizes))


def _abbreviate_list(names: Sequence[str]) -> str:
    text = ", ".join(names[:_MAX_LISTED_COUNT])
    if len(names) > _MAX_LISTED_COUNT:
        text += f" and {len(names) - _MAX_LISTED_COUNT} more"
    return text


def _arrange_effect(values: pd.Series, decimal_count: int) -> list[list[str]]:
    """Return rows of text. The last index level gives the columns, unless it has too many values."""
    cells = values.map(f"{{:,.{decimal_count}f}}".format)
    column_factor = values.index.names[-1]
    if values.index.get_level_values(-1).nunique() > _MAX_LISTED_COUNT:
        return [[*values.index.names, ""], *(list(map(str, row)) for row in cells.reset_index().to_numpy())]
    if values.index.nlevels == 1:
        return [[column_factor, *map(str, cells.index)], ["", *cells]]
    wide = cells.unstack(fill_value="")
    labels = [", ".join(map(str, key)) for key in wide.index.to_frame().itertuples(index=False)]
    body = [[label, *row] for label, row in zip(labels, wide.to_numpy(), strict=True)]
    return [[column_factor, *map(str, wide.columns)], *body]


def _build_grid(rows: Sequence[Sequence[str]], justify: JustifyMethod) -> Padding:
    table = Table.grid(padding=(0, 2))
    for index in range(len(rows[0])):
        table.add_column(justify=justify if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(escape_control_characters(cell)) for cell in row))
    return Padding.indent(table, 2)
