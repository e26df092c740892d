"""The masks and codes of a trial table that all effects share."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.effects.contrasts import Contrast
from egs_ppl.experiments.effects.effect import Effect
from egs_ppl.experiments.sequence import Timeline
from egs_ppl.experiments.sessions import compute_session_indices

MAX_FACTOR_LEVELS = 12
"""A column with more levels is treated as continuous, and gets no table."""


class EffectContext:
    """Values that are computed once for a trial table. Arrays have shape (trials,), and -1 codes a gap.

    Attributes:
        is_in_range: Whether the trial has an RT within `rt_range`.
        is_usable: Whether it is also correct, and so enters RT effects.
        presence_factor: "present" or "absent" for each trial.
        presence_factors: `presence_factor` by its name in a detection task, and otherwise empty.
        feature_codes: By column name, the codes of each feature that varies, unless it is a one-to-one
            function of an earlier feature.
    """

    def __init__(self, trials: pd.DataFrame) -> None:
        trials = trials.reset_index(drop=True)
        self.trials = trials
        self.is_in_range = (table.exclusions(trials, errors=True) == "").to_numpy()
        self.is_usable = self.is_in_range & trials["correct"].to_numpy()
        self.participant_indices = pd.factorize(trials["participant"])[0]
        self.session_indices = compute_session_indices(trials)
        self.timeline = Timeline(trials)
        self.is_detection = table.is_detection(trials)
        self.presence_factor = build_factor(~trials["target_present"], ["present", "absent"])
        self.presence_factors = {"target": self.presence_factor} if self.is_detection else {}
        self.set_size_varies = trials["set_size"].nunique() > 1
        self.feature_codes = _encode_varying_features(trials)


def build_factor(codes: pd.Series | np.ndarray, levels: Sequence[str]) -> pd.Series:
    """Return the categorical series `levels[codes]`, in which the code -1 is missing."""
    return pd.Series(pd.Categorical.from_codes(np.asarray(codes, dtype=int), levels))


def yield_rt_effect(
    name: str, title: str, contrast: Contrast, unit: str = "ms", min_row_count: int = 2
) -> Iterator[Effect]:
    """Yield the RT effect of `contrast`, unless it has fewer than `min_row_count` rows."""
    if len(contrast.labels) >= min_row_count:
        yield Effect(name, title, unit, "rt", contrast.labels, contrast.cells, contrast.weights)


def is_one_to_one(first_codes: np.ndarray, second_codes: np.ndarray) -> bool:
    """Return whether both arrays vary and determine each other, on the trials where neither is -1."""
    has_both = (first_codes >= 0) & (second_codes >= 0)
    first = first_codes[has_both]
    second = second_codes[has_both]
    pair_count = len(pd.unique(first * (second.max(initial=0) + 1) + second))
    return pair_count > 1 and pair_count == len(pd.unique(first)) == len(pd.unique(second))


def _encode_varying_features(trials: pd.DataFrame) -> dict[str, np.ndarray]:
    feature_codes: dict[str, np.ndarray] = {}
    for item in ("target", "distractor"):
        for dimension in table.list_dimensions(trials):
            name = f"{item}_{dimension}"
            codes = pd.factorize(trials[name])[0]
            if codes.max() > 0 and not any(is_one_to_one(codes, other) for other in feature_codes.values()):
                feature_codes[name] = codes
    return feature_codes
