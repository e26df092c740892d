"""Encode the items of a trial table as the responses of the fixed feature channels."""

from dataclasses import replace

import numpy as np
import pandas as pd
from jaxtyping import Int
from matplotlib.colors import rgb_to_hsv
from scipy.special import ndtri

from egs_ppl.core.displays import Stimuli
from egs_ppl.core.items import DisplayDesign
from egs_ppl.encoding.items import count_items, encode_features
from egs_ppl.equations.frontend.channels import (
    COLOR_CHANNELS,
    ORIENTATION_CHANNELS,
    apply_brightness,
    compute_color_responses,
    compute_orientation_responses,
)
from egs_ppl.equations.frontend.layouts import compute_share_moments
from egs_ppl.experiments.colors import compute_brightness_ratios, parse_color
from egs_ppl.experiments.table import get_encoding_version, list_dimensions, list_distractor_kinds

_QUANTILES = ndtri((np.arange(9) + 0.5) / 9)
VARIANT_DEVIATIONS = _QUANTILES / _QUANTILES.std()
"""A kind whose orientation or hue is spread takes these equally likely values, in SDs from its mean."""

_SECOND_ORDER = [5, 0, 7, 2, 4, 6, 1, 8, 3]
"""Of hue's deviations, so that they are nearly uncorrelated with those of orientation."""


def inherit_encoding(new: pd.DataFrame, fitted: pd.DataFrame) -> pd.DataFrame:
    """Return a copy of `new` that is encoded as `fitted` is: by its version, and relative to its colours."""
    inherited = new.copy(deep=False)
    inherited.attrs["encoding_version"] = get_encoding_version(fitted)
    if "location_coordinates" in fitted.attrs:
        inherited.attrs["location_coordinates"] = fitted.attrs["location_coordinates"]
    if "color" in list_dimensions(fitted):
        values = fitted[[f"{item}_color" for item in ("target", *list_distractor_kinds(fitted))]].to_numpy()
        inherited.attrs["color_palette"] = pd.factorize(values.ravel())[1].tolist()
    return inherited


def find_distinct_displays(trials: pd.DataFrame) -> tuple[pd.DataFrame, Int[np.ndarray, " trials"]]:
    """Return the first row with each distinct display, and the index of each trial's display."""
    properties = ("present", "count", "orientation_sd", "hue_sd", *list_dimensions(trials))
    columns = [f"{item}_{name}" for item in ("target", *list_distractor_kinds(trials)) for name in properties]
    groups = trials.groupby([name for name in columns if name in trials], sort=False, dropna=False)
    _, first_rows, display_index = np.unique(groups.ngroup(), return_index=True, return_inverse=True)
    return trials.iloc[first_rows], display_index


def find_distinct_stimuli(
    trials: pd.DataFrame, design: DisplayDesign | None = None
) -> tuple[Stimuli, Int[np.ndarray, " trials"]]:
    """Return the distinct stimuli, with their features if `design` is given, and each trial's index."""
    displays, display_index = find_distinct_displays(trials)
    features = None if design is None else encode_features(displays, design)
    return replace(encode_stimuli(displays), features=features), display_index


def encode_stimuli(trials: pd.DataFrame) -> Stimuli:
    """Return the fixed channels' responses to each kind of item, without the channels that none drives."""
    items = ["target", *list_distractor_kinds(trials)]
    counts = count_items(trials)
    channels = []
    blocks = []
    for dimension in list_dimensions(trials):
        values = trials[[f"{item}_{dimension}" for item in items]].to_numpy().T
        if dimension in ("orientation", "hue"):
            names, responses = _encode_angles(trials, items, dimension, values)
        else:
            names, responses = _encode_levels(trials, dimension, values)
        responses = np.where(counts[:, None, :, None] > 0, responses, 0)
        driven = np.flatnonzero(responses.any(axis=(0, 1, 2)))
        channels += [f"{dimension}: {names[index]}" for index in driven]
        blocks.append(np.moveaxis(responses[..., driven], -1, 2))
    if not blocks:
        channels.append("item: any")
        blocks.append(np.ones((len(items), 1, 1, len(trials))))
    variant_count = max(block.shape[1] for block in blocks)
    responses = np.concatenate([block.repeat(variant_count // block.shape[1], 1) for block in blocks], 2)
    return Stimuli(tuple(channels), responses, counts, compute_share_moments(counts.sum(0).astype(int)))


def _encode_angles(
    trials: pd.DataFrame, items: list[str], dimension: str, degrees: np.ndarray
) -> tuple[list[str], np.ndarray]:
    spread = trials.reindex(columns=[f"{item}_{dimension}_sd" for item in items]).fillna(0).to_numpy(float).T
    deviations = VARIANT_DEVIATIONS[_SECOND_ORDER] if dimension == "hue" else VARIANT_DEVIATIONS
    angles = degrees.astype(float)[:, None] + (deviations[:, None] * spread[:, None] if spread.any() else 0)
    if dimension == "orientation":
        return list(ORIENTATION_CHANNELS), compute_orientation_responses(angles)
    return list(COLOR_CHANNELS), compute_color_responses(angles % 360, *np.ones((2, *angles.shape)))


def _encode_colors(trials: pd.DataFrame, colors: np.ndarray) -> np.ndarray:
    """`colors` holds the HSV values of every colour in `trials`."""
    hue, saturation, value = colors.T
    responses = compute_color_responses(360 * hue, saturation, value)
    if get_encoding_version(trials) == 1:
        return responses
    inherited = [color for name in trials.attrs.get("color_palette", []) if (color := parse_color(name))]
    palette = rgb_to_hsv(np.array(inherited)) if inherited else colors
    return apply_brightness(responses, compute_brightness_ratios(colors, palette))


def _encode_levels(trials: pd.DataFrame, dimension: str, values: np.ndarray) -> tuple[list[str], np.ndarray]:
    codes, levels = pd.factorize(values.ravel(), sort=True)
    colors = [parse_color(level) for level in levels] if dimension == "color" else [None]
    if colors and None not in colors:
        names = list(COLOR_CHANNELS)
        by_level = _encode_colors(trials, rgb_to_hsv(np.array(colors)))
    else:
        names, by_level = list(levels), np.eye(len(levels))
    # A missing value has the code -1, which picks the row of zeros.
    return names, np.vstack([by_level, np.zeros(len(names))])[codes.reshape(values.shape)][:, None]
