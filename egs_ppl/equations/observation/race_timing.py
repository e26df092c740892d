"""The times of the race model: a parallel stage, and then one step for each item identified.

    mean RT = mu0 + mu2 L + mu1 steps + lone_cost [set size 1] + absent_slope log(set size / 8) ["absent"]

L = log sum_x exp(p_x - p_target) counts only if there is a target and the answer is not "absent". The
parallel stage has an SD equal to its mean, and widens the residual without changing its shape.
"""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from egs_ppl.core.displays import Trials
from egs_ppl.core.items import DisplayDesign
from egs_ppl.core.parameter import NARROW, POSITIVE, REAL, Parameter, Parameters
from egs_ppl.core.structure import ModelStructure
from egs_ppl.equations.attention.priority import compute_log_set_size
from egs_ppl.equations.observation.history import TimeAdjustment
from egs_ppl.equations.observation.timing import Timing

MIN_STEP_VARIATION = 0.7
"""An item's time has the variance inspection_sd^2 + (0.7 mu1)^2. With a much smaller one, each number of
steps makes its own peak in the RT density, and the posterior of mu1 has several modes."""

_PARALLEL_TIME = Parameter(
    "time for each log unit of competition", "ms", POSITIVE, 80, "LogNormal(4.4, 1)", NARROW
)
_LONE_PARAMETERS = {
    "lone_cost": Parameter("added to mu0 by a display of one item", "ms", REAL, 0, "Normal(0, 50)", "30"),
    "lone_scatter": Parameter(
        "added to the log of its residual_tail", "log units", REAL, 0, "Normal(0, 0.5)", "0.3"
    ),
}
_ABSENT_SCATTER = Parameter(
    'added to the residual\'s log SD by "absent"', "log units", REAL, 0, "Normal(0, 0.5)", "0.2"
)
_ABSENT_SLOPE = Parameter("rise of absent_cost with log set size", "ms", REAL, 0, "Normal(0, 50)", "20")


def get_race_timing_parameters(structure: ModelStructure, design: DisplayDesign) -> dict[str, Parameter]:
    """Return the parameters that the race model adds to those of `Timing`."""
    parameters = {"mu2": _PARALLEL_TIME}
    if design.has_lone_targets:
        parameters |= _LONE_PARAMETERS
    if structure.is_detection:
        parameters["absent_scatter"] = _ABSENT_SCATTER
        if design.set_size_varies:
            parameters["absent_slope"] = _ABSENT_SLOPE
    return parameters


def build_race_timing(
    parameters: Parameters,
    trials: Trials,
    adjustment: TimeAdjustment,
    parallel_steps: Float[Array, " trials"],
    is_yes: Bool[Array, " trials"],
) -> Timing:
    """Return the `Timing` of the serial stage, with everything else included in `mu0` and in the residual."""
    parallel_time = parameters["mu2"] * parallel_steps
    offset = adjustment.offset
    log_scatter: Array | float = 0.0
    if trials.structure.is_detection:
        parallel_time = jnp.where(is_yes, parallel_time, 0)
        offset = offset + jnp.where(
            is_yes, 0, parameters.get("absent_slope", 0.0) * compute_log_set_size(trials)
        )
        log_scatter = jnp.where(is_yes, 0, parameters["absent_scatter"])
    residual_variance = parameters["residual_sd"] ** 2 + parameters["residual_tail"] ** 2
    sd_factor = jnp.sqrt(1 + parallel_time**2 / (residual_variance + 1e-9)) * jnp.exp(log_scatter)
    tail_factor = sd_factor
    if "lone_cost" in parameters:
        is_lone = trials.set_size == 1
        offset = offset + jnp.where(is_lone, parameters["lone_cost"], 0)
        tail_factor = tail_factor * jnp.exp(jnp.where(is_lone, parameters["lone_scatter"], 0))
    timing = Timing.from_parameters(
        parameters, adjustment._replace(offset=offset + adjustment.search_scale * parallel_time)
    )
    return timing._replace(
        residual_sd=sd_factor * timing.residual_sd,
        residual_tail=tail_factor * timing.residual_tail,
        inspection_sd=jnp.sqrt(timing.inspection_sd**2 + (MIN_STEP_VARIATION * timing.mu1) ** 2),
    )
