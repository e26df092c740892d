import numpy as np
from scipy import stats

from egs_ppl.equations.attention.stopping import compute_miss_quantile, compute_threshold, fit_threshold_line
from tests.models.helpers import jit_unoptimized


def test_compute_threshold_gives_the_probit_line_of_misses_although_priority_grows(float64):
    set_sizes = np.array([3.0, 6, 12, 24])
    log_sizes = np.log(set_sizes)
    mean = 1 + 0.8 * log_sizes

    @jit_unoptimized
    def compute_thresholds():
        line = fit_threshold_line(mean, np.full(4, 0.25), set_sizes, lambda x: x.mean())
        return compute_threshold(line, set_sizes, compute_miss_quantile(0.05), 0.3)

    expected = stats.norm.cdf(stats.norm.ppf(0.05) + 0.3 * (log_sizes - log_sizes.mean()))
    np.testing.assert_allclose(stats.norm.cdf(compute_thresholds(), mean, 0.5), expected, rtol=0.01)
