"""Means, slopes and differences as sparse linear contrasts of cell means.

Every array or series argument has shape (trials,). `mask` selects the trials to use, and a trial with a
missing value in one of the `factors` is omitted too.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

type Factors = Mapping[str, pd.Series]


class Contrast(NamedTuple):
    labels: pd.Index
    """One for each row."""
    cells: sparse.csr_array
    """Shape (cells, trials). True where a trial belongs to a cell."""
    weights: sparse.csr_array
    """Shape (rows, cells)."""


def build_pooled_means(mask: np.ndarray, factors: Factors) -> Contrast:
    """Return the mean over trials for each combination of the factors' levels."""
    labels, cells = _build_cells(mask, factors)
    return Contrast(labels, cells, sparse.eye_array(len(labels), format="csr"))


def build_participant_means(mask: np.ndarray, factors: Factors, participant_indices: np.ndarray) -> Contrast:
    """Return the mean of the participants' means for each combination of the factors' levels."""
    labels, cells = _build_cells(mask, {**factors, "participant": pd.Series(participant_indices)})
    cell_levels = labels.to_frame(index=False)
    rows = cell_levels.groupby(list(factors), observed=True)
    weights = 1 / rows["participant"].transform("size")
    shape = (rows.ngroups, len(labels))
    matrix = sparse.csr_array((weights, (rows.ngroup(), cell_levels.index)), shape)
    return Contrast(rows.size().index, cells, matrix)


def build_pooled_slopes(index_name: str, masks: Mapping[str, np.ndarray], predictor: np.ndarray) -> Contrast:
    """Return the least-squares slope on `predictor` over the trials of each mask. Masks may overlap."""
    labels = []
    cells = []
    weights = []
    for label, mask in masks.items():
        trial_indices = np.flatnonzero(mask)
        values, cell_indices, counts = np.unique(
            predictor[trial_indices], return_inverse=True, return_counts=True
        )
        if len(values) > 1:
            centered = values - np.average(values, weights=counts)
            labels.append(label)
            cells.append(_build_indicator(cell_indices, trial_indices, (len(values), len(predictor))))
            weights.append([counts * centered / (counts @ centered**2)])
    return _stack_rows(pd.Index(labels, name=index_name), cells, weights, len(predictor))


def build_participant_slopes(
    mask: np.ndarray, factors: Factors, participant_indices: np.ndarray, predictor: pd.Series
) -> Contrast:
    """Return the least-squares slope of each participant's cell means on `predictor`, averaged over them.

    A participant with one value of `predictor` is omitted.
    """
    cell_factors = {**factors, "participant": pd.Series(participant_indices), "predictor": predictor}
    labels, cells = _build_cells(mask, cell_factors)
    cell_levels = labels.to_frame(index=False)
    line_indices = cell_levels.groupby([*factors, "participant"]).ngroup()
    centered = cell_levels["predictor"] - cell_levels["predictor"].groupby(line_indices).transform("mean")
    sums_of_squares = (centered**2).groupby(line_indices).transform("sum")
    cell_levels = cell_levels.assign(weight=centered / sums_of_squares).dropna(subset="weight")
    rows = cell_levels.groupby(list(factors))
    weights = cell_levels["weight"] / rows["participant"].transform("nunique")
    shape = (rows.ngroups, len(labels))
    matrix = sparse.csr_array((weights, (rows.ngroup(), cell_levels.index)), shape)
    return Contrast(rows.size().index, cells, matrix)


def build_differences[Label](
    index_name: str,
    mask_pairs: Mapping[Label, tuple[np.ndarray, np.ndarray]],
    participant_indices: np.ndarray,
) -> Contrast:
    """Return the mean in the first mask of each pair minus the mean in the second.

    The difference is computed for each participant who has trials in both masks, and then averaged.
    """
    trial_count = len(participant_indices)
    labels = []
    cells = []
    weights = []
    for label, (first_mask, second_mask) in mask_pairs.items():
        has_first = np.bincount(participant_indices, first_mask) > 0
        has_second = np.bincount(participant_indices, second_mask) > 0
        has_both = has_first & has_second
        participant_count = int(has_both.sum())
        if participant_count == 0:
            continue
        trial_indices = np.flatnonzero((first_mask | second_mask) & has_both[participant_indices])
        # The participants' cells of the first mask come before those of the second.
        participant_ranks = np.cumsum(has_both) - 1
        offsets = np.where(second_mask[trial_indices], participant_count, 0)
        cell_indices = participant_ranks[participant_indices[trial_indices]] + offsets
        labels.append(label)
        cells.append(_build_indicator(cell_indices, trial_indices, (2 * participant_count, trial_count)))
        weights.append(np.repeat([[1, -1]], participant_count, axis=1) / participant_count)
    return _stack_rows(pd.Index(labels, name=index_name), cells, weights, trial_count)


def _stack_rows(
    labels: pd.Index, cells: list[sparse.csr_array], weights: Sequence[ArrayLike], trial_count: int
) -> Contrast:
    """Combine rows that each have their own cells."""
    if labels.empty:
        return Contrast(labels, sparse.csr_array((0, trial_count)), sparse.csr_array((0, 0)))
    blocks = sparse.block_diag([sparse.csr_array(row) for row in weights], format="csr")
    return Contrast(labels, sparse.vstack(cells, format="csr"), blocks)


def _build_cells(mask: np.ndarray, factors: Factors) -> tuple[pd.Index, sparse.csr_array]:
    """Return the combinations of levels that occur, and the (cells, trials) indicator of their trials."""
    levels = pd.DataFrame(factors)[mask].dropna()
    groups = levels.groupby(list(factors), observed=True)
    cell_indices = groups.ngroup().to_numpy(dtype=int)
    shape = (groups.ngroups, len(mask))
    return groups.size().index, _build_indicator(cell_indices, levels.index.to_numpy(), shape)


def _build_indicator(
    cell_indices: np.ndarray, trial_indices: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    coordinates = (cell_indices.astype(np.int32), trial_indices.astype(np.int32))
    return sparse.csr_array((np.ones(len(cell_indices), bool), coordinates), shape)
