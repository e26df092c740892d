"""Parameter specifications and parameter values."""

from collections.abc import Mapping
from typing import NamedTuple

from jaxtyping import Array
from numpyro.distributions import constraints
from numpyro.distributions.transforms import Transform, biject_to

REAL = constraints.real
POSITIVE = constraints.positive
PROBABILITY = constraints.unit_interval

NARROW = "LogNormal(-1.4, 0.5)"
"""A prior for a spread: participants differ by about 25%."""
WIDE = "LogNormal(-0.9, 0.5)"
"""Participants differ by about 40%."""
SHARED = "0"
"""All participants have one value."""

type Values = Mapping[str, Array]
"""Parameters and formula coefficients by name. Each is a scalar, or has one value for each participant."""

type Parameters = Mapping[str, Array]
"""Parameters by name, with formulas applied. Each is a scalar, or has one value for each trial."""


class Parameter(NamedTuple):
    """The specification of one parameter.

    Participants differ by a Gaussian on the unbounded scale, which maps `domain` to the real line.
    """

    meaning: str
    unit: str
    domain: constraints.Constraint
    default: float
    """The value for simulating."""
    prior: str
    """The prior of the population median, such as "Beta(2, 3)", or a number that fixes it."""
    spread: str
    """The prior of the SD between participants on the unbounded scale, or a number that fixes it."""

    @property
    def unbounded_unit(self) -> str:
        if self.domain == REAL:
            return self.unit
        return "log units" if self.domain == POSITIVE else "logit units"


class ParameterSpecs(dict[str, Parameter]):
    """The parameters of one model, by name. Hashable, so that it can be static under `jax.jit`."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))

    def get_link(self, name: str) -> Transform:
        """Return the map from the real line to the domain: the identity, exp or the logistic function."""
        return biject_to(self[name].domain)

    def get_unit(self, name: str) -> str:
        """Return the unit of a parameter, of `phi` or `theta`, or of `<name>_spread`."""
        base_name = name.removesuffix("_spread")
        parameter = self.get("prior_strength" if base_name in ("phi", "theta") else base_name)
        if parameter is None:
            return ""
        return parameter.unit if base_name == name else parameter.unbounded_unit
