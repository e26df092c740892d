"""Saliency: the evidence, given the learned rates, that an item is the target."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import logit
from jaxtyping import Array, Float

from egs_ppl.core.displays import ByKind, Numeric

SPIKE_WINDOW = 50
"""N, the number of intervals in which a channel may spike."""

type Rates = Float[Array, "2 channels *batch"]
"""rho0 of the distractors, and rho1 of the target."""


class Gains(NamedTuple):
    """s = sum_i  linear_i f_i + quadratic_i f_i^2 + constant_i"""

    linear: Float[Array, "channels *batch"]
    quadratic: Float[Array, "channels *batch"]
    constant: Float[Array, "channels *batch"]


class Moments(NamedTuple):
    """The saliency or priority of each kind of item, as an independent Gaussian."""

    mean: ByKind
    variance: ByKind


def compute_gaussian_gains(rates: Rates) -> Gains:
    """Expand (f - rho0)^2 / (rho0 (1 - rho0)) - (f - rho1)^2 / (rho1 (1 - rho1)) in powers of f."""
    rho0, rho1 = jnp.unstack(rates)
    precision0 = 1 / (rho0 * (1 - rho0))
    precision1 = 1 / (rho1 * (1 - rho1))
    linear = 2 * (rho1 * precision1 - rho0 * precision0)
    return Gains(linear, precision0 - precision1, -linear / 2)


def compute_binomial_gains(rates: Rates) -> Gains:
    """s = 2 f (logit rho1 - logit rho0): the exact log odds are linear in f."""
    rho0, rho1 = jnp.unstack(rates)
    linear = 2 * (logit(rho1) - logit(rho0))
    return Gains(linear, jnp.zeros_like(linear), jnp.zeros_like(linear))


def compute_linear_gains(rates: Rates) -> Gains:
    """Keep only the Gaussian form's linear term, as Guided Search does."""
    linear = compute_gaussian_gains(rates).linear
    return Gains(linear, jnp.zeros_like(linear), jnp.zeros_like(linear))


SALIENCY_FORMS: dict[str, Callable[[Rates], Gains]] = {
    "gaussian": compute_gaussian_gains,
    "binomial": compute_binomial_gains,
    "linear": compute_linear_gains,
}


def compute_saliency(activity: Float[Array, "channels *items"], gains: Gains) -> Float[Array, "*items"]:
    """Return s_x for items whose channels fired at the proportions `activity`."""
    return (gains.linear * activity + gains.quadratic * activity**2 + gains.constant).sum(0)


def compute_target_probability(
    activity: Float[Array, "channels *items"],
    rates: Rates,
    prior: float,
    is_binomial: bool,
    spike_window: int,
) -> Float[Array, "*items"]:
    """P(T = 1 | f, rho) = sigmoid(c1 + (N / 2) s), where c1 collects the terms that do not depend on f."""
    if is_binomial:
        gains = compute_binomial_gains(rates)
        log_normalizer = spike_window * jnp.log1p(-rates)
    else:
        gains = compute_gaussian_gains(rates)
        log_normalizer = -jnp.log(rates * (1 - rates)) / 2
    c1 = logit(prior) + (log_normalizer[1] - log_normalizer[0]).sum(0)
    return jax.nn.sigmoid(c1 + spike_window / 2 * compute_saliency(activity, gains))


def compute_saliency_moments(
    activity: Float[Numeric, "kinds variants channels trials"],
    layout_sd: Float[Numeric, "kinds variants channels trials"],
    gains: Gains,
) -> Moments:
    """Return the mean and variance of s_x over spikes, layouts and equally likely variants.

    Args:
        activity: The expected f. N f is binomial.
        layout_sd: The change in `activity`, in all channels together, at one SD of the layouts.
        gains: With the shape (channels, trials).
    """
    linear, quadratic, constant = gains
    second_moment = activity * (1 - activity) / SPIKE_WINDOW
    third_moment = second_moment * (1 - 2 * activity) / SPIKE_WINDOW
    variance_of_square = second_moment * ((2 - 6 / SPIKE_WINDOW) * second_moment + 1 / SPIKE_WINDOW**2)
    slope = linear + 2 * quadratic * activity

    means = (linear * activity + quadratic * (activity**2 + second_moment + layout_sd**2) + constant).sum(2)
    spike_variance = slope**2 * second_moment + 2 * slope * quadratic * third_moment
    spike_variance += quadratic**2 * variance_of_square
    variances = spike_variance.sum(2) + (slope * layout_sd).sum(2) ** 2
    if activity.shape[1] == 1:
        return Moments(means[:, 0], variances[:, 0])
    mean = means.mean(1)
    return Moments(mean, (variances + (means - mean[:, None]) ** 2).mean(1))


def compute_target_advantage(mean: ByKind, counts: ByKind) -> Float[Array, " trials"]:
    """Return the target's mean minus that of the average distractor, or 0 if either is absent."""
    leads = counts[1:] * (mean[:1] - mean[1:])
    return counts[0] * leads.sum(0) / jnp.maximum(counts[1:].sum(0), 1)


def get_unguided_moments(counts: ByKind) -> Moments:
    """Where no feature guides the search, each item's saliency is standard Gaussian noise."""
    return Moments(jnp.zeros_like(counts), jnp.ones_like(counts))
