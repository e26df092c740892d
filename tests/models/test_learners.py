"""A learner that a user registers affects only the models that use it."""

import jax.numpy as jnp
import numpy as np
import pytest
from numpyro.distributions import constraints

import egs_ppl as egs
from egs_ppl.core.structure import ModelStructure
from egs_ppl.fitting.config import FitConfig
from egs_ppl.models.learners import LEARNERS
from egs_ppl.models.rivals import RIVALS
from tests.models.helpers import build_trials, jit_unoptimized, trace_model

ONE_TRIAL = [[[0.6], [0.9]]], [[3, 1]]
"""The `activity_sums` and `item_counts` of `egs.learn`."""


class ConstantRates(egs.Learner):
    """Not a dataclass, so that instances with different settings have equal fields."""

    def __init__(self, target_rate=0.7):
        self.target_rate = target_rate

    def start(self, trial, parameters):
        return jnp.zeros_like(trial.activity_sums) + jnp.array([[0.3], [self.target_rate]])

    def rates(self, state, parameters):
        return state

    def update(self, state, trial, parameters):
        return state


def create_learner(**specs):
    return type("Custom", (ConstantRates,), {"parameters": egs.Learner.parameters | specs})()


def create_spec(domain, default, prior):
    return egs.Parameter("custom", "custom unit", domain, default, prior, "0.3")


def simulate_popout(learner):
    return egs.simulate("priming-of-popout", trials=100, learner=learner)


@pytest.fixture(autouse=True)
def restore_registry():
    original = dict(LEARNERS)
    yield
    LEARNERS.clear()
    LEARNERS.update(original)


def test_add_learner_with_a_used_name_runs_the_new_learner():
    def run_learner():
        rates = egs.learn(*ONE_TRIAL, learner="custom").rates
        return simulate_popout("custom")["steps"].mean(), rates[0, 1, 0]

    egs.add_learner("custom", ConstantRates(0.7))
    guided_steps, first_rate = run_learner()
    egs.add_learner("custom", ConstantRates(0.3))
    unguided_steps, second_rate = run_learner()
    assert (first_rate, second_rate) == pytest.approx((0.7, 0.3))
    # With equal rates the target's rank among 4 items is uniform.
    assert unguided_steps == pytest.approx(2.5, abs=0.35)
    assert guided_steps < 2


def test_add_learner_leaves_earlier_observers_unchanged():
    egs.add_learner("custom", ConstantRates(0.7))
    earlier = egs.Observer("custom")
    egs.add_learner("custom", ConstantRates(0.3))
    assert earlier.get_learner().target_rate == 0.7
    assert earlier != egs.Observer("custom")
    assert egs.Observer("custom") == egs.Observer("custom")


def test_add_learner_leaves_the_specifications_of_other_models_unchanged():
    def get_specs():
        models = egs.Observer(), RIVALS["competitive-guided-search"]
        return [dict(model.get_parameter_specs(ModelStructure())) for model in models]

    original_specs = get_specs()
    rare = create_spec(constraints.unit_interval, 0.01, "Beta(1, 99)")
    signed = create_spec(constraints.real, -1, "Normal(0, 1)")
    egs.add_learner("custom", create_learner(change_probability=rare, target_weight=signed))
    assert get_specs() == original_specs

    for learner, default, prior in [("decaying", 0.3, "Beta(2, 3)"), ("custom", 0.01, "Beta(1, 99)")]:
        trials = simulate_popout(learner)
        assert trials.attrs["parameters"]["change_probability"] == [default]
        assert str(FitConfig(egs.Observer(learner)).build_setup(trials).priors["change_probability"]) == prior


def test_add_learner_with_a_shared_parameter_name_keeps_each_domain():
    egs.add_learner("signed", create_learner(weight=create_spec(constraints.real, -1, "Normal(0, 1)")))
    egs.add_learner("positive", create_learner(weight=create_spec(constraints.positive, 1, "Gamma(2, 1)")))
    displays, rt = egs.encode(build_trials("priming-of-popout", 20).assign(participant=np.repeat([1, 2], 10)))

    def compute_weights(learner):
        trace = trace_model({"weight_unbounded": np.array([-2.0, 0.0])}, displays, rt, egs.Observer(learner))
        return trace["weight_participant"]["value"]

    for learner, expected in {"signed": [-2, 0], "positive": np.exp([-2, 0])}.items():
        weights = jit_unoptimized(compute_weights, static_argnums=0)(learner)
        np.testing.assert_allclose(weights, expected, rtol=1e-6)
    with pytest.raises(egs.InputError, match="weight must be at least 0"):
        egs.learn(*ONE_TRIAL, learner="positive", weight=-1)
    assert egs.learn(*ONE_TRIAL, learner="signed", weight=-1).rates.shape == (1, 2, 1)


def test_add_learner_with_a_parameter_of_another_component_raises():
    with pytest.raises(egs.InputError, match="mu0"):
        egs.add_learner("custom", create_learner(mu0=create_spec(constraints.real, 0, "Normal(0, 1)")))
