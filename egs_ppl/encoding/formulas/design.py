"""The design matrix of a formula's right-hand side, for the fitted trials or for new ones."""

from functools import cache

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from egs_ppl.encoding.formulas.coding import code_terms
from egs_ppl.encoding.formulas.expansion import expand_terms
from egs_ppl.encoding.formulas.formulae_adapter import parse_expression
from egs_ppl.encoding.formulas.predictors import Predictors, validate_unambiguous
from egs_ppl.encoding.formulas.syntax import MAX_EFFECTS, Call, Column, list_column_names
from egs_ppl.encoding.formulas.variables import Variable
from egs_ppl.utils.errors import InputError


class MatrixDesign:
    """The columns of a design matrix, without the intercept."""

    def __init__(self, text: str, trials: pd.DataFrame) -> None:
        expression = parse_expression(text)
        for name in list_column_names(expression):
            validate_unambiguous(name, trials)
        all_predictors = Predictors(list_column_names(expression), trials)
        data = all_predictors.read(trials)
        self.column_names = all_predictors.names
        """Unlike `predictors`, these include the columns of terms that a minus sign removes."""

        @cache
        def get_variable(node: Column | Call) -> Variable:
            return Variable(node, all_predictors, data)

        term_list = expand_terms(expression, lambda node: bool(get_variable(node).levels))
        terms = [tuple(map(get_variable, term)) for term in term_list.terms.values()]
        self._variables = list(dict.fromkeys(variable for term in terms for variable in term))
        for variable in self._variables:
            if len(variable.levels) == 1:
                raise InputError(f"{variable.name} is the same on every trial.")
        self._terms = code_terms(terms, self._evaluate_variables(data))

        self.has_participant_intercept = term_list.has_participant_intercept
        self.labels: list[str] = []
        self.is_slope: list[bool] = []
        """For each column, whether its effect varies between participants."""
        self.interactions: list[list[str]] = []
        """The names of the table's columns in each term."""
        for (key, nodes), term in zip(term_list.terms.items(), self._terms, strict=True):
            self.labels += [column.label for column in term.columns]
            self.is_slope += [key in term_list.slopes] * len(term.columns)
            self.interactions.append(sorted({name for node in nodes for name in list_column_names(node)}))
        if len(self.labels) > MAX_EFFECTS:
            raise InputError(f"it has {len(self.labels)} coefficients, and the limit is {MAX_EFFECTS}.")
        self.predictors = Predictors((name for names in self.interactions for name in names), trials)

    def evaluate(self, data: pd.DataFrame) -> Float[np.ndarray, "effects trials"]:
        """Return the design matrix for `data`, which comes from `predictors.read`."""
        values = self._evaluate_variables(data)
        for term in self._terms:
            is_fitted = term.find_fitted_cells(values, len(data))
            if not is_fitted.all():
                row = is_fitted.argmin()
                levels = [f"{factor.name} = {factor.levels[values[factor][row]]}" for factor in term.factors]
                raise InputError(f"no fitted trial had {' with '.join(levels)}, so its effect is unknown.")
        columns = [column.evaluate(values) for term in self._terms for column in term.columns]
        return np.reshape(columns, (len(columns), len(data)))

    def find_estimable_rows(self, data: pd.DataFrame) -> Bool[np.ndarray, " trials"]:
        """Return whether each row's combination of levels in each term occurs in the fitted trials."""
        values = self._evaluate_variables(data)
        is_estimable = np.ones(len(data), bool)
        for term in self._terms:
            is_estimable &= term.find_fitted_cells(values, len(data))
        return is_estimable

    def _evaluate_variables(self, data: pd.DataFrame) -> dict[Variable, np.ndarray]:
        return {variable: variable.evaluate(data) for variable in self._variables}
