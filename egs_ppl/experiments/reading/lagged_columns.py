"""Make the design file's columns that depend on the previous trial."""

from dataclasses import replace

import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.columns import make_column, validate_cases_apply
from egs_ppl.experiments.reading.design import Column, Design
from egs_ppl.experiments.reading.names import find_column
from egs_ppl.experiments.reading.raw_table import RawTable, format_list


def add_lagged_columns(trials: pd.DataFrame, design: Design, source_name: str) -> pd.DataFrame:
    """Return `trials`, which must be in the order run, with the columns of `design.lagged_columns`."""
    if not design.lagged_columns:
        return trials
    read_description = f"The trial table's columns are {format_list(trials.columns)}."
    raw_table = RawTable(source_name, trials, row_label="trial table row", read_description=read_description)
    for name, cases in design.lagged_columns.items():
        if cases[0].previous:
            values = _shift_within_sessions(raw_table, cases[0].previous, cases[0])
        else:
            values = make_column(raw_table, name, cases)
        if values.dtype == object:
            values = cells.infer_column_type(replace(raw_table, cells=values.to_frame(name)), name)
        raw_table.cells = pd.concat([raw_table.cells, values.rename(name)], axis="columns")
    validate_cases_apply([raw_table], design.lagged_columns)
    if added := set(table.list_standard_columns(raw_table.cells)) - set(table.list_standard_columns(trials)):
        raw_table.raise_error(
            f"the design file makes {format_list(sorted(added))} from the previous trial, but the trial "
            f"table reserves such names. Choose a name such as previous_color."
        )
    return raw_table.cells


def _shift_within_sessions(raw_table: RawTable, source: str, case: Column) -> pd.Series:
    trials = raw_table.cells
    values = trials[find_column(raw_table, source)]
    shifted = values.groupby([trials["participant"], trials["session"]], sort=False).shift()
    if case.default is None:
        return shifted
    return shifted.astype(object).mask(shifted.isna(), case.default)
