"""P(T_x): the prior probability of a target at each location in the frame."""

import numpy as np
from jaxtyping import Float

from egs_ppl.images.resampling import ClassRegions, ScalarMap, compute_coverage, pool_gaussian

LOCATION_GRID_SHAPE = (36, 48)
"""Rows and columns. A photograph of any aspect ratio is stretched to this grid."""

ClassCoverage = Float[np.ndarray, "2 rows columns"]
"""The fraction of each cell that distractors (class 0) and targets (1) cover, summed over photographs."""

_SMOOTHING_SD = 2.0
_PSEUDOCOUNT = 2.0
"""The weight of a uniform prior, in photographs. It keeps every location's probability above zero."""


def compute_class_coverage(regions: ClassRegions) -> ClassCoverage:
    """Return one photograph's coverage of the location grid."""
    return np.array([compute_coverage(region, LOCATION_GRID_SHAPE) for region in regions], float)


def compute_location_prior(coverage: ClassCoverage) -> ScalarMap:
    """Estimate P(T_x) = (n_1 + k p) / (n_0 + n_1 + k).

    n_t is the smoothed coverage of class t, p the target's overall share, and k is `_PSEUDOCOUNT`.

    Args:
        coverage: (2, *LOCATION_GRID_SHAPE).

    Returns:
        Probabilities of shape `LOCATION_GRID_SHAPE`.
    """
    smoothed = pool_gaussian(np.moveaxis(coverage, 0, -1), LOCATION_GRID_SHAPE, _SMOOTHING_SD)
    target_counts = smoothed[..., 1] + _PSEUDOCOUNT * compute_target_share(coverage)
    total_counts = smoothed.sum(axis=-1) + _PSEUDOCOUNT
    return target_counts / total_counts


def compute_target_share(coverage: ClassCoverage) -> float:
    """Return the fraction of the labelled area that belongs to the target."""
    return float(coverage[1].sum() / coverage.sum())
