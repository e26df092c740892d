"""Design matrices as version 0.4.0 built them, so that the fits that it saved keep their meaning."""

import re
from math import prod

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from egs_ppl.encoding.formulas.coding import MAX_CELL_COUNT, build_size_error
from egs_ppl.encoding.formulas.formulae_adapter import LibraryModel
from egs_ppl.encoding.formulas.predictors import Predictors

LEGACY_PREFIX = "[0.4.0] "
"""Marks a right-hand side that only `LegacyMatrixDesign` reads as it was fitted."""


class LegacyMatrixDesign:
    """The interface of `MatrixDesign`, implemented with the design matrices of the `formulae` library."""

    def __init__(self, text: str, trials: pd.DataFrame) -> None:
        model = LibraryModel(text)
        self.has_participant_intercept = model.has_group_terms
        self.interactions = [term.column_names for term in model.terms]
        self.predictors = Predictors((name for names in self.interactions for name in names), trials)
        self.column_names = self.predictors.names
        data = self.predictors.read(trials)
        for term in model.terms:
            is_coded = re.search(r"\b[CST]\(", term.name)
            factors = [name for name in term.column_names if is_coded or name in self.predictors.factor_types]
            if prod(data[name].nunique() for name in factors) > MAX_CELL_COUNT:
                raise build_size_error(term.name)
        self._matrix = model.build_matrix(data)

        slope_names = {term.name for term in model.terms if term.is_slope}
        self.term_slopes = {name: name in slope_names for name in self._matrix.labels}
        """By the name of each term, whether its effects vary between participants."""
        self.labels: list[str] = []
        self.is_slope: list[bool] = []
        for name, labels in self._matrix.labels.items():
            self.labels += labels
            self.is_slope += [name in slope_names] * len(labels)

    def evaluate(self, data: pd.DataFrame) -> Float[np.ndarray, "effects trials"]:
        """Return the design matrix for `data`, which comes from `predictors.read`."""
        return self._matrix.evaluate(data).T

    def find_estimable_rows(self, data: pd.DataFrame) -> Bool[np.ndarray, " trials"]:
        """Return true for every row, since this coding has no nested factors."""
        return np.ones(len(data), bool)
