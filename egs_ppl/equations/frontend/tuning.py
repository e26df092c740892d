"""The fitted front end: channels whose tuning is estimated from the data.

levels:  K[a,a] = 1, K[a,b] = similarity(a, b), or 0 if that is not fitted;  one channel for each level
angles:  K[a,b] = exp(kappa (cos(a - b) - 1)), for kappa = 1 / width^2 in radians of a period;  8 channels

r[x,i] = K[x,i] / sum_j K[x,j]            contrast[x,d] = sum_y (1 - K[x,y]) / set size
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from egs_ppl.core.items import Dimension, DisplayDesign, ItemFeatures, LevelPair
from egs_ppl.core.parameter import POSITIVE, PROBABILITY, SHARED, Parameter, Values

ANGLE_CHANNEL_COUNT = 8

_SIMILARITY = Parameter(
    "how much one level drives the other's channel", "", PROBABILITY, 0.2, "Beta(1.5, 4)", SHARED
)
_WIDTH = Parameter(
    "SD of a channel's tuning, over the period", "", POSITIVE, 0.11, "LogNormal(-2.2, 0.5)", SHARED
)

type ByChannel = Float[Array, "kinds variants channels displays"]


def get_tuning_parameters(design: DisplayDesign) -> dict[str, Parameter]:
    """Return the similarities and tuning widths that the displays can inform."""
    similarities = dict.fromkeys(map(_get_similarity_name, design.similarity_pairs), _SIMILARITY)
    return similarities | {f"tuning_width({name})": _WIDTH for name in design.angle_dimensions}


def list_channels(features: ItemFeatures) -> tuple[str, ...]:
    """Return the name of each channel of `compute_responses`, as "dimension: name"."""
    channels = []
    for name, levels, period in features.dimensions:
        centres = np.arange(ANGLE_CHANNEL_COUNT) * period / ANGLE_CHANNEL_COUNT
        channels += [f"{name}: {label}" for label in levels or (f"{centre:g}" for centre in centres)]
    return tuple(channels)


def compute_responses(features: ItemFeatures, values: Values) -> ByChannel:
    """Return r. A parameter that `values` lacks takes its default: no similarity, or the default width."""
    variant_count = max(array.shape[1] for array in features.values)
    blocks = []
    for dimension, array in zip(features.dimensions, features.values, strict=True):
        if dimension.levels:
            kernel = _compute_level_kernel(dimension, array, values)
        else:
            centres = np.arange(ANGLE_CHANNEL_COUNT, dtype=array.dtype) * 2 * np.pi / ANGLE_CHANNEL_COUNT
            kernel = _compute_angle_kernel(dimension, array - centres[:, None], values)
        responses = kernel / (kernel.sum(2, keepdims=True) + 1e-20)
        blocks.append(jnp.repeat(responses, variant_count // array.shape[1], axis=1))
    return jnp.concatenate(blocks, axis=2)


def compute_contrast(
    features: ItemFeatures, counts: Float[Array, "kinds displays"], values: Values
) -> Float[Array, "kinds variants dimensions displays"]:
    """Return each item's mean dissimilarity from all items of its display, in each dimension."""
    shares = counts / jnp.maximum(counts.sum(0), 1)
    contrasts = []
    for dimension, array in zip(features.dimensions, features.values, strict=True):
        if dimension.levels:
            level_shares = (shares[:, None] * array[:, 0]).sum(0)
            similarity = (_compute_level_kernel(dimension, array, values) * level_shares).sum(2)
        else:
            differences = array[:, :, :, None] - array[:, :, 0]
            similarity = (_compute_angle_kernel(dimension, differences, values).mean(3) * shares).sum(2)
        contrasts.append(1 - similarity)
    return jnp.stack(jnp.broadcast_arrays(*contrasts), axis=2)


def _compute_level_kernel(dimension: Dimension, one_hot: np.ndarray, values: Values) -> ByChannel:
    """K between each item and each level."""
    indices = np.eye(len(dimension.levels), dtype=one_hot.dtype)
    similarity = jnp.asarray(indices)
    for first, first_level in enumerate(dimension.levels):
        for second, second_level in enumerate(dimension.levels):
            name = _get_similarity_name(LevelPair(dimension.name, first_level, second_level))
            if name in values:
                entry = np.outer(indices[first], indices[second])
                similarity += values[name].astype(one_hot.dtype) * (entry + entry.T)
    return jnp.einsum("ab,kvad->kvbd", similarity, one_hot, precision="highest")


def _compute_angle_kernel(dimension: Dimension, difference: Array, values: Values) -> Array:
    width = (
        2
        * np.pi
        * jnp.asarray(values.get(f"tuning_width({dimension.name})", _WIDTH.default), difference.dtype)
    )
    # The floor keeps a narrow kernel from underflowing in every channel.
    return jnp.exp(jnp.maximum((jnp.cos(difference) - 1) / width**2, -30))


def _get_similarity_name(pair: LevelPair) -> str:
    """A name in a saved fit cannot contain a slash."""
    return f"similarity({pair.dimension}: {pair.first}, {pair.second})".replace("/", "_")
