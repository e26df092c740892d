"""How far lambda is biased when RTs come from one learner and are fitted with the other.

Fits to simulated experiments would mix that bias with chance. So this finds where a fit would end up given
endless RTs for each display: at the parameters that minimise the KL divergence from the true RT densities.
"""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Float
from scipy.optimize import least_squares
from scipy.special import kl_div

import egs_ppl as egs
from egs_ppl.core.displays import Displays
from egs_ppl.core.priors import DEFAULTS, compute_prior_counts
from egs_ppl.core.structure import OF_LARGE_DISPLAYS
from egs_ppl.equations.observation.response_time import ResponseTime, Timing
from egs_ppl.execution.compilation import compile_function

TRUE_LAMBDAS = (0.05, 0.15, 0.3, 0.45, 0.6)
OBSERVERS = {"decaying": egs.Observer(), "exact": egs.Observer("exact", components=128)}
SPECS = egs.Observer().parameters()
FREE = ("change_probability", "prior_strength", "prior_bias", "priority_noise", "mu0", "mu1")

_RTS = np.arange(250, 1600, 25.0)


def lambda_bias(seed: int) -> pd.DataFrame:
    """Each learner is also fitted to its own RTs, from a wrong start, as the control."""
    rows = []
    with jax.enable_x64(True):
        displays, _ = egs.encode(egs.simulate("priming-of-popout", seed=seed), history=())
        for change, source, fitted in itertools.product(TRUE_LAMBDAS, OBSERVERS, OBSERVERS):
            truth = np.array([SPECS.get_link(name).inv(float(SPECS[name].default)) for name in FREE])
            truth[0] = SPECS.get_link(FREE[0]).inv(change)
            masses = np.array(compile_function(_masses)(OBSERVERS[source], displays, truth))
            best = _closest(OBSERVERS[fitted], displays, masses, start=truth + 0.3)
            row = {"true_lambda": change, "simulated_by": source, "fitted_by": fitted}
            found = {
                name: float(SPECS.get_link(name)(value)) for name, value in zip(FREE, best.x, strict=True)
            }
            rows.append(row | found | {"nats_lost": best.cost, "converged": best.success})
    return pd.DataFrame(rows)


def _closest(observer: egs.Observer, displays: Displays, masses: np.ndarray, start: np.ndarray) -> Any:
    def deviances(point: np.ndarray) -> np.ndarray:
        """Half their sum of squares is the KL divergence."""
        fitted = np.array(compile_function(_masses)(observer, displays, point))
        return (np.sign(masses - fitted) * np.sqrt(2 * np.abs(kl_div(masses, fitted)))).ravel()

    def slopes(point: np.ndarray) -> np.ndarray:
        # Steps wide enough to pass over the tiny jumps where the exact learner's merges change.
        here = deviances(point)
        return np.column_stack(
            [(deviances(point + step) - here) / 1e-3 for step in 1e-3 * np.eye(len(point))]
        )

    scale = [25 if name == "mu0" else 1 for name in FREE]
    return least_squares(deviances, start, slopes, x_scale=scale, ftol=1e-3, gtol=1e-5, max_nfev=60)


def _masses(
    observer: egs.Observer, displays: Displays, point: Float[Array, " free"]
) -> Float[Array, "rts trials"]:
    values = {name: jnp.asarray(value, float) for name, value in (DEFAULTS | OF_LARGE_DISPLAYS).items()}
    values |= {name: SPECS.get_link(name)(value) for name, value in zip(FREE, point, strict=True)}
    search = observer.search(displays, values | compute_prior_counts(values))
    rt = ResponseTime(search, search.found, Timing(*(values[x] for x in Timing._fields)), displays.rt_range)
    return jax.nn.softmax(jax.vmap(lambda time: rt.log_prob(jnp.full_like(search.mean, time)))(_RTS), axis=0)
