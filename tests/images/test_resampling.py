import numpy as np
from scipy.ndimage import gaussian_filter

from egs_ppl.images.resampling import pool_gaussian


def test_pool_gaussian_matches_filter_normalized_at_borders():
    values = np.random.default_rng(0).random((30, 40, 2), np.float32)
    weighted_sums = gaussian_filter(values, (2, 2, 0), mode="constant")
    weight_sums = gaussian_filter(np.ones_like(values), (2, 2, 0), mode="constant")
    np.testing.assert_allclose(pool_gaussian(values, (30, 40), 2), weighted_sums / weight_sums, atol=1e-4)
