"""Robbins-Monro adaptation of the step size."""

from typing import NamedTuple

import jax.numpy as jnp
from jax.typing import ArrayLike

_GAIN = 0.4
_DECAY_EXPONENT = 0.6
_MIN_ERROR = -3.0
_MAX_STEP_SIZE = 1.0
"""In standard coordinates. The leapfrog integrator is unstable on a standard Gaussian from 2."""


class StepSizeState(NamedTuple):
    step_size: ArrayLike
    iteration: ArrayLike


def update_step_size(state: StepSizeState, acceptance_rate: ArrayLike, target: ArrayLike) -> StepSizeState:
    """Add gain * (acceptance_rate - target) / (1 - target) / (iteration + 2)^0.6 to the log step size.

    The acceptance rate saturates near 1, so the division by 1 - target gives a higher target a higher gain.
    """
    error = jnp.maximum(jnp.subtract(acceptance_rate, target) / jnp.subtract(1, target), _MIN_ERROR)
    iteration = jnp.asarray(state.iteration)
    step_size = state.step_size * jnp.exp(_GAIN * error / (iteration + 2) ** _DECAY_EXPONENT)
    return StepSizeState(jnp.minimum(step_size, _MAX_STEP_SIZE), iteration + 1)
