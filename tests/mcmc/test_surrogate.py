"""The runner for a surrogate target. The exact density is a known tilt of the surrogate."""

import numpy as np
import pytest

from egs_ppl.mcmc.surrogate import SurrogateRunner
from tests.mcmc.targets import (
    INITIALIZATION,
    HierarchicalTarget,
    compile_function,
    create_gaussian,
    create_gaussian_data,
    sample_target,
)
from tests.mcmc.test_mode_mass import create_participant_mixture, create_split_positions


class FakeSurrogate:
    """It asks once for a refinement of each kind, and records the calls."""

    target = HierarchicalTarget()

    def __init__(self, data, compute_log_correction):
        self.data = data
        self.compute_log_correction = compute_log_correction
        self.acceptance_rates = []
        self.checked_draws = []

    def fit_to_draws(self, values):
        assert values["x"].ndim == 3

    def refine_surrogate(self, acceptance_rate):
        self.acceptance_rates.append(acceptance_rate)
        return len(self.acceptance_rates) == 1

    def refine_exact_density(self, values):
        self.checked_draws.append(values)
        return len(self.checked_draws) == 4


def test_surrogate_runner_follows_exact_density_and_discards_burn_in():
    """Under the surrogate, mean_x is Normal(0, 1). The factor exp(0.5 mean_x) shifts it by 0.5."""
    data = create_gaussian_data(100.0)._replace(prior=create_gaussian([0, 0, 0], [1, 1, 0.1]))
    surrogate = FakeSurrogate(data, lambda position: 0.5 * position.population[0])
    result = sample_target(
        SurrogateRunner(surrogate, INITIALIZATION, compile_function), draw_count=150, max_draw_count=150
    )
    draws = result.draws.values["mean_x"]
    assert (draws.mean(), draws.std()) == pytest.approx((0.5, 1), abs=0.15)
    assert len(surrogate.acceptance_rates) == 2
    _, _, burn_in, inaccurate, first_kept, *_ = surrogate.checked_draws
    assert not np.isin(burn_in["mean_x"][:, 0], draws).any()
    assert not np.isin(inaccurate["mean_x"][:, 0], draws).any()
    np.testing.assert_array_equal(first_kept["mean_x"], draws[:, :100])


def test_surrogate_runner_corrects_mode_jumps():
    """The correction triples the odds of the first participant's second mode."""
    data = create_participant_mixture([0.5, 1e-9, 1e-9, 1e-9], [0.1, 0.02])
    surrogate = FakeSurrogate(data, lambda position: np.log(3) * (position.participant[0, 0] > 0.6))
    runner = SurrogateRunner(surrogate, INITIALIZATION, compile_function)
    result = sample_target(runner, draw_count=100, max_draw_count=100, positions=create_split_positions())
    assert (result.draws.values["x"][..., 0] > 0.6).mean() == pytest.approx(0.75, abs=0.06)
