"""The posterior density of a `TrialModel`, as a target for the sampler."""

from dataclasses import dataclass
from functools import cached_property

import jax.numpy as jnp
from jaxtyping import Array, Float

from egs_ppl.core.prior_spec import Prior
from egs_ppl.core.structure import ModelStructure
from egs_ppl.fitting.coordinates import Coordinates, PositionSource
from egs_ppl.mcmc.target import Evaluation, Position
from egs_ppl.models.context import Context, Dataset
from egs_ppl.models.reparameterization import MEAN_TIMES
from egs_ppl.models.trial_model import TrialModel

_BROAD_SPREAD_MS = 1000.0


@dataclass(frozen=True)
class Posterior:
    """Implements `egs_ppl.mcmc.target.Target`. Its density is that of `observer_model`, reparameterised."""

    model: TrialModel
    structure: ModelStructure
    prior_items: tuple[tuple[str, Prior], ...]
    participant_count: int

    @cached_property
    def coordinates(self) -> Coordinates:
        specs = self.model.get_parameter_specs(self.structure)
        return Coordinates(specs, dict(self.prior_items), self.participant_count)

    def evaluate(self, position: Position, data: Dataset) -> Evaluation:
        """Run the model once at `position`."""
        source = PositionSource(self.coordinates, position, data.displays)
        context = Context(data, source)
        log_likelihood, participant_log_likelihoods = self.model(context).compute_log_likelihood(context)
        population_log_prior, participant_log_priors = source.compute_log_prior()
        names = [
            *self.coordinates.population_priors,
            *(f"{x}_participant" for x in self.coordinates.participant_names),
        ]
        return Evaluation(
            log_density=log_likelihood + population_log_prior + participant_log_priors.sum(),
            values={name: source.values[name] for name in names},
            deviations=source.get_deviations(),
            participant_log_densities=participant_log_likelihoods + participant_log_priors,
        )

    def compute_population_moments(self, population: Float[Array, " population"]) -> tuple[Array, Array]:
        """Ignore the shifts, which move a median and its participants alike.

        Mean RTs get almost no precision, because each participant's own trials determine theirs.
        """
        coordinates = self.coordinates
        unconstrained = dict(zip(coordinates.population_priors, jnp.unstack(population), strict=True))

        def get_value(name: str) -> Array | Prior:
            if name not in unconstrained:
                return coordinates.priors[name]
            return coordinates.get_transform(name)(unconstrained[name])

        names = coordinates.participant_names
        means = [coordinates.specs.get_link(name).inv(get_value(name)) for name in names]
        spreads = [_BROAD_SPREAD_MS if name in MEAN_TIMES else get_value(f"{name}_spread") for name in names]
        return jnp.array(means, float), jnp.array(spreads, float) ** -2
