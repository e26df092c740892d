"""The reference strategy: every function runs once, on whole arrays."""

from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

from egs_ppl.execution.strategy import OutputFunction, Parameters, StepFunction, TrialFunction


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class BatchStrategy:
    """An `ExecutionStrategy` whose layout is the plain one, with the trials as the last axis."""

    participant: Int[Array, " trials"]
    participant_count: int = field(metadata={"static": True})

    def arrange(self, trials: PyTree) -> PyTree:
        return trials

    def restore(self, arranged: np.ndarray) -> np.ndarray:
        return arranged

    def look_up(self, table: Array, index: Array) -> Array:
        return jnp.asarray(table)[..., index]

    def map_trials(self, trial_fn: TrialFunction[PyTree], values: Parameters, trials: PyTree) -> PyTree:
        return trial_fn(self._expand(values), trials)

    map_sessions = map_trials

    def scan_sessions(
        self, step_fn: StepFunction, initial_state: PyTree, values: Parameters, trials: PyTree
    ) -> PyTree:
        parameters = {
            name: jnp.broadcast_to(value, self.participant.shape)
            for name, value in self._expand(values).items()
        }
        sequence = jax.tree.map(lambda x: jnp.moveaxis(x, -1, 0)[..., None], (parameters, trials))
        state = jax.tree.map(lambda x: x[..., None], initial_state)
        _, outputs = jax.lax.scan(lambda state, inputs: step_fn(state, *inputs), state, sequence)
        return jax.tree.map(lambda x: jnp.moveaxis(x[..., 0], 0, -1), outputs)

    def solve_linear_recurrence(
        self,
        coefficient_fn: TrialFunction[tuple[Array, Array]],
        output_fn: OutputFunction,
        values: Parameters,
        trials: PyTree,
        starts_session: Bool[Array, " trials"],
    ) -> PyTree:
        parameters = self._expand(values)
        decay, increment = coefficient_fn(parameters, trials)
        decay = jnp.where(starts_session, 0, decay)
        return output_fn(
            jnp.where(starts_session, 0, compute_prefix_states(decay, increment)), parameters, trials
        )

    def sum_by_participant(
        self, trial_fn: TrialFunction[Array], values: Parameters, trials: PyTree
    ) -> tuple[Array, Array]:
        terms = self.map_trials(trial_fn, values, trials).astype(float)
        return terms.sum(), jax.lax.stop_gradient(self._sum(terms))

    def average_by_participant(self, values: Array, where: Array) -> Array:
        return self._sum(jnp.where(where, values, 0)) / jnp.maximum(self._sum(where), 1)

    def minimize_by_participant(self, values: Array) -> Array:
        return jax.ops.segment_min(values.astype(float), self.participant, self.participant_count)

    def _expand(self, values: Parameters) -> Parameters:
        return {name: value[self.participant] if value.ndim else value for name, value in values.items()}

    def _sum(self, values: Array) -> Array:
        return jax.ops.segment_sum(values.astype(float), self.participant, self.participant_count)


def compute_prefix_states(
    decay: Float[Array, "*#state steps"], increment: Float[Array, "*state steps"]
) -> Float[Array, "*state steps"]:
    """Return state[t], where state[0] = 0 and state[t + 1] = decay[t] * state[t] + increment[t]."""

    def advance(state: Array, coefficients: tuple[Array, Array]) -> tuple[Array, Array]:
        return coefficients[0] * state + coefficients[1], state

    sequence = jnp.moveaxis(decay, -1, 0), jnp.moveaxis(increment, -1, 0)
    _, states = jax.lax.scan(advance, jnp.zeros_like(increment[..., 0]), sequence)
    return jnp.moveaxis(states, 0, -1)
