"""The item-level simulator of the race model.

Each item has its own variant and its own exponential finishing time, with its weight as the rate. Each
rejected distractor then starts an exponential clock for quitting. This makes no use of the likelihood's
recurrence, of its mean weight for plain distractors, or of its groups of steps, and is therefore the check on
them.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float

from egs_ppl.core.displays import Displays
from egs_ppl.core.hierarchy import FixedSource
from egs_ppl.equations.attention.race import RaceWeights
from egs_ppl.execution.batch import BatchStrategy
from egs_ppl.execution.compilation import compile_function
from egs_ppl.models.component_selection import TOLERANCE, select_component_count
from egs_ppl.models.context import Context, Dataset
from egs_ppl.models.observer import Observer
from egs_ppl.simulation.batches import concatenate_batches
from egs_ppl.simulation.participants import get_tuning_values

_BATCH_SIZE = 4096


class Races(NamedTuple):
    """The result of each trial."""

    steps: Float[np.ndarray, " trials"]
    """The number of items identified, at least 1."""
    is_found: Bool[np.ndarray, " trials"]
    parallel_steps: Float[np.ndarray, " trials"]


def simulate_races(
    generator: np.random.Generator, observer: Observer, displays: Displays, values: Mapping[str, np.ndarray]
) -> Races:
    """Simulate the search of each trial, given each participant's parameter `values`."""
    values = {**values, **get_tuning_values(observer, displays.structure, values)}
    priority, weights = _compute_weights_within_tolerance(observer, displays, values)
    counts = np.asarray(displays.trials.counts).astype(int)
    singleton_kind = displays.structure.get_design().singleton_kind
    variant_weights = np.exp(priority)
    variant_weights[0] = weights.target
    if weights.singleton is not None:
        variant_weights[singleton_kind] = weights.singleton.weight
    quit_increment = np.zeros(counts.shape[1])
    if weights.quit_increment is not None:
        quit_increment = np.asarray(weights.quit_increment)
    batches = (slice(first, first + _BATCH_SIZE) for first in range(0, counts.shape[1], _BATCH_SIZE))
    races = (race_items(generator, variant_weights[..., x], counts[:, x], quit_increment[x]) for x in batches)
    return concatenate_batches(races, counts.shape[1])


def race_items(
    generator: np.random.Generator,
    weights: Float[np.ndarray, "kinds variants trials"],
    counts: np.ndarray,
    quit_increment: Float[np.ndarray, " trials"],
) -> Races:
    """Race the items of each trial. `counts` has the shape (kinds, trials), and kind 0 is the target."""
    trial = np.arange(counts.shape[1])
    item = np.arange(max(counts[1:].sum(0).max(), 1))[:, None]
    kind = 1 + (item[:, None] >= counts[1:].cumsum(0)).sum(1)
    is_shown = kind < len(counts)
    variant = generator.integers(weights.shape[1], size=kind.shape)
    item_weights = np.where(is_shown, weights[np.where(is_shown, kind, 0), variant, trial], 0)
    target_weight = counts[0] * weights[0, 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        finish_times = generator.exponential(size=kind.shape) / item_weights
        target_time = generator.exponential(size=len(trial)) / target_weight
        quit_time = (finish_times + generator.exponential(size=kind.shape) / quit_increment).min(0)
        parallel_steps = np.where(counts[0] > 0, np.log1p(item_weights.sum(0) / target_weight), 0)
    is_found = target_time < quit_time
    rejected_count = (finish_times < np.minimum(target_time, quit_time)).sum(0)
    return Races(np.maximum(rejected_count + is_found, 1).astype(float), is_found, parallel_steps)


def _compute_weights_within_tolerance(
    observer: Observer, displays: Displays, values: Mapping[str, np.ndarray]
) -> tuple[np.ndarray, RaceWeights]:
    def run(component_count: int | None) -> tuple[np.ndarray, tuple[np.ndarray, RaceWeights]]:
        resized = replace(observer, components=component_count)
        quantities, weights = jax.device_get(compile_function(_compute_weights)(resized, displays, values))
        rates = [quantities.get(name, 0) for name in ("target_rate", "distractor_rate")]
        return np.array(rates), (quantities["relative_priority"], weights)

    if not observer.is_exact or observer.components:
        return run(observer.components)[1]
    max_session_length = int(np.bincount(np.cumsum(displays.trials.starts_session)).max())
    return select_component_count(run, TOLERANCE, max_session_length)[1]


def _compute_weights(
    observer: Observer, displays: Displays, values: Mapping[str, Array]
) -> tuple[dict[str, Array], RaceWeights]:
    source = FixedSource(observer.get_parameter_specs(displays.structure), displays, values)
    context = Context(
        Dataset(displays, BatchStrategy(displays.participant, displays.participant_count)), source
    )
    prediction = observer(context)
    return dict(prediction.quantities), prediction.arrays[0]
