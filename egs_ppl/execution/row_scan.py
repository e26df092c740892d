"""The strategy for CPUs: a compiled loop over rows of about 128 trials.

A lane holds consecutive trials of one participant, and a row holds one trial of every lane. The intermediate
arrays of a row and of its gradient stay in the processor's cache, and parameters are looked up once a lane.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jaxtyping import Array, Bool, Float, Int, PyTree

from egs_ppl.execution.batch import compute_prefix_states
from egs_ppl.execution.cpu_kernels import mark_kernel
from egs_ppl.execution.lanes import assign_lanes
from egs_ppl.execution.strategy import OutputFunction, Parameters, StepFunction, TrialFunction


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class RowScanStrategy:
    """An `ExecutionStrategy` in whose layout an array of trials has the shape (depth, ..., lanes).

    Functions passed to it must not scatter (`x.at[...]`, or the gradient of a gather), sort or factorise.
    `map_sessions` and `scan_sessions` need `whole_sessions=True`.
    """

    trial_index: Int[np.ndarray, "depth lanes"]
    valid_mask: Bool[np.ndarray, "depth lanes"]
    lane_participant: Int[np.ndarray, " lanes"]
    participant_count: int = field(metadata={"static": True})

    @classmethod
    def from_trials(
        cls, participant: np.ndarray, participant_count: int, starts_session: np.ndarray, whole_sessions: bool
    ) -> Self:
        """Choose the layout. The arguments are those of `assign_lanes`."""
        trial_index, valid_mask = assign_lanes(participant, starts_session, whole_sessions)
        return cls(trial_index.astype(np.int32), valid_mask, participant[trial_index[0]], participant_count)

    def arrange(self, trials: PyTree) -> PyTree:
        def arrange_array(values: np.ndarray) -> np.ndarray:
            cells = np.asarray(values)[..., self.trial_index]
            if cells.dtype == bool:
                cells &= self.valid_mask
            return np.ascontiguousarray(np.moveaxis(cells, -2, 0))

        return jax.tree.map(arrange_array, trials)

    def restore(self, arranged: np.ndarray) -> np.ndarray:
        # Lanes hold consecutive trials, so reading one lane after another restores the order.
        cells = np.moveaxis(np.asarray(arranged), 0, -1)
        return cells[..., np.asarray(self.valid_mask).T]

    def look_up(self, table: Array, index: Array) -> Array:
        return jnp.moveaxis(_take_rows(jnp.moveaxis(table, -1, 0), index), 1, -1)

    def map_trials(self, trial_fn: TrialFunction[PyTree], values: Parameters, trials: PyTree) -> PyTree:
        return self._scan(lambda _, *row: (None, trial_fn(*row)), None, self._expand(values), trials)[1]

    def map_sessions(self, session_fn: TrialFunction[PyTree], values: Parameters, trials: PyTree) -> PyTree:
        swap_axes = partial(jax.tree.map, lambda x: jnp.swapaxes(x, 0, -1))
        map_lanes = mark_kernel(partial(jax.lax.map, lambda lane: session_fn(*lane)))
        return swap_axes(map_lanes((self._expand(values), swap_axes(trials))))

    def scan_sessions(
        self, step_fn: StepFunction, initial_state: PyTree, values: Parameters, trials: PyTree
    ) -> PyTree:
        state = jax.tree.map(
            lambda x: jnp.repeat(x[..., None], len(self.lane_participant), -1), initial_state
        )
        return self._scan(step_fn, state, self._expand(values), trials)[1]

    def solve_linear_recurrence(
        self,
        coefficient_fn: TrialFunction[tuple[Array, Array]],
        output_fn: OutputFunction,
        values: Parameters,
        trials: PyTree,
        starts_session: Bool[Array, "depth lanes"],
    ) -> PyTree:
        """The recurrence is affine: a lane's final state is increment + decay * initial state.

        A first pass finds each lane's decay and increment, a prefix scan over the lanes gives their initial
        states, and a second pass computes the outputs.
        """

        def compose(lane: tuple[Array, Array], parameters: Parameters, row: PyTree) -> tuple[PyTree, None]:
            row_trials, is_reset = row
            decay, increment = coefficient_fn(parameters, row_trials)
            decay = jnp.where(is_reset, 0, decay)
            return (decay * lane[0], decay * lane[1] + increment), None

        def advance(state: Array, parameters: Parameters, row: PyTree) -> tuple[Array, PyTree]:
            row_trials, is_reset = row
            decay, increment = coefficient_fn(parameters, row_trials)
            state = jnp.where(is_reset, 0, state)
            return decay * state + increment, output_fn(state, parameters, row_trials)

        parameters = self._expand(values)
        rows = trials, starts_session
        first_row = jax.tree.map(lambda x: x[0], trials)
        decay, increment = jax.eval_shape(coefficient_fn, parameters, first_row)
        identity = jnp.ones_like(decay), jnp.zeros_like(increment)
        lane_coefficients, _ = self._scan(compose, identity, parameters, rows)
        initial_states = mark_kernel(compute_prefix_states)(*lane_coefficients)
        return self._scan(advance, initial_states, parameters, rows)[1]

    def sum_by_participant(
        self, trial_fn: TrialFunction[Array], values: Parameters, trials: PyTree
    ) -> tuple[Array, Array]:
        total, lane_totals = _sum_rows(trial_fn, self._expand(values), trials)
        return total, self._sum_lanes(lane_totals)

    def average_by_participant(self, values: Array, where: Array) -> Array:
        totals, counts = (
            self._sum_lanes(_sum_depth(x)) for x in (values * where, where.astype(values.dtype))
        )
        return totals / jnp.maximum(counts, 1)

    def minimize_by_participant(self, values: Array) -> Array:
        return jax.ops.segment_min(values.min(0).astype(float), self.lane_participant, self.participant_count)

    def _scan(
        self, step_fn: StepFunction, state: PyTree, parameters: Parameters, trials: PyTree
    ) -> tuple[PyTree, PyTree]:
        def scan_rows(state: PyTree, parameters: Parameters, trials: PyTree) -> tuple[PyTree, PyTree]:
            # Recomputing a row for the gradient costs less than loading its intermediate arrays from memory.
            step = jax.checkpoint(lambda state, row: step_fn(state, parameters, row), prevent_cse=False)
            return jax.lax.scan(step, state, trials)

        return mark_kernel(scan_rows)(state, parameters, trials)

    def _expand(self, values: Parameters) -> Parameters:
        """Give each lane its participant's values, in one gather."""
        if not values:
            return {}
        table = jnp.stack([jnp.broadcast_to(x, self.participant_count) for x in values.values()], axis=1)
        return dict(zip(values, jnp.unstack(_take_rows(table, self.lane_participant), axis=1), strict=True))

    def _sum_lanes(self, values: Float[Array, " lanes"]) -> Float[Array, " participants"]:
        return jax.ops.segment_sum(values.astype(float), self.lane_participant, self.participant_count)


def _take_rows(table: Array, index: Array | np.ndarray) -> Array:
    return jnp.asarray(table).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _sum_depth(values: Float[Array, "depth lanes"]) -> Float[Array, " lanes"]:
    return jnp.dot(jnp.ones(len(values), values.dtype), values, precision="highest")


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _sum_rows(trial_fn: Callable[..., Array], parameters: Parameters, trials: PyTree) -> tuple[Array, Array]:
    """Return the sum over all trials, and over each lane. Only the first has a gradient."""
    inputs = parameters, trials
    return _sum_rows_with_gradient(trial_fn, inputs, jax.tree.map(lambda _: None, inputs))[0]


def _differentiate_sum(trial_fn: Callable[..., Array], primals: PyTree, tangents: PyTree) -> PyTree:
    """Differentiate with respect to every input that has a tangent, whether a parameter or data."""
    tangents = jax.tree.map(lambda x: None if isinstance(x, SymbolicZero) else x, tangents)
    (total, lane_totals), gradient = _sum_rows_with_gradient(trial_fn, primals, tangents)
    products = jax.tree.map(lambda x, tangent: (x * tangent).sum().astype(float), gradient, tangents)
    total_tangent = sum(jax.tree.leaves(products), jnp.zeros_like(total))
    return (total, lane_totals), (total_tangent, jnp.zeros_like(lane_totals))


_sum_rows.defjvp(_differentiate_sum, symbolic_zeros=True)


def _sum_rows_with_gradient(
    trial_fn: Callable[..., Array], inputs: PyTree, tangents: PyTree
) -> tuple[tuple[Array, Array], PyTree]:
    """Compute a sum and its gradient in one pass over the rows. A leaf with no tangent is a constant."""
    is_variable = jax.tree.map(lambda _, tangent: tangent is not None, inputs, tangents)

    def select_variables(mask: PyTree, tree: PyTree) -> PyTree:
        return jax.tree.map(lambda is_selected, x: x if is_selected else None, mask, tree)

    def scan_rows(parameters: Parameters, trials: PyTree) -> PyTree:
        def add_row(totals: PyTree, row: PyTree) -> tuple[PyTree, PyTree]:
            def compute_terms(variables: PyTree) -> Array:
                merged = jax.tree.map(lambda x, new: x if new is None else new, (parameters, row), variables)
                return trial_fn(*merged)

            terms, vjp_fn = jax.vjp(compute_terms, select_variables(is_variable, (parameters, row)))
            ((parameter_gradient, row_gradient),) = vjp_fn(jnp.ones_like(terms))
            return jax.tree.map(jnp.add, totals, (terms.astype(float), parameter_gradient)), row_gradient

        lane_count = jax.tree.leaves(trials)[0].shape[-1]
        zero_gradient = jax.tree.map(jnp.zeros_like, select_variables(is_variable[0], parameters))
        return jax.lax.scan(add_row, (jnp.zeros(lane_count), zero_gradient), trials)

    (lane_totals, parameter_gradient), trial_gradient = mark_kernel(scan_rows)(*inputs)
    return (lane_totals.sum(), lane_totals), (parameter_gradient, trial_gradient)
