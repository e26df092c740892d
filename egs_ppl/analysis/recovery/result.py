"""The result of a recovery study."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from egs_ppl.analysis.recovery.calibration import is_uniform
from egs_ppl.analysis.recovery.designs import DesignSize
from egs_ppl.core.parameter import ParameterSpecs

_SIZE_COLUMNS = ["participants", "trials"]


@dataclass(frozen=True, repr=False, eq=False)
class RecoveryResult:
    """Estimates and scores from fits to simulated experiments."""

    model: str
    size: DesignSize
    """The size of the design itself."""
    estimates: pd.DataFrame
    """For each size, simulation and parameter: the `truth`, its `rank`, the `median` and a 90% interval."""
    confusion_scores: pd.DataFrame
    """The `elpd` for each `source` model of the data, simulation and `fitted` model."""
    truth: Mapping[str, float]
    """The values that were fixed instead of drawn from the priors. With any, ranks need not be uniform."""
    seed: int
    parameters: ParameterSpecs
    """The parameters of `model`."""
    failures: Mapping[str, str] = field(default_factory=dict)
    """The reason for each fit that failed. These fits are left out of `estimates` and `confusion_scores`."""

    @cached_property
    def design_estimates(self) -> pd.DataFrame:
        """The rows of `estimates` at the size of the design itself."""
        return self.estimates[(self.estimates[_SIZE_COLUMNS] == list(self.size)).all(axis=1)]

    @cached_property
    def table(self) -> pd.DataFrame:
        """By parameter: `correlation`, median `error` and interval `width`, `coverage` and `uniform`."""
        by_parameter = self.design_estimates.groupby("parameter", sort=False)
        scores = {name: self._score_parameter(rows, len(by_parameter)) for name, rows in by_parameter}
        return pd.DataFrame.from_dict(scores, orient="index")

    @cached_property
    def precision(self) -> pd.DataFrame:
        """The median width of each parameter's 90% interval, by participants and trials.

        Only simulations that were fitted at every size count, so that all sizes have the same true values.
        """
        fitted = self.estimates[[*_SIZE_COLUMNS, "simulation"]].drop_duplicates()
        size_counts = self.estimates["simulation"].map(fitted["simulation"].value_counts())
        rows = self.estimates[size_counts == fitted.groupby(_SIZE_COLUMNS).ngroups]
        rows = rows.assign(width=rows["upper"] - rows["lower"])
        widths = rows.groupby([*_SIZE_COLUMNS, "parameter"])["width"].median()
        return widths.unstack().reindex(columns=self.table.index)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """The fraction of each source model's experiments (rows) that each fitted model (columns) won."""
        scores = self.confusion_scores
        if scores.empty:
            return pd.DataFrame()
        names = pd.Index(scores["fitted"].unique())
        sources = names[names.isin(scores["source"])]
        winners = scores.loc[scores.groupby(["source", "simulation"])["elpd"].idxmax()]
        fractions = pd.crosstab(winners["source"], winners["fitted"], normalize="index")
        return fractions.reindex(index=sources, columns=names, fill_value=0.0)

    @property
    def miscalibrated_parameters(self) -> list[str]:
        """The parameters whose ranks are not uniform. There are none if any true value was fixed."""
        if self.truth:
            return []
        return list(self.table.index[~self.table["uniform"].astype(bool)])

    def _score_parameter(self, rows: pd.DataFrame, parameter_count: int) -> dict[str, float | bool | None]:
        truth = rows["truth"]
        median = rows["median"]
        has_variation = min(truth.nunique(), median.nunique()) > 2
        return {
            "correlation": truth.corr(median, "spearman") if has_variation else np.nan,
            "error": (median - truth).abs().median(),
            "width": (rows["upper"] - rows["lower"]).median(),
            "coverage": truth.between(rows["lower"], rows["upper"]).mean(),
            "uniform": None if self.truth else is_uniform(rows["rank"].to_numpy(), parameter_count),
        }
