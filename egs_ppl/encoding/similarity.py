"""The similarity of a trial's items to those of earlier trials, in each dimension."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Float

from egs_ppl.equations.learning.series import compute_leaky_trace
from egs_ppl.experiments.sessions import find_session_starts
from egs_ppl.experiments.table import list_dimensions, list_distractor_kinds

type Embedding = Float[np.ndarray, "trials features+1"]
"""Features whose dot product is the similarity, and then 1 if the item is shown. All are 0 if it is not."""

_ROLES = ("target", "distractors")
_PERIODS = {"orientation": 180, "hue": 360}
_MIN_RESIDUAL_SD = 0.03
"""A pair is omitted if its similarity varies by less than this after regression on the selected pairs."""


class Pair(NamedTuple):
    """Compares the "target" or the "distractors" of the current trial with those of an earlier trial."""

    dimension: str
    current_role: str
    earlier_role: str

    def __str__(self) -> str:
        return f"{self.dimension}: {self.current_role}, last {self.earlier_role}"


def find_varying_pairs(trials: pd.DataFrame) -> dict[Pair, float]:
    """Return the pairs whose lag-1 similarities are linearly independent, each with its mean similarity.

    Where two colours exchange roles, all four pairs are collinear, and only the first is returned.
    """
    starts_session = find_session_starts(trials)
    regressors = [np.ones(len(trials))]
    mean_similarities = {}
    for pair in map(Pair._make, product(list_dimensions(trials), _ROLES, _ROLES)):
        current, earlier = _embed_items(trials, pair)
        previous = compute_leaky_trace(earlier, starts_session, change_probability=1)
        comparison_count = (current[:, -1] * previous[:, -1]).sum()
        if comparison_count == 0:
            continue
        mean = (current * previous)[:, :-1].sum() / comparison_count
        similarity = (_centre_embedding(current, mean) * previous).sum(1)
        design = np.column_stack(regressors)
        residuals = similarity - design @ np.linalg.lstsq(design, similarity)[0]
        if residuals.std() > _MIN_RESIDUAL_SD:
            mean_similarities[pair] = mean
            regressors.append(similarity)
    return mean_similarities


def compute_similarity_factors(trials: pd.DataFrame, pair: Pair, mean: float) -> tuple[Embedding, Embedding]:
    """Factorise the similarity between trials, which is 1 or 0 for levels and a cosine for angles.

    Returns:
        `current` and `earlier`, where `current[t] @ earlier[u]` is the similarity of trial t to trial u minus
        `mean`, or 0 if either item is not shown.
    """
    current, earlier = _embed_items(trials, pair)
    return _centre_embedding(current, mean), earlier


def _centre_embedding(embedding: Embedding, mean: float) -> Embedding:
    return np.column_stack([embedding[:, :-1], -mean * embedding[:, -1]])


def _embed_items(trials: pd.DataFrame, pair: Pair) -> tuple[Embedding, Embedding]:
    """Return the embedding of each role of `pair`. Distractors are averaged over the kinds shown."""
    kinds = list_distractor_kinds(trials)
    values = trials[[f"{item}_{pair.dimension}" for item in ("target", *kinds)]].to_numpy().T
    counts = np.stack([trials["target_present"], *(trials[f"{kind}_count"] for kind in kinds)])
    is_shown = (counts > 0) & pd.notna(values)
    if pair.dimension in _PERIODS:
        angles = np.nan_to_num(values.astype(float)) * 2 * np.pi / _PERIODS[pair.dimension]
        features = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    else:
        codes = pd.factorize(values.ravel())[0].reshape(values.shape)
        features = codes[..., None] == np.arange(codes.max() + 1)
    by_kind = np.where(is_shown[..., None], np.dstack([features, is_shown]), 0.0)
    shown_kind_count = np.maximum(is_shown[1:].sum(0), 1)
    by_role = {"target": by_kind[0], "distractors": by_kind[1:].sum(0) / shown_kind_count[:, None]}
    return by_role[pair.current_role], by_role[pair.earlier_role]
