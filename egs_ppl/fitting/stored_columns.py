"""Select the columns that a saved fit holds. Fits get published, and logs can contain personal data."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from egs_ppl.encoding.formulas import read_formulas
from egs_ppl.experiments.reading import Source, read_trials
from egs_ppl.experiments.table import ITEM_COLUMN, list_standard_columns
from egs_ppl.fitting.table_codec import decode_table, encode_table
from egs_ppl.utils.errors import InputError

type ColumnNames = str | Iterable[str]


def read_trials_to_fit(source: Source, design: str | Path | None, keep_columns: ColumnNames) -> pd.DataFrame:
    """Read the trial table, and mark `keep_columns` and the columns that a DataFrame has marked already."""
    trials = read_trials(source, design)
    inherited_names = list_marked_columns(source) if isinstance(source, pd.DataFrame) else []
    trials = mark_kept_columns(trials, [name for name in inherited_names if name in trials])
    return mark_kept_columns(trials, keep_columns)


def mark_kept_columns(trials: pd.DataFrame, keep_columns: ColumnNames) -> pd.DataFrame:
    """Return the table with these columns in `attrs["kept_columns"]`. Commas may separate their names."""
    names = []
    if isinstance(keep_columns, str):
        keep_columns = [keep_columns]
    for text in keep_columns:
        parts = [text] if _find_column(trials, text) else [part.strip() for part in str(text).split(",")]
        for part in filter(None, parts):
            name = _find_column(trials, part)
            if name is None:
                raise InputError(
                    f"keep_columns: there is no column {part!r}. The table has: {', '.join(trials.columns)}."
                )
            names.append(name)
    if set(names) <= set(list_marked_columns(trials)):
        return trials
    marked = trials.copy(deep=False)
    marked.attrs["kept_columns"] = sorted({*trials.attrs.get("kept_columns", []), *names})
    return marked


def list_marked_columns(trials: pd.DataFrame) -> list[str]:
    """Return the columns that the user named, in a design file or as `keep_columns`."""
    return [*trials.attrs.get("named_columns", []), *trials.attrs.get("kept_columns", [])]


def select_stored_columns(trials: pd.DataFrame, formulas: ColumnNames) -> pd.DataFrame:
    """Return the columns that the model, its `formulas` and its reports use, and the marked ones."""
    variables = [name for formula in read_formulas(formulas, trials) for name in formula.variables]
    formula_columns = [_find_column(trials, name) for name in variables]
    simulation_columns = ["simulated", "steps"] if "simulated" in trials else []
    names = {
        *list_standard_columns(trials),
        *simulation_columns,
        *formula_columns,
        *list_marked_columns(trials),
    }
    # Without its lower bound, a prediction such as target_rate_color_red would be taken for a feature.
    names |= {f"{name}_lower" for name in names if ITEM_COLUMN.fullmatch(str(name))}
    return trials[[name for name in trials if name in names]]


def validate_storable(trials: pd.DataFrame, formulas: Sequence[str]) -> None:
    """Encode and decode the table before sampling, and check that the formulas keep their coefficients."""
    stored = select_stored_columns(trials, formulas)
    restored = decode_table(encode_table(stored))
    for before, after in zip(read_formulas(formulas, stored), read_formulas(formulas, restored), strict=True):
        if before.effects != after.effects:
            raise InputError(
                f"In the formula {before.text!r}: a saved fit cannot hold the type of values in "
                f"{' or '.join(before.variables)}. Convert them to numbers or text."
            )


def _find_column(trials: pd.DataFrame, name: str) -> str | None:
    """As in a formula, letter case counts only where it tells two columns apart."""
    if name in trials:
        return name
    columns = {str(column).casefold(): column for column in trials}
    return columns.get(str(name).casefold())
