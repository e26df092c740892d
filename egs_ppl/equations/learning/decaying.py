"""The talk's learner: Beta counts that decay towards their prior."""

from dataclasses import dataclass

import jax.numpy as jnp
from jaxtyping import Array, Float

from egs_ppl.core.parameter import Parameters
from egs_ppl.equations.learning.base import LinearLearner, Rates, TrialStatistics, get_prior_alpha

type Trace = Float[Array, "2 channels+1 *trials"]
"""The excess over the prior: of alpha in each channel and, last, of alpha + beta, which they share."""


@dataclass(frozen=True)
class Decaying(LinearLearner):
    """The decaying average.

        alpha <- lambda alpha0 + (1 - lambda) (alpha + sum f)
        beta  <- lambda beta0  + (1 - lambda) (beta  + sum (1 - f))        rho = alpha / (alpha + beta)

    The excess over the prior therefore follows excess <- (1 - lambda) (excess + counts), without phi or
    theta.
    """

    def compute_coefficients(self, trial: TrialStatistics, parameters: Parameters) -> tuple[Array, Trace]:
        decay = 1 - parameters["change_probability"]
        counts = jnp.concatenate([trial.activity_sums, trial.item_counts[:, None]], axis=1)
        return decay, decay * counts

    def rates(self, state: Trace, parameters: Parameters) -> Rates:
        alpha = get_prior_alpha(parameters, state.shape[2:]) + state[:, :-1]
        return alpha * (1 / self.compute_strength(state, parameters))

    def compute_strength(self, state: Trace, parameters: Parameters) -> Float[Array, "2 1 *trials"]:
        """Return alpha + beta."""
        return parameters["phi"] + parameters["theta"] + state[:, -1:]
