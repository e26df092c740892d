"""The race model: the talk's learner and saliency, followed by a parallel stage and a race of the items."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from egs_ppl.core.displays import Stimuli, Trials
from egs_ppl.core.parameter import SHARED, Parameter, Parameters, Values
from egs_ppl.core.structure import ModelStructure
from egs_ppl.equations.attention.priority import (
    TARGET_LEAD,
    compute_feature_priority,
    compute_log_set_size,
    get_priority_parameters,
)
from egs_ppl.equations.attention.quitting import compute_quit_increment, get_quit_parameters
from egs_ppl.equations.attention.race import (
    RaceWeights,
    Singleton,
    compute_mean_steps,
    compute_parallel_steps,
    group_steps,
    run_race,
)
from egs_ppl.equations.attention.saliency import Gains, compute_saliency
from egs_ppl.equations.frontend.contrast import Activity, enhance_contrast
from egs_ppl.equations.frontend.tuning import compute_contrast
from egs_ppl.equations.learning.base import compute_statistics
from egs_ppl.equations.learning.location_map import compute_location_priority, get_location_map_parameters
from egs_ppl.equations.observation.ex_gaussian import ExGaussian
from egs_ppl.equations.observation.history import TimeAdjustment
from egs_ppl.equations.observation.race_timing import build_race_timing, get_race_timing_parameters
from egs_ppl.equations.observation.response import Response, get_response_parameters
from egs_ppl.equations.observation.timing import build_rt_distribution
from egs_ppl.models.context import Context
from egs_ppl.models.percept import Percept
from egs_ppl.models.reparameterization import sample_response_parameters
from egs_ppl.models.search import GainMap, Search
from egs_ppl.models.trial_model import Prediction

_MAX_LOG_WEIGHT = 20.0
"""Beyond this a race is decided in float32, and its derivatives would overflow."""

_FIXED_LEARNER_PARAMETERS = ("prior_strength", "prior_bias", "slow_ratio")
"""`priority_gain` and `target_lead` duplicate the first two. A free third lets the traces swap roles."""
_DEFAULT_CHANGE_PROBABILITY = 0.6


class LogWeights(NamedTuple):
    """Relative to the mean weight of the plain distractors."""

    target: Float[Array, " trials"]
    singleton: Float[Array, " trials"] | None


def compute_race_percept(stimuli: Stimuli, values: Values) -> Percept:
    """Activity is a linear function of the response, and all distractors together count as one item."""
    features = stimuli.features
    assert features is not None
    activity = enhance_contrast(stimuli.responses, 1.0)
    counts = jnp.asarray(stimuli.counts)
    pooled_counts = jnp.vstack([counts[:1], counts[1:] / jnp.maximum(counts[1:].sum(0), 1)])

    def match_variants(array: Array) -> Array:
        return array if array.shape[1] == activity.shape[1] else array.mean(1, keepdims=True)

    names = [dimension.name for dimension in features.dimensions]
    contrast = dict(
        zip(
            names,
            jnp.unstack(match_variants(compute_contrast(features, counts, values)), axis=2),
            strict=True,
        )
    )
    cardinality = None
    for dimension, angles in zip(features.dimensions, features.values, strict=True):
        if dimension.name == "orientation" and dimension.period:
            cardinality = match_variants(jnp.cos(2 * angles[:, :, 0]))
    statistics = compute_statistics(jnp.mean(activity, 1), pooled_counts)
    return Percept(Activity(activity, jnp.zeros_like(activity)), *statistics, contrast, cardinality)


class RaceSearch(Search):
    default_learner = "two-timescale"
    default_front_end = "fitted"
    needs_design = True

    def get_percept_fn(self) -> Callable[[Stimuli, Values], Percept]:
        return compute_race_percept

    def get_parameters(
        self, structure: ModelStructure, learner: Mapping[str, Parameter]
    ) -> dict[str, Parameter]:
        design = structure.get_design()
        return (
            _get_learner_parameters(structure, learner)
            | get_priority_parameters(structure, design)
            | _get_race_parameters(structure)
            | _get_timing_parameters(structure)
        )

    def __call__(self, context: Context, map_gains: GainMap | None) -> Prediction:
        structure = context.structure
        values = context.sample(get_priority_parameters(structure, structure.get_design()))
        if map_gains is None:
            log_weights, quantities = context.map_trials(_compute_unguided_log_weights, values)
        else:
            log_weights, quantities = map_gains(_compute_log_weights, values)

        # The data determine the target's total lead much better than any of its terms.
        has_competitors = context.trials.is_present & (context.trials.set_size > 1)
        shifts = {"target_lead": -context.average_by_participant(log_weights.target, has_competitors)}
        values = context.sample(_get_race_parameters(structure), shifts)
        weights, more_quantities = context.map_trials(_compute_weights, values, log_weights)
        mean_steps, parallel_steps = context.map_trials(_summarize_race, {}, weights)
        names = [name for name in _get_timing_parameters(structure) if name not in values]
        values |= sample_response_parameters(context, names, mean_steps, parallel_steps)
        quantities |= more_quantities | {"parallel_steps": parallel_steps}
        return Prediction(_build_response, values, (weights,), quantities)


def _get_learner_parameters(
    structure: ModelStructure, learner: Mapping[str, Parameter]
) -> dict[str, Parameter]:
    if not structure.is_guided:
        return {}
    parameters = {name: parameter._replace(spread=SHARED) for name, parameter in learner.items()}
    parameters["change_probability"] = parameters["change_probability"]._replace(
        default=_DEFAULT_CHANGE_PROBABILITY, prior="Beta(3, 2)"
    )
    for name in _FIXED_LEARNER_PARAMETERS if structure.get_design().features_vary else learner:
        if name in parameters:
            parameters[name] = _fix_at_default(parameters[name])
    return parameters


def _fix_at_default(parameter: Parameter) -> Parameter:
    return parameter._replace(prior=str(parameter.default))


def _get_race_parameters(structure: ModelStructure) -> dict[str, Parameter]:
    """Those that `_compute_weights` takes."""
    design = structure.get_design()
    parameters = {"target_lead": TARGET_LEAD} | get_quit_parameters(structure, design)
    if "location" in structure.history:
        parameters |= get_location_map_parameters(design)
    if "quit_priming" in parameters:
        parameters["response_change_probability"] = get_response_parameters(structure)[
            "response_change_probability"
        ]
    return parameters


def _get_timing_parameters(structure: ModelStructure) -> dict[str, Parameter]:
    parameters = get_race_timing_parameters(structure, structure.get_design()) | get_response_parameters(
        structure
    )
    if "speed_sd" in parameters and not structure.is_detection:
        # Only a search for an absent target is long enough to show it.
        parameters["speed_sd"] = _fix_at_default(parameters["speed_sd"])
    return parameters


def _split_distractors(
    trials: Trials,
) -> tuple[Float[Array, "kinds-1 trials"], Float[Array, " trials"] | None]:
    """Return the number of plain distractors of each kind, and of singletons."""
    kind = trials.structure.get_design().singleton_kind
    if kind is None:
        return trials.counts[1:], None
    singleton_count = jnp.minimum(trials.counts[kind], 1)
    is_singleton_kind = jnp.arange(1, len(trials.counts))[:, None] == kind
    return trials.counts[1:] - is_singleton_kind * singleton_count, singleton_count


def _compute_log_weights(
    parameters: Parameters, trials: Trials, percept: Percept, gains: Gains
) -> tuple[LogWeights, dict[str, Array]]:
    by_channel = jnp.moveaxis(percept.activity.mean, 2, 0)
    saliency = compute_saliency(by_channel, Gains(*(gain[:, None, None] for gain in gains)))
    assert percept.contrast is not None
    priority = compute_feature_priority(parameters, trials, saliency, percept.contrast, percept.cardinality)
    return _pool_priorities(parameters, trials, priority)


def _compute_unguided_log_weights(
    parameters: Parameters, trials: Trials
) -> tuple[LogWeights, dict[str, Array]]:
    return _pool_priorities(parameters, trials, jnp.zeros_like(trials.counts[:, None]))


def _pool_priorities(
    parameters: Parameters, trials: Trials, priority: Float[Array, "kinds variants trials"]
) -> tuple[LogWeights, dict[str, Array]]:
    """Give the plain distractors their mean weight, which is exact for one kind without spread."""
    plain_counts, singleton_count = _split_distractors(trials)
    shares = (plain_counts / jnp.maximum(plain_counts.sum(0), 1))[:, None] / priority.shape[1]
    reference = (shares * priority[1:]).sum((0, 1))
    if shares.shape[0] * priority.shape[1] > 1:
        relative_weights = jnp.exp(jnp.minimum(priority[1:] - reference, _MAX_LOG_WEIGHT))
        # By Jensen's inequality the mean is at least 1, unless there is no plain distractor.
        reference += jnp.log((shares * relative_weights).sum((0, 1)) + (plain_counts.sum(0) == 0))
    target = priority[0].mean(0) - reference
    if "grouping" in parameters:
        target += parameters["grouping"] * compute_log_set_size(trials)
    singleton = None
    if singleton_count is not None:
        singleton = priority[trials.structure.get_design().singleton_kind].mean(0) - reference
    return LogWeights(target, singleton), {"relative_priority": priority - reference}


def _compute_weights(
    parameters: Parameters, trials: Trials, log_weights: LogWeights
) -> tuple[RaceWeights, dict[str, Array]]:
    target = log_weights.target + parameters["target_lead"]
    singleton_log_weight = log_weights.singleton
    quantities = {}
    if "location" in trials.structure.history:
        location = compute_location_priority(parameters, trials.history.location_traces)
        target += location.target
        if singleton_log_weight is not None:
            singleton_log_weight += location.singleton
        quantities["location_log_odds"] = location.target
    plain_counts, singleton_count = _split_distractors(trials)
    singleton = None
    if singleton_log_weight is not None and singleton_count is not None:
        singleton = Singleton(_exponentiate(singleton_log_weight), singleton_count)
    target_weight = trials.counts[0] * _exponentiate(target)
    weights = RaceWeights(
        target_weight, plain_counts.sum(0), compute_quit_increment(parameters, trials), singleton
    )
    return weights, quantities | {"target_advantage": target}


def _exponentiate(log_weight: Array) -> Array:
    return jnp.exp(jnp.clip(log_weight, -_MAX_LOG_WEIGHT / 2, _MAX_LOG_WEIGHT))


def _summarize_race(_: Parameters, trials: Trials, weights: RaceWeights) -> tuple[Array, Array]:
    return compute_mean_steps(run_race(weights, trials.max_set_size)), compute_parallel_steps(weights)


def _build_response(parameters: Parameters, trials: Trials, weights: RaceWeights) -> Response:
    outcomes = run_race(weights, trials.max_set_size)
    groups = group_steps(outcomes)
    build_timing = partial(build_race_timing, parameters, trials)
    parallel_steps = compute_parallel_steps(weights)

    def build_times(adjustment: TimeAdjustment, is_yes: Array) -> ExGaussian:
        motor_error = parameters.get("motor_error", 0.0)
        steps, variance = groups.compute_moments(jnp.where(is_yes, 1 - motor_error, motor_error))
        return build_rt_distribution(build_timing(adjustment, parallel_steps, is_yes), steps, variance)

    return Response(groups.probabilities, build_times, parameters, trials, compute_mean_steps(outcomes))
