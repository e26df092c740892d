"""Separate the files of trials in a directory from the settings, copies and outputs beside them."""

from pathlib import Path

from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.formats.selection import has_rt_column, has_rt_evidence
from egs_ppl.experiments.reading.names import normalize_name
from egs_ppl.experiments.reading.raw_table import NoTrialsError, RawTable
from egs_ppl.experiments.reading.sources import CONTAINER_SUFFIXES
from egs_ppl.utils.errors import InputError

type ReadOutcome = RawTable | InputError
_PREDICTION_COLUMNS = {"predicted_rt", "predicted_rt_lower", "predicted_rt_upper"}


def classify_files(outcomes: dict[Path, ReadOutcome], design: Design) -> dict[Path, ReadOutcome]:
    """Replace each companion's outcome by a `NoTrialsError`, and remove the second copies of files."""
    raw_tables = {
        path: raw_table
        for path, raw_table in outcomes.items()
        if isinstance(raw_table, RawTable) and len(raw_table.cells)
    }
    outputs = {path: kind for path, raw_table in raw_tables.items() if (kind := _describe_output(raw_table))}
    with_rts = {
        path: raw_table
        for path, raw_table in raw_tables.items()
        if has_rt_column(raw_table.cells.columns, design)
    }
    with_rts = with_rts or {
        path: raw_table
        for path, raw_table in raw_tables.items()
        if has_rt_evidence(raw_table.cells.columns, design)
    }
    data = {path: raw_table for path, raw_table in with_rts.items() if path not in outputs}
    has_other_tables = any(path not in outputs for path in raw_tables)
    data_suffixes = {path.suffix.lower() for path in data}
    table_stems = {path.with_suffix("") for path in data if path.suffix.lower() not in CONTAINER_SUFFIXES}
    data_columns = {normalize_name(name) for raw_table in data.values() for name in raw_table.cells.columns}

    classified: dict[Path, ReadOutcome] = {}
    for path, outcome in outcomes.items():
        is_container = path.suffix.lower() in CONTAINER_SUFFIXES
        is_other_format = bool(data) and path.suffix.lower() not in data_suffixes
        if is_container and path.with_suffix("") in table_stems:
            continue
        if path in outputs and (data or (has_other_tables and outputs[path] == "predictions")):
            outcome = NoTrialsError(f"{path}: it holds {outputs[path]}. To read it, give it by name.")
        elif is_other_format and is_container and isinstance(outcome, InputError):
            outcome = NoTrialsError(str(outcome))
        elif is_other_format and path in raw_tables and _is_unrelated(raw_tables[path], data_columns, design):
            outcome = NoTrialsError(f"{path}: it has no RTs, and not the columns of the other files.")
        classified[path] = outcome
    return classified


def _describe_output(raw_table: RawTable) -> str | None:
    """Return what the table holds if `egs predict` or `egs simulate` wrote it."""
    columns = list(raw_table.cells.columns)
    if _PREDICTION_COLUMNS.issubset(columns):
        return "predictions"
    if columns.count("simulated") == 1 and str(raw_table.cells["simulated"].iloc[0]).lower() == "true":
        return "simulated trials"
    return None


def _is_unrelated(raw_table: RawTable, data_columns: set[str], design: Design) -> bool:
    shared_count = len(data_columns.intersection(map(normalize_name, raw_table.cells.columns)))
    return shared_count < len(data_columns) / 2 and not has_rt_evidence(raw_table.cells.columns, design)
