"""Load every table of a source, skipping the files that hold no trials."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.companion_files import ReadOutcome, classify_files
from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.directory_layouts import add_identifiers_from_path
from egs_ppl.experiments.reading.formats.dispatch import read_file
from egs_ppl.experiments.reading.formats.frames import read_frame
from egs_ppl.experiments.reading.formats.results import name_single_results
from egs_ppl.experiments.reading.formats.selection import get_rt_sources
from egs_ppl.experiments.reading.mapping import apply_design
from egs_ppl.experiments.reading.names import normalize_name
from egs_ppl.experiments.reading.raw_table import NoTrialsError, RawTable
from egs_ppl.experiments.reading.sources import CONTAINER_SUFFIXES, find_files
from egs_ppl.utils.errors import InputError

type Source = str | Path | Iterable[str | Path] | pd.DataFrame


def load_raw_tables(
    source: Source, design: Design, excluded_paths: Iterable[Path] = ()
) -> tuple[list[RawTable], list[str]]:
    """Return the tables that have rows, with unparsed cells, and the reason for skipping each other file."""
    if isinstance(source, pd.DataFrame):
        outcomes: list[ReadOutcome] = [read_frame(source, design)]
        _validate_row_count(len(source), "DataFrame")
    else:
        files = find_files(source, design.files.pattern)
        outcomes = _read_files(_remove_auxiliary_files(files, design, excluded_paths), design)
    raw_tables = []
    skipped = []
    for outcome in outcomes:
        if isinstance(outcome, NoTrialsError):
            skipped.append(str(outcome))
        elif isinstance(outcome, InputError):
            raise outcome
        elif outcome.cells.empty:
            skipped.append(f"{outcome.name}: there are no trials. {outcome.read_description}".strip())
        else:
            raw_tables.append(outcome)
    if not raw_tables:
        raise InputError(skipped[0])
    name_single_results(raw_tables)
    return raw_tables, skipped


def load_mapped_tables(
    source: Source, design: Design, excluded_paths: Iterable[Path] = ()
) -> tuple[list[RawTable], list[str]]:
    """Return the tables of trials with `design` applied, and the reason for skipping each other file."""
    raw_tables, skipped = load_raw_tables(source, design, excluded_paths)
    longest = max(raw_tables, key=lambda raw_table: len(raw_table.cells))
    max_row_count = len(longest.cells)
    longest_columns = set(longest.cells.columns)
    has_rts = _has_rts(longest, design)
    mapped = []
    for raw_table in raw_tables:
        # A long file without trials is more likely a mistake in the design than an aborted run.
        is_short = len(raw_table.cells) < max_row_count / 2
        has_no_new_columns = set(raw_table.cells) <= longest_columns
        if is_short and has_rts and has_no_new_columns and not _has_rts(raw_table, design):
            skipped.append(f"{raw_table.name}: the run ended before its first RT.")
            continue
        try:
            apply_design(raw_table, design)
        except NoTrialsError as error:
            if not is_short:
                raise
            skipped.append(str(error))
        else:
            mapped.append(raw_table)
    mapped = [raw_table for raw_table in mapped if not raw_table.is_lookup_table]
    if not mapped:
        raise InputError(f"{design.join[0].file}: this is a joined table, and no other file holds trials.")
    return mapped, skipped


def _remove_auxiliary_files(
    files: dict[Path, bool], design: Design, excluded_paths: Iterable[Path]
) -> dict[Path, bool]:
    """Leave out the tables of [[join]] and `excluded_paths`, unless there are no other files."""
    joined_paths = [Path(join.lookup.name) for join in design.join]
    auxiliary_paths = {path.resolve() for path in (*joined_paths, *excluded_paths)}
    return {path: files[path] for path in files if path.resolve() not in auxiliary_paths} or files


def _read_files(files: dict[Path, bool], design: Design) -> list[ReadOutcome]:
    """`files` maps each path to whether it was found in a directory, where it may be a companion file."""
    outcomes: dict[Path, ReadOutcome] = {}
    row_count = 0
    for path, is_discovered in files.items():
        try:
            raw_table = read_file(path, design)
        except InputError as error:
            may_be_companion = is_discovered and path.suffix.lower() in CONTAINER_SUFFIXES
            if not may_be_companion and not isinstance(error, NoTrialsError):
                raise
            outcomes[path] = error
            continue
        row_count += len(raw_table.cells)
        _validate_row_count(row_count, raw_table.name)
        add_identifiers_from_path(raw_table, design)
        outcomes[path] = raw_table
    classified = classify_files({path: outcomes[path] for path in files if files[path]}, design)
    return [classified.get(path, outcomes[path]) for path in files if path in classified or not files[path]]


def _validate_row_count(row_count: int, name: str) -> None:
    if row_count > table.MAX_ROWS:
        raise InputError(f"{name}: the data have more than the limit of {table.MAX_ROWS:,} rows.")


def _has_rts(raw_table: RawTable, design: Design) -> bool:
    names = get_rt_sources(design)
    exact = [column for name, column in raw_table.cells.items() if name in names]
    canonical_names = [
        column
        for name, column in raw_table.cells.items()
        if normalize_name(name) in map(normalize_name, names)
    ]
    return any(
        cells.format_cell(value).lower() not in cells.NO_VALUE
        for column in exact or canonical_names
        for value in column.dropna()
    )
