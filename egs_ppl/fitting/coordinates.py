"""The map from a sampler's unconstrained position to a model's parameters, and its log prior."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jaxtyping import Array, Float
from numpyro.distributions.transforms import Transform, biject_to

from egs_ppl.core.displays import Displays
from egs_ppl.core.hierarchy import HierarchicalSource, varies_by_participant
from egs_ppl.core.parameter import REAL, ParameterSpecs
from egs_ppl.core.prior_spec import Prior, PriorSpec, build_batch_distribution, get_bounds, get_median
from egs_ppl.core.priors import resolve_priors
from egs_ppl.mcmc.target import Position
from egs_ppl.models.reparameterization import MEAN_TIMES


@dataclass(frozen=True)
class Coordinates:
    """The parameter of each coordinate. A coordinate is the unbounded parameter minus the model's shift."""

    specs: ParameterSpecs
    priors: Mapping[str, Prior]
    participant_count: int

    @cached_property
    def participant_names(self) -> list[str]:
        """The parameters that vary between participants."""
        return [
            name for name in self.specs if varies_by_participant(name, self.priors, self.participant_count)
        ]

    @cached_property
    def population_priors(self) -> dict[str, PriorSpec]:
        """The population's parameters that are not fixed."""
        names = [*self.specs, *(f"{name}_spread" for name in self.participant_names)]
        return {name: prior for name in names if isinstance(prior := self.priors[name], PriorSpec)}

    @cached_property
    def default_priors(self) -> dict[str, Prior]:
        return resolve_priors(self.specs)

    def get_transform(self, name: str) -> Transform:
        """Return the map from the real line to the support of a population parameter's prior."""
        return biject_to(self.population_priors[name].build_distribution().support)

    def is_real(self, name: str) -> bool:
        return name in self.specs and self.specs[name].domain == REAL

    def is_on_log_scale(self, name: str) -> bool:
        return name in self.population_priors and self.population_priors[name].support == (0, np.inf)

    def can_shift(self, name: str) -> bool:
        """Return whether the prior covers the whole domain, so that the median shifts as the values do."""
        is_sampled = name in self.population_priors
        return is_sampled and self.population_priors[name].support == get_bounds(self.specs[name].domain)

    def can_shift_jointly(self, names: Iterable[str]) -> bool:
        """Return whether all are on the log scale, and either all or none vary between participants."""
        names = list(names)
        return (
            all(map(self.is_on_log_scale, names)) and len({x in self.participant_names for x in names}) == 1
        )

    def get_typical_value(self, name: str) -> float:
        """Return the default prior's median, clipped to the central 80% of the prior in force."""
        prior, default = self.priors[name], self.default_priors[name]
        if not isinstance(prior, PriorSpec):
            return prior
        median = get_median(default if isinstance(default, PriorSpec) else prior)
        return float(np.clip(median, *prior.build_scipy_distribution().interval(0.8)))

    def linearize(self, name: str) -> tuple[float, float]:
        """Return the population coordinate of the typical value, and the parameter's derivative there."""
        return linearize_transform(self.get_typical_value(name), *self.population_priors[name].support)


class PositionSource(HierarchicalSource):
    """Supplies the parameters at a position, and accumulates what their log prior needs."""

    def __init__(self, coordinates: Coordinates, position: Position, displays: Displays) -> None:
        super().__init__(coordinates.specs, coordinates.priors, displays)
        self._coordinates = coordinates
        self._population = dict(
            zip(coordinates.population_priors, jnp.unstack(position.population), strict=True)
        )
        columns = jnp.unstack(position.participant, axis=1)
        self._participant = dict(zip(coordinates.participant_names, columns, strict=True))
        self._unconstrained: dict[str, Array] = {}
        self._deviations: dict[str, Array] = {}

    def get_log_coordinates(self, names: Iterable[str]) -> dict[str, Array] | None:
        names = list(names)
        if not self._coordinates.can_shift_jointly(names):
            return None
        return {name: (self._population | self._participant)[name] for name in names}

    def get_deviations(self) -> Float[Array, "participants coordinates"]:
        """Return each participant's unbounded value minus its prior mean."""
        rows = [self._deviations[name] for name in self._participant]
        return jnp.array(rows, float).reshape(len(rows), self._coordinates.participant_count).T

    def compute_log_prior(self) -> tuple[Float[Array, ""], Float[Array, " participants"]]:
        """Return the population's terms, with their log Jacobians, and the terms of each participant."""
        spreads = jnp.array([self.values[f"{name}_spread"] for name in self._participant], float)
        participant_terms = (
            dist.Normal(0, spreads, validate_args=False).log_prob(self.get_deviations()).sum(1)
        )
        population_terms = jnp.zeros(())
        for log_factor in self.log_factors.values():
            if log_factor.ndim:
                participant_terms += log_factor
            else:
                population_terms += log_factor

        # One operation for each family compiles much faster than one for each parameter.
        groups = defaultdict(list)
        for name, prior in self._coordinates.population_priors.items():
            groups[prior.name, *np.isfinite(prior.arguments)].append(name)
        for names in groups.values():
            distribution = build_batch_distribution([self._coordinates.population_priors[x] for x in names])
            transform = biject_to(distribution.support)
            unconstrained = jnp.stack([self._unconstrained[name] for name in names])
            values = transform(unconstrained)
            log_jacobians = transform.log_abs_det_jacobian(unconstrained, values)
            population_terms += (distribution.log_prob(values) + log_jacobians).sum()
        return population_terms, participant_terms

    def _sample_population(self, name: str, prior: PriorSpec, shift: Array | None) -> Array:
        unconstrained = self._population[name]
        if shift is not None and self._coordinates.can_shift(name) and name not in MEAN_TIMES:
            unconstrained += jnp.mean(shift)
        elif shift is not None and name in MEAN_TIMES and name not in self._participant:
            unconstrained += jnp.mean(shift) / self._coordinates.linearize(name)[1]
        self._unconstrained[name] = unconstrained
        return self._coordinates.get_transform(name)(unconstrained)

    def _sample_participants(
        self, name: str, mean: Array, spread: Array, offset: Array | None, shift: Array | None
    ) -> Array:
        value = self._participant[name]
        if shift is not None and (name in MEAN_TIMES or self._coordinates.can_shift(name)):
            value += shift
        # A participant's mean RT is determined by their own trials, whatever a formula predicts for them.
        if offset is not None and name not in MEAN_TIMES:
            value += offset
        self._deviations[name] = value - mean
        return value


def linearize_transform(value: float, low: float, high: float) -> tuple[float, float]:
    """The inverse and the derivative of NumPyro's `biject_to` for an interval, without compiling them."""
    if np.isfinite(low) and np.isfinite(high):
        return np.log((value - low) / (high - value)), (value - low) * (high - value) / (high - low)
    if np.isfinite(low):
        return np.log(value - low), value - low
    if np.isfinite(high):
        return np.log(high - value), value - high
    return value, 1.0
