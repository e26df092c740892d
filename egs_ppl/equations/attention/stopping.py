"""The stopping rule of Guided Search: items are inspected down to a priority of a + b log(set size).

That gives target-absent RTs and misses. The scale of saliency differs between tasks and participants, so a
and b are parameterised by the misses that they cause, which is where a staircase on misses would converge.
"""

from collections.abc import Callable, Mapping

import jax.numpy as jnp
from jax.scipy.special import ndtri
from jaxtyping import Array, Float

from egs_ppl.core.displays import Numeric
from egs_ppl.core.parameter import PROBABILITY, REAL, Parameter

type ByTrial = Float[Numeric, "*trials"]

STOPPING_PARAMETERS = {
    "miss_rate": Parameter(
        "share of targets below the threshold, at the typical set size",
        "",
        PROBABILITY,
        0.02,
        "Beta(3, 60)",
        "LogNormal(-0.5, 0.4)",
    ),
    "miss_slope": Parameter(
        "its rise with log set size", "probits", REAL, 0.3, "Normal(0.2, 0.4)", "LogNormal(-1.9, 0.5)"
    ),
}


def fit_threshold_line(
    mean: ByTrial, variance: ByTrial, set_size: ByTrial, average_fn: Callable[[ByTrial], Numeric]
) -> dict[str, Numeric]:
    """Regress the target's priority on log set size, for each participant.

    Args:
        mean: Of the target's priority on each trial.
        variance: Likewise.
        set_size: Of each trial.
        average_fn: Returns each participant's mean over their target-present trials.

    Returns:
        The `line` of `compute_threshold`.
    """
    log_size = _compute_log_size(set_size)
    mean_log_size = average_fn(log_size)
    centre = average_fn(mean)
    covariance = average_fn(log_size * mean) - mean_log_size * centre
    slope = covariance / (average_fn(log_size**2) - mean_log_size**2 + 1e-3)
    residual_variance = average_fn(mean**2 + variance) - centre**2 - slope * covariance
    sd = jnp.sqrt(jnp.maximum(residual_variance, 1e-12))
    return {"line_log_size": mean_log_size, "line_centre": centre, "line_slope": slope, "line_sd": sd}


def compute_threshold(
    line: Mapping[str, Numeric],
    set_size: ByTrial,
    miss_quantile: ByTrial | float,
    miss_slope: ByTrial | float,
) -> Array:
    """threshold = line + sd (miss_quantile + miss_slope log(set size / typical set size))"""
    log_size = _compute_log_size(set_size) - line["line_log_size"]
    typical_priority = line["line_centre"] + line["line_slope"] * log_size
    return typical_priority + line["line_sd"] * (miss_quantile + miss_slope * log_size)


def compute_miss_quantile(miss_rate: Array) -> Array:
    """Return the standard Gaussian quantile of `miss_rate`."""
    return ndtri(jnp.clip(miss_rate, 1e-7, 1 - 1e-7))


def _compute_log_size(set_size: ByTrial) -> Array:
    return jnp.log(jnp.maximum(set_size, 1))
