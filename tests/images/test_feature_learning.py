import numpy as np

from egs_ppl.images.feature_learning import ROTATION_ESTIMATORS, fit_filter_bank


def test_fit_filter_bank_recovers_sparse_sources_only_with_ica():
    generator = np.random.default_rng(0)
    sources = generator.laplace(size=(4000, 4))
    patches = sources @ generator.normal(size=(4, 108))
    min_correlations = {}
    for method, estimate_rotation in ROTATION_ESTIMATORS.items():
        filter_bank = fit_filter_bank(patches, 6, estimate_rotation, seed=0)
        components = filter_bank(patches)
        np.testing.assert_allclose(np.cov(components.T), np.eye(4), atol=1e-3)
        correlations = np.corrcoef(sources.T, components.T)[:4, 4:]
        min_correlations[method] = np.abs(correlations).max(axis=1).min()
    assert min_correlations["ica"] > 0.99
    assert min_correlations["pca"] < 0.9
