"""The columns that a formula reads, with the types and levels that they had in the fitted table."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from egs_ppl.utils.errors import InputError

_OUTCOMES = ("rt", "correct")


@dataclass(frozen=True)
class FactorType:
    """The type of a column that does not hold numbers. Its values are compared as text."""

    levels: tuple[str, ...]
    """In sorted order or, for an ordered categorical, in its own order and including unused levels."""
    is_ordered: bool = False
    is_boolean: bool = False

    def find_level(self, value: object) -> str | None:
        """Return the level that `value` names. A number matches by value, so that 2.0 names "2"."""
        if str(value) in self.levels:
            return str(value)
        number = pd.to_numeric(str(value), errors="coerce")
        if self.is_boolean:
            return {0: "False", 1: "True"}.get(number)
        matches = pd.Index(self.levels)[pd.to_numeric(pd.Index(self.levels), errors="coerce") == number]
        return matches[0] if len(matches) == 1 else None


class Predictors:
    """Reads the same columns from the fitted table or a new one."""

    def __init__(self, names: Iterable[str], trials: pd.DataFrame) -> None:
        self.names = sorted(set(names))
        columns = {name: _get_column(trials, name) for name in self.names}
        self.factor_types = {
            name: _get_factor_type(column)
            for name, column in columns.items()
            if is_bool_dtype(column) or not is_numeric_dtype(column)
        }

    def read(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Return factors as `str` objects and other columns as floats, with rows numbered from 0."""
        columns = {}
        for name in self.names:
            column = _get_column(trials, name)
            if name in self.factor_types:
                columns[name] = _convert_to_levels(column, self.factor_types[name])
            else:
                columns[name] = _convert_to_numbers(column)
        return pd.DataFrame(columns, trials.index).reset_index(drop=True)


def validate_unambiguous(variable: str, trials: pd.DataFrame) -> None:
    """Reject a name that matches several columns when letter case is ignored, and none exactly."""
    matches = [str(name) for name in trials if str(name).casefold() == variable.casefold()]
    if variable not in matches and len(matches) > 1:
        raise InputError(
            f"{variable} could be the column {' or '.join(matches)}. Write it in that letter case."
        )


def _get_column(trials: pd.DataFrame, variable: str) -> pd.Series:
    """A name in a formula matches a column in any letter case."""
    names = {str(name).casefold(): name for name in trials}
    name = variable if variable in trials else names.get(variable.casefold())
    if name is None:
        raise InputError(f"there is no column {variable}. The table has: {', '.join(names)}.")
    if name in _OUTCOMES:
        raise InputError(f"{name} is what the model predicts, so it cannot be a predictor.")
    column = trials[name]
    if column.isna().any():
        row = column.isna().idxmax()
        raise InputError(
            f"{name} is empty in row {row + 1} of the table, of participant "
            f"{trials['participant'][row]!r}. Give every trial a value."
        )
    return column


def _get_factor_type(column: pd.Series) -> FactorType:
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        return FactorType(tuple(column.dtype.categories.astype(str).unique()), is_ordered=True)
    return FactorType(tuple(sorted(column.astype(str).unique())), is_boolean=is_bool_dtype(column))


def _convert_to_levels(column: pd.Series, factor_type: FactorType) -> pd.Series:
    texts = column.astype(str).astype(object)
    unknown = set(texts.unique()).difference(factor_type.levels)
    if not unknown:
        return texts
    levels = {text: factor_type.find_level(text) or text for text in unknown}
    return texts.map(lambda text: levels.get(text, text)).astype(object)


def _convert_to_numbers(column: pd.Series) -> pd.Series:
    numbers = column if is_numeric_dtype(column) else pd.to_numeric(column.astype(object), errors="coerce")
    if numbers.isna().any():
        row = numbers.isna().idxmax()
        raise InputError(
            f"{column.name} held numbers in the fitted trials, but row {row + 1} has {column[row]!r}."
        )
    return numbers.astype(float)
