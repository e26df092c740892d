"""Run the exact learner on one stream of zeros and ones, in the narrowest window that meets a tolerance."""

import math
from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from egs_ppl.equations.learning.bernoulli import bound_dropped_weight, run_window_filter, tabulate_max_ratios
from egs_ppl.execution.compilation import compile_function, materialize, round_up_size
from egs_ppl.execution.cpu_kernels import mark_kernel

_MAX_WINDOW = 2048
"""Beyond this, merging components is faster."""

_TYPICAL_LOG_ODDS = 7
"""How far data typically favour a long run over its prior. It sets only the first window tried."""


class WindowResult(NamedTuple):
    """The moments of the rate before each trial."""

    window: int
    means: Float[np.ndarray, " trials"]
    variances: Float[np.ndarray, " trials"]


def filter_in_window(
    spikes: Bool[np.ndarray, " trials"],
    alpha: float,
    beta: float,
    change_probability: float,
    tolerance: float,
) -> WindowResult | None:
    """Return None if no window is both narrow and provably within the tolerance."""
    trial_count = len(spikes)
    required = math.inf
    if tolerance > 0 and 0 < change_probability < 1:
        required = (math.log(tolerance) - _TYPICAL_LOG_ODDS) / math.log1p(-change_probability)
    padded = np.zeros(round_up_size(trial_count, digits=4), bool)
    padded[:trial_count] = spikes
    while (window := round_up_size(math.ceil(min(required, trial_count)), digits=2)) <= _MAX_WINDOW:
        result = compile_function(_filter_stream)(window, padded, np.array([alpha, beta, change_probability]))
        means, variances, bounds = np.asarray(result)[:, :trial_count]
        if window >= trial_count or bounds.max() <= tolerance / 2 * change_probability:
            return WindowResult(window, means, variances)
        required = 2 * window
    return None


def _filter_stream(window: int, spikes: Array, parameters: Float[Array, "3"]) -> Float[Array, "3 trials"]:
    alpha, beta, change_probability = parameters
    state = mark_kernel(partial(run_window_filter, window))(spikes, alpha, beta, change_probability)
    variances = jnp.maximum(state.second_moments - state.means**2, 0)
    max_ratios = materialize(tabulate_max_ratios(window, alpha, beta))
    return jnp.stack([state.means, variances, bound_dropped_weight(spikes, max_ratios, state)])
