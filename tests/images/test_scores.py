"""The scores against SciPy and direct simulation."""

import tracemalloc

import numpy as np
import pytest
from scipy.stats import mannwhitneyu, zscore

from egs_ppl.images.scores import (
    MAX_EXACT_AUC_SIZE,
    AucHistogram,
    compute_auc,
    compute_nss,
    compute_target_rank,
    find_fixated_pixels,
)


@pytest.mark.parametrize("decimals", [0, 6], ids=["ties", "no ties"])
def test_auc_matches_mann_whitney_statistic(decimals):
    generator = np.random.default_rng(0)
    labels = generator.integers(0, 3, (4, 30, 40))
    maps = (generator.normal(size=labels.shape) + labels - 1).round(decimals)
    positives = maps[labels == 1]
    negatives = maps[labels == 0]
    expected = mannwhitneyu(positives, negatives).statistic / (positives.size * negatives.size)
    assert compute_auc(positives, negatives) == pytest.approx(expected, abs=1e-12)

    histogram = AucHistogram()
    for saliency, map_labels in zip(maps, labels, strict=True):
        histogram.add_scores(saliency[map_labels == 1], saliency[map_labels == 0])
    assert histogram.compute_auc() == pytest.approx(expected, abs=2e-5)


def test_auc_without_positives_is_nan():
    histogram = AucHistogram()
    histogram.add_scores(np.empty(0), np.ones(3))
    assert np.isnan(histogram.compute_auc())
    assert np.isnan(compute_auc(np.empty(0), np.ones(3)))


def test_compute_auc_large_map_is_accurate_in_bounded_memory():
    negatives = np.linspace(-20, 20, 4 * MAX_EXACT_AUC_SIZE, dtype=np.float32)
    positives = np.linspace(0, 20, 1001, dtype=np.float32)
    tracemalloc.start()
    auc = compute_auc(positives, negatives)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert auc == pytest.approx(0.75, abs=2e-5)
    assert peak_bytes < 20 * negatives.size


def test_compute_target_rank_matches_simulated_search():
    generator = np.random.default_rng(0)
    for _ in range(10):
        saliency = generator.random((36, 64))
        top = generator.integers(34)
        left = generator.integers(62)
        is_target = np.zeros(saliency.shape, bool)
        is_target[top : top + 2, left : left + 3] = True
        rejected_cells = set()
        for flat_index in np.argsort(-saliency, axis=None):
            row, column = divmod(flat_index, 64)
            if is_target[row, column]:
                break
            rejected_cells.add((row // 3, column // 4))
        assert compute_target_rank(saliency, np.stack([~is_target, is_target])) == 1 + len(rejected_cells)


def test_compute_target_rank_counts_ties_as_half():
    is_target = np.zeros((36, 64), bool)
    is_target[4, 5] = True
    assert compute_target_rank(np.zeros((36, 64)), np.stack([~is_target, is_target])) == 1 + 192 / 2


def test_compute_nss_is_mean_z_score_of_fixations_inside_image():
    saliency = np.random.default_rng(0).random((5, 8))
    fixations = np.array([[7.9, 0.2], [2, 4], [2, 4], [8, 1], [1, 5], [-0.5, 1], [np.nan, 1]])
    fixated_pixels = find_fixated_pixels(fixations, saliency.shape)
    z_scores = zscore(saliency, axis=None)
    assert compute_nss(saliency, fixated_pixels) == pytest.approx((z_scores[0, 7] + 2 * z_scores[4, 2]) / 3)
    assert compute_nss(np.full((5, 8), 0.1), fixated_pixels) == 0
