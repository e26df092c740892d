"""The talk's prior P(T_x), learned for each location by its decaying learner.

P(T_x) starts as Beta(1, 1) everywhere, and the learner counts the targets and the distractors seen at x.
"""

import numpy as np
from jaxtyping import Array, Bool, Float

from egs_ppl.core.displays import History
from egs_ppl.core.parameter import POSITIVE, PROBABILITY, SHARED, WIDE, Parameter, Parameters
from egs_ppl.equations.learning.series import compute_leaky_trace, evaluate_series, fit_series

LOCATION_PARAMETERS = {
    "location_change_probability": Parameter(
        "lambda of the learner of locations", "", PROBABILITY, 0.3, "Beta(3, 4)", SHARED
    ),
    "location_gain": Parameter(
        "saliency for each unit of a location's log odds", "", POSITIVE, 0, "LogNormal(-1.2, 1)", WIDE
    ),
}


def fit_location_series(
    occupancy: Float[np.ndarray, "2 locations trials"], starts_session: Bool[np.ndarray, " trials"]
) -> Float[np.ndarray, "terms trials"]:
    """Return the series of logit P(T_x) at the target's location, minus its mean over the distractors'.

    Args:
        occupancy: The number of distractors (class 0) and of targets (class 1) at each location.
        starts_session: Whether the counts are reset before each trial.
    """
    item_counts = occupancy.sum(1, keepdims=True)
    distractor_weights, target_weights = occupancy / np.maximum(item_counts, 1e-6)
    weights = ((target_weights - distractor_weights) * (item_counts.min(0) > 0)).T

    def compute_log_odds(change_probability: float) -> np.ndarray:
        beta, alpha = (
            1 + (1 - change_probability) * compute_leaky_trace(events.T, starts_session, change_probability)
            for events in occupancy
        )
        return np.einsum("tl,tl->t", weights, np.log(alpha / beta))

    return fit_series(compute_log_odds)


def compute_location_log_odds(history: History, parameters: Parameters) -> Float[Array, " trials"] | None:
    """Return the target's advantage in logit P(T_x), or None if the location term is not in use."""
    if history.location_log_odds is None:
        return None
    return evaluate_series(history.location_log_odds, parameters["location_change_probability"])
