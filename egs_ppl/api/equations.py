"""The learner and saliency on plain arrays. They validate their input and compute in float64."""

from functools import lru_cache

import jax
import numpy as np
from jaxtyping import Array, Float
from numpy.typing import ArrayLike

from egs_ppl.core.priors import get_default_values, validate_values
from egs_ppl.equations.attention.saliency import (
    SALIENCY_FORMS,
    SPIKE_WINDOW,
    compute_saliency,
    compute_target_probability,
)
from egs_ppl.equations.learning.beliefs import Beliefs
from egs_ppl.models.component_selection import TOLERANCE, validate_tolerance
from egs_ppl.models.learner_session import run_session, validate_stream
from egs_ppl.models.observer import Observer
from egs_ppl.utils.errors import InputError, get_option


def learn(
    activity_sums: ArrayLike,
    item_counts: ArrayLike,
    phi: float | None = None,
    theta: float | None = None,
    change_probability: float | None = None,
    learner: str = "decaying",
    evidence_per_item: float = 1.0,
    *,
    tolerance: float = TOLERANCE,
    **parameters: float,
) -> Beliefs:
    """Run a learner over one session.

    Args:
        activity_sums: (trials, 2, channels), the sum of f over the distractors (class 0) and the target (1).
        item_counts: (trials, 2), the number of items in each sum.
        phi, theta, change_probability: By default the learner's own: 25, 10 and 0.3 for the built-in ones.
        learner: "decaying", "two-timescale", "exact", "exact-independent", or a name from `add_learner`.
        evidence_per_item: The number of observations that one item counts as. The talk's update has 1.
        tolerance: The largest error in any rate of an exact learner. At 0 it keeps every component.
        **parameters: A learner's own, such as `slow_weight`.

    Returns:
        The `rates` before each trial, with the shape (trials, 2, channels). An exact learner returns
        `ExactBeliefs`, which also has their variances and the posterior over changes.

    >>> learn([[[0.6], [0.9]]] * 2, [[3, 1]] * 2, phi=3, theta=1, change_probability=0.5).rates[:, 1, 0]
    array([0.75      , 0.76666667])
    """
    talk_parameters = {"phi": phi, "theta": theta, "change_probability": change_probability}
    overrides = {name: value for name, value in talk_parameters.items() if value is not None} | parameters
    try:
        override_items = tuple((name, float(value)) for name, value in overrides.items())
    except (TypeError, ValueError) as error:
        raise InputError(f"Each of {', '.join(overrides)} must be one number.") from error
    observer = Observer(learner)
    values = _resolve_learner_values(observer, override_items)
    validate_tolerance(tolerance)
    spike_counts, observation_counts = validate_stream(activity_sums, item_counts, evidence_per_item)
    with jax.enable_x64(True):
        return run_session(observer.get_learner(), spike_counts, observation_counts, values, tolerance)


def saliency(activity: ArrayLike, rates: ArrayLike, form: str = "gaussian") -> Float[np.ndarray, " items"]:
    """Compute the saliency s_x of each item. The Gaussian form is

        s_x = sum_i  (f - rho0)^2 / (rho0 (1 - rho0))  -  (f - rho1)^2 / (rho1 (1 - rho1))

    Args:
        activity: (items, channels), the proportion f of intervals in which each channel spiked.
        rates: (2, channels), rho0 of the distractors and rho1 of the target.
        form: "gaussian", "binomial" or "linear".

    Returns:
        One value for each item.

    >>> saliency([[0.8], [0.2]], [[0.2], [0.8]])
    array([ 2.25, -2.25])
    """
    compute_gains = get_option(SALIENCY_FORMS, form, "saliency")
    with jax.enable_x64(True):
        activity_array, rate_array = _convert_arrays(activity, rates)
        return np.array(compute_saliency(activity_array, compute_gains(rate_array)))


def target_probability(
    activity: ArrayLike,
    rates: ArrayLike,
    form: str = "gaussian",
    prior: float = 0.5,
    spike_window: int = SPIKE_WINDOW,
) -> Float[np.ndarray, " items"]:
    """Compute P(T_x = 1 | f_x, rho), the probability that each item is the target.

    Args:
        activity, rates: As for `saliency`.
        form: The distribution of the spike counts: "gaussian" or "binomial".
        prior: P(T_x = 1).
        spike_window: N, the number of intervals in which a channel may spike.

    Returns:
        One probability for each item.

    >>> target_probability([[0.5]], [[0.2], [0.8]], prior=0.25).round(6)
    array([0.25])
    """
    is_binomial = get_option({"gaussian": False, "binomial": True}, form, "form of probability")
    if not 0 <= prior <= 1:
        raise InputError(f"prior must lie between 0 and 1, not {prior}.")
    with jax.enable_x64(True):
        activity_array, rate_array = _convert_arrays(activity, rates)
        probability = compute_target_probability(activity_array, rate_array, prior, is_binomial, spike_window)
        return np.array(probability)


@lru_cache
def _resolve_learner_values(observer: Observer, overrides: tuple[tuple[str, float], ...]) -> dict[str, float]:
    """Validate `overrides` and add the defaults. Uncached, this takes longer than a short session."""
    specs = observer.get_learner().parameters
    values = get_default_values(specs)
    for name, _ in overrides:
        get_option(values, name, f"parameter of the {observer.learner} learner")
    values |= overrides
    validate_values(values, specs)
    return values


def _convert_arrays(
    activity: ArrayLike, rates: ArrayLike
) -> tuple[Float[Array, "channels items"], Float[Array, "2 channels 1"]]:
    """Validate the arguments of `saliency`, and return them with the items as the last axis."""
    activity = np.asarray(activity, float)
    rates = np.asarray(rates, float)
    if activity.ndim != 2 or rates.shape != (2, activity.shape[1]):
        raise InputError(
            "activity must have the shape (items, channels) and rates (2, channels), "
            f"not {activity.shape} and {rates.shape}."
        )
    if not ((rates > 0) & (rates < 1)).all():
        raise InputError("Every rate must lie strictly between 0 and 1.")
    return jax.device_put(activity.T), jax.device_put(rates[..., None])
