import numpy as np
import numpyro.distributions as dist
import pytest

import egs_ppl as egs
from egs_ppl.core.priors import resolve_priors
from egs_ppl.core.structure import ModelStructure
from inference.prior_prediction import sample_prior_effects

pytestmark = pytest.mark.usefixtures("unoptimized")
SPECS = egs.Observer().get_parameter_specs(ModelStructure())


def test_resolve_priors_fixed_phi_and_theta_have_no_spread():
    priors = resolve_priors(SPECS, {"phi": 30, "theta": "10"})
    assert (priors["prior_strength"], priors["prior_bias"], priors["prior_strength_spread"]) == (40, 0.5, 0)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"phi": 10, "theta": 25}, "below phi"),
        ({"phi": "Gamma(2, 1)"}, "fitted through prior_strength"),
        ({"change_probability": -0.1}, "must lie between 0 and 1, not -0.1"),
        ({"change_probability": dist.Normal(0.5, 0.1)}, r"Normal\(0.5, 0.1\) extends beyond"),
        ({"mu1": "Normal(50, -1)"}, "neither a number nor a valid one"),
        ({"mu1": "Gamma(1)"}, r"Gamma\(concentration, rate\)"),
        ({"mu1": "print('hello')"}, "neither a number"),
        ({"mu2": 1}, "Unknown prior 'mu2'"),
        ({"residual_sd": 0}, "above 0"),
        ({"prior_bias": 0}, "below phi"),
        ({"lapse": 0, "lapse_spread": 1}, "lapse_spread must be 0"),
    ],
)
def test_resolve_priors_invalid_prior_raises(given, message):
    with pytest.raises(egs.InputError, match=message):
        resolve_priors(SPECS, given)


def test_default_priors_cover_human_effects_and_exclude_implausible_ones():
    low, high = sample_prior_effects(draws=300, trials=200, seed=0).quantile([0.025, 0.975]).to_numpy()
    # Mean, SD and priming in Gökce and colleagues (2014), and the slope in Wolfe and colleagues (2010).
    observed = np.array([600, 140, 48.5, 9.2])
    assert (low < observed).all()
    assert (high > observed).all()
    assert (low > [150, 20, -5, 0]).all()
    assert (high < [1500, 1500, 500, 150]).all()
