"""The decaying learner with a second, slower trace."""

from dataclasses import dataclass
from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array, Float

from egs_ppl.core.parameter import PROBABILITY, SHARED, WIDE, Parameter, Parameters
from egs_ppl.equations.learning.base import Learner, LinearLearner, Rates, TrialStatistics
from egs_ppl.equations.learning.decaying import Decaying

type Traces = Float[Array, "2 2 channels+1 *trials"]
"""The fast and the slow state of a `Decaying` learner."""


@dataclass(frozen=True)
class TwoTimescale(LinearLearner):
    """excess = (1 - slow_weight) fast + slow_weight slow, for two decaying traces.

    The fast trace decays by lambda, and the slow one by slow_ratio * lambda. A ratio below 1 prevents the two
    from exchanging roles.
    """

    parameters: ClassVar[dict[str, Parameter]] = Learner.parameters | {
        "slow_ratio": Parameter(
            "the slow trace's lambda over the fast one's", "", PROBABILITY, 0.15, "Beta(2, 8)", SHARED
        ),
        "slow_weight": Parameter(
            "the slow trace's share of a trial's counts", "", PROBABILITY, 0.15, "Beta(2, 8)", WIDE
        ),
    }

    def compute_coefficients(self, trial: TrialStatistics, parameters: Parameters) -> tuple[Array, Traces]:
        fast_rate = jnp.broadcast_to(parameters["change_probability"], trial.starts_session.shape)
        change_probability = jnp.stack([fast_rate, parameters["slow_ratio"] * fast_rate])[:, None, None]
        return Decaying().compute_coefficients(trial, {"change_probability": change_probability})

    def rates(self, state: Traces, parameters: Parameters) -> Rates:
        fast, slow = jnp.unstack(state)
        return Decaying().rates(fast + parameters["slow_weight"] * (slow - fast), parameters)
