"""The talk's search: priorities with Gaussian noise, a stopping threshold, a selection rule and the RT."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float

from egs_ppl.core.displays import Trials
from egs_ppl.core.hierarchy import NO_SHIFTS, Shifts
from egs_ppl.core.parameter import SHARED, Parameter, Parameters
from egs_ppl.core.priors import fix_spreads
from egs_ppl.core.structure import ModelStructure
from egs_ppl.equations.attention.rank import compute_expected_rank
from egs_ppl.equations.attention.saliency import (
    Gains,
    Moments,
    compute_saliency_moments,
    compute_target_advantage,
    get_unguided_moments,
)
from egs_ppl.equations.attention.selection import SelectionRule
from egs_ppl.equations.attention.stopping import (
    STOPPING_PARAMETERS,
    compute_miss_quantile,
    compute_threshold,
    fit_threshold_line,
)
from egs_ppl.equations.learning.locations import LOCATION_PARAMETERS, compute_location_log_odds
from egs_ppl.equations.observation.ex_gaussian import ExGaussian
from egs_ppl.equations.observation.history import TimeAdjustment
from egs_ppl.equations.observation.response import Response, get_response_parameters
from egs_ppl.equations.observation.timing import Timing, build_rt_distribution
from egs_ppl.models.context import Context
from egs_ppl.models.percept import Percept
from egs_ppl.models.reparameterization import compute_advantage_shifts, sample_response_parameters
from egs_ppl.models.search import GainMap, Search
from egs_ppl.models.trial_model import Prediction

type Threshold = Float[Array, " trials"] | None


@dataclass(frozen=True)
class ThresholdSearch(Search):
    rule: SelectionRule

    def get_parameters(
        self, structure: ModelStructure, learner: Mapping[str, Parameter]
    ) -> dict[str, Parameter]:
        parameters = get_search_parameters(structure) | get_response_parameters(structure)
        if not structure.is_guided:
            return parameters
        shared_names = learner if structure.is_blocked else ()
        return fix_spreads(learner, shared_names, SHARED, structure) | self.rule.parameters | parameters

    def __call__(self, context: Context, map_gains: GainMap | None) -> Prediction:
        names = list(get_search_parameters(context.structure))
        if map_gains is None:
            noise = context.map_trials(lambda _, trials: get_unguided_moments(trials.counts), {})
            return predict_search(context, self.rule, noise, names)
        saliency, quantities = map_gains(_compute_saliency, {})
        shifts = compute_advantage_shifts(context, quantities["target_advantage"])
        prediction = predict_search(context, self.rule, saliency, [*self.rule.parameters, *names], shifts)
        return prediction._replace(quantities={**quantities, **prediction.quantities})


def get_search_parameters(structure: ModelStructure) -> dict[str, Parameter]:
    """Return the parameters of the location prior and of the stopping rule, where they apply."""
    parameters: dict[str, Parameter] = {}
    if "location" in structure.history:
        parameters |= LOCATION_PARAMETERS
    if structure.is_detection:
        parameters |= STOPPING_PARAMETERS
    return parameters


def predict_search(
    context: Context, rule: SelectionRule, saliency: Moments, names: list[str], shifts: Shifts = NO_SHIFTS
) -> Prediction:
    """Run the model from saliency on.

    Args:
        context: Of the running model.
        rule: Converts priorities to steps.
        saliency: Of each kind of item on each trial.
        names: Those of `get_search_parameters`, and of `rule` if they are fitted.
        shifts: For those parameters.
    """
    values = context.sample(names, shifts)
    priorities, quantities = context.map_trials(_describe_priorities, values, saliency)
    line: dict[str, Any] = {}
    if context.structure.is_detection:
        mean, variance = context.map_trials(lambda _, __, x: (x.mean[0], x.variance[0]), {}, priorities)
        average_fn = partial(context.average_by_participant, where=context.trials.threshold_mask)
        line = fit_threshold_line(mean, variance, context.trials.set_size, average_fn)
    threshold, mean_steps = context.map_trials(partial(_approximate_search, rule), values | line, priorities)
    values |= sample_response_parameters(context, get_response_parameters(context.structure), mean_steps)
    return Prediction(partial(_build_response, rule), values, (priorities, threshold), quantities)


def compute_priorities(parameters: Parameters, trials: Trials, saliency: Moments) -> Moments:
    """priority = saliency + Normal(0, priority_noise), + location_gain * location log odds for the target"""
    mean, variance = saliency
    if "priority_noise" in parameters:
        variance = variance + parameters["priority_noise"] ** 2
    log_odds = compute_location_log_odds(trials.history, parameters)
    if log_odds is not None:
        mean = jnp.vstack([mean[0] + parameters["location_gain"] * log_odds, mean[1:]])
    return Moments(mean, variance)


def _compute_saliency(
    _: Parameters, trials: Trials, percept: Percept, gains: Gains
) -> tuple[Moments, dict[str, Array]]:
    saliency = compute_saliency_moments(*percept.activity, gains)
    return saliency, {"target_advantage": compute_target_advantage(saliency.mean, trials.counts)}


def _describe_priorities(parameters: Parameters, trials: Trials, saliency: Moments) -> tuple[Moments, dict]:
    priorities = compute_priorities(parameters, trials, saliency)
    quantities = {"expected_rank": compute_expected_rank(priorities, trials.counts)}
    log_odds = compute_location_log_odds(trials.history, parameters)
    if log_odds is not None:
        quantities["location_log_odds"] = log_odds
    return priorities, quantities


def _approximate_search(
    rule: SelectionRule, parameters: Parameters, trials: Trials, priorities: Moments
) -> tuple[Threshold, Float[Array, " trials"]]:
    """Return the threshold, and the mean steps if no target were missed."""
    if not trials.structure.is_detection:
        return None, rule.compute_mean_steps(priorities, trials.counts, parameters)
    miss_quantile = compute_miss_quantile(parameters["miss_rate"])
    threshold = compute_threshold(parameters, trials.set_size, miss_quantile, parameters["miss_slope"])
    mean = jnp.vstack([jnp.where(trials.is_present, priorities.mean[0], threshold), priorities.mean[1:]])
    variance = jnp.vstack([trials.counts[0] * priorities.variance[0], priorities.variance[1:]])
    return threshold, rule.compute_mean_steps(Moments(mean, variance), trials.counts, parameters)


def _build_response(
    rule: SelectionRule, parameters: Parameters, trials: Trials, priorities: Moments, threshold: Threshold
) -> Response:
    search = rule.compute_step_distribution(
        priorities, trials.counts, threshold, trials.max_set_size, parameters
    )

    def build_times(adjustment: TimeAdjustment, _: Array) -> ExGaussian:
        return build_rt_distribution(
            Timing.from_parameters(parameters, adjustment), search.steps, search.variance
        )

    return Response(search.probabilities, build_times, parameters, trials, search.mean)
