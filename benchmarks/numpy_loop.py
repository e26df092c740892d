"""The simulator as a plain NumPy loop over trials: the baseline of its benchmark and of its tests.

It shares no code with the library. Whatever is constant over trials is precomputed.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

GRID_SIDE = 8
SPIKE_WINDOW = 50


class _Display(NamedTuple):
    base_rates: Float[np.ndarray, "items channels"]
    contrast_terms: Float[np.ndarray, "items neighbours channels"]
    class_membership: Float[np.ndarray, "2 items"]
    """Class 0 is the distractors and class 1 the target."""
    class_sizes: Float[np.ndarray, "2 1"]
    has_target: bool


def simulate_loop(
    generator: np.random.Generator,
    responses: Float[np.ndarray, "kinds channels displays"],
    counts: Float[np.ndarray, "kinds displays"],
    display_index: Int[np.ndarray, " trials"],
    *,
    phi: float = 25,
    theta: float = 10,
    change_probability: float = 0.3,
    threshold: float = -np.inf,
    inspected_only: bool = False,
) -> Float[np.ndarray, " trials"]:
    """Return the steps on each trial, with Gaussian saliency, the decaying learner and the rank rule.

    Args:
        generator: For the layouts and the spikes.
        responses, counts: Of each kind of item in each distinct display. Kind 0 is the target.
        display_index: The display of each trial.
        phi, theta, change_probability: The parameters of the learner.
        threshold: The saliency below which the search stops.
        inspected_only: Whether only the inspected items update the learner.
    """
    proximity = _compute_proximity()
    displays = [_build_display(responses[..., index], counts[:, index]) for index in range(counts.shape[1])]
    decay = 1 - change_probability
    prior_alpha = np.array([[theta], [phi]], float)
    alpha_increment = change_probability * prior_alpha
    strength_increment = change_probability * (phi + theta)
    alpha = prior_alpha.repeat(responses.shape[1], axis=1)
    strength = np.full((2, 1), phi + theta, float)

    steps = np.empty(len(display_index))
    for trial, index in enumerate(display_index.tolist()):
        base_rates, contrast_terms, class_membership, class_sizes, has_target = displays[index]
        cells = generator.permutation(GRID_SIDE**2)[: len(base_rates)]
        weights = proximity[cells[:, None], cells]
        contrast = (weights[:, None] @ contrast_terms)[:, 0] / (0.25 + weights.sum(1, keepdims=True))
        activity = generator.binomial(SPIKE_WINDOW, base_rates + contrast) / SPIKE_WINDOW

        rho = alpha / strength
        squared_distances = ((activity[:, None] - rho) ** 2 / (rho * (1 - rho))).sum(2)
        saliency = squared_distances[:, 0] - squared_distances[:, 1]
        is_found = has_target and saliency[0] >= threshold
        stopping_saliency = saliency[0] if is_found else threshold
        is_inspected = saliency > stopping_saliency
        tie_count = np.count_nonzero(saliency == stopping_saliency) - is_found
        steps[trial] = 1 + np.count_nonzero(is_inspected) + tie_count / 2

        if inspected_only:
            class_membership = class_membership * np.array([is_inspected, np.full(len(saliency), is_found)])
            class_sizes = class_membership.sum(1, keepdims=True)
        alpha = alpha_increment + decay * (alpha + class_membership @ activity)
        strength = strength_increment + decay * (strength + class_sizes)
    return steps


def _compute_proximity() -> Float[np.ndarray, "cells cells"]:
    """Return 1 / distance for distinct cells within two rows and two columns, and otherwise 0."""
    rows, columns = np.divmod(np.arange(GRID_SIDE**2), GRID_SIDE)
    row_distance = abs(rows[:, None] - rows)
    column_distance = abs(columns[:, None] - columns)
    distance = np.hypot(row_distance, column_distance)
    is_neighbour = (row_distance <= 2) & (column_distance <= 2) & (distance > 0)
    return np.where(is_neighbour, 1 / np.maximum(distance, 1), 0)


def _build_display(
    responses: Float[np.ndarray, "kinds channels"], counts: Float[np.ndarray, " kinds"]
) -> _Display:
    items = responses.repeat(counts.astype(int), axis=0)
    class_membership = np.zeros((2, len(items)))
    class_membership[1, 0] = counts[0]
    class_membership[0] = 1 - class_membership[1]
    return _Display(
        base_rates=0.05 + 0.45 * items,
        contrast_terms=0.45 * items[:, None] * abs(items[:, None] - items[None]),
        class_membership=class_membership,
        class_sizes=class_membership.sum(1, keepdims=True),
        has_target=bool(counts[0] > 0),
    )
