"""Measures that several replications share, each with a row for each participant."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from egs_ppl.analysis.replications.claims import BoundCheck, Panel, check_above
from egs_ppl.models.parameter_table import DEFAULTS

type Curves = Mapping[str, pd.DataFrame]
"""Mean RTs by condition, with a column for each set size."""

SLOPE_UNIT = "ms/item"
MAX_FLAT_SLOPE = 2.0
"""In ms per item. The slope of unguided search is mu1 / 2, which is 12.5."""


def compute_means(trials: pd.DataFrame, factor: str, measure: str = "rt") -> pd.DataFrame:
    """Return each participant's mean of `measure`, with a column for each level of `factor`."""
    return trials.groupby(["participant", factor])[measure].mean().unstack()


def compute_curves(
    trials: pd.DataFrame, line_factor: str = "block", x_factor: str = "set_size"
) -> dict[str, pd.DataFrame]:
    """Return the mean RTs over `x_factor`, for each level of `line_factor`."""
    return {
        str(name): compute_means(rows, x_factor) for name, rows in trials.groupby(line_factor, sort=False)
    }


def compute_slopes(curve: pd.DataFrame) -> pd.Series:
    """Return the least-squares slope of each row over the column labels."""
    centered = curve.columns.to_numpy(float) - np.mean(curve.columns)
    return curve @ (centered / (centered @ centered))


def check_steeper(curves: Curves, steep_name: str, shallow_name: str) -> BoundCheck:
    difference = compute_slopes(curves[steep_name]) - compute_slopes(curves[shallow_name])
    return check_above(0, f"slope of [{steep_name}] minus that of [{shallow_name}]", difference, SLOPE_UNIT)


def build_search_panel(curves: Curves) -> Panel:
    first_curve = next(iter(curves.values()))
    return Panel("set size", "RT (ms)", curves, {"unguided": compute_unguided_rt(first_curve)})


def compute_unguided_rt(curve: pd.DataFrame) -> pd.Series:
    """Return mu0 + mu1 (n + 1) / 2, the RT of a search in random order, at each set size n of `curve`."""
    return DEFAULTS["mu0"] + DEFAULTS["mu1"] * (curve.columns.to_series() + 1) / 2


def compute_excess_over_unguided(curve: pd.DataFrame) -> pd.Series:
    """Return RT minus unguided RT, at the set size where the mean difference is largest."""
    excess = curve - compute_unguided_rt(curve)
    return excess[excess.mean().idxmax()]


def describe_slower_than_unguided(curves: Curves) -> list[str]:
    """Return a remark for each condition in which guidance slows the search."""
    checks = {
        name: check_above(0, name, compute_excess_over_unguided(curve)) for name, curve in curves.items()
    }
    return [
        f"[{name}] is slower than unguided search, by up to {check.estimate:.0f} ms."
        for name, check in checks.items()
        if check.holds
    ]


def get_lagged_values(trials: pd.DataFrame, values: pd.Series, lag: int = 1) -> pd.Series:
    """Return `values` as they were `lag` trials earlier. They are missing on a participant's first trials."""
    return values.shift(lag).where(trials["trial"] > lag)


def mark_repeats(trials: pd.DataFrame, column: str, lag: int = 1) -> pd.Series:
    """Return 1 where `column` equals its value `lag` trials earlier, 0 where it differs, else NaN."""
    codes = pd.Series(pd.factorize(trials[column])[0], trials.index)
    lagged_codes = get_lagged_values(trials, codes, lag)
    return (codes == lagged_codes).astype(float).where(lagged_codes.notna())


def add_transition_column(trials: pd.DataFrame, column: str) -> pd.DataFrame:
    return trials.assign(transition=mark_repeats(trials, column).map({1: "repeat", 0: "switch"}))
