"""Resample values between grids that cover the same image."""

from functools import lru_cache

import numpy as np
from jaxtyping import Bool, Float
from PIL import Image

from egs_ppl.images.photographs import Shape

ScalarMap = Float[np.ndarray, "_rows _columns"]
FeatureMap = Float[np.ndarray, "_rows _columns _channels"]
Region = Bool[np.ndarray, "_height _width"]
ClassRegions = Bool[np.ndarray, "2 _height _width"]
"""The pixels of the distractors (class 0) and of the target (class 1)."""

_MIN_WEIGHT = 1e-4
"""Smaller weights are set to zero, because multiplying subnormal numbers is slow."""


def pool_gaussian(values: FeatureMap, shape: Shape, sd: float) -> FeatureMap:
    """Average each channel with Gaussian weights around the cells of a new grid.

    Args:
        values: (rows, columns, channels).
        shape: The rows and columns of the new grid.
        sd: The Gaussian's SD, in cells of the new grid.

    Returns:
        (*shape, channels).
    """
    row_count, column_count, channel_count = values.shape
    row_weights = _compute_pooling_weights(row_count, shape[0], sd)
    column_weights = _compute_pooling_weights(column_count, shape[1], sd)
    pooled_rows = row_weights @ values.reshape(row_count, -1)
    return column_weights @ pooled_rows.reshape(shape[0], column_count, channel_count)


def compute_coverage(region: Region, shape: Shape) -> ScalarMap:
    """Return the fraction that `region` covers of each cell in a grid of `shape`."""
    return _resize(region, shape, Image.Resampling.BOX)


def interpolate_bilinear(values: ScalarMap, shape: Shape) -> ScalarMap:
    """Resize `values` to `shape`, as float32."""
    return _resize(values, shape, Image.Resampling.BILINEAR)


def _resize(values: np.ndarray, shape: Shape, method: Image.Resampling) -> ScalarMap:
    height, width = shape
    image = Image.fromarray(values.astype(np.float32))
    return np.array(image.resize((width, height), method))


@lru_cache(maxsize=32)
def _compute_pooling_weights(
    input_size: int, output_size: int, sd: float
) -> Float[np.ndarray, "outputs inputs"]:
    """Return weights whose rows sum to 1. Zero padding instead would make features depend on the border."""
    output_centers = np.arange(output_size) + 0.5
    input_centers = (np.arange(input_size) + 0.5) * output_size / input_size
    distances = output_centers[:, None] - input_centers
    weights = np.exp(-0.5 * (distances / sd) ** 2)
    weights[weights < _MIN_WEIGHT] = 0
    weights /= weights.sum(axis=1, keepdims=True)
    return weights.astype(np.float32)
