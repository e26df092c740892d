"""Convert a formula's coefficients to contrasts on the natural scale of its parameter."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product

import jax
import numpy as np
import pandas as pd
import xarray as xr

from egs_ppl.core.parameter import ParameterSpecs
from egs_ppl.core.prior_counts import compute_prior_counts
from egs_ppl.core.prior_spec import Prior
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.encoding.formulas import Formula

_MAX_NUMERIC_LEVELS = 8
_MAX_PAIRED_LEVELS = 6
_MAX_CELL_COUNT = 64
_PRIOR_PARAMETERS = ("prior_strength", "prior_bias")
_LABEL_COLUMNS = ["parameter", "predictor", "level", "reference", "given", "unit"]
_ESTIMATE_COLUMNS = ["mean", "sd", "lower", "upper", "p_positive"]

type Level = str | float | bool
type Cell = dict[str, Level]
"""The level of each predictor that is held constant."""


def build_contrast_table(
    encoder: Encoder, posterior: xr.Dataset, priors: Mapping[str, Prior], specs: ParameterSpecs
) -> pd.DataFrame:
    """Estimate each parameter that has a formula at each level of a predictor, and between levels.

    Returns:
        A row for each level, and one for each difference, `level` minus `reference`. `p_positive` is the
        posterior probability that the difference is above 0. Predictors that are not `given` are averaged
        over their distribution in the data.
    """
    population = _PopulationMedians(encoder, posterior, priors, specs)
    rows = []
    for name, formulas in _group_formulas(encoder.formulas).items():
        levels: dict[str, list[Level]] = {}
        for formula in formulas:
            levels |= _get_levels(formula, encoder.trials)
        interactions = [term for formula in formulas for term in formula.design.interactions]
        for predictor, cell in _list_comparisons(levels, interactions):
            draws_by_level = {}
            for level in levels[predictor]:
                draws = population.compute_draws(name, cell | {predictor: level})
                if draws is not None:
                    draws_by_level[level] = draws
            given = ", ".join(f"{other} = {_format_level(value)}" for other, value in cell.items())
            labels = {"parameter": name, "predictor": predictor, "given": given, "unit": specs.get_unit(name)}
            rows += [labels | estimate for estimate in _summarize_levels(draws_by_level)]
    return pd.DataFrame(rows, columns=[*_LABEL_COLUMNS, *_ESTIMATE_COLUMNS])


def _group_formulas(formulas: Sequence[Formula]) -> dict[str, list[Formula]]:
    """Return the formulas that affect each parameter, including the derived `phi` and `theta`."""
    groups = {formula.parameter: [formula] for formula in formulas}
    if prior_formulas := [formula for formula in formulas if formula.parameter in _PRIOR_PARAMETERS]:
        groups |= {"phi": prior_formulas, "theta": prior_formulas}
    return groups


def _summarize_levels(draws_by_level: Mapping[Level, np.ndarray]) -> Iterator[dict[str, str | float]]:
    for level, draws in draws_by_level.items():
        yield {
            "level": _format_level(level),
            "reference": "",
            **_summarize_draws(draws),
            "p_positive": np.nan,
        }
    for reference, level in _list_level_pairs(list(draws_by_level)):
        difference = draws_by_level[level] - draws_by_level[reference]
        yield {
            "level": _format_level(level),
            "reference": _format_level(reference),
            **_summarize_draws(difference),
            "p_positive": (difference > 0).mean(),
        }


def _summarize_draws(draws: np.ndarray) -> dict[str, float]:
    lower, upper = np.quantile(draws, [0.025, 0.975])
    return {"mean": draws.mean(), "sd": draws.std(), "lower": lower, "upper": upper}


class _PopulationMedians:
    """Evaluates a parameter's population median as a function of the predictors."""

    def __init__(
        self, encoder: Encoder, posterior: xr.Dataset, priors: Mapping[str, Prior], specs: ParameterSpecs
    ) -> None:
        self._posterior = posterior
        self._priors = priors
        self._specs = specs
        self._centers = dict(zip(encoder.structure.effects, encoder.centre, strict=True))
        self._formulas = {formula.parameter: formula for formula in encoder.formulas}
        self._weighted_rows = {
            name: _get_weighted_rows(formula, encoder.trials) for name, formula in self._formulas.items()
        }

    def compute_draws(self, name: str, cell: Cell) -> np.ndarray | None:
        """Return the draws of the median in `cell`, or None if its levels never occur together."""
        if name in ("phi", "theta"):
            sampled = {other: self.compute_draws(other, cell) for other in _PRIOR_PARAMETERS}
            if any(draws is None for draws in sampled.values()):
                return None
            return compute_prior_counts(sampled)[name]
        if name not in self._formulas:
            return self._get_draws(name)
        formula = self._formulas[name]
        rows, weights = self._weighted_rows[name]
        column_means = formula.compute_mean_columns(rows.assign(**cell), weights)
        if column_means is None:
            return None
        shift = sum(
            self._get_draws(effect.name) * (mean - self._centers[effect])
            for effect, mean in zip(formula.effects, column_means, strict=True)
        )
        link = self._specs.get_link(name)
        with jax.enable_x64(True):
            return np.array(link(link.inv(self._get_draws(name)) + shift))

    def _get_draws(self, name: str) -> np.ndarray:
        return np.ravel(self._posterior.get(name, self._priors[name]))  # type: ignore[arg-type]


def _get_weighted_rows(formula: Formula, trials: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the distinct rows of the predictors, and weights that count participants equally."""
    predictors = formula.design.predictors.read(trials)
    if predictors.columns.empty:
        return pd.DataFrame(index=[0]), np.ones(1)
    trial_weights = 1 / trials.groupby("participant")["rt"].transform("size")
    weights = trial_weights.reset_index(drop=True).groupby([predictors[name] for name in predictors]).sum()
    return weights.index.to_frame(index=False), (weights / weights.sum()).to_numpy()


def _get_levels(formula: Formula, trials: pd.DataFrame) -> dict[str, list[Level]]:
    """Return the values at which each predictor is compared. A factor keeps the order of its coding."""
    predictors = formula.design.predictors
    levels: dict[str, list[Level]] = {}
    for name, column in predictors.read(trials).items():
        if name in predictors.factor_types:
            present = set(column.unique())
            levels[name] = [level for level in predictors.factor_types[name].levels if level in present]
        else:
            levels[name] = _choose_numeric_levels(column)
    return levels


def _choose_numeric_levels(column: pd.Series) -> list[Level]:
    """A continuous predictor is compared at its quartiles."""
    values = sorted(column.unique())
    if len(values) <= _MAX_NUMERIC_LEVELS:
        return values
    low, high = column.quantile([0.25, 0.75], interpolation="nearest")
    return [low, high] if low < high else [values[0], values[-1]]


def _list_comparisons(
    levels: dict[str, list[Level]], interactions: list[list[str]]
) -> Iterator[tuple[str, Cell]]:
    """Yield each predictor overall, and within each cell of the predictors that it interacts with."""
    for predictor in levels:
        terms = [term for term in interactions if predictor in term]
        moderators = [tuple(name for name in term if name != predictor) for term in terms]
        for others in dict.fromkeys([(), *moderators]):
            if np.prod([len(levels[other]) for other in others]) <= _MAX_CELL_COUNT:
                for cell in product(*(levels[other] for other in others)):
                    yield predictor, dict(zip(others, cell, strict=True))


def _list_level_pairs(levels: list[Level]) -> list[tuple[Level, Level]]:
    """Return all pairs or, if there are many levels, the pairs of the first level with each other one."""
    if len(levels) <= _MAX_PAIRED_LEVELS:
        return list(combinations(levels, 2))
    return [(levels[0], level) for level in levels[1:]]


def _format_level(level: Level) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level)
