"""Shifts from the sampler's coordinates to the model's unbounded parameters.

The data determine a few combinations of parameters precisely and the rest only weakly, so the posterior lies
along narrow, curved ridges. The sampler moves those combinations instead: parameter = coordinate + shift.
Each shift depends only on values that it leaves unchanged, so its Jacobian is 1 and it affects only speed.
"""

from collections.abc import Collection

import jax.numpy as jnp
from jaxtyping import Array, Float

from egs_ppl.core.hierarchy import ParameterSource, Shifts
from egs_ppl.models.context import Context

MEAN_TIMES = ("mu0", "absent_cost")
"""Their coordinates are the mean RT with a target, and how much longer it is without one."""

_MIN_PARALLEL_STEPS = 0.01
_VARIANCE_SOURCES = ("residual_tail", "residual_sd", "inspection_sd", "mu1")


def sample_learner_parameters(context: Context, names: Collection[str]) -> dict[str, Array]:
    """Sample the size of priming in place of `prior_strength`.

    A trial changes the prior's gain by a fraction proportional to 1 / (strength b (1 - b^2)), for the bias b.
    """
    values = context.sample(["prior_bias"])
    bias = values["prior_bias"]
    shifts = {"prior_strength": -jnp.log(2 * bias * (1 - bias**2) / 0.75)}  # 0 at b = 1/2
    return values | context.sample([name for name in names if name != "prior_bias"], shifts)


def compute_advantage_shifts(context: Context, advantage: Float[Array, " *trials"]) -> Shifts:
    """Express each parameter that is in units of saliency relative to the target's RMS advantage."""
    mean_square = context.average_by_participant(advantage**2, context.trials.is_present)
    log_advantage = jnp.log(mean_square + 1e-3) / 2
    return {
        "priority_noise": log_advantage,
        "location_gain": log_advantage,
        "accumulator_gain": -log_advantage,
    }


def list_variance_sources(names: Collection[str]) -> tuple[str, ...]:
    """Return the parameters that add to the variance of RT, in a model with the parameters `names`."""
    return (*_VARIANCE_SOURCES, "mu2") if "mu2" in names else _VARIANCE_SOURCES


def sample_response_parameters(
    context: Context,
    names: Collection[str],
    mean_steps: Float[Array, " *trials"],
    parallel_steps: Float[Array, " *trials"] | None = None,
) -> dict[str, Array]:
    """Sample the mean of RT in place of `mu0`, and its SD in place of `residual_tail`.

    Args:
        context: Of the running model.
        names: The parameters to sample, which include `mu0` and `mu1`.
        mean_steps: Of the search on each trial. An approximation is sufficient.
        parallel_steps: What `mu2` multiplies, if the model has it. The mean of their product replaces `mu2`.
    """
    trials = context.trials
    is_present = trials.observed_mask & trials.is_present
    steps = context.average_by_participant(mean_steps, trials.observed_mask)
    shifts = _compute_variance_shifts(context.source, list_variance_sources(names), steps)
    if parallel_steps is not None:
        parallel_mean = context.average_by_participant(parallel_steps, is_present)
        shifts["mu2"] = shifts.get("mu2", 0) - jnp.log(parallel_mean + _MIN_PARALLEL_STEPS)
    values = context.sample([name for name in names if name not in MEAN_TIMES], shifts)

    if context.structure.is_detection:
        steps = context.average_by_participant(mean_steps, is_present)
    present_time = values["mu1"] * steps
    if parallel_steps is not None:
        present_time += values["mu2"] * parallel_mean
    shifts = {"mu0": -present_time}
    if context.structure.is_detection:
        absent_steps = context.average_by_participant(mean_steps, trials.observed_mask & ~trials.is_present)
        shifts["absent_cost"] = present_time - values["mu1"] * absent_steps
    return values | context.sample([name for name in names if name in MEAN_TIMES], shifts)


def _compute_variance_shifts(
    source: ParameterSource, names: tuple[str, ...], mean_steps: Float[Array, " participants"]
) -> dict[str, Array]:
    """Make the tail's coordinate the log SD of RT, while the other sources keep their ratios to the tail.

    The coordinate of `inspection_sd` also includes what a varying speed adds, since either can replace the
    other. The variance of the steps is taken as two thirds of that of a geometric distribution with their
    mean.
    """
    logs = source.get_log_coordinates(names)
    if logs is None:
        return {}
    extra_steps = jnp.maximum(mean_steps - 1, 0)
    variance_per_step = 2 / 3 * mean_steps
    ratios = {name: jnp.exp(2 * (logs[name] - logs["residual_tail"])) for name in names}
    total = (
        1
        + ratios["residual_sd"]
        + extra_steps * (ratios["inspection_sd"] + variance_per_step * ratios["mu1"])
    )
    total += ratios.get("mu2", 0)
    shifts = dict.fromkeys(names, -jnp.log(total) / 2)
    if speed_logs := source.get_log_coordinates(("speed_sd", "mu1")):
        speed_ratio = jnp.exp(2 * (speed_logs["speed_sd"] + logs["mu1"] - logs["inspection_sd"]))
        shifts["speed_sd"] = -jnp.log1p(speed_ratio * (extra_steps + variance_per_step)) / 2
        shifts["inspection_sd"] = shifts["inspection_sd"] + shifts["speed_sd"]
    return shifts
