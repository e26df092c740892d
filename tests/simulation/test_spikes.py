import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from egs_ppl.simulation.spikes import sample_spike_proportions


@pytest.mark.parametrize("rate", [0.05, 0.3, 0.5, 0.51, 0.95])
def test_sample_spike_proportions_is_binomial(rate):
    uniform = ((np.arange(200_000) + 0.5) / 200_000).astype(np.float32)
    proportions = np.array(jax.jit(sample_spike_proportions)(np.full_like(uniform, rate), uniform))
    frequencies = np.bincount(np.rint(50 * proportions).astype(int), minlength=51) / len(uniform)
    assert_allclose(frequencies, stats.binom.pmf(range(51), 50, rate), atol=3e-5)
