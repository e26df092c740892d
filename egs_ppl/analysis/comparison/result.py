"""The result of a model comparison."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from egs_ppl.analysis.checks import PredictiveCheck, compute_predictive_checks
from egs_ppl.analysis.comparison.ranking import assign_clusters, rank_models
from egs_ppl.analysis.comparison.scoring import Scores
from egs_ppl.fitting.result import FitResult


@dataclass(frozen=True)
class HeldOut:
    """The scores from one cross-validation scheme."""

    scores: pd.DataFrame
    """A row for each held-out trial, and a column for each model."""
    converged: Mapping[str, bool]
    """By model, whether the fits of all folds converged."""


@dataclass(frozen=True, repr=False, eq=False)
class ComparisonResult:
    """Fits and scores of several models. A score is a log density per ms, in nats, and higher is better."""

    fits: Mapping[str, FitResult]
    includes_answers: bool
    """Whether the models are scored on answers and RTs jointly, instead of on the RTs of correct answers."""
    scores: Mapping[str, Scores]
    held_out: Mapping[str, HeldOut] = field(default_factory=dict)
    """By the name of the scheme."""
    failures: Mapping[str, str] = field(default_factory=dict)
    """The reason for each fit that failed."""

    @property
    def trials(self) -> pd.DataFrame:
        return next(iter(self.fits.values())).trials

    @cached_property
    def pointwise(self) -> pd.DataFrame:
        """The leave-one-out score of each scored trial under each model, indexed by the table's row."""
        return pd.DataFrame({name: scores.elpd for name, scores in self.scores.items()})

    @cached_property
    def table(self) -> pd.DataFrame:
        """The ranking by PSIS-LOO with its diagnostics, best model first."""
        diagnostics = {
            name: {
                "p_loo": scores.effective_parameter_count,
                "high_k": int((scores.pareto_k > scores.pareto_k_limit).sum()),
                "max_k": np.nanmax(scores.pareto_k),
                "k_limit": scores.pareto_k_limit,
                "converged": self.fits[name].convergence.converged,
            }
            for name, scores in self.scores.items()
        }
        ranking = rank_models(self.pointwise, assign_clusters(self.trials))
        return ranking.join(pd.DataFrame.from_dict(diagnostics, orient="index"))

    @cached_property
    def by_participant(self) -> pd.DataFrame:
        """Each participant's score under each model, minus their score under the best model."""
        totals = self.pointwise.groupby(self.trials["participant"], sort=False).sum()[self.table.index]
        return totals.sub(totals.iloc[:, 0], axis=0)

    @cached_property
    def predictions(self) -> dict[str, pd.DataFrame]:
        """The ranking under each cross-validation scheme that was requested."""
        clusters = assign_clusters(self.trials)
        return {
            scheme: rank_models(held_out.scores, clusters).assign(converged=pd.Series(held_out.converged))
            for scheme, held_out in self.held_out.items()
        }

    @cached_property
    def checks(self) -> dict[str, dict[str, PredictiveCheck]]:
        """The posterior predictive checks of each model, best model first."""
        return {name: compute_predictive_checks(self.fits[name]) for name in self.table.index}

    @property
    def unconverged_models(self) -> list[str]:
        """The models with an MCMC fit, of all trials or of a fold, that did not converge."""
        tables = [self.table, *self.predictions.values()]
        names = dict.fromkeys(name for table in tables for name in table.index[~table["converged"]])
        return [name for name in names if not self.fits[name].approximate]
