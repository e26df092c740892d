"""The interface between the sampler and a hierarchical log density."""

from collections.abc import Hashable
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Array, Bool, Float, PyTree

type Numeric = Array | np.ndarray
"""An array on the device or on the host."""


class Position(NamedTuple):
    """Unconstrained coordinates. Without participant-level parameters, `participant` has no columns."""

    population: Float[Numeric, "*batch population"]
    participant: Float[Numeric, "*batch participants coordinates"]


class Evaluation(NamedTuple):
    """The result of one run of the model."""

    log_density: Float[Array, ""]
    """Of the position, including the log Jacobians of constraints, up to a constant."""
    values: dict[str, Array]
    """The quantities to store for each draw. The sampler does not interpret them."""
    deviations: Float[Array, "participants coordinates"]
    """Each participant's value minus the population mean, on the scale of the Gaussian population model."""
    participant_log_densities: Float[Array, " participants"]
    """The terms of `log_density` that contain each participant's trials and values. Used only for tuning."""


class Target(Hashable, Protocol):
    """A log density. It is a static argument of `jax.jit`, so equal targets share one compilation."""

    def evaluate(self, position: Position, data: PyTree) -> Evaluation:
        """Evaluate the model. `log_density` must be differentiable in `position`; `data` is traced."""
        ...

    def compute_population_moments(
        self, population: Float[Array, " population"]
    ) -> tuple[Float[Array, " coordinates"], Float[Array, " coordinates"]]:
        """Return the mean and the precision that the population gives each participant coordinate.

        They only precondition the sampler: an approximation affects its speed, not its distribution.
        """
        ...


class Initialization(NamedTuple):
    """The start of the chains and the information for the first preconditioner."""

    position: Position
    """A plausible position. Chains start at random offsets from it."""
    scales: Position
    """A large change of each coordinate, such as half a prior SD."""
    observation_counts: Float[np.ndarray, " participants"]
    is_direct: Bool[np.ndarray, " population"]
    """True for a coordinate that enters the likelihood directly, not through the participants' values."""
    is_coupled: Bool[np.ndarray, " population"]
    """False for a coordinate, such as a between-participant SD, that no participant's likelihood contains."""
