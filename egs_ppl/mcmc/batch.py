"""The only function that a fit compiles: a batch of iterations of one chain.

Warm-up also needs the density at given positions. An evaluation is an unadjusted HMC transition with step
size 0, so that evaluations and draws share the single call site of the gradient.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from egs_ppl.mcmc.estimators import GradientSample
from egs_ppl.mcmc.hmc import HMCInfo, HMCState, HMCTuning, build_hmc_kernel
from egs_ppl.mcmc.mode_jump import JumpState, Labels, ModeMaps, Vector, build_jump_kernel
from egs_ppl.mcmc.preconditioner import ConditionalStandardization, Preconditioner
from egs_ppl.mcmc.step_size import StepSizeState, update_step_size
from egs_ppl.mcmc.target import Evaluation, Numeric, Position, Target
from egs_ppl.mcmc.trees import index_tree, select_tree

_EVALUATION_TUNING = HMCTuning(step_size=0.0, mean_step_count=0.0, is_adjusted=False)


class Draws(NamedTuple):
    """The results of iterations. All arrays have the same leading axes, such as (chain, draw)."""

    values: dict[str, Numeric]
    """From `Evaluation.values`."""
    statistics: dict[str, Numeric]
    """Under ArviZ's names, where it has one."""
    sample: GradientSample
    state: HMCState
    """In standard coordinates. Its `auxiliary` is `Evaluation.participant_log_densities`."""
    log_acceptance_ratio: Float[Numeric, "*batch"]

    @property
    def position(self) -> Position:
        return self.sample.position


class TransitionSettings(NamedTuple):
    trajectory_length: ArrayLike = 0.0
    max_step_count: float = 0.0
    retry_threshold: ArrayLike = jnp.inf
    is_adjusted: ArrayLike = True
    is_adapting: ArrayLike = False
    """Whether the step size is adapted towards `target_acceptance`."""
    target_acceptance: ArrayLike = 0.0
    jump_count: ArrayLike = 0
    """The number of mode jumps that are proposed before each trajectory."""


class Batch(NamedTuple):
    """The first `evaluation_count` iterations are evaluations. The others continue from the last of them."""

    positions: Position
    """Shape (capacity, ...). The capacity limits `iteration_count`."""
    offsets: Float[Numeric, "capacity dimension"]
    """Added to `positions` in standard coordinates."""
    evaluation_count: int
    iteration_count: int
    settings: TransitionSettings
    step_size: StepSizeState


class _Auxiliary(NamedTuple):
    position: Position
    evaluation: Evaluation


def run_batch(
    target: Target,
    data: PyTree,
    preconditioner: Preconditioner,
    modes: ModeMaps | None,
    key: PRNGKeyArray,
    batch: Batch,
) -> tuple[Draws, StepSizeState, PRNGKeyArray]:
    """Run the iterations of `batch`. Only `target` is static, so one compilation serves a whole fit.

    Args:
        target: The log density.
        data: Passed to `target.evaluate`.
        preconditioner: Defines the standard coordinates.
        modes: If given, mode jumps precede each trajectory. That program is compiled separately.
        key: The source of all random numbers.
        batch: The positions to evaluate, and the settings of the transitions.

    Returns:
        Draws of shape (capacity, ...), of which the first `batch.iteration_count` are valid; the adapted
        step size; and an unused key.
    """
    bijector = ConditionalStandardization(target, preconditioner)
    evaluate = jax.jit(partial(_evaluate_state, bijector, data, modes))
    settings = batch.settings
    capacity, dimension = batch.offsets.shape
    block_count = 0 if modes is None else len(modes.mode_counts)
    labels = jnp.zeros(block_count, int)
    # `evaluate` caches this trace, so the model runs only once.
    blank = _create_zeros(evaluate.eval_shape(jnp.zeros(dimension), labels))

    def iterate(
        keys: PRNGKeyArray, index: Array, current: JumpState, step_size: StepSizeState
    ) -> tuple[JumpState, StepSizeState, Draws]:
        lift_key, jump_key, hmc_key = keys
        is_evaluation = index < batch.evaluation_count
        standard = bijector.inverse(index_tree(batch.positions, index)) + batch.offsets[index]
        start_labels = labels
        jump_count = jnp.where(is_evaluation, 0, settings.jump_count)
        if modes is not None:
            standard, start_labels = modes.lift(lift_key, standard)
            current = _apply_jumps(jump_key, current, evaluate, modes, jump_count)
        current = select_tree(
            is_evaluation, JumpState(blank._replace(position=standard), start_labels), current
        )

        mean_step_count = jnp.minimum(
            settings.trajectory_length / step_size.step_size, settings.max_step_count
        )
        tuning = HMCTuning(
            step_size.step_size, mean_step_count, settings.retry_threshold, settings.is_adjusted
        )
        tuning = select_tree(is_evaluation, _EVALUATION_TUNING, tuning)
        kernel = build_hmc_kernel(lambda position: evaluate(position, current.labels), tuning)
        state, info = kernel(hmc_key, current.state)

        current = JumpState(state, current.labels)
        info = info._replace(step_count=info.step_count + jump_count)
        draw = _create_draw(bijector, modes, current, info, tuning)
        adapted = update_step_size(step_size, draw.statistics["acceptance_rate"], settings.target_acceptance)
        return current, select_tree(settings.is_adapting & ~is_evaluation, adapted, step_size), draw

    # The inner jit caches the trace that determines the shapes of the output buffers.
    iterate_once = jax.jit(iterate)
    initial = JumpState(blank, labels)
    *_, draw_shapes = iterate_once.eval_shape(
        jnp.stack([key] * 3), jnp.zeros((), int), initial, batch.step_size
    )

    type Carry = tuple[PRNGKeyArray, JumpState, StepSizeState, Draws]

    def store_iteration(index: Array, carry: Carry) -> Carry:
        key, current, step_size, draws = carry
        keys = jax.random.split(key, 4)
        current, step_size, draw = iterate_once(keys[1:], index, current, step_size)
        draws = jax.tree.map(lambda buffer, value: buffer.at[index].set(value), draws, draw)
        return keys[0], current, step_size, draws

    carry = (key, initial, batch.step_size, _create_zeros(draw_shapes, capacity))
    key, _, step_size, draws = jax.lax.fori_loop(
        jnp.zeros((), int), batch.iteration_count, store_iteration, carry
    )
    return draws, step_size, key


def _evaluate_state(
    bijector: ConditionalStandardization, data: PyTree, modes: ModeMaps | None, vector: Vector, labels: Labels
) -> HMCState:
    def compute_potential(standard: Vector) -> tuple[Array, _Auxiliary]:
        log_mode_factor = jnp.zeros(())
        if modes is not None:
            standard, log_mode_factor = modes.project(standard, labels)
        position, log_jacobian = bijector.forward(standard)
        evaluation = bijector.target.evaluate(position, data)
        return -(evaluation.log_density + log_jacobian + log_mode_factor), _Auxiliary(position, evaluation)

    (potential_energy, auxiliary), gradient = jax.value_and_grad(compute_potential, has_aux=True)(vector)
    return HMCState(vector, potential_energy, gradient, auxiliary)


def _apply_jumps(
    key: PRNGKeyArray,
    current: JumpState,
    evaluate: Callable[[Vector, Labels], HMCState],
    modes: ModeMaps,
    jump_count: Array,
) -> JumpState:
    kernel = build_jump_kernel(evaluate, modes.mode_counts)
    return jax.lax.fori_loop(
        0, jump_count, lambda index, state: kernel(jax.random.fold_in(key, index), state)[0], current
    )


def _create_draw(
    bijector: ConditionalStandardization,
    modes: ModeMaps | None,
    current: JumpState,
    info: HMCInfo,
    tuning: HMCTuning,
) -> Draws:
    position, evaluation = current.state.auxiliary
    mean, precision = bijector.target.compute_population_moments(position.population)
    gradient = bijector.convert_gradient(position, -current.state.gradient)
    statistics: dict[str, Numeric] = {
        "acceptance_rate": jnp.exp(jnp.minimum(info.log_acceptance_ratio, 0)),
        "step_size": jnp.asarray(tuning.step_size),
        "n_steps": info.step_count,
        "energy": info.energy,
        "refined": info.is_retried,
        "diverging": info.is_divergent,
        "rejected_retry": info.is_retry_rejected,
        "other_modes": jnp.count_nonzero(current.labels != (0 if modes is None else modes.main_labels)),
    }
    return Draws(
        values=evaluation.values,
        statistics=statistics,
        sample=GradientSample(
            position, gradient, evaluation.deviations, precision * evaluation.deviations, mean
        ),
        state=current.state._replace(auxiliary=evaluation.participant_log_densities),
        log_acceptance_ratio=info.log_acceptance_ratio,
    )


def _create_zeros[Tree](shapes: Tree, *leading_shape: int) -> Tree:
    return jax.tree.map(lambda leaf: jnp.zeros((*leading_shape, *leaf.shape), leaf.dtype), shapes)
