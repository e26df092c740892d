"""One parameter's formula: its effects, and their covariates on each trial."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from jaxtyping import Float

from egs_ppl.core.structure import Effect
from egs_ppl.encoding.formulas.design import MatrixDesign
from egs_ppl.encoding.formulas.legacy import LEGACY_PREFIX, LegacyMatrixDesign
from egs_ppl.encoding.formulas.syntax import MAX_EFFECTS
from egs_ppl.utils.errors import InputError

_SAMPLED_PARAMETERS = {
    "lambda": ("change_probability",),
    "phi": ("prior_strength", "prior_bias"),
    "theta": ("prior_strength", "prior_bias"),
}
_ROUNDING_ERROR = 1e-15
_MIN_EIGENVALUE = 1e-9
"""Columns are collinear if their correlation matrix has an eigenvalue below this."""
_NESTING_ADVICE = " If a factor has other levels within each level of another, nest it: outer/inner."


class Formula:
    """One parameter's formula, bound to the levels and scales of the table that it was made with."""

    def __init__(self, parameter: str, right_side: str, trials: pd.DataFrame) -> None:
        self.parameter = parameter
        self.text = f"{parameter} ~ {right_side}"
        with self._name_formula_in_errors():
            self.design: MatrixDesign | LegacyMatrixDesign
            if right_side.startswith(LEGACY_PREFIX):
                self.design = LegacyMatrixDesign(right_side.removeprefix(LEGACY_PREFIX), trials)
            else:
                self.design = MatrixDesign(right_side, trials)
            columns = self._evaluate(self.design.predictors.read(trials))
            # netCDF forbids a slash in a variable's name.
            labels = [label.replace("/", "\N{DIVISION SLASH}") for label in self.design.labels]
            _validate_labels(labels)
            _validate_independence(columns, self.design.labels)
        self.variables = self.design.column_names
        """The columns that are needed to read the formula again, as it spells them."""
        self.has_participant_intercept = self.design.has_participant_intercept
        self.effects = [
            Effect(parameter, label, _compute_span(column), is_slope)
            for label, column, is_slope in zip(labels, columns, self.design.is_slope, strict=True)
        ]

    def compute_covariates(self, trials: pd.DataFrame) -> Float[np.ndarray, "effects trials"]:
        """Return the covariate of each effect, in the fitted table or a new one."""
        with self._name_formula_in_errors():
            return self._evaluate(self.design.predictors.read(trials))

    def compute_mean_columns(self, data: pd.DataFrame, weights: np.ndarray) -> np.ndarray | None:
        """Return each covariate's weighted mean over the rows of `data` whose effects are known, if any."""
        with self._name_formula_in_errors():
            is_estimable = self.design.find_estimable_rows(data)
            if not is_estimable.any():
                return None
            return np.average(self._evaluate(data[is_estimable]), axis=1, weights=weights[is_estimable])

    def _evaluate(self, data: pd.DataFrame) -> Float[np.ndarray, "effects trials"]:
        columns = self.design.evaluate(data)
        for label, column in zip(self.design.labels, columns, strict=True):
            if not np.isfinite(column).all():
                raise InputError(f"{label} is infinite or undefined on some trials.")
        return columns

    @contextmanager
    def _name_formula_in_errors(self) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):
                yield
        except InputError as error:
            raise InputError(f"In the formula {self.text!r}: {str(error).removesuffix('.')}.") from error


def split_formula(text: str) -> tuple[str, str]:
    """Return the parameter and the right-hand side."""
    if not (parts := re.fullmatch(r"\s*(\w+)\s*~\s*(\S.*?)\s*", text, re.DOTALL)):
        raise InputError(f"A formula reads like 'mu0 ~ cue + (1|participant)', not {text!r}.")
    return parts[1], parts[2]


def read_formulas(texts: str | Iterable[str], trials: pd.DataFrame) -> list[Formula]:
    """Parse formulas, and bind them to the levels and scales of `trials`.

    Args:
        texts: One formula or several, each of the form `parameter ~ terms`.
        trials: The fitted trial table.

    Returns:
        A formula for each sampled parameter. One on `phi` or `theta` gives a formula on each of
        `prior_strength` and `prior_bias`.
    """
    right_sides: dict[str, str] = {}
    if isinstance(texts, str):
        texts = [texts]
    for text in texts:
        parameter, right_side = split_formula(str(text))
        for name in _SAMPLED_PARAMETERS.get(parameter, (parameter,)):
            if right_sides.setdefault(name, right_side) != right_side:
                raise InputError(f"Two formulas are about {name}. Join their terms with +.")
    formulas = [Formula(name, right_side, trials) for name, right_side in right_sides.items()]
    if (effect_count := sum(len(formula.effects) for formula in formulas)) > MAX_EFFECTS:
        raise InputError(f"The formulas have {effect_count} coefficients, and the limit is {MAX_EFFECTS}.")
    return formulas


def _validate_labels(labels: list[str]) -> None:
    for label, count in Counter(labels).items():
        if count > 1:
            raise InputError(f"two coefficients would be named {label}. Rename a column or a level.")


def _validate_independence(columns: np.ndarray, labels: list[str]) -> None:
    """Reject a column of the (effects, trials) matrix that is constant or collinear with earlier ones."""
    centered = columns - columns.mean(1, keepdims=True)
    products = centered @ centered.T
    for count, (label, column) in enumerate(zip(labels, columns, strict=True), 1):
        is_factor_interaction = label.count("[") > 1
        advice = _NESTING_ADVICE if is_factor_interaction else ""
        if np.ptp(column) <= _ROUNDING_ERROR * np.abs(column).max():
            raise InputError(f"{label} is the same on every trial.{advice}")
        scale = np.sqrt(np.diag(products)[:count])
        correlations = products[:count, :count] / np.outer(scale, scale)
        if not np.isfinite(correlations).all():
            raise InputError(f"{label} is too large or too small to compute with. Rescale it.")
        if np.linalg.eigvalsh(correlations)[0] < _MIN_EIGENVALUE:
            raise InputError(
                f"{label} follows from the terms before it, so the data cannot separate them.{advice}"
            )


def _compute_span(column: np.ndarray) -> float:
    """Return the covariate's typical range, which scales its default prior: 1 for a factor, or two SDs."""
    return 1.0 if np.isin(column, (-1, 0, 1)).all() else float(f"{2 * column.std():.2g}")
