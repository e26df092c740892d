"""The sum of a Wald time and an exponential one (Schwarz, 2001), in real arithmetic."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from egs_ppl.core.special import normal_cdf

_TERM_COUNT = 12
_SCALE = (_TERM_COUNT / 2**0.5) ** 0.5
_MIN_TIME_MS = 0.01
_MIN_ONSET_SCALE_MS = 1e-4


class ExWald(NamedTuple):
    """A `TimeDistribution`: onset + T, where T = a Wald time + an exponential with mean `tail`.

    The Wald time is that for a diffusion with unit noise and this `drift` to reach `bound`. Its density can
    rise abruptly, so that each of the fastest RTs creates a local mode of the posterior. The onset is
    therefore smoothed: T = s softplus((RT - onset) / s), for s = `onset_scale`. That acts as a logistic
    variation of the onset with scale s, and leaves any RT that is several s later unchanged.
    """

    onset: Array
    bound: Array
    drift: Array
    tail: Array
    onset_scale: Array

    @property
    def mean(self) -> Array:
        """Without the smoothing."""
        return self.onset + self.bound / self.drift + self.tail

    def compute_density(self, rt: Array | float) -> Array:
        time, jacobian = self._compute_time(rt)
        density = _compute_residual_probability(*self._scale_time(time)) / self.tail
        return jnp.where(time > _MIN_TIME_MS, jacobian * density, 0)

    def compute_cdf(self, rt: float) -> Array:
        time, _ = self._compute_time(rt)
        y, u, r = self._scale_time(time)
        return jnp.where(
            time > _MIN_TIME_MS, _compute_wald_cdf(y, u) - _compute_residual_probability(y, u, r), 0
        )

    def sample(self, uniforms: Float[Array, "2 *trials"], key: Array) -> Array:
        unit_time = jax.random.wald(key, 1 / (self.bound * self.drift), uniforms.shape[1:])
        time = self.bound**2 * unit_time - self.tail * jnp.log(uniforms[0])
        scale = jnp.maximum(self.onset_scale, _MIN_ONSET_SCALE_MS)
        return self.onset + time + scale * jnp.log(-jnp.expm1(-time / scale))

    def _compute_time(self, rt: Array | float) -> tuple[Array, Array]:
        """Return T and dT / dRT."""
        scale = jnp.maximum(self.onset_scale, _MIN_ONSET_SCALE_MS)
        delay = (rt - self.onset) / scale
        return scale * jax.nn.softplus(delay), jax.nn.sigmoid(delay)

    def _scale_time(self, time: Array) -> tuple[Array, Array, Array]:
        """Return y = bound / sqrt(2 t), u = drift sqrt(t / 2) and r = t / tail."""
        time = jnp.maximum(time, _MIN_TIME_MS)
        root = jnp.sqrt(2 * time)
        return self.bound / root, self.drift * root / 2, time / self.tail


@jax.custom_jvp
def _compute_wald_cdf(y: Array, u: Array) -> Array:
    return normal_cdf(2**0.5 * (u - y)) + _compute_wald_terms(y, u)[1] / 2


@_compute_wald_cdf.defjvp
def _differentiate_wald_cdf(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    y, u = primals
    gaussian, image = _compute_wald_terms(y, u)
    by_y = 2 * (u * image - gaussian / np.pi**0.5)
    by_u = 2 * y * image
    return normal_cdf(2**0.5 * (u - y)) + image / 2, by_y * tangents[0] + by_u * tangents[1]


def _compute_wald_terms(y: Array, u: Array) -> tuple[Array, Array]:
    gaussian = jnp.exp(-((y - u) ** 2))
    return gaussian, gaussian * _compute_faddeeva(0.0, y + u)[0]


@jax.custom_jvp
def _compute_residual_probability(y: Array, u: Array, r: Array) -> Array:
    """The probability that the Wald time has ended and the exponential one has not."""
    return _compute_damped_faddeeva(y, u, r)[0]


@_compute_residual_probability.defjvp
def _differentiate_residual_probability(
    primals: tuple[Array, ...], tangents: tuple[Array, ...]
) -> tuple[Array, Array]:
    """w' = 2 i / sqrt(pi) - 2 z w gives every derivative without a second series."""
    y, u, r = primals
    real, imaginary, gaussian = _compute_damped_faddeeva(y, u, r)
    by_y = 2 * (u * real + (r - u**2) * imaginary - gaussian / np.pi**0.5)
    by_u = 2 * y * (real - u * imaginary)
    by_r = y * imaginary - real
    return real, by_y * tangents[0] + by_u * tangents[1] + by_r * tangents[2]


def _compute_damped_faddeeva(y: Array, u: Array, r: Array) -> tuple[Array, Array, Array]:
    """g Re w(x + i y), g Im w / x and g, for g = exp(-(y - u)^2) and x^2 = r - u^2."""
    square = r - u**2
    q = jnp.sqrt(jnp.maximum(-square, 1e-20))
    gaussian = jnp.exp(-((y - u) ** 2))
    # Where x = i q passes y, erfcx(y - q) = 2 exp((y - q)^2) - erfcx(q - y), and y and q exchange roles.
    is_reflected = q > y
    even, odd = _compute_faddeeva(jnp.where(is_reflected, -(y**2), square), jnp.maximum(y, q))
    # The exponent is (y - q)^2 - (y - u)^2, without its cancellation.
    reflected = jnp.exp(jnp.where(is_reflected, r * (2 * y / (u + q) - 1), -jnp.inf))
    real = jnp.where(is_reflected, reflected - gaussian * y * odd, gaussian * even)
    imaginary = jnp.where(is_reflected, (reflected - gaussian * even) / q, gaussian * odd)
    return jnp.maximum(real, 0), imaginary, gaussian


def _compute_series_coefficients() -> list[float]:
    t = _SCALE * np.tan(np.arange(1 - 2 * _TERM_COUNT, 2 * _TERM_COUNT) * np.pi / (4 * _TERM_COUNT))
    cosines = np.cos(np.outer(np.arange(1, _TERM_COUNT + 1), 2 * np.arctan(t / _SCALE)))
    return (cosines @ (np.exp(-(t**2)) * (_SCALE**2 + t**2)) / (4 * _TERM_COUNT)).tolist()


def _compute_faddeeva(square: Array | float, y: Array) -> tuple[Array, Array]:
    """Re w(x + i y) and Im w / x, by Weideman's (1994) series in Z = (L + i z) / (L - i z).

    Both depend on x only through its `square`. For x = i q, with q <= y, they continue as half the sum of
    erfcx(y - q) and erfcx(y + q), and half their difference over q. JAX's `wofz` is in complex numbers, which
    are several times slower.
    """
    b = 1 / ((_SCALE + y) ** 2 + square)
    a = (_SCALE + y) * b  # 1 / (L - i z) = a + i x b
    real = 2 * _SCALE * a - 1
    imaginary = 2 * _SCALE * b
    norm = real**2 + square * imaginary**2
    first, *rest = _compute_series_coefficients()
    current = previous = jnp.zeros_like(a)
    for coefficient in rest[::-1]:  # A real polynomial at a complex point, by Goertzel's recurrence.
        current, previous = coefficient + 2 * real * current - norm * previous, current
    series = first + real * current - norm * previous, imaginary * current
    squared = a**2 - square * b**2, 2 * a * b
    real_part = 2 * (series[0] * squared[0] - square * series[1] * squared[1]) + a / np.pi**0.5
    imaginary_part = 2 * (series[0] * squared[1] + series[1] * squared[0]) + b / np.pi**0.5
    return real_part, imaginary_part
