"""The operations through which a model reaches its trials, independent of their memory layout.

A model passes plain JAX functions to these operations. Inside such a function the trials are the last axis of
every array, and each parameter is a scalar or has one value a trial. Outside, an array of trials has the
strategy's own layout: a model may use it elementwise, or pass it to another operation.
"""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

type Parameters = Mapping[str, Array]
type TrialFunction[Result] = Callable[[Parameters, PyTree], Result]
type StepFunction = Callable[[PyTree, Parameters, PyTree], tuple[PyTree, PyTree]]
type OutputFunction = Callable[[Array, Parameters, PyTree], PyTree]


class ExecutionStrategy(Protocol):
    """A pytree. In every method, `values` are scalars or have one value a participant."""

    def arrange(self, trials: PyTree) -> PyTree:
        """Convert host arrays whose last axis is the trials to this layout. Boolean padding is False."""
        ...

    def restore(self, arranged: np.ndarray) -> np.ndarray:
        """Return a host array with the trials as its last axis: the inverse of `arrange`."""
        ...

    def look_up(self, table: Float[Array, "*rows entries"], index: Int[Array, " *trials"]) -> Array:
        """Return `table[..., index]` in this layout."""
        ...

    def map_trials(self, trial_fn: TrialFunction[PyTree], values: Parameters, trials: PyTree) -> PyTree:
        """Apply `trial_fn(parameters, trials)`, which treats each trial independently."""
        ...

    def map_sessions(self, session_fn: TrialFunction[PyTree], values: Parameters, trials: PyTree) -> PyTree:
        """Apply `session_fn(parameters, trials)`, which needs whole sessions in the order run."""
        ...

    def scan_sessions(
        self, step_fn: StepFunction, initial_state: PyTree, values: Parameters, trials: PyTree
    ) -> PyTree:
        """Stack the outputs of `step_fn(state, parameters, trials) -> (state, output)` over time.

        Each call receives one trial from each of several sessions. `step_fn` resets the state when a session
        starts. `initial_state` has no axis of sessions; one is appended.
        """
        ...

    def solve_linear_recurrence(
        self,
        coefficient_fn: TrialFunction[tuple[Array, Array]],
        output_fn: OutputFunction,
        values: Parameters,
        trials: PyTree,
        starts_session: Bool[Array, " *trials"],
    ) -> PyTree:
        """Apply `output_fn(state, parameters, trials)` to the state before each trial.

        The state is 0 when a session starts, and state[t + 1] = decay[t] * state[t] + increment[t], where
        `coefficient_fn(parameters, trials)` returns `(decay, increment)`.
        """
        ...

    def sum_by_participant(
        self, trial_fn: TrialFunction[Float[Array, " trials"]], values: Parameters, trials: PyTree
    ) -> tuple[Float[Array, ""], Float[Array, " participants"]]:
        """Return the sum of `trial_fn` over all trials, and each participant's sum, which has no gradient."""
        ...

    def average_by_participant(
        self, values: Float[Array, " *trials"], where: Bool[Array, " *trials"]
    ) -> Float[Array, " participants"]:
        """Return each participant's mean of `values`, or 0 if `where` selects none of their trials."""
        ...

    def minimize_by_participant(self, values: Float[Array, " *trials"]) -> Float[Array, " participants"]:
        """Return each participant's minimum, which is infinite if they have no trials."""
        ...
