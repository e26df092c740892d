"""The front end: from a photograph to firing rates on a grid of cells.

The constants were chosen on CamVid's training split. Saved models depend on them, so changing one requires a
new format version in `storage`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from egs_ppl.equations.attention.saliency import SPIKE_WINDOW
from egs_ppl.images.photographs import Photograph, Pixels, Shape, read_photograph
from egs_ppl.images.resampling import FeatureMap, pool_gaussian

CELL_SIZE = 8
"""The side of a cell, in pixels of the resized photograph."""
SCALE_COUNT = 3
COLOR_COUNT = 3
PATCH_SIZE = 6
PATCH_VALUE_COUNT = COLOR_COUNT * PATCH_SIZE**2
DEFAULT_WORKING_AREA = 480 * 360
MIN_WORKING_AREA = 1024
MAX_WORKING_AREA = 2_100_000

_PATCH_STRIDE = 2
_MAX_CELLS_PER_SIDE = 512
_INTENSITY_OFFSET = 0.1
"""Added to the relative intensity before the logarithm, which would otherwise amplify noise in shadows."""
_ENERGY_OFFSET = 0.5
"""Added to a filter's energy before the logarithm, in SDs of the filter's response."""

# The SDs of Gaussian pooling, in cells of the output grid.
_PYRAMID_SD = 0.4
_COLOR_SD = 0.5
_CENTER_SD = 0.8
_SURROUND_SD = 3.0


class AffineMap(NamedTuple):
    """The map `(x - mean) @ weights`, applied along the last axis."""

    mean: Float[np.ndarray, " inputs"]
    weights: Float[np.ndarray, "inputs outputs"]

    def __call__(self, values: Float[np.ndarray, "*batch inputs"]) -> Float[np.ndarray, "*batch outputs"]:
        outputs = values.reshape(-1, len(self.mean)) @ self.weights
        outputs -= self.mean @ self.weights
        return outputs.reshape(*values.shape[:-1], -1)


@dataclass(frozen=True, eq=False)
class FrontEnd:
    """Filters and whitening. They are learned without labels, so one front end serves any target."""

    working_area: int
    """Every photograph is resized to approximately this number of pixels."""
    filter_banks: tuple[AffineMap, ...]
    """For each scale, the map from a patch to its components."""
    whitening: AffineMap

    @property
    def channel_count(self) -> int:
        return len(self.whitening.mean)

    def activity(self, photograph: Photograph) -> FeatureMap:
        """Compute the firing rates f = sigmoid(2 z / sqrt(N)) from the whitened responses z.

        The model assumes independent channels with the variance rho (1 - rho) / N. Whitening decorrelates
        them, and the slope of the sigmoid gives that variance.

        Args:
            photograph: A path or an array, as for `read_photograph`.

        Returns:
            (rows, columns, channels), with values between 0 and 1.
        """
        pyramid = build_pyramid(read_photograph(photograph), self.working_area)
        whitened = self.whitening(compute_responses(pyramid, self.filter_banks))
        return 0.5 + 0.5 * np.tanh(whitened / SPIKE_WINDOW**0.5)


def build_pyramid(pixels: Pixels, working_area: int) -> list[FeatureMap]:
    """Compute the centred log intensity at `SCALE_COUNT` scales.

    Args:
        pixels: (height, width, 3).
        working_area: The approximate number of pixels in the first level.

    Returns:
        Levels of shape (rows, columns, 3), each with half the side of the previous one.
    """
    row_count, column_count = _compute_grid_shape(pixels.shape[:2], working_area)
    working_size = (CELL_SIZE * column_count, CELL_SIZE * row_count)
    resized = Image.fromarray(pixels).resize(working_size, Image.Resampling.BICUBIC)
    intensity = np.asarray(resized, np.float32)
    relative_intensity = intensity / np.maximum(intensity.mean(), 1)
    log_intensity = np.log(relative_intensity + _INTENSITY_OFFSET)
    pyramid = [log_intensity - log_intensity.mean()]
    while len(pyramid) < SCALE_COUNT:
        height, width, _ = pyramid[-1].shape
        pyramid.append(pool_gaussian(pyramid[-1], (height // 2, width // 2), _PYRAMID_SD))
    return pyramid


def extract_patches(level: FeatureMap) -> Float[np.ndarray, "rows columns patch_values"]:
    """Return the flattened patches of a pyramid level, at a stride of `_PATCH_STRIDE` pixels."""
    margin = (PATCH_SIZE - _PATCH_STRIDE) // 2
    padded = np.pad(level, [(margin, margin), (margin, margin), (0, 0)], mode="symmetric")
    windows = sliding_window_view(padded, (PATCH_SIZE, PATCH_SIZE, COLOR_COUNT))
    patches = windows[::_PATCH_STRIDE, ::_PATCH_STRIDE, 0]
    return patches.reshape(*patches.shape[:2], PATCH_VALUE_COUNT)


def compute_responses(pyramid: list[FeatureMap], filter_banks: tuple[AffineMap, ...]) -> FeatureMap:
    """Compute the centre-surround responses to each cell's colour and log filter energies.

    The contrast is a difference of logarithms, so it divides a cell's energy by that of its surround.

    Args:
        pyramid: The result of `build_pyramid`.
        filter_banks: One for each level.

    Returns:
        (rows, columns, channels). The first half of the channels is `center - surround`, and the second half
        is `surround`.
    """
    height, width, _ = pyramid[0].shape
    grid_shape = (height // CELL_SIZE, width // CELL_SIZE)
    channel_groups = [pool_gaussian(pyramid[-1], grid_shape, _COLOR_SD)]
    for level, filter_bank in zip(pyramid, filter_banks, strict=True):
        rectified = np.abs(filter_bank(extract_patches(level)))
        energy = pool_gaussian(rectified, grid_shape, _CENTER_SD)
        channel_groups.append(np.log(energy + _ENERGY_OFFSET))
    center = np.concatenate(channel_groups, axis=-1)
    surround = pool_gaussian(center, grid_shape, _SURROUND_SD)
    return np.concatenate([center - surround, surround], axis=-1)


def _compute_grid_shape(image_shape: Shape, working_area: int) -> Shape:
    height, width = image_shape
    scale = (working_area / (height * width)) ** 0.5

    def count_cells(side: int) -> int:
        cell_count = round(side * scale / CELL_SIZE)
        return min(max(cell_count, 1), _MAX_CELLS_PER_SIDE)

    return count_cells(height), count_cells(width)
