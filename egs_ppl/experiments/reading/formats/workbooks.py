"""Read one worksheet of an Excel workbook."""

import re
import zipfile
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.formats.headers import (
    MAX_TITLE_LINE_COUNT,
    NO_HEADER,
    count_known_names,
    find_first_full_row,
    is_headerless,
    make_default_header,
    name_columns,
)
from egs_ppl.experiments.reading.formats.records import BATCH_SIZE, convert_values
from egs_ppl.experiments.reading.raw_table import NoTrialsError, RawTable, format_list, quote_value
from egs_ppl.utils.errors import InputError

MAX_CELLS = 20_000_000
MAX_DECOMPRESSED_BYTES = 2**30
_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')


def read_workbook(path: Path, design: Design) -> RawTable:
    """Read the worksheet that the design file names, or else the only one with known column names."""
    try:
        _validate_size(path)
        with CalamineWorkbook.from_path(path) as workbook:
            titles = [
                sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
            ]
            grids = {
                title: _read_grid(workbook.get_sheet_by_name(title, load_merged_cells=False))
                for title in _select_titles(path, titles, design.files.sheet)
            }
    except (zipfile.BadZipFile, CalamineError) as error:
        raise InputError(
            f"{path}: this is not an Excel workbook, or it is damaged or has a password ({error})."
        ) from error
    grids = {title: grid for title, grid in grids.items() if grid.size}
    if not grids:
        raise NoTrialsError(f"{path}: the worksheet is empty.")
    first_rows = {title: grid.head(MAX_TITLE_LINE_COUNT).to_numpy().tolist() for title, grid in grids.items()}
    known_counts = {title: count_known_names(rows, design) for title, rows in first_rows.items()}
    tables = [title for title in grids if max(known_counts[title]) > 1] or list(grids)
    if len(tables) > 1:
        raise InputError(
            f"{path}: the trials could be on any of the sheets {format_list(tables)}. "
            'In a design file, name one under [files], as in sheet = "Sheet1".'
        )
    title = tables[0]
    grid = grids[title]
    header = design.files.header
    advice = ""
    if not header:
        start = (
            int(np.argmax(known_counts[title]))
            if max(known_counts[title]) > 1
            else find_first_full_row(first_rows[title])
        )
        if is_headerless(first_rows[title][start], first_rows[title][start + 1 :]):
            header = make_default_header(grid.shape[1])
            grid = grid.iloc[start:]
            advice = f" {NO_HEADER}"
        else:
            header = list(grid.iloc[start])
            grid = grid.iloc[start + 1 :]
    elif len(header) != grid.shape[1]:
        raise InputError(f"{path}: there are {grid.shape[1]} columns for the design file's {len(header)}.")
    cells = name_columns(grid, header, grid.to_numpy() != "")
    return RawTable(
        str(path),
        cells,
        format_name=f"Excel, sheet {quote_value(title)}",
        is_file=True,
        decimal=design.files.decimal,
        read_description=(
            f"On sheet {quote_value(title)}, the columns are {format_list(cells.columns)}.{advice}"
        ),
    )


def _select_titles(path: Path, titles: list[str], requested: str | None) -> list[str]:
    selected = [title for title in titles if requested is None or title.lower() == requested.lower()]
    if not selected:
        raise InputError(f"{path}: no sheet {quote_value(requested)}. The sheets are {format_list(titles)}.")
    return selected


def _validate_size(path: Path) -> None:
    """Reject a workbook whose metadata show that it would exceed the limits when decompressed."""
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_DECOMPRESSED_BYTES:
            raise InputError(
                f"{path}: decompressed, the workbook is over the limit of 1 GiB. Save it as CSV."
            )
        for part in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            with archive.open(part) as content:
                extent = _EXTENT.search(content.read(4096))
            if extent:
                width = sum((letter - 64) * 26**position for position, letter in enumerate(extent[1][::-1]))
                if width * int(extent[2]) > MAX_CELLS:
                    raise InputError(
                        f"{path}: a sheet reaches to cell {(extent[1] + extent[2]).decode()}, which is "
                        f"over the limit of {MAX_CELLS:,} cells. Save it as CSV."
                    )


def _read_grid(worksheet: CalamineSheet) -> pd.DataFrame:
    """Return the cells as text, from cell A1 and indexed by row number."""
    if worksheet.start is None or worksheet.end is None:
        return pd.DataFrame()
    last_row, last_column = worksheet.end
    grid = np.full((last_column + 1, last_row + 1), "", dtype=object)
    row_index = 0
    # iter_rows includes the empty rows above the first cell, but not the empty columns before it.
    for rows in batched(worksheet.iter_rows(), BATCH_SIZE, strict=False):
        for column, values in zip(grid[worksheet.start[1] :], zip(*rows, strict=True), strict=True):
            column[row_index : row_index + len(rows)] = convert_values(values)
        row_index += len(rows)
    return pd.DataFrame(grid.T, index=pd.RangeIndex(1, last_row + 2), dtype=object, copy=False)
