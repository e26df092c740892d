"""`egs.fit` against stock NumPyro NUTS on `observer_model`, which shares none of the sampler's code."""

from functools import partial

import jax
import numpy as np
from arviz_stats.base import array_stats
from numpyro import handlers
from numpyro.distributions.transforms import biject_to
from numpyro.infer import NUTS, init_to_mean
from numpyro.infer.util import potential_energy

import egs_ppl as egs

FIXED = {"prior_strength": 20, "prior_bias": 0.45, "priority_noise": 0.4, "inspection_sd": 50, "lapse": 0.001}
FREE = {"change_probability": 0.35, "mu0": 450, "mu1": 60, "residual_sd": 45, "residual_tail": 90}
SHARED = ("change_probability", "residual_sd", "residual_tail")
WARMUP_COUNT = 300
DRAW_COUNT = 1200


def sample_nuts(data, priors):
    """Return the draws of one chain. `MCMC.run` would compile the gradient several more times."""
    model = (egs.observer_model, data, {"priors": priors})
    kernel = NUTS(potential_fn=partial(potential_energy, *model), dense_mass=True)

    def step(state, _):
        state = kernel.sample(state, (), {})
        return state, state.z

    @jax.jit
    def run(key):
        initialized = handlers.substitute(handlers.seed(egs.observer_model, key), substitute_fn=init_to_mean)
        sites = handlers.trace(initialized).get_trace(*data, priors=priors)
        position = {
            name: biject_to(site["fn"].support).inv(site["value"])
            for name, site in sites.items()
            if site["type"] == "sample" and not site["is_observed"]
        }
        state = kernel.init(key, WARMUP_COUNT, position)
        _, positions = jax.lax.scan(step, state, length=WARMUP_COUNT + DRAW_COUNT)
        return {name: biject_to(sites[name]["fn"].support)(draws) for name, draws in positions.items()}

    return {
        name: draws[None, WARMUP_COUNT:] for name, draws in jax.device_get(run(jax.random.key(0))).items()
    }


def test_fit_small_hierarchical_model_matches_stock_nuts(float64):
    trials = egs.simulate("priming-of-popout", participants=2, trials=40, **FIXED, **FREE)
    priors = FIXED | {f"{name}_spread": 0 for name in (*FIXED, *SHARED)}
    fit = egs.fit(trials, priors=priors, history=(), draws=250, progress=False)
    reference = sample_nuts(egs.encode(trials, history=()), priors)

    assert fit.convergence.converged
    for name in (*FREE, "mu0_spread", "mu1_spread"):
        samples = (fit.posterior[name].to_numpy(), reference[name])
        assert array_stats.ess(reference[name]) > 100, name
        for level in (0.1, 0.5, 0.9):
            difference = np.subtract(*(np.quantile(draws, level) for draws in samples))
            error = np.hypot(*(array_stats.mcse(draws, method="quantile", prob=level) for draws in samples))
            assert abs(difference) < 4 * error, (name, level)
