"""The joint distribution of an answer and its RT, which the observer and its rivals share.

p(answer, RT) = P(answer) p(RT | answer) / sum_a P(a) P(RT within rt_range | a)
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from egs_ppl.core.displays import Trials
from egs_ppl.core.parameter import Parameter, Parameters
from egs_ppl.core.priors import fix_spreads
from egs_ppl.core.search import OutcomeProbabilities
from egs_ppl.core.structure import ModelStructure
from egs_ppl.equations.observation.answers import ANSWER_PARAMETERS, condition_on_answer
from egs_ppl.equations.observation.history import (
    TimeAdjustment,
    compute_time_adjustment,
    get_history_parameters,
)
from egs_ppl.equations.observation.response_time import LAPSE, ResponseTime, TimeDistribution
from egs_ppl.equations.observation.timing import TIMING_PARAMETERS

LARGE_DISPLAY_PARAMETERS = ("speed_sd", "search_practice")
"""A short search cannot identify these, so without large displays they are 0."""


def get_response_parameters(structure: ModelStructure, omitted: tuple[str, ...] = ()) -> dict[str, Parameter]:
    """Return the parameters of `Timing` and `Response` that an experiment has, except those `omitted`."""
    parameters = TIMING_PARAMETERS | {"lapse": LAPSE}
    if structure.has_errors:
        parameters |= {x: ANSWER_PARAMETERS[x] for x in ("motor_error", structure.negative_answer_cost)}
    parameters |= get_history_parameters(structure)
    if not structure.has_large_displays:
        omitted += LARGE_DISPLAY_PARAMETERS
    elif not structure.is_detection:
        # Few searches are long unless a target is absent. A free spread would trade off against speed_sd.
        parameters = fix_spreads(parameters, ["inspection_sd"], "0.25", structure)
    return {name: parameter for name, parameter in parameters.items() if name not in omitted}


@dataclass(frozen=True)
class Response:
    """The distribution of each trial's answer and RT, given an RT within the limits.

    Attributes:
        outcomes: The probabilities of the outcomes of the search.
        time_fn: Returns the RT distribution of each outcome, from the history terms and whether the answer is
            "yes". The adjustment's offset already includes the cost of the answer "no".
        mean_steps: None for a model without a search.
    """

    outcomes: OutcomeProbabilities
    time_fn: Callable[[TimeAdjustment, Bool[Array, " trials"]], TimeDistribution]
    parameters: Parameters
    trials: Trials
    mean_steps: Float[Array, " trials"] | None = None

    @cached_property
    def accuracy(self) -> Float[Array, " trials"]:
        """P(correct | RT within the limits). A limit excludes one answer more often than the other."""
        motor_error, lapse = self.parameters["motor_error"], self.parameters["lapse"]
        accuracy = condition_on_answer(self.outcomes, self.trials.is_present, motor_error, lapse).probability
        accuracy = accuracy.astype(float)
        if self._in_range_by_accuracy is None:
            return accuracy
        if_correct, if_wrong = self._in_range_by_accuracy
        return accuracy * if_correct / (accuracy * if_correct + (1 - accuracy) * if_wrong)

    def build_rt_distribution(self, correct: Bool[Array, " trials"]) -> ResponseTime:
        """Return p(RT | answer). Where errors are not modelled, `correct` is ignored."""
        if not self.trials.structure.has_errors:
            return self._build_distribution(jnp.ones_like(correct, bool))
        in_range = None
        if self._in_range_by_accuracy is not None:
            in_range = jnp.where(correct, *self._in_range_by_accuracy)
        return self._build_distribution(correct == self.trials.is_present, in_range)

    def compute_log_densities(self) -> dict[str, Float[Array, " trials"]]:
        """Return log p(`rt` | answer), per ms, and any log P(`correct`). They are 0 on masked trials."""
        trials = self.trials
        log_densities = {"rt": self.build_rt_distribution(trials.correct).log_prob(trials.rt)}
        if trials.structure.has_errors:
            probability = jnp.where(trials.correct, self.accuracy, 1 - self.accuracy)
            log_densities["correct"] = jnp.log(jnp.where(trials.observed_mask, probability, 1))
        return {name: jnp.where(trials.observed_mask, value, 0) for name, value in log_densities.items()}

    def compute_log_density(self) -> Float[Array, " trials"]:
        """Return the joint log density of each trial's answer and RT."""
        first, *others = self.compute_log_densities().values()
        return sum(others, first)

    def sample(self, key: Array) -> dict[str, Array]:
        """Return a new `rt` for each trial and, where errors are modelled, `correct`."""
        answer_key, rt_key = jax.random.split(key)
        if not self.trials.structure.has_errors:
            return {"rt": self.build_rt_distribution(self.trials.correct).sample(rt_key)}
        correct = jax.random.bernoulli(answer_key, self.accuracy)
        return {"rt": self.build_rt_distribution(correct).sample(rt_key), "correct": correct}

    @cached_property
    def _adjustment(self) -> TimeAdjustment:
        return compute_time_adjustment(self.trials.history, self.parameters)

    @cached_property
    def _in_range_by_accuracy(self) -> tuple[Array, Array] | None:
        """P(RT within the limits) for the correct and for the wrong answer, or None if no limit applies."""
        if not any(self.trials.structure.is_truncated):
            return None
        if_correct = self._build_distribution(self.trials.is_present).compute_in_range_probability()
        if_wrong = self._build_distribution(~self.trials.is_present).compute_in_range_probability()
        return jnp.asarray(if_correct), jnp.asarray(if_wrong)

    def _build_distribution(self, is_yes: Array, in_range: Array | None = None) -> ResponseTime:
        structure = self.trials.structure
        weights = self.outcomes.found
        lapse = self.parameters["lapse"]
        adjustment = self._adjustment
        if structure.has_errors:
            _, weights, lapse = condition_on_answer(
                self.outcomes, is_yes, self.parameters["motor_error"], lapse
            )
            cost = jnp.where(is_yes, 0, self.parameters[structure.negative_answer_cost])
            adjustment = adjustment._replace(offset=adjustment.offset + cost)
        components = self.time_fn(adjustment, is_yes)
        return ResponseTime(
            weights, components, lapse, self.trials.rt_range, structure.is_truncated, in_range
        )
