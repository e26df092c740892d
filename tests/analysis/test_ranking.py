"""Differences between models have clustered errors, and the stacking weights are optimal."""

import numpy as np
import pandas as pd
from scipy import stats

from egs_ppl.analysis.comparison.ranking import (
    assign_clusters,
    compute_differences,
    compute_stacking_weights,
    rank_models,
)


def test_compute_differences_equal_models_have_a_five_percent_false_positive_rate():
    generator = np.random.default_rng(0)
    participants = np.repeat(np.arange(6), [80, 100, 100, 100, 120, 140])
    clustered_positives = []
    unclustered_positives = []
    for _ in range(300):
        difference = generator.normal(0, 0.3, 6)[participants] + generator.normal(0, 0.5, len(participants))
        table = compute_differences(pd.DataFrame({"a": difference, "b": 0.0}), pd.Series(participants))
        clustered_positives.append(table["behind"].any())
        unclustered_positives.append(abs(difference.sum()) > 2 * difference.std() * len(difference) ** 0.5)
    assert 0.02 < np.mean(clustered_positives) < 0.1
    assert np.mean(unclustered_positives) > 0.5


def test_rank_models_with_a_reference_equals_the_ranking_of_the_pair():
    scores = pd.DataFrame(np.random.default_rng(0).normal([2, 1, 0], size=(60, 3)), columns=["a", "b", "c"])
    participants = pd.Series(np.arange(60) // 10)
    columns = ["difference", "lower", "upper"]
    actual = rank_models(scores, participants, "b")[columns]
    pd.testing.assert_frame_equal(actual.drop("a"), rank_models(scores[["b", "c"]], participants)[columns])
    assert actual.loc["a", "lower"] > 0


def test_assign_clusters_one_participant_gets_twenty_segments():
    trials = pd.DataFrame({"participant": "a", "session": "1", "trial": range(40)})
    assert assign_clusters(trials).tolist() == np.repeat(np.arange(20), 2).tolist()


def test_compute_stacking_weights_large_table_recovers_the_generating_mixture():
    generator = np.random.default_rng(0)
    means = np.array([0.0, 2.0, 4.0])
    expected = [0.7, 0.3, 0.0]
    values = generator.normal(generator.choice(means, 200_000, p=expected))
    scores = pd.DataFrame(stats.norm.logpdf(values[:, None], means))
    scores.iloc[0, 0] = -np.inf
    np.testing.assert_allclose(compute_stacking_weights(scores), expected, atol=0.01)
