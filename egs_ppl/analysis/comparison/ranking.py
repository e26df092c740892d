"""Rank models from their pointwise scores, with standard errors clustered by participant."""

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from egs_ppl.experiments.sessions import sort_by_session

MIN_DIFFERENCE = 4.0
"""In nats. The standard error of a smaller difference is unreliable (Sivula and colleagues, 2020)."""

SEGMENT_COUNT = 20
"""The number of clusters into which the trials of a single participant are divided."""

_MIN_LOG_DENSITY = -1e30
_MIN_MIXTURE_DENSITY = 1e-300
_MIN_WEIGHT = 1e-9


def assign_clusters(trials: pd.DataFrame) -> pd.Series:
    """Return each trial's independent unit: its participant, or its segment if there is one participant."""
    if trials["participant"].nunique() > 1:
        return trials["participant"]
    segments = np.arange(len(trials)) * SEGMENT_COUNT // len(trials)
    return pd.Series(segments, sort_by_session(trials).index).sort_index()


def rank_models(scores: pd.DataFrame, clusters: pd.Series, reference: str | None = None) -> pd.DataFrame:
    """Return `compute_differences` with each model's stacking `weight`."""
    table = compute_differences(scores, clusters, reference)
    return table.assign(weight=compute_stacking_weights(scores))


def compute_differences(
    scores: pd.DataFrame, clusters: pd.Series, reference: str | None = None
) -> pd.DataFrame:
    """Compare each model's total score with that of a reference model.

    Args:
        scores: Log predictive densities, with a row for each trial and a column for each model.
        clusters: The cluster of each trial.
        reference: The name of the reference model. By default, the best one.

    Returns:
        A row for each model, best first: `elpd` and `se`; `difference`, `difference_se` and the `lower` and
        `upper` bounds of its 95% t interval; and whether the model is reliably `behind` the reference.
    """
    totals = scores.sum().sort_values(ascending=False, kind="stable")
    scores = scores[totals.index]
    clusters = clusters[scores.index]
    pointwise_differences = scores.sub(scores[reference or totals.index[0]], axis=0)
    difference = pointwise_differences.sum()
    difference_se = compute_clustered_se(pointwise_differences, clusters)
    half_width = stats.t.ppf(0.975, clusters.nunique() - 1) * difference_se
    columns = {
        "elpd": totals,
        "se": compute_clustered_se(scores, clusters),
        "difference": difference,
        "difference_se": difference_se,
        "lower": difference - half_width,
        "upper": difference + half_width,
        "behind": (difference + half_width < 0) & (difference < -MIN_DIFFERENCE),
    }
    return pd.DataFrame(columns).rename_axis("name")


def compute_clustered_se(scores: pd.DataFrame, clusters: pd.Series) -> pd.Series:
    """Return the standard error of each column's sum, sqrt(G var_g(r_g)).

    G is the number of clusters, and r_g the sum over cluster g of the scores minus their overall mean.
    """
    residuals = (scores - scores.mean()).groupby(clusters).sum()
    return np.sqrt(len(residuals) * residuals.var())


def compute_stacking_weights(scores: pd.DataFrame) -> pd.Series:
    """Return the weights w that maximize sum_i log sum_k w_k exp(scores[i, k]) (Yao and colleagues, 2018).

    `arviz_stats.compare` solves the same problem, but on large tables its optimizer can stop at the initial
    equal weights without a warning.
    """
    densities = special.softmax(np.maximum(scores.to_numpy(), _MIN_LOG_DENSITY), axis=1)
    trial_count, model_count = densities.shape

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        mixture = densities @ weights + _MIN_MIXTURE_DENSITY
        loss = -np.log(mixture / weights.sum()).sum()
        gradient = trial_count / weights.sum() - (1 / mixture) @ densities
        return loss, gradient

    bounds = optimize.Bounds(_MIN_WEIGHT, np.inf)
    result = optimize.minimize(
        compute_loss_and_gradient, np.ones(model_count), jac=True, bounds=bounds, tol=1e-12
    )
    return pd.Series(result.x / result.x.sum(), scores.columns)
