"""The fixed front end: an item's activity rises with the difference between it and its neighbours.

The functions use only array operators, so they run on NumPy constants and on differentiable JAX arrays alike.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from egs_ppl.core.displays import Numeric

ACTIVITY_FLOOR = 0.05
CONTRAST_WEIGHT = 0.5

type ByChannel = Float[Numeric, "kinds variants channels *displays"]


class Activity(NamedTuple):
    """Each kind's activity is `mean + layout_sd * Normal(0, 1)`, with one deviate for all channels."""

    mean: ByChannel
    layout_sd: ByChannel


def enhance_contrast[Values: Numeric](
    response: Values, contrast: Values | float, contrast_weight: Values | float = CONTRAST_WEIGHT
) -> Values:
    """activity = floor + (1 - 2 floor) r (1 - w + w contrast), for arrays of any shapes that broadcast."""
    modulation = 1 - contrast_weight + contrast_weight * contrast
    return ACTIVITY_FLOOR + (1 - 2 * ACTIVITY_FLOOR) * response * modulation  # type: ignore[return-value]


def compute_activity(
    responses: ByChannel,
    counts: Float[Numeric, "kinds displays"],
    share_moments: Float[Numeric, "3 displays"],
    contrast_weight: Numeric | float = CONTRAST_WEIGHT,
) -> Activity:
    """Return the mean and SD of activity over random layouts.

        contrast[x] = sum_y share[y] |r[x] - r[y]|

    The shares of the other items are exchangeable, so the moments of contrast need only those of the shares.
    `layout_sd` is the part of the covariance that moves an item's total activity. With one kind of distractor
    that is all of it.

    Args:
        responses: Of each channel to an item in isolation.
        counts: The number of items of each kind.
        share_moments: From `layouts.compute_share_moments`.
        contrast_weight: `w` of `enhance_contrast`.
    """
    kind_count, variant_count = responses.shape[:2]
    difference = second_moment = squared_mean = 0 * responses
    for kind in range(kind_count):
        is_own_kind = np.arange(kind_count)[:, None] == kind
        neighbour_count = (counts[kind] - is_own_kind).clip(min=0)[:, None, None]
        mean_distance = 0 * responses
        for neighbour in responses[kind]:
            distance: ByChannel = abs(responses - neighbour)  # type: ignore[assignment]
            mean_distance = mean_distance + distance / variant_count
            second_moment = second_moment + neighbour_count / variant_count * _project(distance, responses)
        difference = difference + neighbour_count * mean_distance
        # Items draw their variants independently, so two neighbours' distances multiply as their means do.
        squared_mean = squared_mean + neighbour_count * _project(mean_distance, responses)

    share, squared_share, share_product = share_moments
    covariance_with_total = (
        squared_share * second_moment
        - share_product * squared_mean
        + (share_product - share**2) * _project(difference, responses)
    )
    total_variance = (responses * covariance_with_total).sum(2, keepdims=True)
    contrast_sd = covariance_with_total / total_variance.clip(min=1e-12) ** 0.5
    mean = enhance_contrast(responses, share * difference, contrast_weight)
    return Activity(
        mean, enhance_contrast(responses, share * difference + contrast_sd, contrast_weight) - mean
    )


def _project(contrast: ByChannel, responses: ByChannel) -> ByChannel:
    """Each channel's contrast, times the response-weighted sum of contrast over the channels."""
    return contrast * (responses * contrast).sum(2, keepdims=True)
