import jax
import numpy as np
from numpy.testing import assert_allclose
from scipy import stats

from egs_ppl.equations.learning import mixture
from tests.compilation import jit_unoptimized
from tests.exact_references import sample_stream


def test_predict_change_without_reweighting_has_the_mean_counts_of_the_decaying_learner(float64):
    activity_sums, item_counts, _ = sample_stream(4, 12, 0.3, evidence=50)
    spike_counts = activity_sums.reshape(12, 1, 4)
    failure_counts = (item_counts[..., None] - activity_sums).reshape(12, 1, 4)
    prior = np.array([[[3.0, 3, 6, 6]], [[6, 6, 3, 3]]])
    state = jit_unoptimized(mixture.initialize_mixture, static_argnums=2)(*prior, 16)

    @jit_unoptimized
    def advance(state, spikes, failures):
        posterior, _ = mixture.condition_on_counts(state, spikes, failures)
        return mixture.predict_change(posterior._replace(weights=state.weights), *prior, 0.3).newer

    expected = prior
    for counts in zip(spike_counts, failure_counts, strict=True):
        weights, alpha, beta = jax.device_get(state)
        assert_allclose((weights * [alpha, beta]).sum(-1), expected, rtol=1e-12)
        state = advance(state, *counts)
        expected = 0.3 * prior + 0.7 * (expected + counts)


def test_merge_pair_preserves_the_mean_and_the_variance(float64):
    components = np.array([[0.2, 0.5, 0.3], [6, 20, 3], [3, 4, 30]])
    newer = mixture.Mixture(*components[:, None, None, :-1])
    older = mixture.Mixture(*components[:, None, None, 1:])

    @jit_unoptimized
    def compute_merged_moments(pairs):
        merged = mixture.merge_pair(pairs, np.array([1]))
        return mixture.compute_mean(merged), mixture.compute_variance(merged)

    mean, variance = compute_merged_moments(mixture.AdjacentPairs(newer, older))
    weights, alpha, beta = components
    means, variances = stats.beta.stats(alpha, beta)
    assert_allclose(mean, weights @ means)
    assert_allclose(variance, weights @ (variances + (means - weights @ means) ** 2))
