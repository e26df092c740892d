"""From the steps of a search to a time: RT = mu0 + mu1 steps + an ex-Gaussian residual."""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jaxtyping import Array

from egs_ppl.core.parameter import NARROW, POSITIVE, REAL, WIDE, Parameter, Parameters
from egs_ppl.equations.observation.ex_gaussian import ExGaussian
from egs_ppl.equations.observation.history import TimeAdjustment

# Apart from mu0 and mu1, the defaults are rounded from the fit to Gökce and colleagues' (2014) data.
TIMING_PARAMETERS = {
    "mu1": Parameter("time for each item inspected", "ms", POSITIVE, 25, "LogNormal(3.7, 0.8)", NARROW),
    "mu0": Parameter("time outside the search", "ms", REAL, 400, "Normal(400, 200)", "LogNormal(4, 0.6)"),
    "residual_sd": Parameter(
        "SD of the residual's Gaussian part", "ms", POSITIVE, 48, "LogNormal(3.9, 0.6)", NARROW
    ),
    "residual_tail": Parameter(
        "mean of its exponential part", "ms", POSITIVE, 100, "LogNormal(4.6, 0.7)", WIDE
    ),
    "inspection_sd": Parameter(
        "SD added by each further item", "ms", POSITIVE, 60, "LogNormal(3.9, 0.5)", NARROW
    ),
    "speed_sd": Parameter(
        "SD of the time for an item, between trials, over its mean",
        "",
        POSITIVE,
        0.2,
        "LogNormal(-1.4, 0.5)",
        WIDE,
    ),
}


class Timing(NamedTuple):
    """`TIMING_PARAMETERS` with the history terms applied. Each is a scalar or has one value a trial."""

    mu0: Array
    mu1: Array
    residual_sd: Array | float
    residual_tail: Array
    inspection_sd: Array
    speed_sd: Array | float

    @classmethod
    def from_parameters(cls, parameters: Parameters, adjustment: TimeAdjustment) -> Self:
        """`residual_sd` and `speed_sd` are 0 in a model that lacks them."""
        offset, scale, search_scale = adjustment
        return cls(
            mu0=scale * (parameters["mu0"] + offset),
            mu1=scale * search_scale * parameters["mu1"],
            residual_sd=scale * parameters.get("residual_sd", 0.0),
            residual_tail=scale * parameters["residual_tail"],
            inspection_sd=scale * search_scale * parameters["inspection_sd"],
            speed_sd=parameters.get("speed_sd", 0.0),
        )


def build_rt_distribution(timing: Timing, steps: Array, step_variance: Array | float = 0.0) -> ExGaussian:
    """Return the distribution of RT given the steps. Its mean is mu0 + mu1 steps.

    The k steps after the first add k inspection_sd^2 to the residual's variance, which keeps its shape. They
    also add (k mu1 speed_sd)^2, half to each part. `step_variance` widens the Gaussian part.
    """
    sd = timing.residual_sd + 1e-9  # If there is no residual, the added variance is Gaussian.
    extra_steps = jnp.maximum(steps - 1, 0)
    growth = 1 + extra_steps * (timing.inspection_sd**2 / (sd**2 + timing.residual_tail**2))
    speed_variance = (extra_steps * (timing.mu1 * timing.speed_sd)) ** 2 / 2
    tail = jnp.sqrt(growth * timing.residual_tail**2 + speed_variance)
    total_sd = jnp.sqrt(growth * sd**2 + speed_variance + timing.mu1**2 * step_variance)
    return ExGaussian(timing.mu0 + timing.mu1 * steps - tail, total_sd, tail)
