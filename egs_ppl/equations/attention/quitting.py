"""The quit unit of the race model.

    log increment = log quit_increment + quit_exponent log(set size / 8)
                + quit_inhibition [target present] + quit_priming H

H is a leaky sum over earlier trials: 1/2 for each without a target, and -1/2 for each with one.
"""

import jax.numpy as jnp
from jaxtyping import Array, Float

from egs_ppl.core.displays import Trials
from egs_ppl.core.items import DisplayDesign
from egs_ppl.core.parameter import POSITIVE, REAL, SHARED, Parameter, Parameters
from egs_ppl.core.structure import ModelStructure
from egs_ppl.equations.attention.priority import compute_log_set_size
from egs_ppl.equations.learning.series import evaluate_leaky_sum

QUIT_INCREMENT = Parameter(
    "the quit unit's gain at each rejection", "", POSITIVE, 0.1, "LogNormal(-1, 2.5)", "LogNormal(-0.5, 0.5)"
)
_LOG_FACTOR = ("log units", REAL, 0, "Normal(0, 1)", SHARED)


def get_quit_parameters(structure: ModelStructure, design: DisplayDesign) -> dict[str, Parameter]:
    """Return the parameters of the quit unit, which exists only if targets can be absent."""
    if not structure.is_detection:
        return {}
    parameters = {
        "quit_increment": QUIT_INCREMENT,
        "quit_inhibition": Parameter("its change when a target is in the display", *_LOG_FACTOR),
    }
    if design.set_size_varies:
        parameters["quit_exponent"] = Parameter("its rise with log set size", *_LOG_FACTOR)
    if "response" in structure.history:
        parameters["quit_priming"] = Parameter("its rise after trials without a target", *_LOG_FACTOR)
    return parameters


def compute_quit_increment(parameters: Parameters, trials: Trials) -> Float[Array, " trials"] | None:
    """Return the quit unit's gain at each rejection, in plain distractors' weights, or None."""
    if not trials.structure.is_detection:
        return None
    log_factor = parameters["quit_inhibition"] * trials.counts[0]
    if "quit_exponent" in parameters:
        log_factor += parameters["quit_exponent"] * compute_log_set_size(trials)
    if trials.history.response_switches is not None:
        switches = evaluate_leaky_sum(
            trials.history.response_switches, parameters["response_change_probability"]
        )
        log_factor += parameters["quit_priming"] * switches * (2 * trials.counts[0] - 1)
    return parameters["quit_increment"] * jnp.exp(log_factor)
