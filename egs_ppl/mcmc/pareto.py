"""The threshold of the Pareto k diagnostic of importance sampling."""

from math import log10

_MAX_PARETO_K_LIMIT = 0.7


def get_pareto_k_limit(draw_count: int) -> float:
    """Return the largest Pareto k at which an estimate from `draw_count` draws is reliable.

    This is ArviZ's `good_k`, min(1 - 1 / log10(draw_count), 0.7): 0.5 at 100 draws, 0.67 at 1,000 and 0.7
    from 2,155. The formula is undefined for a single draw, where ArviZ also uses 0.7.
    """
    if draw_count <= 1:
        return _MAX_PARETO_K_LIMIT
    return min(1 - 1 / log10(draw_count), _MAX_PARETO_K_LIMIT)
