"""The RT distribution of the LATER model, in which a signal rises at a Gaussian rate to a threshold."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri
from jaxtyping import Array

from egs_ppl.core.special import normal_cdf


class ReciprocalNormal(NamedTuple):
    """A `TimeDistribution`: onset + median / Normal(1, variation). A rate that is not positive never ends."""

    onset: Array
    median: Array
    variation: Array

    @property
    def mean(self) -> Array:
        """The mean is infinite, so this is the median."""
        return self.onset + self.median

    def compute_density(self, rt: Array) -> Array:
        time = self._compute_decision_time(rt)
        return jax.scipy.stats.norm.pdf(self.median / time, 1, self.variation) * self.median / time**2

    def compute_cdf(self, rt: float) -> Array:
        return normal_cdf((1 - self.median / self._compute_decision_time(rt)) / self.variation)

    def sample(self, uniforms: Array, key: Array) -> Array:
        return self.onset + self.median / jnp.maximum(1 + self.variation * ndtri(uniforms[0]), 0)

    def _compute_decision_time(self, rt: Array | float) -> Array:
        return jnp.maximum(rt - self.onset, 1e-3 * self.median)
