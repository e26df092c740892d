import numpy as np

from egs_ppl.core.displays import History
from egs_ppl.equations.observation.history import compute_time_adjustment
from egs_ppl.equations.observation.timing import Timing, build_rt_distribution
from tests.models.helpers import jit_unoptimized

TIMING = {
    "mu0": 400,
    "mu1": 40,
    "residual_sd": 50,
    "residual_tail": 100,
    "inspection_sd": 60,
    "speed_sd": 0.2,
}


def test_practice_scales_the_whole_distribution():
    @jit_unoptimized
    def compute_cdf(practice, rt):
        adjustment = compute_time_adjustment(History(log2_trial_count=2.0), {"practice": practice})
        return build_rt_distribution(Timing.from_parameters(TIMING, adjustment), 5.0).compute_cdf(rt)

    rt = np.linspace(400, 1500, 12)
    np.testing.assert_allclose(compute_cdf(0.1, rt * np.exp(-0.2)), compute_cdf(0.0, rt), atol=1e-5)
