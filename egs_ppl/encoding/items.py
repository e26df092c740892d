"""Encode the items' features, and decide from the displays which parameters they can inform."""

from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float

from egs_ppl.core.items import Dimension, DisplayDesign, ItemFeatures, LevelPair
from egs_ppl.encoding.locations import has_singleton_locations
from egs_ppl.experiments.table import get_location_coordinates, list_dimensions, list_distractor_kinds

_PERIODS = {"orientation": 180.0, "hue": 360.0}
_MAX_CATEGORICAL_ANGLE_COUNT = 6
_VARIANT_DEVIATIONS = {"orientation": 1.5**0.5 * np.array([-1, 0, 1]), "hue": 1.5**0.5 * np.array([0, 1, -1])}
"""A kind that is spread takes three equally likely values with unit variance."""
_MIN_PAIR_COUNT = 3
"""With fewer pairs in a dimension, `bottom_up` and `target_lead` already give each its own weight."""
_MAX_PAIR_COUNT = 24
_MIN_CONTRAST_RANGE = 0.2


def count_items(trials: pd.DataFrame) -> Float[np.ndarray, "kinds trials"]:
    """Return the number of items of each kind. Kind 0 is the target."""
    columns = ["target_present", *(f"{kind}_count" for kind in list_distractor_kinds(trials))]
    return trials[columns].to_numpy(float).T


def describe_displays(trials: pd.DataFrame, displays: pd.DataFrame, has_locations: bool) -> DisplayDesign:
    """Return the design of an experiment.

    Args:
        trials: All of its trials.
        displays: One row for each distinct display.
        has_locations: Whether the location term is in use.
    """
    counts = count_items(displays)
    dimensions = list_dimensions(displays)
    angles = tuple(name for name in dimensions if _is_continuous(displays, name))
    singleton_kind = _find_singleton_kind(counts)
    varying = [name for name in dimensions if _varies_between_displays(displays, name)]
    candidates = dimensions if singleton_kind is not None else varying
    uniqueness = compute_relative_uniqueness(displays)[:, (counts[0] > 0) & (counts[1:].sum(0) > 0)]
    set_sizes = counts.sum(0)
    return DisplayDesign(
        angle_dimensions=angles,
        similarity_pairs=tuple(
            pair for name in dimensions if name not in angles for pair in _list_pairs(displays, name)
        ),
        bottom_up_dimensions=tuple(
            name for name in candidates if name in angles or _lead_varies(displays, name)
        ),
        features_vary=bool(varying),
        target_dimension_varies=bool((uniqueness != uniqueness[:, :1]).any()),
        set_size_varies=len(np.unique(set_sizes[set_sizes > 1])) > 1,
        has_lone_targets=bool((set_sizes == 1).any() and (set_sizes > 1).any()),
        singleton_kind=singleton_kind,
        has_singleton_locations=has_locations and has_singleton_locations(trials, singleton_kind),
        has_neighbours=has_locations and get_location_coordinates(trials) is not None,
    )


def encode_features(displays: pd.DataFrame, design: DisplayDesign) -> ItemFeatures:
    """Return the features of each row of `displays`. Without feature columns, all items are alike."""
    dimensions = []
    arrays = []
    for name in list_dimensions(displays):
        if name in design.angle_dimensions:
            dimensions.append(Dimension(name, period=_PERIODS[name]))
            arrays.append(_encode_angles(displays, name))
        else:
            codes, levels = _encode_levels(displays, name)
            dimensions.append(Dimension(name, levels))
            arrays.append((codes[:, None, None] == np.arange(len(levels))[:, None]).astype(float))
    if not dimensions:
        return ItemFeatures(
            (Dimension("item", ("any",)),), (np.ones_like(count_items(displays))[:, None, None],)
        )
    return ItemFeatures(tuple(dimensions), tuple(arrays))


def compute_relative_uniqueness(trials: pd.DataFrame) -> Float[np.ndarray, "dimensions trials"]:
    """Return whether the target is unique in each dimension, minus the mean over dimensions."""
    counts = count_items(trials)
    is_unique = np.zeros((len(list_dimensions(trials)), len(trials)))
    for index, name in enumerate(list_dimensions(trials)):
        codes, _ = _encode_levels(trials, name)
        is_unique[index] = (codes[1:] != codes[0]).all(0) & (counts[0] > 0) & (counts[1:].sum(0) > 0)
    return is_unique - is_unique.sum(0) / max(len(is_unique), 1)


def _get_values(trials: pd.DataFrame, column_suffix: str) -> np.ndarray:
    items = ("target", *list_distractor_kinds(trials))
    return trials.reindex(columns=[f"{item}_{column_suffix}" for item in items]).to_numpy().T


def _encode_levels(trials: pd.DataFrame, dimension: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """The index of each kind's level, which is -1 if it is not shown, and the levels."""
    values = _get_values(trials, dimension)
    if dimension in _PERIODS:
        values = values.astype(float) % _PERIODS[dimension]
    codes, levels = pd.factorize(np.where(count_items(trials) > 0, values, np.nan).ravel(), sort=True)
    labels = tuple(f"{level:g}" if dimension in _PERIODS else str(level) for level in levels)
    return codes.reshape(values.shape), labels or ("none",)


def _get_spread(trials: pd.DataFrame, dimension: str) -> np.ndarray:
    return np.nan_to_num(_get_values(trials, f"{dimension}_sd").astype(float))


def _encode_angles(trials: pd.DataFrame, dimension: str) -> np.ndarray:
    degrees = np.nan_to_num(_get_values(trials, dimension).astype(float))[:, None]
    spread = _get_spread(trials, dimension)
    if spread.any():
        degrees = degrees + _VARIANT_DEVIATIONS[dimension][:, None] * spread[:, None]
    return 2 * np.pi * degrees[:, :, None] / _PERIODS[dimension]


def _is_continuous(displays: pd.DataFrame, dimension: str) -> bool:
    if dimension not in _PERIODS:
        return False
    has_many_values = len(_encode_levels(displays, dimension)[1]) > _MAX_CATEGORICAL_ANGLE_COUNT
    return has_many_values or bool(_get_spread(displays, dimension).any())


def _varies_between_displays(displays: pd.DataFrame, dimension: str) -> bool:
    codes, _ = _encode_levels(displays, dimension)
    return any(len(np.unique(kind[kind >= 0])) > 1 for kind in codes)


def _lead_varies(displays: pd.DataFrame, dimension: str) -> bool:
    """Whether the target's contrast minus a distractor's varies, with no similarity between levels."""
    codes, _ = _encode_levels(displays, dimension)
    counts = count_items(displays)
    contrast = ((codes[:, None] != codes) * counts).sum(1) / np.maximum(counts.sum(0), 1)
    is_shown: Bool[np.ndarray, "kinds displays"] = (counts[1:] > 0) & (counts[0] > 0)
    return bool(is_shown.any() and np.ptp((contrast[0] - contrast[1:])[is_shown]) > _MIN_CONTRAST_RANGE)


def _list_pairs(displays: pd.DataFrame, dimension: str) -> list[LevelPair]:
    """The pairs of levels that share the most displays."""
    codes, levels = _encode_levels(displays, dimension)
    pair_counts: Counter[tuple[int, int]] = Counter()
    for display, count in zip(*np.unique(codes.T, axis=0, return_counts=True), strict=True):
        pair_counts.update(dict.fromkeys(combinations(np.unique(display[display >= 0]), 2), count))
    if len(pair_counts) < _MIN_PAIR_COUNT:
        return []
    pairs = sorted(pair for pair, _ in pair_counts.most_common(_MAX_PAIR_COUNT))
    return [LevelPair(dimension, levels[first], levels[second]) for first, second in pairs]


def _find_singleton_kind(counts: Float[np.ndarray, "kinds displays"]) -> int | None:
    max_counts = counts[1:].max(1)
    if (max_counts == 1).any() and (max_counts > 1).any():
        return 1 + int((max_counts == 1).argmax())
    return None
