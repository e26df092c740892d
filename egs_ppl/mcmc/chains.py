"""Run the compiled batches of several chains in threads.

A compiled function releases the GIL, so threads use all cores with one compilation and one copy of the data.
Unlike additional JAX devices, they also work in a process that has already initialised JAX.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, PRNGKeyArray, PyTree

from egs_ppl.mcmc.batch import Batch, Draws, TransitionSettings, run_batch
from egs_ppl.mcmc.config import SamplerConfig
from egs_ppl.mcmc.mode_jump import ModeMaps
from egs_ppl.mcmc.preconditioner import Preconditioner
from egs_ppl.mcmc.state import SamplerState, Tuning, split_on_host
from egs_ppl.mcmc.step_size import StepSizeState
from egs_ppl.mcmc.target import Initialization, Position, Target
from egs_ppl.mcmc.trees import concatenate_trees, index_tree, repeat_tree, stack_trees

_BATCH_CAPACITY = 26
_MAX_STEPS_PER_BATCH = 300
"""Limits the delay of progress reports and of an interrupt."""

type CompileFunction = Callable[[Callable[..., PyTree]], Callable[..., PyTree]]
"""Like `jax.jit` with a static first argument. It must return the same object for the same function."""


class Progress(NamedTuple):
    """Either the start of a stage of `draw_count` draws, or, without `stage`, their completion."""

    draw_count: int
    """Summed over chains."""
    stage: str | None = None


class ChainRunner:
    """Binds a target to its data and to the compiled function. It holds no state of a chain.

    Call its methods with `jax.enable_x64(True)`. An exception from `on_progress` stops all threads.
    """

    def __init__(
        self,
        target: Target,
        data: PyTree,
        initialization: Initialization,
        compile_function: CompileFunction,
        on_progress: Callable[[Progress], None] = lambda progress: None,
        config: SamplerConfig | None = None,
    ) -> None:
        self.target = target
        self.data = jax.device_put(data)
        self.initialization = initialization
        self.config = config or SamplerConfig()
        self.on_progress = on_progress
        self._compiled_batch = compile_function(run_batch)
        self._evaluation_key = jax.random.key(0)
        self._is_interrupted = Event()

    def evaluate(
        self,
        preconditioner: Preconditioner,
        positions: Position,
        offsets: Float[np.ndarray, "points dimension"] | None = None,
    ) -> Draws:
        """Evaluate `positions` of shape (points, ...), each moved by an offset in standard coordinates."""
        point_count = len(positions.population)
        if offsets is None:
            offsets = np.zeros((point_count, preconditioner.dimension))
        parts = []
        for start in range(0, point_count, _BATCH_CAPACITY):
            count = min(_BATCH_CAPACITY, point_count - start)
            indices = np.minimum(start + np.arange(_BATCH_CAPACITY), point_count - 1)
            inputs = index_tree((positions, offsets), indices)
            batch = Batch(*inputs, count, count, TransitionSettings(), StepSizeState(1.0, 0))
            parts.append(self._run_batch(preconditioner, None, self._evaluation_key, batch)[0])
        return parts[0] if len(parts) == 1 else concatenate_trees(parts)

    def evaluate_around(
        self,
        preconditioner: Preconditioner,
        position: Position,
        offsets: Float[np.ndarray, "points dimension"],
    ) -> Draws:
        """Evaluate offsets from a single position."""
        return self.evaluate(preconditioner, repeat_tree(position, len(offsets)), offsets)

    def adapt(
        self, state: SamplerState, draw_count: int, target_acceptance: float, max_step_count: int
    ) -> tuple[SamplerState, Draws]:
        """Run a window in which each chain adapts its step size, and then average the step sizes."""
        settings = self.create_settings(state.tuning)._replace(
            max_step_count=max_step_count,
            retry_threshold=np.inf,
            is_adapting=True,
            target_acceptance=target_acceptance,
        )
        state, draws = self.map_chains(state, self._run_chain, draw_count, settings)
        log_step_sizes = np.log(draws.statistics["step_size"][:, draw_count // 3 :])
        return state.replace_tuning(step_size=float(np.exp(log_step_sizes.mean()))), draws

    def sample(self, state: SamplerState, draw_count: int) -> tuple[SamplerState, Draws]:
        """Continue all chains with frozen tuning. The draws have shape (chains, draw_count, ...)."""
        return self.map_chains(state, self._run_chain, draw_count, self.create_settings(state.tuning))

    def prepare_adaptation(self, draws: Draws) -> None:
        """Called before the preconditioner is fitted to `draws`. An exact target needs nothing."""

    def prepare_sampling(self, state: SamplerState) -> SamplerState:
        """Called between warm-up and the first kept draw. An exact target needs nothing."""
        return state

    def create_settings(self, tuning: Tuning) -> TransitionSettings:
        """Return the settings of kept draws."""
        config = self.config
        jump_count = 0
        if tuning.modes is not None:
            step_count = min(tuning.trajectory_length / tuning.step_size, config.max_step_count)
            multimodal_count = int(np.count_nonzero(np.asarray(tuning.modes.mode_counts) > 1))
            jump_count = min(multimodal_count, int(step_count / config.steps_per_jump) + 1)
        return TransitionSettings(
            tuning.trajectory_length, config.max_step_count, config.retry_threshold, jump_count=jump_count
        )

    def map_chains(
        self, state: SamplerState, run_chain: Callable[..., Draws], *arguments: object
    ) -> tuple[SamplerState, Draws]:
        """Call `run_chain(key, position, tuning, *arguments)` for each chain, and advance the state."""
        state, key = state.split_key()
        keys = split_on_host(key, state.chain_count)
        tuning = state.tuning._replace(
            preconditioner=jax.device_put(state.tuning.preconditioner),
            modes=jax.device_put(state.tuning.modes),
        )

        def run(chain: int) -> Draws:
            position = index_tree(state.positions, chain)
            return run_chain(keys[chain], position, tuning, *arguments)

        draws = stack_trees(self.map_in_threads(run, range(state.chain_count)))
        return replace(state, positions=index_tree(draws.position, np.s_[:, -1])), draws

    def map_in_threads[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        def call_in_float64(item: Item) -> Result:
            with jax.enable_x64(True):  # A thread does not inherit this setting.
                try:
                    return function(item)
                except KeyboardInterrupt:
                    self._is_interrupted.set()
                    raise

        items = list(items)
        with ThreadPoolExecutor(len(items)) as pool:
            try:
                return list(pool.map(call_in_float64, items))
            except BaseException:
                self._is_interrupted.set()
                raise

    def run_transitions(
        self,
        key: PRNGKeyArray,
        position: Position,
        tuning: Tuning,
        draw_count: int,
        settings: TransitionSettings,
        step_size: StepSizeState,
    ) -> tuple[Draws, StepSizeState, PRNGKeyArray]:
        """Run one batch, which evaluates `position` and then makes `draw_count` transitions from it."""
        offsets = np.zeros((_BATCH_CAPACITY, tuning.preconditioner.dimension))
        batch = Batch(repeat_tree(position, _BATCH_CAPACITY), offsets, 1, 1 + draw_count, settings, step_size)
        draws, step_size, key = self._run_batch(tuning.preconditioner, tuning.modes, key, batch)
        return index_tree(draws, np.s_[1:]), step_size, key

    def _run_chain(
        self,
        key: PRNGKeyArray,
        position: Position,
        tuning: Tuning,
        draw_count: int,
        settings: TransitionSettings,
    ) -> Draws:
        mean_step_count = np.minimum(tuning.trajectory_length / tuning.step_size, settings.max_step_count)
        batch_size = int(np.clip(_MAX_STEPS_PER_BATCH / mean_step_count, 1, _BATCH_CAPACITY - 1))
        step_size = StepSizeState(tuning.step_size, 0)
        parts = []
        for start in range(0, draw_count, batch_size):
            count = min(batch_size, draw_count - start)
            draws, step_size, key = self.run_transitions(key, position, tuning, count, settings, step_size)
            position = index_tree(draws.position, -1)
            parts.append(draws)
            self.on_progress(Progress(count))
        return concatenate_trees(parts)

    def _run_batch(
        self, preconditioner: Preconditioner, modes: ModeMaps | None, key: PRNGKeyArray, batch: Batch
    ) -> tuple[Draws, StepSizeState, PRNGKeyArray]:
        if self._is_interrupted.is_set():
            raise KeyboardInterrupt
        draws, step_size, key = self._compiled_batch(
            self.target, self.data, preconditioner, modes, key, _convert_types(batch)
        )
        # Copies, because a view would keep the whole device buffer alive.
        draws = jax.tree.map(lambda buffer: np.asarray(buffer)[: batch.iteration_count].copy(), draws)
        return draws, step_size, key


def _convert_types(batch: Batch) -> Batch:
    """Replace Python scalars by NumPy's. A weak type, or an int for a float, would force a compilation."""
    batch = batch._replace(
        settings=batch.settings._replace(max_step_count=float(batch.settings.max_step_count))
    )
    return jax.tree.map(np.asarray, batch)
