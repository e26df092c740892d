"""Which key is pressed. "Yes" is "present" in a detection task, and the correct key in a discrimination."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from egs_ppl.core.parameter import PROBABILITY, REAL, Parameter
from egs_ppl.core.search import OutcomeProbabilities

ANSWER_PARAMETERS = {
    "motor_error": Parameter(
        "chance of the wrong key", "", PROBABILITY, 0.01, "Beta(1.5, 40)", "LogNormal(-0.5, 0.4)"
    ),
    "absent_cost": Parameter(
        'added to mu0 by the answer "absent"', "ms", REAL, 0, "Normal(0, 100)", "LogNormal(3.4, 0.6)"
    ),
    "error_cost": Parameter(
        "added to mu0 by a wrong answer", "ms", REAL, 0, "Normal(0, 100)", "LogNormal(3.4, 0.6)"
    ),
}


class AnswerPosterior(NamedTuple):
    probability: Float[Array, " trials"]
    """P(answer)"""
    outcomes: Float[Array, "outcomes trials"]
    """P(outcome of the search | answer, no lapse)"""
    lapse: Float[Array, " trials"]
    """P(lapse | answer)"""


def condition_on_answer(
    outcomes: OutcomeProbabilities, is_yes: Bool[Array, " trials"], motor_error: Array, lapse: Array
) -> AnswerPosterior:
    """Apply Bayes' rule to an answer.

    Finding the target means "yes", and the other key is pressed with probability `motor_error`. On a lapse
    both keys are equally likely.
    """
    probability_if_found = jnp.where(is_yes, 1 - motor_error, motor_error)
    joint = probability_if_found * outcomes.found
    if outcomes.abandoned is not None:
        joint += (1 - probability_if_found) * outcomes.abandoned
    probability_if_searched = joint.sum(0) + 1e-15
    probability = (1 - lapse) * probability_if_searched + lapse / 2
    return AnswerPosterior(probability, joint * (1 / probability_if_searched), lapse / 2 / probability)
