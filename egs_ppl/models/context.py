"""What a model runs with: its data, their execution strategy, and a source of parameter values."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from egs_ppl.core.displays import Displays, Trials
from egs_ppl.core.hierarchy import NO_SHIFTS, ParameterSource, Shifts, apply_effects
from egs_ppl.core.parameter import Parameters, Values
from egs_ppl.core.structure import ModelStructure
from egs_ppl.execution.strategy import ExecutionStrategy


class Dataset(NamedTuple):
    displays: Displays
    """Its trials are in the layout of `strategy`."""
    strategy: ExecutionStrategy


@dataclass(frozen=True)
class Context:
    """The operations of `ExecutionStrategy`, with the trials supplied and formulas applied.

    Each function that a model passes here is called as `function(parameters, trials, *arrays)`. The `arrays`
    are results of earlier operations.
    """

    dataset: Dataset
    source: ParameterSource

    @property
    def trials(self) -> Trials:
        return self.dataset.displays.trials

    @property
    def structure(self) -> ModelStructure:
        return self.trials.structure

    def sample(self, names: Iterable[str], shifts: Shifts = NO_SHIFTS) -> dict[str, Array]:
        """See `ParameterSource.sample`."""
        return self.source.sample(names, shifts)

    def map_trials(self, trial_fn: Callable[..., PyTree], values: Values, *arrays: PyTree) -> PyTree:
        return self.dataset.strategy.map_trials(self._bind(trial_fn), *self._pack(values, arrays))

    def map_sessions(self, session_fn: Callable[..., PyTree], values: Values, *arrays: PyTree) -> PyTree:
        return self.dataset.strategy.map_sessions(self._bind(session_fn), *self._pack(values, arrays))

    def scan_sessions(
        self, step_fn: Callable[..., tuple[PyTree, PyTree]], state: PyTree, values: Values, *arrays: PyTree
    ) -> PyTree:
        """`step_fn` receives the state as its last argument."""
        return self.dataset.strategy.scan_sessions(
            self._bind_state(step_fn), state, *self._pack(values, arrays)
        )

    def solve_linear_recurrence(
        self,
        coefficient_fn: Callable[..., tuple[Array, Array]],
        output_fn: Callable[..., PyTree],
        values: Values,
        *arrays: PyTree,
    ) -> PyTree:
        """`output_fn` receives the state as its last argument."""
        return self.dataset.strategy.solve_linear_recurrence(
            self._bind(coefficient_fn),
            self._bind_state(output_fn),
            *self._pack(values, arrays),
            self.trials.starts_session,
        )

    def sum_by_participant(
        self, trial_fn: Callable[..., Array], values: Values, *arrays: PyTree
    ) -> tuple[Float[Array, ""], Float[Array, " participants"]]:
        return self.dataset.strategy.sum_by_participant(self._bind(trial_fn), *self._pack(values, arrays))

    def average_by_participant(
        self, values: Float[Array, " *trials"], where: Bool[Array, " *trials"]
    ) -> Float[Array, " participants"]:
        return self.dataset.strategy.average_by_participant(values, where)

    def _pack(self, values: Values, arrays: tuple[PyTree, ...]) -> tuple[Values, PyTree]:
        dtype = self.trials.counts.dtype
        return {name: jnp.asarray(value, dtype) for name, value in values.items()}, (self.trials, arrays)

    def _bind[Result](self, function: Callable[..., Result]) -> Callable[..., Result]:
        def call(parameters: Parameters, inputs: tuple[Trials, tuple], *extra: PyTree) -> Result:
            trials, arrays = inputs
            return function(apply_effects(parameters, trials, self.source.specs), trials, *arrays, *extra)

        return call

    def _bind_state[Result](self, function: Callable[..., Result]) -> Callable[..., Result]:
        return lambda state, parameters, inputs: self._bind(function)(parameters, inputs, state)
