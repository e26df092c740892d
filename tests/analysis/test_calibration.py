"""The simultaneous band has its nominal coverage, and detects miscalibration."""

import numpy as np
import pytest

from egs_ppl.analysis.recovery.calibration import is_uniform


def test_is_uniform_accepts_95_percent_of_uniform_samples():
    samples = np.random.default_rng(1).integers(100, size=(2000, 200))
    assert np.mean([is_uniform(ranks, 1) for ranks in samples]) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("shape", [(0.6, 0.6), (1.8, 1.8), (1.5, 1)])
def test_is_uniform_rejects_overconfident_underconfident_and_biased_ranks(shape):
    ranks = (100 * np.random.default_rng(1).beta(*shape, 400)).astype(int)
    assert not is_uniform(ranks, 10)
