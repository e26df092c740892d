"""Split a text file into cells, finding its header and separator."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.reading.cells import map_distinct
from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.formats import limits
from egs_ppl.experiments.reading.formats.conventions import remove_loop_summary_footer, remove_row_numbers
from egs_ppl.experiments.reading.formats.headers import (
    MAX_TITLE_LINE_COUNT,
    NO_HEADER,
    count_known_names,
    find_first_full_row,
    has_row_names,
    is_headerless,
    make_default_header,
    name_columns,
)
from egs_ppl.experiments.reading.raw_table import RawTable, format_list
from egs_ppl.utils.errors import InputError

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "white space"}
_SPARE_CELL_COUNT = 4  # Some programs end each row with extra separators.
_FIRST_LINES = re.compile(rf"(?:.*\n?){{0,{MAX_TITLE_LINE_COUNT}}}")


class _Layout(NamedTuple):
    """`start` is the index of the table's first line, which is its header if `has_header_line`."""

    start: int
    separator: str
    header: list[str]
    has_header_line: bool


def read_delimited(path: Path, text: str, design: Design) -> RawTable:
    """Split the decoded `text` of `path` into string cells, indexed by line number."""
    limits.validate_shape(path, text.count("\n") - MAX_TITLE_LINE_COUNT)
    text = remove_loop_summary_footer(text)
    head = _FIRST_LINES.match(text)
    lines = (head[0] if head else "").split("\n")[:MAX_TITLE_LINE_COUNT]
    start, separator, header, has_header_line = _find_layout(lines, design)
    offset = sum(len(line) + 1 for line in lines[:start])
    cells = _parse_cells(path, text[offset:], separator, len(header), first_line=start + 1)
    if has_header_line:
        # Unlike the split of one line, this keeps a quoted name that holds a line break.
        implicit_count = len(header) - len(_split_line(lines[start], separator))
        header = [""] * implicit_count + list(cells.iloc[0, : len(header) - implicit_count])
        cells = cells.iloc[1:]
    is_filled = cells.to_numpy() != ""
    description = f"Split on {_SEPARATORS[separator]}, the columns are {format_list(header)}."
    if not has_header_line and not design.files.header:
        description += f" {NO_HEADER}"
    raw_table = RawTable(
        str(path),
        cells,
        format_name=f"text split on {_SEPARATORS[separator]}",
        is_file=True,
        row_label="line",
        decimal=design.files.decimal,
        read_description=description,
    )

    is_uneven = is_filled[:, len(header) :].any(axis=1)
    if separator == " ":  # White space cannot mark an empty cell, so a short row shifts its values.
        is_uneven |= is_filled.any(axis=1) & ~is_filled[:, len(header) - 1]
    if is_uneven.any():
        row = int(is_uneven.argmax())
        cell_count = int(np.flatnonzero(is_filled[row])[-1]) + 1
        raw_table.raise_row_error(row, _describe_uneven_row(cell_count, len(header), separator))
    raw_table.cells = name_columns(cells, header, is_filled)
    if header[0] == "":
        remove_row_numbers(raw_table, design)
    return raw_table


def _find_layout(lines: list[str], design: Design) -> _Layout:
    start, separator = _find_start(lines, design)
    if design.files.header:
        return _Layout(start, separator, design.files.header, has_header_line=False)
    body = [line for line in lines[start + 1 :] if line.strip()]
    first_row = _split_line(lines[start], separator)
    rows = [_split_line(line, separator) for line in body]
    if is_headerless(first_row, rows):
        return _Layout(start, separator, make_default_header(len(first_row)), has_header_line=False)
    are_quoted = all(line.lstrip().startswith('"') for line in body)
    # A decimal comma in every row of a comma-separated file would also give one cell too many.
    if (are_quoted or separator != ",") and has_row_names(first_row, rows, are_quoted):
        return _Layout(start, separator, ["", *first_row], has_header_line=True)
    return _Layout(start, separator, first_row, has_header_line=True)


def _find_start(lines: list[str], design: Design) -> tuple[int, str]:
    """Return the index of the table's first line, and its separator."""
    separators = [design.files.separator] if design.files.separator else list(_SEPARATORS)
    first = next((index for index, line in enumerate(lines) if line.strip()[:1] not in ("", "#")), 0)
    if header := design.files.header:
        return first, min(
            separators, key=lambda candidate: abs(len(_split_line(lines[first], candidate)) - len(header))
        )

    rows = {candidate: [_split_line(line, candidate) for line in lines] for candidate in separators}
    known_counts = {}
    for candidate in separators:
        # A header needs two known names, so rows of one cell are not examined.
        known_counts[candidate] = count_known_names(
            [row if len(row) > 1 else [] for row in rows[candidate]], design
        )
    best = max(separators, key=lambda candidate: max(known_counts[candidate]))
    if max(known_counts[best]) > 1:
        return int(np.argmax(known_counts[best])), best
    # The order of `_SEPARATORS` prefers semicolons to decimal commas, and anything to spaces within cells.
    used_separators = [
        candidate
        for candidate in separators
        if sum(len(row) > 1 for row in rows[candidate]) > len(lines) // 3
    ]
    best = (used_separators or separators[-1:])[0]
    return first + find_first_full_row(rows[best][first:]), best


def _split_line(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells] or [""]


def _parse_cells(path: Path, text: str, separator: str, column_count: int, first_line: int) -> pd.DataFrame:
    # A first row of the full width keeps pandas from taking surplus cells for an index.
    padding_row = separator.join("0" * (column_count + _SPARE_CELL_COUNT))
    try:
        cells = pd.read_csv(
            io.BytesIO(f"{padding_row}\n{text}".encode()),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        ).iloc[1:]
    except pd.errors.ParserError as error:
        if long_row := re.search(r"line (\d+), saw (\d+)", str(error)):
            line = int(long_row[1]) - 2
            cause = _describe_uneven_row(int(long_row[2]), column_count, separator)
        elif open_quote := re.search(r"starting at row (\d+)", str(error)):
            line = int(open_quote[1]) - 1
            cause = "a quotation mark is never closed."
        else:
            raise InputError(f"{path}: cannot be split into cells ({str(error).strip()}).") from error
        raise InputError(f"{path}, line {first_line + line}: {cause}") from error

    line_counts = np.ones(len(cells), dtype=int)
    has_multiline_cells = text.removesuffix("\n").count("\n") + 1 > len(cells)
    if has_multiline_cells:
        line_counts += sum(column.str.count("\n").to_numpy(dtype=int) for _, column in cells.items())
    cells.index = first_line + np.cumsum(line_counts) - line_counts
    if "'" in text:
        return pd.DataFrame(
            {index: map_distinct(column, _unescape_formula) for index, column in cells.items()}
        )
    return pd.DataFrame(np.frompyfunc(str.strip, 1, 1)(cells.to_numpy()), cells.index, dtype=object)


def _unescape_formula(text: str) -> str:
    """Remove the apostrophe that `write_trials` puts before a formula."""
    return text[1:].strip() if text.startswith("'") and table.SPREADSHEET_FORMULA.match(text) else text


def _describe_uneven_row(cell_count: int, column_count: int, separator: str) -> str:
    message = (
        f"split on {_SEPARATORS[separator]}, this row has {cell_count} cells for {column_count} columns."
    )
    if separator == "," and cell_count > column_count:
        message += " A value with a comma in it needs quotes."
    return message
