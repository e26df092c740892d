"""Binomial spike counts, sampled by inverting their distribution function."""

from math import comb

import jax.numpy as jnp
from jaxtyping import Array, Float
from scipy.stats import binom

from egs_ppl.equations.attention.saliency import SPIKE_WINDOW

_TAIL_PROBABILITY = 1e-5
"""The probability that is truncated. In float32 the sum of the masses can fall short of 1 by nearly this."""

_MAX_COUNT = int(binom.isf(_TAIL_PROBABILITY, SPIKE_WINDOW, 0.5))


def sample_spike_proportions(
    rate: Float[Array, "*shape"], uniform: Float[Array, "*shape"]
) -> Float[Array, "*shape"]:
    """Return f = F / N for F ~ Binomial(N, rate), from one uniform number each.

    Unlike a rejection sampler, this has no branches. It counts whichever of spikes and failures are the
    rarer, which keeps P(none) within the range of float32.
    """
    rare_rate = jnp.minimum(rate, 1 - rate)
    odds = rare_rate / (1 - rare_rate)
    sequence_probability = (1 - rare_rate) ** SPIKE_WINDOW
    remainder = uniform * (1 - _TAIL_PROBABILITY)
    count = jnp.zeros_like(rate)
    for k in range(_MAX_COUNT):
        remainder = remainder - float(comb(SPIKE_WINDOW, k)) * sequence_probability
        count = jnp.where(remainder > 0, k + 1, count)
        sequence_probability = sequence_probability * odds
    return jnp.where(rate > 0.5, SPIKE_WINDOW - count, count) / SPIKE_WINDOW
