"""Elementwise functions that several equations share."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def normal_cdf(z: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Phi(z), with the absolute precision of a number near 1, at a third of the cost of `ndtr`."""
    return 0.5 + 0.5 * jax.lax.erf(z * 0.5**0.5)


@jax.custom_jvp
def clip_rounding_error(values: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """max(values, 0), for values that can be negative only by rounding. Its derivative is always 1.

    Where the true value is 0, the sign is noise. A compiler may compute it once for each term of the
    gradient, with different results, and terms that should cancel then do not.
    """
    return jnp.maximum(values, 0)


clip_rounding_error.defjvps(lambda tangent, *_: tangent)
