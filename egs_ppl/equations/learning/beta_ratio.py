"""The marginal likelihood of counts under a Beta prior, from a shifted Stirling series.

A difference of log-gamma functions loses most of its precision at large counts, and `gammaln` is slow.
"""

import math
import operator
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero
from jaxtyping import Array, Float

type Cells = Float[Array, "*#cells"]

_STIRLING_COEFFICIENTS = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)


class _StirlingSeries(NamedTuple):
    """The series is evaluated at x + `shift`, and Gamma(x + 1) = x Gamma(x) removes the shift."""

    shift: int
    coefficients: tuple[float, ...]


_SERIES_BY_ITEM_SIZE = {
    4: _StirlingSeries(2, _STIRLING_COEFFICIENTS[:3]),
    8: _StirlingSeries(8, _STIRLING_COEFFICIENTS),
}
"""The error is near 1e-6 in float32 and 1e-14 in float64."""


@jax.custom_jvp
def log_beta_ratio(alpha: Cells, beta: Cells, spike_count: Cells, failure_count: Cells) -> Cells:
    """log B(alpha + spike_count, beta + failure_count) - log B(alpha, beta)

    Args:
        alpha, beta: The positive parameters of the prior. The type of `alpha` sets the precision.
        spike_count, failure_count: Not negative, and not necessarily integers. All four arguments broadcast.

    Returns:
        The log probability of one ordered sequence with these counts.
    """
    shift = _SERIES_BY_ITEM_SIZE[alpha.dtype.itemsize].shift
    strength = alpha + beta
    count = spike_count + failure_count
    alpha_terms, alpha_factor = _expand_log_gamma_difference(alpha, spike_count)
    beta_terms, beta_factor = _expand_log_gamma_difference(beta, failure_count)
    strength_terms, strength_factor = _expand_log_gamma_difference(strength, count)
    shifted_strength = strength + count + shift
    return (
        spike_count * _compute_log_quotient(alpha + spike_count + shift, shifted_strength)
        + failure_count * _compute_log_quotient(beta + failure_count + shift, shifted_strength)
        + (alpha_terms + beta_terms - strength_terms)
        + _compute_log_quotient(alpha_factor * beta_factor, strength_factor)
    )


def _differentiate_log_beta_ratio(
    primals: tuple[Array, ...], tangents: tuple[Array | SymbolicZero, ...]
) -> tuple[Array, Array]:
    alpha, beta, spike_count, failure_count = primals
    by_strength = _compute_digamma_difference(alpha + beta, spike_count + failure_count)
    derivatives = (
        _compute_digamma_difference(alpha, spike_count) - by_strength,
        _compute_digamma_difference(beta, failure_count) - by_strength,
        -_compute_digamma_difference(alpha + spike_count, beta + failure_count),
        -_compute_digamma_difference(beta + failure_count, alpha + spike_count),
    )
    terms = [
        derivative * tangent
        for derivative, tangent in zip(derivatives, tangents, strict=True)
        if not isinstance(tangent, SymbolicZero)
    ]
    return log_beta_ratio(*primals), reduce(operator.add, terms)


log_beta_ratio.defjvp(_differentiate_log_beta_ratio, symbolic_zeros=True)


def _expand_log_gamma_difference(x: Array, count: Array) -> tuple[Array, Array]:
    """Return `terms` and `factor`, where

    log Gamma(x + count) - log Gamma(x) = count (log(x + count + shift) - 1) + terms + log(factor)
    """
    shift, coefficients = _SERIES_BY_ITEM_SIZE[x.dtype.itemsize]

    def evaluate_series(z: Array) -> Array:
        inverse = 1 / z
        return inverse * _evaluate_polynomial(coefficients, inverse**2)

    def compute_rising_factorial(z: Array) -> Array:
        return reduce(operator.mul, (z + offset for offset in range(shift)))

    shifted = x + shift
    leading_term = (shifted - 0.5) * _compute_log_quotient(shifted + count, shifted, count)
    terms = leading_term + evaluate_series(shifted + count) - evaluate_series(shifted)
    return terms, compute_rising_factorial(x) / compute_rising_factorial(x + count)


def _compute_digamma_difference(x: Array, count: Array) -> Array:
    """digamma(x + count) - digamma(x)"""
    shift, stirling_coefficients = _SERIES_BY_ITEM_SIZE[x.dtype.itemsize]
    coefficients = tuple((2 * k + 1) * coefficient for k, coefficient in enumerate(stirling_coefficients))

    def compute_remainder(z: Array) -> Array:
        """log(z + shift) - digamma(z)"""
        inverse = 1 / (z + shift)
        series = inverse * (0.5 + inverse * _evaluate_polynomial(coefficients, inverse**2))
        # Each pair of adjacent reciprocals 1 / (z + j) shares one division.
        return series + sum((2 * z + 2 * j + 1) / ((z + j) * (z + j + 1)) for j in range(0, shift, 2))

    log_term = _compute_log_quotient(x + shift + count, x + shift, count)
    return log_term + compute_remainder(x) - compute_remainder(x + count)


def _compute_log_quotient(numerator: Array, denominator: Array, difference: Array | None = None) -> Array:
    """log(n / d) = k log 2 + 2 atanh((n - 2^k d) / (n + 2^k d)), in half the time of `jnp.log`.

    Given `difference` = n - d, the result has full relative precision near 0, as that of `log1p` has.
    """
    dtype = numerator.dtype
    info = jnp.finfo(dtype)
    numerator_bits = jax.lax.bitcast_convert_type(numerator, f"int{info.bits}")
    denominator_bits = jax.lax.bitcast_convert_type(denominator, f"int{info.bits}")
    # The bits of a float, read as an integer, are linear in its base-2 logarithm to within 0.09.
    rounding_offset = 1 << (info.nmant - 1)
    exponent = (numerator_bits - denominator_bits + rounding_offset) >> info.nmant
    power_of_two = jax.lax.bitcast_convert_type((exponent + info.maxexp - 1) << info.nmant, dtype)
    scaled = denominator * power_of_two
    excess = numerator - scaled if difference is None else difference - (scaled - denominator)
    z = excess / (numerator + scaled)
    atanh_coefficients = tuple(2 / (2 * j + 1) for j in range(info.nmant // 5))
    return exponent.astype(dtype) * math.log(2) + z * _evaluate_polynomial(atanh_coefficients, z**2)


def _evaluate_polynomial(coefficients: tuple[float, ...], x: Array) -> Array:
    """sum_k coefficients[k] x^k, by Horner's rule."""
    total = jnp.full_like(x, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total * x + coefficient
    return total
