"""Colour names and hex codes as red, green and blue, and their brightness relative to one another."""

import re

import numpy as np
from matplotlib.colors import CSS4_COLORS, to_rgb

_HEX_CODE = re.compile(r"#([0-9a-f]{3}|[0-9a-f]{6})")
_HUE_BIN_COUNT = 72
_SATURATION_BIN_COUNT = 10


def parse_color(text: str) -> tuple[float, float, float] | None:
    """Return the RGB values, from 0 to 1, of a CSS colour name or hex code, or None if it is neither."""
    name = re.sub(r"[\s_-]", "", text.lower())
    return to_rgb(name) if name in CSS4_COLORS or _HEX_CODE.fullmatch(name) else None


def compute_brightness_ratios(colors: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """Return each colour's HSV value over that of the brightest shade of its hue and saturation.

    Both arguments are (colours, 3) arrays of HSV values. The shade is taken from `palette` or, if that has
    none, from `colors`. Greys have a ratio of 1.
    """
    reference = _find_brightest_shades(colors, palette)
    reference = np.where(reference > 0, reference, _find_brightest_shades(colors, colors))
    return np.divide(colors[:, 2], reference, out=np.ones(len(colors)), where=colors[:, 1] > 0)


def _find_brightest_shades(colors: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """For each colour, the highest value in `palette` in its bin or an adjacent one, or 0."""
    chromatic = palette[palette[:, 1] > 0]
    brightest = np.zeros((_HUE_BIN_COUNT, _SATURATION_BIN_COUNT + 3))
    np.maximum.at(brightest, _assign_bins(chromatic), chromatic[:, 2])
    for axis in (0, 1):
        brightest = np.max([np.roll(brightest, shift, axis) for shift in (-1, 0, 1)], axis=0)
    return brightest[_assign_bins(colors)]


def _assign_bins(colors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Hue is circular. Saturation has an empty bin at each end, so that it does not wrap around."""
    hue_bins = np.rint(colors[:, 0] * _HUE_BIN_COUNT).astype(int) % _HUE_BIN_COUNT
    saturation_bins = np.rint(colors[:, 1] * _SATURATION_BIN_COUNT).astype(int) + 1
    return hue_bins, saturation_bins
