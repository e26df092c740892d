"""The hierarchical prior: a median for the population, and a Gaussian deviation for each participant.

    median ~ prior        spread ~ prior
    link^-1(value[j]) ~ Normal(link^-1(median) + offset[j], spread)

`offset` is the between-participant part of any formula.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from types import MappingProxyType

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jaxtyping import Array, Float

from egs_ppl.core.displays import Displays, Trials
from egs_ppl.core.parameter import Parameters, ParameterSpecs
from egs_ppl.core.prior_spec import Prior, PriorSpec

type Shifts = Mapping[str, Float[Array, "*participants"]]
"""What a sampler adds to its coordinate to get each unbounded parameter; see `models.reparameterization`."""

NO_SHIFTS: Shifts = MappingProxyType({})


class ParameterSource(ABC):
    """Supplies a model with its parameter values: from NumPyro, a sampler's position or a posterior draw.

    Attributes:
        values: Everything supplied so far, as a posterior stores it: `<name>` for the population median,
            `<name>_spread`, and `<name>_participant` for the participants' values.
        log_factors: The terms that the model has added to the log prior, by name.
    """

    def __init__(self, specs: ParameterSpecs, displays: Displays) -> None:
        self.specs = specs
        self.values: dict[str, Array] = {}
        self.log_factors: dict[str, Array] = {}
        self._displays = displays

    def sample(self, names: Iterable[str], shifts: Shifts = NO_SHIFTS) -> dict[str, Array]:
        """Return the named parameters and the coefficients of their formulas.

        Args:
            names: Each may be requested once in a run of the model.
            shifts: They change a sampler's coordinates, never the model. Other sources ignore them.

        Returns:
            For each name one value a participant, or a scalar if all participants share it.
        """
        values = {}
        for name in names:
            offsets = []
            for index, effect in self._displays.structure.get_effects(name).items():
                values[effect.name] = self._sample_parameter(effect.name, None, None)
                offsets.append(values[effect.name] * self._displays.covariate_means[index])
            offset = sum(offsets[1:], offsets[0]) if offsets else None
            values[name] = self._sample_parameter(name, offset, shifts.get(name))
        return values

    def get_log_coordinates(self, names: Iterable[str]) -> dict[str, Array] | None:
        """Return a sampler's coordinates of positive parameters, before any shift.

        Returns:
            None unless this source is a sampler, all of them are sampled on the log scale, and either all
            or none of them vary between participants.
        """
        return None

    def add_log_factor(self, name: str, log_factor: Float[Array, "*participants"]) -> None:
        """Multiply the prior by a factor of at most 1: a scalar, or one for each participant."""
        self.log_factors[name] = log_factor

    @abstractmethod
    def _sample_parameter(self, name: str, offset: Array | None, shift: Array | None) -> Array:
        """Return one parameter. `offset` is the between-participant part of its formula, if it has one."""


class HierarchicalSource(ParameterSource):
    """Builds each parameter from the population's median and spread and the participants' deviations."""

    def __init__(self, specs: ParameterSpecs, priors: Mapping[str, Prior], displays: Displays) -> None:
        super().__init__(specs, displays)
        self.priors = priors

    @abstractmethod
    def _sample_population(self, name: str, prior: PriorSpec, shift: Array | None) -> Float[Array, ""]:
        """Return a population parameter on its natural scale."""

    @abstractmethod
    def _sample_participants(
        self, name: str, mean: Array, spread: Array, offset: Array | None, shift: Array | None
    ) -> Float[Array, " participants"]:
        """Return unbounded values, whose prior is Normal(mean, spread). `mean` includes `offset`."""

    def _record(self, name: str, value: Array) -> Array:
        """Store a value that is fixed, or that is a function of sampled ones."""
        self.values[name] = value
        return value

    def _sample_parameter(self, name: str, offset: Array | None, shift: Array | None) -> Array:
        link = self.specs.get_link(name)
        median = self._get_population_value(name, shift)
        is_varying = varies_by_participant(name, self.priors, self._displays.participant_count)
        if offset is None and not is_varying:
            return median
        mean = link.inv(median) if offset is None else link.inv(median) + offset
        if not is_varying:
            return link(mean)
        spread = self._get_population_value(f"{name}_spread", None)
        unbounded = self._sample_participants(name, mean, spread, offset, shift)
        return self._record(f"{name}_participant", link(unbounded))

    def _get_population_value(self, name: str, shift: Array | None) -> Array:
        prior = self.priors[name]
        if not isinstance(prior, PriorSpec):
            return self._record(name, jnp.asarray(prior))
        self.values[name] = self._sample_population(name, prior, shift)
        return self.values[name]


class NumPyroSource(HierarchicalSource):
    """Samples each parameter at a NumPyro site. A participant's value is sampled at `<name>_unbounded`."""

    def add_log_factor(self, name: str, log_factor: Array) -> None:
        numpyro.factor(name, log_factor.sum())

    def _sample_population(self, name: str, prior: PriorSpec, shift: Array | None) -> Array:
        return sample_population_site(name, prior)

    def _sample_participants(
        self, name: str, mean: Array, spread: Array, offset: Array | None, shift: Array | None
    ) -> Array:
        with numpyro.plate("participant", self._displays.participant_count):
            return numpyro.sample(f"{name}_unbounded", dist.Normal(mean, spread))

    def _record(self, name: str, value: Array) -> Array:
        return super()._record(name, numpyro.deterministic(name, value))


class FixedSource(ParameterSource):
    """Supplies given values, each a scalar or one for each participant. The model must have no formulas."""

    def __init__(self, specs: ParameterSpecs, displays: Displays, values: Mapping[str, Array]) -> None:
        super().__init__(specs, displays)
        self.values = dict(values)

    def _sample_parameter(self, name: str, offset: Array | None, shift: Array | None) -> Array:
        return jnp.asarray(self.values[name])


def sample_population_site(name: str, prior: Prior) -> Array:
    """Sample at the NumPyro site `name`, which is deterministic if `prior` is a number."""
    if isinstance(prior, PriorSpec):
        return numpyro.sample(name, prior.build_distribution())
    return numpyro.deterministic(name, jnp.asarray(prior))


def varies_by_participant(name: str, priors: Mapping[str, Prior], participant_count: int) -> bool:
    """Return whether each participant has their own value of a parameter."""
    return participant_count > 1 and priors[f"{name}_spread"] != 0


def apply_effects(parameters: Parameters, trials: Trials, specs: ParameterSpecs) -> Parameters:
    """Add the within-participant part of each formula: link(link^-1(value) + sum coefficient * covariate)."""
    result = dict(parameters)
    for name, value in parameters.items():
        if effects := trials.structure.get_effects(name):
            terms = (parameters[effect.name] * trials.covariates[index] for index, effect in effects.items())
            link = specs.get_link(name)
            result[name] = link(link.inv(value) + sum(terms))
    return result
