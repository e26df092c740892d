"""The item-level simulator: sampled layouts and spikes, and a learner that receives them.

It makes none of the likelihood's approximations, and is therefore the check on them.
"""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

from egs_ppl.core.displays import Stimuli
from egs_ppl.core.parameter import Parameters
from egs_ppl.equations.attention.rank import mark_inspected
from egs_ppl.equations.attention.saliency import SALIENCY_FORMS, Gains, compute_saliency
from egs_ppl.equations.learning.base import Rates, TrialStatistics, compute_statistics
from egs_ppl.equations.learning.exact import Exact
from egs_ppl.execution.compilation import compile_function, materialize
from egs_ppl.execution.cpu_kernels import mark_array_code
from egs_ppl.models.component_selection import MIN_COMPONENTS, TOLERANCE, select_component_count
from egs_ppl.models.observer import Observer
from egs_ppl.models.selection_rules import SELECTION_RULES
from egs_ppl.simulation.batches import concatenate_batches
from egs_ppl.simulation.scenes import Scenes, sample_scenes

type ParticipantValues = Mapping[str, Float[np.ndarray, " participants"]]


@dataclass(frozen=True)
class SimulatedObserver:
    """An observer, with the settings that only the simulator has."""

    observer: Observer
    learns_from_inspected: bool = False
    is_guided: bool = True
    """If False, priority is standard Gaussian noise, as in the likelihood."""


class Schedule(NamedTuple):
    """The trials in the order run."""

    display_index: Int[np.ndarray, " trials"]
    participant: Int[np.ndarray, " trials"]
    starts_session: Bool[np.ndarray, " trials"]
    threshold: Float[np.ndarray, " trials"]
    """The priority below which the search stops; -inf where it never does."""
    location_priority_offset: Float[np.ndarray, " trials"] | None = None
    """What the prior over locations adds to the target's priority."""


class Searches(NamedTuple):
    """The result of each trial."""

    steps: Float[Array, "*trials"]
    is_found: Bool[Array, "*trials"]
    priority: Float[Array, "items *trials"]
    gains: Float[Array, "channels *trials"]
    """The linear gains in force."""
    statistics: TrialStatistics


class _Batch(NamedTuple):
    activity: Float[Array, "items channels *trials"]
    is_shown: Bool[Array, "items *trials"]
    noise: Float[Array, "items *trials"]
    starts_session: Bool[Array, "*trials"]
    threshold: Float[Array, "*trials"]
    location_priority_offset: Float[Array, "*trials"] | None
    parameters: Parameters


def simulate_searches(
    generator: np.random.Generator,
    stimuli: Stimuli,
    schedule: Schedule,
    simulated: SimulatedObserver,
    values: ParticipantValues,
) -> Iterator[tuple[Scenes, Searches]]:
    """Yield the scenes and searches of each batch of trials. The last batch is padded."""
    observer = simulated.observer
    names = (
        "phi",
        "theta",
        *observer.get_learner().parameters,
        *SELECTION_RULES[observer.selection].parameters,
    )
    table = np.array([values[name] for name in names])
    offsets = schedule.location_priority_offset
    state = None
    for rows, scenes in sample_scenes(generator, stimuli, schedule.display_index):
        batch = _Batch(
            scenes.activity,
            scenes.is_shown,
            scenes.noise,
            schedule.starts_session[rows],
            schedule.threshold[rows].astype(np.float32),
            None if offsets is None else offsets[rows].astype(np.float32),
            dict(zip(names, table.take(schedule.participant[rows], -1), strict=True)),
        )
        if state is None:
            state = compile_function(_start_learner)(simulated, batch)
        state, searches = compile_function(_simulate_batch)(simulated, state, batch)
        yield scenes, searches


def select_simulation_components(
    generator: np.random.Generator,
    stimuli: Stimuli,
    schedule: Schedule,
    simulated: SimulatedObserver,
    values: ParticipantValues,
) -> SimulatedObserver:
    """Give an exact learner the components that it needs for the trials that `generator` will sample next."""
    learner = simulated.observer.get_learner()
    if not isinstance(learner, Exact) or simulated.observer.components:
        return simulated
    max_session_length = int(np.bincount(schedule.starts_session.cumsum()).max())
    parameters = {name: values[name][schedule.participant] for name in ("change_probability", "phi", "theta")}

    def compute_rates(statistics: TrialStatistics, component_count: int) -> tuple[Array, None]:
        resized = replace(learner, components=component_count)
        return compile_function(Exact.compute_rates)(resized, statistics, parameters), None

    def set_components(component_count: int) -> SimulatedObserver:
        return replace(simulated, observer=replace(simulated.observer, components=component_count))

    # Which items are inspected depends on the learner, so a larger one must be simulated again.
    count = MIN_COMPONENTS
    while True:
        batches = simulate_searches(deepcopy(generator), stimuli, schedule, set_components(count), values)
        statistics = concatenate_batches((x.statistics for _, x in batches), len(schedule.display_index))
        required, _ = select_component_count(
            partial(compute_rates, statistics), TOLERANCE, max_session_length, count
        )
        if required == count or not simulated.learns_from_inspected:
            return set_components(required)
        count = required


def _start_learner(simulated: SimulatedObserver, batch: _Batch) -> PyTree:
    inputs = _compute_statistics(simulated, batch, batch.is_shown), batch.parameters
    return simulated.observer.get_learner().start(*jax.tree.map(lambda values: values[..., 0], inputs))


def _simulate_batch(simulated: SimulatedObserver, state: PyTree, batch: _Batch) -> tuple[PyTree, Searches]:
    learner = simulated.observer.get_learner()

    def search_and_learn(state: PyTree, trial: _Batch) -> tuple[PyTree, Searches]:
        statistics = _compute_statistics(simulated, trial, trial.is_shown)
        state = learner.reset_at_session_start(state, statistics, trial.parameters)
        search = _search(simulated, learner.rates(state, trial.parameters), trial)
        return learner.update(state, search.statistics, trial.parameters), search

    def learn(state: PyTree, inputs: tuple[TrialStatistics, Parameters]) -> tuple[PyTree, Rates]:
        state = learner.reset_at_session_start(state, *inputs)
        return learner.update(state, *inputs), learner.rates(state, inputs[1])

    if simulated.learns_from_inspected:
        return _scan_last_axis(search_and_learn, state, batch)
    # Learning from all items does not depend on the search, which can then run on the whole batch at once.
    statistics = mark_array_code(partial(_compute_statistics, simulated))(batch, batch.is_shown)
    state, rates = _scan_last_axis(learn, state, (statistics, batch.parameters))
    return state, mark_array_code(partial(_search, simulated))(rates, batch)


def _search(simulated: SimulatedObserver, rates: Rates, batch: _Batch) -> Searches:
    """Inspect items in order of priority, until the target or a priority below the threshold."""
    observer = simulated.observer
    dtype = batch.activity.dtype
    parameters = {name: value.astype(dtype) for name, value in batch.parameters.items()}
    gains = SALIENCY_FORMS[observer.saliency](rates.astype(dtype))
    priority = compute_saliency(batch.activity.swapaxes(0, 1), Gains(*(gain[:, None] for gain in gains)))
    if "priority_noise" in parameters:
        priority += parameters["priority_noise"] * batch.noise
    if not simulated.is_guided:
        priority = batch.noise
    if batch.location_priority_offset is not None:
        priority = priority.at[0].add(batch.location_priority_offset)
    priority = materialize(priority)  # A tie is detected only if each priority is rounded once.

    is_found = batch.is_shown[0] & (priority[0] >= batch.threshold)
    stopping_priority = priority.at[0].set(jnp.where(is_found, priority[0], batch.threshold))
    steps = SELECTION_RULES[observer.selection].count_steps(stopping_priority, batch.is_shown, parameters)
    weights = batch.is_shown
    if simulated.learns_from_inspected:
        weights = mark_inspected(stopping_priority, batch.is_shown).at[0].set(is_found)
    return Searches(steps, is_found, priority, gains.linear, _compute_statistics(simulated, batch, weights))


def _compute_statistics(simulated: SimulatedObserver, batch: _Batch, weights: Array) -> TrialStatistics:
    """`weights` is how much each item counts for the learner."""
    sums, counts = compute_statistics(batch.activity, weights.astype(batch.activity.dtype))
    evidence = simulated.observer.evidence_per_item
    return TrialStatistics(
        evidence * sums.astype(float), evidence * counts.astype(float), batch.starts_session
    )


def _scan_last_axis(
    step_fn: Callable[..., tuple[PyTree, PyTree]], state: PyTree, inputs: PyTree
) -> tuple[PyTree, PyTree]:
    state, outputs = jax.lax.scan(step_fn, state, jax.tree.map(lambda x: jnp.moveaxis(x, -1, 0), inputs))
    return state, jax.tree.map(lambda x: jnp.moveaxis(x, 0, -1), outputs)
