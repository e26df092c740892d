"""The vectorized percentiles of the predictive checks."""

import numpy as np

from egs_ppl.analysis.checks import compute_row_percentiles


def test_compute_row_percentiles_equals_nanpercentile():
    generator = np.random.default_rng(0)
    rt = np.where(generator.random((5, 40)) < 0.3, np.nan, generator.lognormal(6, 0.3, (5, 40)))
    percentiles = (5, 50, 99)
    np.testing.assert_allclose(
        compute_row_percentiles(rt, percentiles), np.nanpercentile(rt, percentiles, axis=1)
    )
