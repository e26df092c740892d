"""Rasterise a polygon."""

import numpy as np
from jaxtyping import Float

from egs_ppl.images.resampling import Region

_MAX_COORDINATE = 1e9


def fill_polygon(region: Region, vertices: Float[np.ndarray, "vertices 2"]) -> None:
    """Set the pixels whose centres are inside a polygon, by the even-odd rule.

    Pillow also fills the outline, which adds a third to the area of a figure that is six pixels wide.

    Args:
        region: (height, width), modified in place.
        vertices: (vertices, 2), as x and y. The first pixel spans 0 to 1 on both axes.

    Raises:
        ValueError: If a coordinate is NaN or its magnitude is `_MAX_COORDINATE` or more.
    """
    if not (np.abs(vertices) < _MAX_COORDINATE).all():
        raise ValueError("a vertex is not a finite number of pixels")
    if len(vertices) < 3:
        return
    height, width = region.shape
    left, top = _find_next_pixel(vertices.min(axis=0), (width, height))
    right, bottom = _find_next_pixel(vertices.max(axis=0), (width, height))
    # Each edge toggles the pixels to its right between outside and inside.
    toggles = np.zeros((bottom - top, right - left + 1), bool)
    for (x0, y0), (x1, y1) in zip(vertices, np.roll(vertices, 1, axis=0), strict=True):
        start_row, stop_row = _find_next_pixel(np.sort([y0, y1]), height)
        rows = np.arange(start_row, stop_row)
        crossing_xs = x0 + (rows + 0.5 - y0) * (x1 - x0) / (y1 - y0)
        columns = np.maximum(_find_next_pixel(crossing_xs, right), left)
        toggles[rows - top, columns - left] ^= True
    is_inside = np.logical_xor.accumulate(toggles, axis=1)
    region[top:bottom, left:right] |= is_inside[:, :-1]


def _find_next_pixel(coordinates: np.ndarray, max_index: int | tuple[int, int]) -> np.ndarray:
    """Return the index of the first pixel whose centre is not below each coordinate, clipped to the image."""
    return np.clip(np.ceil(coordinates - 0.5), 0, max_index).astype(int)
