"""Code each term as columns of a design matrix that are independent of the intercept and of other terms."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from egs_ppl.encoding.formulas.formulae_adapter import choose_codings
from egs_ppl.encoding.formulas.syntax import MAX_EFFECTS
from egs_ppl.encoding.formulas.variables import Variable
from egs_ppl.utils.errors import InputError

MAX_CELL_COUNT = 2 * MAX_EFFECTS

type Term = tuple[Variable, ...]
type Values = Mapping[Variable, np.ndarray]
"""The result of `Variable.evaluate` for each variable."""


class _Contrast(NamedTuple):
    """One factor's part in a column."""

    level_index: int
    """The level that the column is named after, or -1 for the mean of sum coding."""
    weights: np.ndarray
    """The column's value at each level."""


class MatrixColumn(NamedTuple):
    """The product of some numeric variables and a contrast of each of some factors."""

    variables: Term
    contrasts: dict[Variable, _Contrast]

    @property
    def label(self) -> str:
        """The coefficient's name, such as `cue[valid]:soa`."""
        return ":".join(map(self._format_variable, self.variables))

    def evaluate(self, values: Values) -> np.ndarray:
        """Return the column, with shape (trials,)."""
        parts = [
            self.contrasts[variable].weights[values[variable]] if variable.levels else values[variable]
            for variable in self.variables
        ]
        return np.prod(parts, axis=0)

    def _format_variable(self, variable: Variable) -> str:
        if not variable.levels:
            return variable.name
        index = self.contrasts[variable].level_index
        return f"{variable.name}[{'mean' if index < 0 else variable.levels[index]}]"


class CodedTerm(NamedTuple):
    """A term's columns, and the combinations of its factors' levels that they can describe."""

    columns: list[MatrixColumn]
    factors: Term
    fitted_cells: np.ndarray
    """The combinations of the `factors`' level indices that occur in the fitted trials, one in each row."""

    def find_fitted_cells(self, values: Values, row_count: int) -> np.ndarray:
        """Return whether each row is in one of `fitted_cells`. No coefficient describes another cell."""
        if len(self.factors) < 2:
            return np.ones(row_count, bool)
        shape = [len(factor.levels) for factor in self.factors]
        indices = np.ravel_multi_index([values[factor] for factor in self.factors], shape)
        return np.isin(indices, np.ravel_multi_index(tuple(self.fitted_cells.T), shape))


def code_terms(terms: Sequence[Term], values: Values) -> list[CodedTerm]:
    """Return the columns of each term, in the same order."""
    for term in terms:
        # Before the codings are chosen, which takes time exponential in the number of factors.
        if 2 ** len(_get_factors(term)) > MAX_CELL_COUNT:
            raise build_size_error(_format_term(term))
    parts = _choose_parts(terms)
    return [_code_term(term, parts[term], values) for term in terms]


def build_size_error(name: str) -> InputError:
    """Return the error for a term `name` with more than `MAX_CELL_COUNT` cells or columns."""
    return InputError(f"{name} has too many levels: the limit is {MAX_EFFECTS} coefficients.")


def _choose_parts(terms: Sequence[Term]) -> dict[Term, list[dict[Variable, bool]]]:
    """Choose full or reduced coding for each term's factors, given the terms that it contains.

    Terms can overlap only if their numeric variables are equal.
    """
    groups: dict[frozenset[Variable], dict[Term, None]] = {frozenset(): {(): None}}
    by_degree = sorted(terms, key=len)
    for term in terms:
        for contained in by_degree:
            if set(contained) <= set(term):
                numeric = frozenset(variable for variable in contained if not variable.levels)
                groups.setdefault(numeric, {})[contained] = None
    parts: dict[Term, list[dict[Variable, bool]]] = {}
    for group in groups.values():
        codings = choose_codings([_get_factors(term) for term in group])
        parts.update(zip(group, codings, strict=True))
    return parts


def _code_term(term: Term, parts: list[dict[Variable, bool]], values: Values) -> CodedTerm:
    factors = _get_factors(term)
    shape = [len(factor.levels) for factor in factors]
    is_nested = len(parts) == 1 and set(parts[0].values()) == {True, False}
    # A nested factor has few of its levels in each cell, so there the cells that occur are counted.
    if max(shape, default=0) > MAX_CELL_COUNT or (prod(shape) > MAX_CELL_COUNT and not is_nested):
        raise build_size_error(_format_term(term))
    cells = np.zeros((1, 0), int)
    if factors:
        indices = np.unique(np.ravel_multi_index([values[factor] for factor in factors], shape))
        cells = np.column_stack(np.unravel_index(indices, shape))
    if len(cells) > MAX_CELL_COUNT:
        raise build_size_error(_format_term(term))

    columns = []
    for part in parts:
        variables = tuple(variable for variable in term if variable in part or not variable.levels)
        part_columns = []
        for contrasts in _list_contrasts(part, dict(zip(factors, cells.T, strict=True))):
            part_columns.append(MatrixColumn(variables, contrasts))
            if len(part_columns) > MAX_CELL_COUNT:
                raise build_size_error(_format_term(term))
        columns += sorted(part_columns, key=_get_level_indices)
    if not columns:
        raise InputError(
            f"{_format_term(term)} follows from the other terms, so the data cannot separate them."
        )
    return CodedTerm(columns, factors, cells)


def _list_contrasts(part: Mapping[Variable, bool], cells: Values) -> Iterator[dict[Variable, _Contrast]]:
    """Yield the contrasts of each column.

    In each cell of the outer factors, whose levels all have a column, the inner factors are coded by the
    levels that occur in it. So h may have other levels, and another reference level, in each g of g/h.
    """
    outer = [factor for factor, is_full in part.items() if is_full and not factor.is_sum_coded]
    inner = [factor for factor in part if factor not in outer]
    outer_cells = set(zip(*(cells[factor].tolist() for factor in outer), strict=True)) or {()}
    for outer_cell in outer_cells:
        contrasts = {}
        in_cell: np.ndarray | bool = True
        for factor, index in zip(outer, outer_cell, strict=True):
            contrasts[factor] = _Contrast(index, _build_indicator(factor, index))
            in_cell = in_cell & (cells[factor] == index)
        choices = []
        for factor in inner:
            present = np.unique(cells[factor][in_cell]).tolist()
            choices.append(_list_factor_contrasts(factor, present, part[factor]))
        for choice in product(*choices):
            yield contrasts | dict(zip(inner, choice, strict=True))


def _list_factor_contrasts(factor: Variable, present: list[int], has_mean: bool) -> list[_Contrast]:
    default_reference = present[-1] if factor.is_sum_coded else present[0]
    reference = factor.reference if factor.reference in present else default_reference
    contrasts = [_Contrast(-1, np.ones(len(factor.levels)))] if has_mean else []
    for index in present:
        if index != reference:
            weights = _build_indicator(factor, index)
            if factor.is_sum_coded:
                weights[reference] = -1
            contrasts.append(_Contrast(index, weights))
    return contrasts


def _build_indicator(factor: Variable, index: int) -> np.ndarray:
    return (np.arange(len(factor.levels)) == index).astype(float)


def _get_level_indices(column: MatrixColumn) -> list[int]:
    return [column.contrasts[variable].level_index for variable in column.variables if variable.levels]


def _get_factors(term: Term) -> Term:
    return tuple(variable for variable in term if variable.levels)


def _format_term(term: Term) -> str:
    return ":".join(variable.name for variable in term)
