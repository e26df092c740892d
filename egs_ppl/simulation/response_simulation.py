"""Simulate participants' searches, answers and response times on a trial table."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Bool, Float, Int
from numpy.typing import ArrayLike

from egs_ppl.core.displays import Displays, Numeric, Stimuli, Trials
from egs_ppl.core.parameter import Parameters
from egs_ppl.core.structure import ModelStructure
from egs_ppl.encoding.displays import encode_displays
from egs_ppl.encoding.encoder import validate_targets
from egs_ppl.equations.attention.stopping import compute_threshold, fit_threshold_line
from egs_ppl.equations.learning.locations import LOCATION_PARAMETERS, compute_location_log_odds
from egs_ppl.equations.observation.history import compute_time_adjustment
from egs_ppl.equations.observation.race_timing import build_race_timing
from egs_ppl.equations.observation.response_time import sample_rt
from egs_ppl.equations.observation.timing import Timing, build_rt_distribution
from egs_ppl.experiments.sessions import sort_by_session
from egs_ppl.models.observer import Observer
from egs_ppl.models.selection_rules import SELECTION_RULES
from egs_ppl.simulation.batches import concatenate_batches, split_into_batches
from egs_ppl.simulation.participants import (
    ParticipantValues,
    draw_participant_values,
    get_tuning_values,
    select_simulated_structure,
)
from egs_ppl.simulation.race import simulate_races
from egs_ppl.simulation.scenes import Scenes
from egs_ppl.simulation.simulator import (
    Schedule,
    Searches,
    SimulatedObserver,
    select_simulation_components,
    simulate_searches,
)
from egs_ppl.utils.errors import InputError, get_option, validate_integer

_RT_BATCH_SIZE = 2**14


class Generators(NamedTuple):
    """Independent random streams, so that changing one setting leaves the other draws unchanged."""

    order: np.random.Generator
    participants: np.random.Generator
    search: np.random.Generator
    residuals: np.random.Generator
    pilot: np.random.Generator
    motor_errors: np.random.Generator

    @classmethod
    def from_seed(cls, seed: int) -> Self:
        validate_integer("seed", seed, 0)
        return cls(*np.random.default_rng(seed).spawn(len(cls._fields)))


class _Decisions(NamedTuple):
    steps: Float[Numeric, " trials"]
    parallel_steps: Float[Numeric, " trials"] | None
    """Of the race."""
    is_yes: Bool[Numeric, " trials"]


def simulate_responses(
    table: pd.DataFrame,
    seed: int,
    observer: Observer,
    learn_from: str,
    given: dict[str, ArrayLike],
    select_details: Callable[[Scenes, Searches], tuple[Any, ...]],
) -> tuple[pd.DataFrame, Stimuli, list[np.ndarray]]:
    """Run the item-level simulator.

    Args:
        table: The trials. Any answers and RTs are replaced.
        seed: Determines all draws.
        observer: The version of the model.
        learn_from: "all" or "inspected".
        given: Parameter values, as `egs.simulate` takes them.
        select_details: Returns the arrays to keep from each batch.

    Returns:
        The table with its results, its stimuli, and the kept arrays in the order of the table's rows.
    """
    learns_from_inspected = get_option({"all": False, "inspected": True}, learn_from, "learn_from")
    rule = SELECTION_RULES.get(observer.selection)
    if learns_from_inspected and not (rule and rule.inspects_items):
        raise InputError(f'With selection="{observer.selection}", learn_from must be "all".')
    generators = Generators.from_seed(seed)
    ordered = sort_by_session(table)
    structure = select_simulated_structure(observer, given, ordered)
    displays = encode_displays(ordered, structure, table.attrs["rt_range"])
    assert displays.stimuli is not None

    with jax.enable_x64(True):
        values = draw_participant_values(
            generators.participants, observer, given, displays.participant_count, structure
        )
        parameters: dict[str, Any] = {name: value[displays.participant] for name, value in values.items()}
        stimuli = observer.perception.tune_channels(
            displays.stimuli, get_tuning_values(observer, structure, values)
        )
        stimuli = jax.tree.map(np.asarray, stimuli)
        if rule is None:
            steps, is_found, parallel_steps = simulate_races(generators.search, observer, displays, values)
            details = []
        else:
            parallel_steps = None
            simulated = SimulatedObserver(observer, learns_from_inspected, stimuli.is_guided)
            batches = _search_scenes(
                generators, simulated, replace(displays, stimuli=stimuli), values, ordered
            )
            results = ((x.steps, x.is_found, *select_details(scenes, x)) for scenes, x in batches)
            steps, is_found, *details = concatenate_batches(results, len(table))
        is_yes, parameters = _sample_answers(generators.motor_errors, is_found, parameters, structure)
        rt = _sample_rts(
            generators.residuals, _Decisions(steps, parallel_steps, is_yes), parameters, displays.trials
        )

    rows = np.argsort(ordered.index)
    correct = is_yes == displays.trials.is_present
    table = add_results(table, rt[rows], correct[rows], steps[rows].astype(float))
    table.attrs["parameters"] = {name: value.tolist() for name, value in values.items()}
    return table, stimuli, [detail[..., rows] for detail in details]


def _search_scenes(
    generators: Generators,
    simulated: SimulatedObserver,
    displays: Displays,
    values: ParticipantValues,
    table: pd.DataFrame,
) -> Iterator[tuple[Scenes, Searches]]:
    """Set the priors over locations and the stopping thresholds, and then run the searches."""
    trials, stimuli = displays.trials, displays.stimuli
    assert stimuli is not None
    participant = np.asarray(displays.participant)
    thresholds = np.full(len(participant), -np.inf)
    schedule = Schedule(
        np.asarray(trials.display_index), participant, np.asarray(trials.starts_session), thresholds
    )
    if "location" in trials.structure.history:
        parameters = {name: values[name][participant] for name in LOCATION_PARAMETERS}
        log_odds = np.array(jax.jit(compute_location_log_odds)(trials.history, parameters))
        schedule = schedule._replace(location_priority_offset=parameters["location_gain"] * log_odds)
    if trials.structure.is_detection:
        batches = simulate_searches(generators.pilot, stimuli, schedule, simulated, values)
        pilot = (searches.priority[0] for _, searches in batches)
        schedule = schedule._replace(threshold=_set_thresholds(values, table, participant, pilot))
    simulated = select_simulation_components(generators.search, stimuli, schedule, simulated, values)
    return simulate_searches(generators.search, stimuli, schedule, simulated, values)


def add_results(
    table: pd.DataFrame, rt: np.ndarray, correct: np.ndarray | bool, steps: np.ndarray
) -> pd.DataFrame:
    """Return the table with these columns, labelled as simulated."""
    table = table.assign(rt=rt, correct=correct, steps=steps, simulated=True)
    table.attrs["rt_unit"] = "ms"
    return table


def _set_thresholds(
    values: ParticipantValues,
    trials: pd.DataFrame,
    participant: Int[np.ndarray, " trials"],
    pilot: Iterator[Array],
) -> Float[np.ndarray, " trials"]:
    """`pilot` yields the targets' priorities in a pilot run. It runs only without `quit_threshold`."""
    set_size = trials["set_size"].to_numpy(float)
    is_present = trials["target_present"].to_numpy()
    if "quit_threshold" in values:
        slope = values["quit_slope"][participant] if "quit_slope" in values else 0
        return values["quit_threshold"][participant] + slope * np.log(np.maximum(set_size, 1))
    validate_targets(trials)
    priority = concatenate_batches(pilot, len(trials)).astype(float)
    target_counts = np.bincount(participant, is_present)

    def average(values: Any) -> np.ndarray:
        return np.bincount(participant, is_present * values) / target_counts

    fitted = fit_threshold_line(priority, 0 * priority, set_size, average)
    line = {name: np.array(value)[participant] for name, value in fitted.items()}
    # The empirical quantile, since priorities in a sparse display are far from Gaussian.
    deviations = np.array((priority - compute_threshold(line, set_size, 0, 0)) / line["line_sd"])[is_present]
    by_participant = np.split(
        deviations, np.searchsorted(participant[is_present], np.arange(1, len(target_counts)))
    )
    quantiles = np.array(
        [np.quantile(*pair) for pair in zip(by_participant, values["miss_rate"], strict=True)]
    )
    return np.array(
        compute_threshold(line, set_size, quantiles[participant], values["miss_slope"][participant])
    )


def _sample_answers(
    generator: np.random.Generator,
    is_found: Bool[np.ndarray, " trials"],
    parameters: dict[str, np.ndarray],
    structure: ModelStructure,
) -> tuple[Bool[np.ndarray, " trials"], dict[str, np.ndarray]]:
    """Return whether each answer is "yes", and the parameters given it. `lapse` is then 0 or 1."""
    is_lapse = generator.random(len(is_found)) < parameters["lapse"]
    parameters = parameters | {"lapse": is_lapse.astype(float)}
    if not structure.has_errors:
        return is_found, parameters
    is_yes = is_found ^ (generator.random(len(is_found)) < np.where(is_lapse, 0.5, parameters["motor_error"]))
    return is_yes, parameters | {
        "mu0": parameters["mu0"] + ~is_yes * parameters[structure.negative_answer_cost]
    }


def _sample_rts(
    generator: np.random.Generator, decisions: _Decisions, parameters: dict[str, np.ndarray], trials: Trials
) -> Float[np.ndarray, " trials"]:
    def sample_batch(rows: np.ndarray) -> Array:
        inputs = jax.tree.map(lambda values: values.take(rows, -1), (decisions, parameters, trials))
        return _sample_rt_batch(generator.integers(2**63), *inputs)

    batches = map(sample_batch, split_into_batches(len(trials.rt), _RT_BATCH_SIZE))
    return np.maximum(concatenate_batches(batches, len(trials.rt)), 0)


@jax.jit
def _sample_rt_batch(seed: Array, decisions: _Decisions, parameters: Parameters, trials: Trials) -> Array:
    adjustment = compute_time_adjustment(trials.history, parameters)
    steps, parallel_steps, is_yes = jax.tree.map(jnp.asarray, decisions)
    if parallel_steps is None:
        timing = Timing.from_parameters(parameters, adjustment)
    else:
        timing = build_race_timing(parameters, trials, adjustment, parallel_steps, is_yes)
    distribution = build_rt_distribution(timing, steps)
    return sample_rt(
        jax.random.key(seed), distribution, parameters["lapse"], trials.rt_range, trials.rt.shape
    )
