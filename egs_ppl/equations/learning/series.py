"""A quantity that depends on earlier trials through one decay constant, as a Chebyshev series in log lambda.

The dependence on lambda is smooth, so a fit evaluates the series and never repeats the recurrence.
"""

from collections.abc import Callable
from math import log

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float
from scipy.signal import lfilter

from egs_ppl.core.displays import Series

MIN_CHANGE_PROBABILITY = 0.002
"""A smaller lambda acts as this one, which is a memory of 500 trials."""

_TERM_COUNT = 16


def fit_series(
    quantity_fn: Callable[[float], Float[np.ndarray, "*shape"]],
) -> Float[np.ndarray, "terms *shape"]:
    """Interpolate `quantity_fn(lambda)` at Chebyshev nodes, which include lambda = 1."""
    nodes = np.polynomial.chebyshev.chebpts2(_TERM_COUNT)
    values = np.array([quantity_fn(x) for x in MIN_CHANGE_PROBABILITY ** ((1 - nodes) / 2)])
    interpolation = np.linalg.inv(np.polynomial.chebyshev.chebvander(nodes, _TERM_COUNT - 1))
    return np.tensordot(interpolation, values, axes=1)


def evaluate_series(series: Series, change_probability: Array) -> Float[Array, " trials"]:
    """Return sum_k series[k] T_k(x), where x maps log lambda to the interval from -1 to 1."""
    log_change = jnp.log(jnp.maximum(change_probability, MIN_CHANGE_PROBABILITY))
    x = 1 - 2 * log_change / log(MIN_CHANGE_PROBABILITY)
    return _sum_chebyshev(jnp.broadcast_to(x, series.shape[1:]).astype(series.dtype), series)


def compute_leaky_trace(
    events: Float[np.ndarray, "trials channels"],
    starts_session: Bool[np.ndarray, " trials"],
    change_probability: float,
) -> Float[np.ndarray, "trials channels"]:
    """Return sum_k (1 - lambda)^(k - 1) events[t - k], over the session's earlier trials."""
    decay = 1 - change_probability
    trace = lfilter([0.0, 1.0], [1.0, -decay], events, axis=0)
    trial = np.arange(len(events))
    session_start = np.maximum.accumulate(trial * starts_session)
    return trace - (decay ** (trial - session_start))[:, None] * trace[session_start]


def fit_leaky_series(
    weights: Float[np.ndarray, "trials channels"],
    events: Float[np.ndarray, "trials channels"],
    starts_session: Bool[np.ndarray, " trials"],
) -> Float[np.ndarray, "terms trials"]:
    """Return the series, for `evaluate_leaky_sum`, of each trial's `weights` times its trace of `events`."""
    # Multiplied by lambda, so that it stays bounded.
    return fit_series(lambda x: x * (weights * compute_leaky_trace(events, starts_session, x)).sum(1))


def evaluate_leaky_sum(series: Series, change_probability: Array) -> Float[Array, " trials"]:
    """Evaluate a series from `fit_leaky_series`."""
    return evaluate_series(series, change_probability) / jnp.maximum(
        change_probability, MIN_CHANGE_PROBABILITY
    )


def _run_clenshaw_recurrence(x: Array, series: Array) -> Array:
    constant, *coefficients = jnp.unstack(series)
    current = previous = jnp.zeros_like(x)
    for coefficient in reversed(coefficients):
        current, previous = coefficient + 2 * x * current - previous, current
    return constant + x * current - previous


_sum_chebyshev = jax.custom_jvp(_run_clenshaw_recurrence)
_sum_chebyshev.defjvps(
    # In forward mode the slope is one more pass over the series. Reverse mode would store every step.
    lambda tangent, _, x, series: (
        tangent * jax.jvp(lambda x: _run_clenshaw_recurrence(x, series), (x,), (jnp.ones_like(x),))[1]
    ),
    lambda tangent, _, x, series: _run_clenshaw_recurrence(x, tangent),
)
