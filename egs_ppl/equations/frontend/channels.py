"""Feature channels: the response of each channel to an item in isolation.

Within a dimension the responses sum to 1. The prior treats any activity as evidence for the target, so a
feature that fully activated two channels would always outrank one that activates a single channel.
"""

import numpy as np
from jaxtyping import Float

ORIENTATION_CHANNELS = ("steep", "shallow", "left", "right")
COLOR_CHANNELS = ("red", "yellow", "green", "blue", "white", "black")

OBLIQUE_WEIGHT = 0.4
"""Of the left and right channels, relative to steep and shallow. It sets the sensitivity to a small tilt."""

_PEAK_HUES = (0.0, 60.0, 120.0, 240.0, 360.0)

_DECIMAL_COUNT = 12
"""Tuning is rounded, because a rounding error would count as a response and keep an unused channel."""


def compute_orientation_responses(degrees: Float[np.ndarray, "*items"]) -> Float[np.ndarray, "*items 4"]:
    """Return the square roots of the positive parts of cos 2a, -cos 2a, -sin 2a and sin 2a.

    The last two are weighted by `OBLIQUE_WEIGHT`, and the four are divided by their sum.

    Args:
        degrees: The angle `a`, clockwise from vertical.

    Returns:
        The responses of `ORIENTATION_CHANNELS`.
    """
    cosine = np.cos(np.radians(2 * degrees))
    sine = np.sin(np.radians(2 * degrees))
    tuning = np.stack([cosine, -cosine, OBLIQUE_WEIGHT**2 * -sine, OBLIQUE_WEIGHT**2 * sine], axis=-1)
    responses = np.sqrt(np.maximum(tuning.round(_DECIMAL_COUNT), 0))
    return responses / responses.sum(-1, keepdims=True)


def compute_color_responses(
    hue: Float[np.ndarray, "*items"],
    saturation: Float[np.ndarray, "*items"],
    value: Float[np.ndarray, "*items"],
) -> Float[np.ndarray, "*items 6"]:
    """Return four hue responses, each a squared cosine that is 0 at the adjacent peaks, then white and black.

    Args:
        hue: In degrees, from 0 to 360.
        saturation: From 0 to 1: the total response of the hue channels.
        value: From 0 to 1: the share of the remaining response that is white.

    Returns:
        The responses of `COLOR_CHANNELS`.
    """
    quarter_turns = np.interp(hue, _PEAK_HUES, range(5))[..., None] - np.arange(4)
    tuning = np.cos(np.pi / 2 * quarter_turns).round(_DECIMAL_COUNT)
    chromatic = saturation[..., None] * np.maximum(tuning, 0) ** 2
    achromatic = (1 - saturation[..., None]) * np.stack([value, 1 - value], axis=-1)
    return np.concatenate([chromatic, achromatic], axis=-1)


def apply_brightness(
    responses: Float[np.ndarray, "*items 6"], ratio: Float[np.ndarray, "*items"]
) -> Float[np.ndarray, "*items 6"]:
    """Distinguish the shades of one hue.

    Args:
        responses: From `compute_color_responses`.
        ratio: The value of each colour divided by that of a reference shade.

    Returns:
        Responses whose hue channels are multiplied by `min(ratio, 1 / ratio)`. The remainder is added to
        black for a darker shade, and to white for a brighter one.
    """
    retained = np.minimum(ratio, 1 / ratio)[..., None]
    chromatic = responses[..., :4]
    remainder = (1 - retained) * chromatic.sum(-1, keepdims=True)
    is_destination = np.stack([ratio > 1, ratio < 1], axis=-1)
    achromatic = responses[..., 4:] + np.where(is_destination, remainder, 0)
    return np.concatenate([retained * chromatic, achromatic], axis=-1)
