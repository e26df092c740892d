"""The sum of a Gaussian time and an exponential one."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri
from jaxtyping import Array

from egs_ppl.core.special import normal_cdf


class ExGaussian(NamedTuple):
    """A `TimeDistribution`: Normal(onset, sd) + an exponential with mean `tail`."""

    onset: Array
    sd: Array
    tail: Array

    @property
    def mean(self) -> Array:
        return self.onset + self.tail

    def compute_density(self, rt: Array) -> Array:
        return _compute_density(rt - self.onset, self.sd, self.tail)

    def compute_cdf(self, rt: float) -> Array:
        """F = Phi(x / sd) - tail f(x), for x = rt - onset."""
        x = rt - self.onset
        return normal_cdf(x / self.sd) - self.tail * _compute_density(x, self.sd, self.tail)

    def sample(self, uniforms: Array, key: Array) -> Array:
        return self.onset + self.sd * ndtri(uniforms[0]) - self.tail * jnp.log(uniforms[1])


@jax.custom_jvp
def _compute_density(x: Array, sd: Array, tail: Array) -> Array:
    """f = exp(sd^2 / 2 tail^2 - x / tail) Phi(x / sd - sd / tail) / tail"""
    standardized = x / sd
    ratio = sd / tail
    z = ratio - standardized
    # Far below the mode one factor overflows and the other underflows, so a continued fraction for Mills'
    # ratio replaces them. (jax.scipy's erfcx returns 0 or NaN for some float32 arguments near 9.3.)
    is_far = z > 10
    exponential = jnp.exp(jnp.where(is_far, -(standardized**2) / 2, ratio * (ratio / 2 - standardized)))
    mills_ratio = (z**4 + 9 * z**2 + 8) / (z * (z**4 + 10 * z**2 + 15))
    gaussian_tail = jnp.where(is_far, mills_ratio / (2 * jnp.pi) ** 0.5, jax.lax.erfc(z * 0.5**0.5) / 2)
    return exponential * gaussian_tail / tail


@_compute_density.defjvp
def _differentiate_density(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    """The density solves tail f' = Normal - f, which gives every derivative without a second erfc."""
    x, sd, tail = primals
    density = _compute_density(x, sd, tail)
    gaussian = jnp.exp(-((x / sd) ** 2) / 2) / (sd * (2 * jnp.pi) ** 0.5)
    by_x = (gaussian - density) / tail
    by_sd = (-x / sd * gaussian - sd * by_x) / tail
    by_tail = -(density + x * by_x + sd * by_sd) / tail
    return density, by_x * tangents[0] + by_sd * tangents[1] + by_tail * tangents[2]
