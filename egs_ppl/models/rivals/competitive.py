"""Competitive Guided Search (Moran, Zehetleitner, Müller and Usher, 2013).

Items are selected in proportion to their weights: 1 for a distractor, `target_weight` for the target, and 0
once rejected. They compete with a quit unit that gains weight with each rejection. Identifying an item takes
a Wald time, with mean mu1 and SD inspection_sd, and the residual is a shifted exponential. Its shift, the
non-decision time, is positive and has a small variance.
"""

from dataclasses import dataclass

import jax.numpy as jnp
from jaxtyping import Array, Float

from egs_ppl.core.displays import Trials
from egs_ppl.core.parameter import POSITIVE, SHARED, Parameter, Parameters, Values
from egs_ppl.core.search import StepDistribution
from egs_ppl.core.structure import ModelStructure
from egs_ppl.equations.attention.quitting import QUIT_INCREMENT
from egs_ppl.equations.attention.race import RaceWeights, compute_mean_steps, run_race
from egs_ppl.equations.learning.locations import LOCATION_PARAMETERS, compute_location_log_odds
from egs_ppl.equations.observation.ex_wald import ExWald
from egs_ppl.equations.observation.history import TimeAdjustment, compute_time_adjustment
from egs_ppl.equations.observation.response import Response, get_response_parameters
from egs_ppl.equations.observation.response_time import TimeDistribution
from egs_ppl.equations.observation.timing import Timing, build_rt_distribution
from egs_ppl.models.context import Context
from egs_ppl.models.reparameterization import sample_response_parameters
from egs_ppl.models.trial_model import Prediction, TrialModel

_TARGET_WEIGHT = Parameter(
    "the target's weight over a distractor's", "", POSITIVE, 4, "LogNormal(1.5, 2)", "LogNormal(-0.7, 0.5)"
)
_ONSET_SCALE = Parameter("logistic scale of the non-decision time", "ms", POSITIVE, 10, "10", SHARED)

_BARRIER_WIDTH_MS = 20.0
_BARRIER_POWER = 6
_MIN_NON_DECISION_MS = 0.1
"""Below this the log prior continues as a line, so that a chain which starts there has a finite gradient."""


@dataclass(frozen=True)
class CompetitiveExGaussian(TrialModel):
    """It differs from the observer only in which items are inspected."""

    name = "competitive-ex-gaussian"
    description = "the race of Competitive Guided Search, with Experience-Guided Search's ex-Gaussian times"

    def get_parameters(self, structure: ModelStructure) -> dict[str, Parameter]:
        return _get_race_parameters(structure) | self._get_response_parameters(structure)

    def __call__(self, context: Context) -> Prediction:
        values = context.sample(_get_race_parameters(context.structure))
        mean_steps = context.map_trials(lambda *arguments: compute_race(*arguments).mean, values)
        values |= sample_response_parameters(
            context, self._get_response_parameters(context.structure), mean_steps
        )
        return Prediction(self._build_response, values)

    def _get_response_parameters(self, structure: ModelStructure) -> dict[str, Parameter]:
        return get_response_parameters(structure)

    def _build_times(self, parameters: Parameters, timing: Timing, steps: Array) -> TimeDistribution:
        return build_rt_distribution(timing, steps)

    def _build_response(self, parameters: Parameters, trials: Trials) -> Response:
        search = compute_race(parameters, trials)

        def build_times(adjustment: TimeAdjustment, _: Array) -> TimeDistribution:
            return self._build_times(parameters, Timing.from_parameters(parameters, adjustment), search.steps)

        return Response(search.probabilities, build_times, parameters, trials, search.mean)


@dataclass(frozen=True)
class CompetitiveGuidedSearch(CompetitiveExGaussian):
    name = "competitive-guided-search"
    description = (
        "Competitive Guided Search (Moran and colleagues, 2013), a race of items against a quit unit"
    )
    has_log_factors = True

    def __call__(self, context: Context) -> Prediction:
        prediction = super().__call__(context)
        _constrain_non_decision_time(context, prediction.values)
        return prediction

    def _get_response_parameters(self, structure: ModelStructure) -> dict[str, Parameter]:
        return get_response_parameters(structure, ("residual_sd", "speed_sd")) | {"onset_scale": _ONSET_SCALE}

    def _build_times(self, parameters: Parameters, timing: Timing, steps: Array) -> TimeDistribution:
        """A sum of Wald times is a Wald time to the sum of their bounds. The residual has mean zero."""
        drift = jnp.sqrt(timing.mu1) / timing.inspection_sd
        onset = timing.mu0 - timing.residual_tail
        return ExWald(
            onset, steps * (timing.mu1 * drift), drift, timing.residual_tail, parameters["onset_scale"]
        )


def compute_race(parameters: Parameters, trials: Trials) -> StepDistribution:
    """Return the distribution of the items identified. Outcome k is k + 1 items."""
    target_weight = trials.counts[0] * parameters["target_weight"]
    log_odds = compute_location_log_odds(trials.history, parameters)
    if log_odds is not None:
        target_weight *= jnp.exp(parameters["location_gain"] * log_odds)
    weights = RaceWeights(target_weight, trials.counts[1:].sum(0), parameters.get("quit_increment"))
    outcomes = run_race(weights, trials.max_set_size)
    steps = jnp.arange(1, trials.max_set_size + 1, dtype=target_weight.dtype)[:, None]
    return StepDistribution(steps, jnp.zeros_like(steps), outcomes, compute_mean_steps(outcomes))


def compute_log_barrier(time: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """6 log tanh(time / 20 ms): a prior factor that is above 0.99 from 72 ms, and falls to 0 at 0 ms.

    A truncated prior would put the posterior's mode on a boundary, where trajectories diverge.
    """
    clipped = jnp.maximum(time, _MIN_NON_DECISION_MS)
    continuation = jnp.minimum(time - _MIN_NON_DECISION_MS, 0) / _MIN_NON_DECISION_MS
    return _BARRIER_POWER * (jnp.log(jnp.tanh(clipped / _BARRIER_WIDTH_MS)) + continuation)


def _get_race_parameters(structure: ModelStructure) -> dict[str, Parameter]:
    parameters = {"target_weight": _TARGET_WEIGHT}
    if structure.is_detection:
        parameters["quit_increment"] = QUIT_INCREMENT
    if "location" in structure.history:
        parameters |= LOCATION_PARAMETERS
    return parameters


def _constrain_non_decision_time(context: Context, values: Values) -> None:
    source = context.source
    times = context.map_trials(_compute_non_decision_time, values)
    shortest = context.dataset.strategy.minimize_by_participant(times)
    source.add_log_factor("positive_non_decision_time", compute_log_barrier(shortest))
    # Otherwise the population's time is the participants' own, which already has its factor.
    if values["mu0"].ndim or values["residual_tail"].ndim:
        population_time = source.values["mu0"] - source.values["residual_tail"]
        source.add_log_factor("positive_population_non_decision_time", compute_log_barrier(population_time))


def _compute_non_decision_time(parameters: Parameters, trials: Trials) -> Float[Array, " trials"]:
    """Of the faster answer, with every formula and history term, in ms."""
    adjustment = compute_time_adjustment(trials.history, parameters)
    cost = jnp.minimum(parameters.get(trials.structure.negative_answer_cost, 0.0), 0)
    timing = Timing.from_parameters(parameters, adjustment._replace(offset=adjustment.offset + cost))
    return jnp.broadcast_to(timing.mu0 - timing.residual_tail, trials.set_size.shape)
