"""Score a saliency map against labelled targets or recorded fixations."""

import numpy as np
from jaxtyping import Float, Int
from sklearn.metrics import roc_auc_score

from egs_ppl.images.photographs import Shape
from egs_ppl.images.resampling import ClassRegions, ScalarMap

Scores = Float[np.ndarray, "..."]
PixelIndices = Int[np.ndarray, "2 _fixations"]
"""Row indices, then column indices."""

RANK_GRID_SHAPE = (12, 16)
"""The rows and columns of the cells that `compute_target_rank` counts."""

MAX_EXACT_AUC_SIZE = 1_000_000
"""More scores are binned first, because `roc_auc_score` allocates about 75 bytes for each."""

_BIN_INDEX_BITS = 20
_BIN_COUNT = 2**_BIN_INDEX_BITS


class AucHistogram:
    """Accumulates the AUC of many maps in constant memory. Scores within 0.05% may count as tied."""

    def __init__(self) -> None:
        self._counts = np.zeros((2, _BIN_COUNT), np.int64)

    def add_scores(self, positives: Scores, negatives: Scores) -> None:
        """Count the scores of the positive and the negative class, each of any shape."""
        np.add.at(self._counts[0], _compute_bin_indices(negatives), 1)
        np.add.at(self._counts[1], _compute_bin_indices(positives), 1)

    def compute_auc(self) -> float:
        """Return the AUC of all scores so far, or NaN if either class has none."""
        if not self._counts.any(axis=1).all():
            return np.nan
        classes, bin_indices = np.nonzero(self._counts)
        return float(roc_auc_score(classes, bin_indices, sample_weight=self._counts[classes, bin_indices]))


def compute_auc(positives: Scores, negatives: Scores) -> float:
    """Compute the area under the ROC curve: P(positive > negative) + P(positive = negative) / 2.

    Args:
        positives, negatives: The scores of the two classes, each of any shape.

    Returns:
        The AUC, or NaN if either class is empty. It is exact for up to `MAX_EXACT_AUC_SIZE` scores.
    """
    if not (positives.size and negatives.size):
        return np.nan
    if positives.size + negatives.size > MAX_EXACT_AUC_SIZE:
        histogram = AucHistogram()
        histogram.add_scores(positives, negatives)
        return histogram.compute_auc()
    is_positive = np.repeat([True, False], [positives.size, negatives.size])
    return float(roc_auc_score(is_positive, np.concatenate([positives, negatives], axis=None)))


def compute_target_rank(saliency: ScalarMap, regions: ClassRegions) -> float:
    """Compute 1 + the number of cells in which a distractor exceeds the target's maximum saliency.

    This is the number of fixations in a search that rejects one cell with each. A tie counts half.

    Args:
        saliency: (height, width).
        regions: (2, height, width).

    Returns:
        The rank among the cells of `RANK_GRID_SHAPE`, or NaN if there is no target.
    """
    distractor_region, target_region = regions
    if not target_region.any():
        return np.nan
    target_maximum = saliency[target_region].max()
    cell_maxima = np.where(distractor_region, saliency, -np.inf)
    for axis, cell_count in enumerate(RANK_GRID_SHAPE):
        cell_starts = np.unique(np.arange(cell_count) * saliency.shape[axis] // cell_count)
        cell_maxima = np.maximum.reduceat(cell_maxima, cell_starts, axis)
    higher_count = np.count_nonzero(cell_maxima > target_maximum)
    tie_count = np.count_nonzero(cell_maxima == target_maximum)
    return float(1 + higher_count + tie_count / 2)


def compute_nss(saliency: ScalarMap, fixated_pixels: PixelIndices) -> float:
    """Compute the normalised scanpath saliency: the map's mean z-score at the fixated pixels.

    Args:
        saliency: (height, width).
        fixated_pixels: (2, fixations), from `find_fixated_pixels`.

    Returns:
        The NSS. It is 0 for a constant map, and NaN without fixations.
    """
    if not fixated_pixels.size:
        return np.nan
    if saliency.min() == saliency.max():
        return 0.0
    fixated_mean = saliency[*fixated_pixels].mean(dtype=float)
    return float((fixated_mean - saliency.mean(dtype=float)) / saliency.std(dtype=float))


def find_fixated_pixels(fixations: Float[np.ndarray, "fixations 2"], shape: Shape) -> PixelIndices:
    """Convert (x, y) coordinates to pixel indices, and drop those that are NaN or outside `shape`."""
    coordinates = fixations[:, ::-1]
    is_inside = ((coordinates >= 0) & (coordinates < shape)).all(axis=1)
    return coordinates[is_inside].T.astype(int)


def _compute_bin_indices(scores: Scores) -> Int[np.ndarray, "..."]:
    """Return the leading bits of each score as a float32, recoded to increase with the score."""
    values = scores.astype(np.float32)
    values += 0  # Converts -0.0 to 0.0.
    bits = values.view(np.int32)
    # The magnitude bits of negative floats are in reverse order.
    np.bitwise_xor(bits, 0x7FFFFFFF, out=bits, where=bits < 0)
    bits >>= 32 - _BIN_INDEX_BITS
    bits += _BIN_COUNT // 2
    return bits
