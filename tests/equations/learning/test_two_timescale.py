import numpy as np
import pytest
from numpy.testing import assert_allclose

import egs_ppl as egs
from tests.exact_references import sample_stream

pytestmark = pytest.mark.usefixtures("unoptimized")
ACTIVITY_SUMS, ITEM_COUNTS, _ = sample_stream(0, 60, 0.2, channels=3, evidence=50)


def compute_rates(learner="two-timescale", change_probability=0.5, **parameters):
    return egs.learn(ACTIVITY_SUMS, ITEM_COUNTS, 6, 3, change_probability, learner, **parameters).rates


def test_learn_weights_an_earlier_trial_by_a_sum_of_two_exponentials():
    lag = np.arange(60)[:, None] - np.arange(60)
    kernel = np.where(lag > 0, 0.7 * 0.5**lag + 0.3 * 0.9**lag, 0)
    alpha = np.array([[3], [6]]) + np.tensordot(kernel, ACTIVITY_SUMS, 1)
    strength = 9 + kernel @ ITEM_COUNTS
    assert_allclose(compute_rates(slow_ratio=0.2, slow_weight=0.3), alpha / strength[..., None], rtol=1e-12)


@pytest.mark.parametrize(("slow_weight", "change_probability"), [(0, 0.5), (1, 0.1)])
def test_learn_with_one_trace_equals_the_decaying_learner(slow_weight, change_probability):
    actual = compute_rates(slow_ratio=0.2, slow_weight=slow_weight)
    assert_allclose(actual, compute_rates("decaying", change_probability), rtol=1e-12)


def test_learn_invalid_slow_weight_raises():
    with pytest.raises(egs.InputError, match="slow_weight must lie between 0 and 1"):
        compute_rates(slow_weight=2)


def test_simulate_applies_slow_weight():
    def simulate_steps(**options):
        return egs.simulate("priming-of-popout", trials=200, change_probability=0.5, **options)["steps"]

    expected = simulate_steps()
    assert simulate_steps(learner="two-timescale", slow_ratio=0.2, slow_weight=0).equals(expected)
    assert not simulate_steps(learner="two-timescale", slow_ratio=0.2, slow_weight=1).equals(expected)
