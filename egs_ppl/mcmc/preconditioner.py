"""Conditional standardisation: a bijector under which the posterior is close to a standard Gaussian.

Each participant's likelihood is approximated by a Gaussian. With the Gaussian population model, that gives
the participant's conditional posterior in closed form, and the sampler moves the standardised deviation from
it. The result is centred where the data are informative and non-centred where they are not, so neither
funnel forms. The approximation affects only speed, because the log Jacobian makes the change exact.
"""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float

from egs_ppl.mcmc.target import Initialization, Numeric, Position, Target

_INITIAL_PRECISION_PER_PARTICIPANT = 30
"""Of a population coordinate that is not direct, in units of its scale."""


class Preconditioner(NamedTuple):
    """The parameters of `ConditionalStandardization`.

    With population coordinates g and the coordinates x of one participant:

        g = center + metric_factor @ standard_g
        gradient of the participant's log likelihood ~ intercept - information @ x + coupling @ (g - center)
        deviation from the population mean ~ mixing @ (x - mean(g)) + offset
    """

    center: Float[Numeric, " population"]
    metric_factor: Float[Numeric, "population population"]
    """The lower Cholesky factor of the dense inverse metric."""
    intercept: Float[Numeric, "participants coordinates"]
    information: Float[Numeric, "participants coordinates coordinates"]
    coupling: Float[Numeric, "participants coordinates population"]
    mixing: Float[Numeric, "participants coordinates coordinates"]
    offset: Float[Numeric, "participants coordinates"]

    @property
    def dimension(self) -> int:
        return self.center.size + self.intercept.size

    @property
    def population_scales(self) -> Float[np.ndarray, " population"]:
        """The SD of each population coordinate if the standard coordinates are standard Gaussian."""
        return np.linalg.norm(self.metric_factor, axis=1)


def create_preconditioner(initialization: Initialization) -> Preconditioner:
    """Return a diagonal preconditioner whose precisions are proportional to the observation counts."""
    position, scales, observation_counts, is_direct, _ = initialization
    participant_count, coordinate_count = position.participant.shape
    precision = (1 + observation_counts[:, None]) / scales.participant**2
    population_precision = np.where(
        is_direct, 1 + observation_counts.mean(), _INITIAL_PRECISION_PER_PARTICIPANT * participant_count
    )
    return Preconditioner(
        center=position.population,
        metric_factor=np.diag(scales.population / np.sqrt(population_precision)),
        intercept=precision * position.participant,
        information=precision[..., None] * np.eye(coordinate_count),
        coupling=np.zeros((participant_count, coordinate_count, len(position.population))),
        mixing=np.tile(np.eye(coordinate_count), (participant_count, 1, 1)),
        offset=np.zeros((participant_count, coordinate_count)),
    )


@dataclass(frozen=True)
class ConditionalStandardization:
    """The triangular bijector from a vector of standard coordinates to a `Position`.

    For a participant with conditional mean m(g) and precision L(g) L(g)^T, x = m + L^-T standard_x.
    The vector holds the population's coordinates and then those of each participant.
    """

    target: Target
    parameters: Preconditioner

    def forward(self, standard: Float[Array, " dimension"]) -> tuple[Position, Float[Array, ""]]:
        """Return the position and the log Jacobian determinant, up to a constant."""
        parts = self._split(standard)
        population = self.parameters.center + self.parameters.metric_factor @ parts.population
        factor, shift = self._compute_conditional(population)
        participant = solve_triangular(factor, (shift + parts.participant)[..., None], lower=True, trans=1)
        log_jacobian = -jnp.log(jnp.diagonal(factor, axis1=1, axis2=2)).sum()
        return Position(population, participant[..., 0]), log_jacobian

    def inverse(self, position: Position) -> Float[Array, " dimension"]:
        factor, shift = self._compute_conditional(position.population)
        centered = position.population - self.parameters.center
        population = solve_triangular(self.parameters.metric_factor, centered, lower=True)
        participant = jnp.einsum("jqp,jq->jp", factor, position.participant) - shift
        return jnp.append(population, participant)

    def convert_gradient(self, position: Position, gradient: Float[Array, " dimension"]) -> Position:
        """Convert the participants' part of a gradient in standard coordinates to their own coordinates."""
        parts = self._split(gradient)
        factor, _ = self._compute_conditional(position.population)
        return Position(parts.population, jnp.einsum("jpq,jq->jp", factor, parts.participant))

    def _split(self, vector: Array) -> Position:
        population_count = len(self.parameters.center)
        participant = vector[population_count:].reshape(self.parameters.intercept.shape)
        return Position(vector[:population_count], participant)

    def _compute_conditional(self, population: Numeric) -> tuple[Array, Array]:
        """Return L and L^T m for each participant."""
        center, _, intercept, information, coupling, mixing, offset = self.parameters
        mean, precision = self.target.compute_population_moments(jnp.asarray(population))
        weighted = mixing.mT * precision
        factor = jnp.linalg.cholesky(information + weighted @ mixing, symmetrize_input=False)
        natural_mean = intercept + coupling @ (population - center)
        natural_mean = natural_mean + jnp.einsum("jpq,jq->jp", weighted, mixing @ mean - offset)
        return factor, solve_triangular(factor, natural_mean[..., None], lower=True)[..., 0]
