"""Keep the meaning of the formulas in fits that version 0.4.0 or earlier saved.

A fit stores its formulas as text. Those versions read some texts differently: `x + x**2` had only the term
`x`, terms with the same label were merged, and labels had no brackets.
"""

import logging
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from egs_ppl.encoding.formulas.formula import Formula, split_formula
from egs_ppl.encoding.formulas.legacy import LEGACY_PREFIX, LegacyMatrixDesign
from egs_ppl.experiments.sessions import sort_by_session
from egs_ppl.utils.errors import InputError

_NAME_SUFFIXES = ("", "_spread", "_participant")

_logger = logging.getLogger(__name__)


def migrate_formulas(
    specification: Mapping[str, Any], trials: pd.DataFrame, posterior: xr.Dataset
) -> tuple[dict[str, Any], xr.Dataset]:
    """Return `specification` and `posterior` with formulas that give the fitted design matrices today.

    Priors and posterior variables are renamed where an effect's label has changed.
    """
    trials = sort_by_session(trials)
    texts = []
    new_names: dict[str, str] = {}
    for text in specification["options"].get("formulas", ()):
        parameter, right_side = split_formula(text)
        fitted = Formula(parameter, LEGACY_PREFIX + right_side, trials)
        for effect in fitted.effects:
            if effect.name not in specification["priors"]:
                raise InputError(
                    f"This fit has no coefficient {effect.name}, which its formula {text!r} needs. It is "
                    "damaged, or was saved with a version of formulae that reads the formula differently."
                )
        formula = _find_equivalent_formula(fitted, right_side, trials)
        if formula.text != text:
            _logger.warning(
                "Version 0.4.0 read the formula %r differently. The fit keeps that meaning, as %r.",
                text,
                formula.text,
            )
        texts.append(formula.text)
        for old, new in zip(fitted.effects, formula.effects, strict=True):
            new_names |= {old.name + suffix: new.name + suffix for suffix in _NAME_SUFFIXES}

    settings = dict(specification["settings"])
    if settings.get("worst_parameter") in new_names:
        settings["worst_parameter"] = new_names[settings["worst_parameter"]]
    migrated = {
        **specification,
        "options": {**specification["options"], "formulas": texts},
        "priors": {new_names.get(name, name): prior for name, prior in specification["priors"].items()},
        "settings": settings,
    }
    return migrated, posterior.rename_vars({old: new for old, new in new_names.items() if old in posterior})


def _find_equivalent_formula(fitted: Formula, right_side: str, trials: pd.DataFrame) -> Formula:
    """Return a formula in today's syntax with the same effects, or else `fitted` itself."""
    expected = fitted.compute_covariates(trials)
    for candidate_text in _list_candidates(fitted, right_side):
        try:
            candidate = Formula(fitted.parameter, candidate_text, trials)
        except InputError:
            continue
        if (
            candidate.has_participant_intercept != fitted.has_participant_intercept
            or candidate.design.is_slope != fitted.design.is_slope
        ):
            continue
        tolerance = 1e-12 * np.abs(expected).max(axis=1, keepdims=True)
        if (np.abs(candidate.compute_covariates(trials) - expected) <= tolerance).all():
            return candidate
    return fitted


def _list_candidates(fitted: Formula, right_side: str) -> Iterator[str]:
    """Yield the text as it was written, and then the sum of the terms that were fitted."""
    yield right_side
    assert isinstance(fitted.design, LegacyMatrixDesign)
    terms = list(fitted.design.term_slopes)
    slopes = [name for name, is_slope in fitted.design.term_slopes.items() if is_slope]
    if fitted.has_participant_intercept:
        terms.append(f"({' + '.join(slopes) or 1}|participant)")
    yield " + ".join(terms) or "1"
