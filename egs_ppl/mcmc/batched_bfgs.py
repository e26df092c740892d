"""Minimise many independent functions when one evaluation serves all of them."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float

Points = Float[np.ndarray, "problems dimension"]
Values = Float[np.ndarray, " problems"]

_MAX_EVALUATION_COUNT = 120
_INITIAL_RADIUS = 10.0
_MIN_PREDICTED_DECREASE = 0.05


def minimize_batch(
    evaluate: Callable[[Points], tuple[Values, Points]],
    start: Points,
    inverse_hessians: np.ndarray | None = None,
) -> tuple[Points, Values]:
    """Run BFGS with a separate trust radius for each problem.

    Args:
        evaluate: Returns the values and the gradients. Coordinates should be roughly standardised.
        start: Shape (problems, dimension).
        inverse_hessians: Initial estimates of shape (problems, dimension, dimension); by default identities.

    Returns:
        The minima and their values. A problem that is not finite at `start` gets the value infinity.
    """
    problem_count, dimension = start.shape
    points = start.copy()
    values, gradients = map(np.array, evaluate(start))
    if inverse_hessians is None:
        inverse_hessians = np.tile(np.eye(dimension), (problem_count, 1, 1))
    inverse_hessians = inverse_hessians.copy()
    radii = _INITIAL_RADIUS * np.sqrt(np.linalg.diagonal(inverse_hessians).max(1))
    is_active = np.isfinite(values + gradients.sum(1))
    values[~is_active] = np.inf
    gradients[~is_active] = 0
    for _ in range(_MAX_EVALUATION_COUNT):
        newton_steps = -np.matvec(inverse_hessians, gradients)
        step_factors = radii / np.maximum(np.linalg.norm(newton_steps, axis=1), radii)
        steps = newton_steps * np.where(is_active, step_factors, 0)[:, None]
        is_active &= -np.vecdot(steps, gradients) > _MIN_PREDICTED_DECREASE
        if not is_active.any():
            break
        new_values, new_gradients = evaluate(points + steps)
        is_improved = is_active & (new_values < values) & np.isfinite(new_gradients).all(1)
        changes = np.where(is_improved[:, None], new_gradients - gradients, 0)
        is_convex = np.vecdot(steps, changes) > 0
        inverse_hessians[is_convex] = _update_inverse_hessians(
            inverse_hessians[is_convex], steps[is_convex], changes[is_convex]
        )
        inverse_hessians[is_improved & ~is_convex] *= 2
        points[is_improved] += steps[is_improved]
        values[is_improved] = new_values[is_improved]
        gradients[is_improved] = new_gradients[is_improved]
        lengths = np.linalg.norm(steps, axis=1) + 1e-9
        radii = np.where(is_improved, np.maximum(radii, 2 * lengths), lengths / 4)
    return points, values


def _update_inverse_hessians(inverse_hessians: np.ndarray, steps: Points, changes: Points) -> np.ndarray:
    """(I - r y^T) H (I - y r^T) + r s^T with r = s / (s . y), in time quadratic in the dimension."""
    weighted = steps / np.vecdot(steps, changes)[:, None]
    mapped = np.matvec(inverse_hessians, changes)
    row = steps - mapped + np.vecdot(changes, mapped)[:, None] * weighted
    return inverse_hessians + weighted[..., None] * row[:, None] - mapped[..., None] * weighted[:, None]
