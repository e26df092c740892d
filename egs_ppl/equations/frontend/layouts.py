"""Random layouts: items occupy distinct cells of a square grid, and nearer neighbours add more contrast."""

from functools import cache

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from scipy.stats import hypergeom

CONTRAST_CONSTANT = 0.25
MIN_GRID_SIDE = 8
NEIGHBOURHOOD_RADIUS = 2


def get_grid_side(max_set_size: int) -> int:
    """Return the number of cells along one side. The grid grows only for an experiment that would not fit."""
    return max(MIN_GRID_SIDE, int(np.ceil(np.sqrt(max_set_size))))


def compute_neighbour_weights(
    cells: Int[Array, "items trials"], is_shown: Bool[Array, "items trials"], side: int
) -> Float[Array, "neighbours items trials"]:
    """Return w[y,x], which is 0 unless the item y is shown. `cells` are row-major indices."""
    rows = jnp.floor((cells.astype(jnp.float32) + 0.5) / side)
    columns = cells.astype(jnp.float32) - side * rows
    proximity = _compute_proximity(rows[:, None] - rows[None], columns[:, None] - columns[None])
    return jnp.where(is_shown[:, None], proximity, 0)


def compute_contrast_normalizer(
    weights: Float[Array, "neighbours items trials"],
) -> Float[Array, "items trials"]:
    """normalizer[x] = constant + sum_y w[y,x]"""
    return CONTRAST_CONSTANT + sum(jnp.unstack(weights), jnp.zeros_like(weights[0]))


def compute_layout_contrast(
    responses: Float[Array, "items channels trials"],
    weights: Float[Array, "neighbours items trials"],
    normalizer: Float[Array, "items trials"],
) -> Float[Array, "items channels trials"]:
    """contrast[x] = sum_y w[y,x] |r[x] - r[y]| / normalizer[x]"""
    neighbours = zip(jnp.unstack(weights), jnp.unstack(responses), strict=True)
    terms = [weight[:, None] * jnp.abs(responses - neighbour) for weight, neighbour in neighbours]
    return sum(terms[1:], terms[0]) / normalizer[:, None]


def compute_share_moments(set_sizes: Int[np.ndarray, " displays"]) -> Float[np.ndarray, "3 displays"]:
    """Return E[s], E[s^2] and E[s s'] over layouts.

    s and s' are the shares w / (constant + sum w) of two other items in an item's contrast.
    """
    distinct_sizes, size_index = np.unique(set_sizes, return_inverse=True)
    side = get_grid_side(int(distinct_sizes.max()))
    return np.array([_enumerate_share_moments(int(size), side) for size in distinct_sizes])[size_index].T


def _compute_proximity[Values: (np.ndarray, Array)](row_distance: Values, column_distance: Values) -> Values:
    """w = 1 / distance for cells within two rows and two columns of each other, and otherwise 0."""
    squared = row_distance**2 + column_distance**2
    is_near = (abs(row_distance) <= NEIGHBOURHOOD_RADIUS) & (abs(column_distance) <= NEIGHBOURHOOD_RADIUS)
    return (is_near & (squared > 0)) / squared.__array_namespace__().sqrt(squared + (squared == 0))


@cache
def _enumerate_share_moments(set_size: int, side: int) -> tuple[float, float, float]:
    rows, columns = np.divmod(np.arange(side**2, dtype=float), side)
    weights = _compute_proximity(rows[:, None] - rows, columns[:, None] - columns)
    other_count = max(set_size - 1, 0)
    moments = np.zeros(3)
    for cell_weights, cell_count in zip(
        *np.unique(np.sort(weights), axis=0, return_counts=True), strict=True
    ):
        probability, total, squares = _enumerate_weight_sums(cell_weights, other_count)
        normalizer = total + CONTRAST_CONSTANT
        sums = np.array([total / normalizer, squares / normalizer**2, (total**2 - squares) / normalizer**2])
        moments += cell_count * sums @ probability
    term_counts = np.maximum([other_count, other_count, other_count * (other_count - 1)], 1)
    share, squared_share, share_product = moments / len(weights) / term_counts
    return share, squared_share, share_product


def _enumerate_weight_sums(weights: np.ndarray, item_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distribution of sum w and sum w^2, by filling each ring of equal weights in turn."""
    free_count = len(weights) - 1
    probability = np.ones(1)
    assigned_count = total = squares = np.zeros(1)
    for weight, ring_size in zip(*np.unique(weights[weights > 0], return_counts=True), strict=True):
        in_ring = np.arange(ring_size + 1)[:, None]
        joint = probability * hypergeom.pmf(in_ring, free_count, ring_size, item_count - assigned_count)
        is_possible = joint > 0
        probability = joint[is_possible]
        assigned_count = (assigned_count + in_ring)[is_possible]
        total = (total + weight * in_ring)[is_possible]
        squares = (squares + weight**2 * in_ring)[is_possible]
        free_count -= int(ring_size)
    return probability, total, squares
