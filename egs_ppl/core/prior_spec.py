"""Priors that can be written as text, such as "Beta(2, 3)", to be typed in a command or stored."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from inspect import signature
from math import exp, inf, isfinite
from typing import Any

import numpy as np
import numpyro.distributions as dist
from numpyro.distributions import constraints
from scipy import stats

from egs_ppl.utils.errors import InputError

FAMILIES: dict[str, Callable[..., Any]] = {
    "Beta": lambda concentration1, concentration0: stats.beta(concentration1, concentration0),
    "Exponential": lambda rate: stats.expon(scale=1 / rate),
    "Gamma": lambda concentration, rate: stats.gamma(concentration, scale=1 / rate),
    "HalfCauchy": lambda scale: stats.halfcauchy(scale=scale),
    "HalfNormal": lambda scale: stats.halfnorm(scale=scale),
    "InverseGamma": lambda concentration, rate: stats.invgamma(concentration, scale=rate),
    "LogNormal": lambda loc, scale: stats.lognorm(scale, scale=exp(loc)),
    "Normal": lambda loc, scale: stats.norm(loc, scale),
    "StudentT": lambda df, loc, scale: stats.t(df, loc, scale),
    "TruncatedNormal": lambda loc, scale, low, high: stats.truncnorm(
        (low - loc) / scale, (high - loc) / scale, loc, scale
    ),
    "Uniform": lambda low, high: stats.uniform(low, high - low),
}
"""NumPyro's names and arguments, each with its SciPy equivalent, which gives quantiles without compiling."""


@dataclass(frozen=True)
class PriorSpec:
    """A distribution, as the name of one of `FAMILIES` and its arguments."""

    name: str
    arguments: tuple[float, ...]

    @property
    def support(self) -> tuple[float, float]:
        return _get_support(self)

    def build_distribution(self) -> dist.Distribution:
        """Return the NumPyro distribution."""
        return _build_distribution(self.name, self.arguments)

    def build_scipy_distribution(self) -> Any:
        """Return the same distribution, frozen in SciPy."""
        return _build_scipy_distribution(self)

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{value:.15g}' for value in self.arguments)})"


type Prior = PriorSpec | float
"""A number fixes the parameter."""

type PriorLike = Prior | int | str | dist.Distribution


def parse_prior(name: str, prior: PriorLike) -> Prior:
    """Convert a number, a NumPyro distribution, or the text of either.

    Raises:
        InputError: If `prior` is not finite or not a valid member of `FAMILIES`. The message starts with
            `name`.
    """
    try:
        parsed = _convert_prior(prior)
        if not isfinite(get_median(parsed)):
            raise ValueError(prior)
    except (ValueError, TypeError, KeyError, ArithmeticError) as error:
        families = ", ".join(f"{family}{signature(build)}" for family, build in FAMILIES.items())
        description = type(prior).__name__ if isinstance(prior, dist.Distribution) else prior
        raise InputError(
            f"{name}: {description} is neither a number nor a valid one of {families}."
        ) from error
    return parsed


def build_batch_distribution(priors: Sequence[PriorSpec]) -> dist.Distribution:
    """Return one batched distribution for priors of one family, whose infinite arguments must coincide."""
    return _build_distribution(priors[0].name, np.array([prior.arguments for prior in priors]).T)


@cache
def get_median(prior: Prior) -> float:
    """Return the median of a prior, or its value if it is fixed."""
    return float(prior.build_scipy_distribution().median()) if isinstance(prior, PriorSpec) else prior


def get_bounds(domain: constraints.Constraint) -> tuple[float, float]:
    """Return the lower and upper bound of a domain. They may be infinite."""
    return float(getattr(domain, "lower_bound", -inf)), float(getattr(domain, "upper_bound", inf))


def _build_distribution(family: str, arguments: Iterable[float | np.ndarray]) -> dist.Distribution:
    named = zip(signature(FAMILIES[family]).parameters, arguments, strict=True)
    return getattr(dist, family)(
        **{name: x for name, x in named if np.isfinite(x).all()}, validate_args=False
    )


@cache
def _build_scipy_distribution(prior: PriorSpec) -> Any:
    return FAMILIES[prior.name](*prior.arguments)


@cache
def _get_support(prior: PriorSpec) -> tuple[float, float]:
    low, high = prior.build_scipy_distribution().support()
    return float(low), float(high)


def _convert_prior(prior: PriorLike) -> Prior:
    if isinstance(prior, PriorSpec):
        return prior
    if isinstance(prior, dist.Distribution):
        return _convert_distribution(prior)
    if call := re.fullmatch(r"\s*(\w+)\s*\((.*)\)\s*", str(prior)):
        families = {name.lower(): name for name in FAMILIES}
        return PriorSpec(families[call[1].lower()], tuple(map(float, call[2].split(","))))
    return float(prior)


def _convert_distribution(distribution: dist.Distribution) -> PriorSpec:
    family = type(distribution).__name__
    if "Truncated" in family and isinstance(base := distribution.base_dist, dist.Normal):
        arguments = float(base.loc), float(base.scale), *get_bounds(distribution.support)
        return PriorSpec("TruncatedNormal", arguments)
    names = signature(FAMILIES[family]).parameters
    return PriorSpec(family, tuple(float(getattr(distribution, name)) for name in names))
