"""How responses, practice and sessions change times, which could be mistaken for feature learning."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array

from egs_ppl.core.displays import History
from egs_ppl.core.parameter import PROBABILITY, REAL, SHARED, Parameter, Parameters
from egs_ppl.core.structure import ModelStructure
from egs_ppl.equations.learning.series import evaluate_leaky_sum

HISTORY_PARAMETERS = {
    "response": {
        "response_repetition": Parameter(
            "time saved when the correct response repeats",
            "ms",
            REAL,
            0,
            "Normal(0, 40)",
            "LogNormal(2.5, 0.6)",
        ),
        "response_change_probability": Parameter(
            "share of that saving lost with each further trial", "", PROBABILITY, 1, "Beta(4, 3)", SHARED
        ),
    },
    "practice": {
        "practice": Parameter(
            "fall in every log time as the trials done double",
            "",
            REAL,
            0,
            "Normal(0, 0.05)",
            "LogNormal(-4, 0.6)",
        ),
        # Where searches are short, participants' own values would fit drifts in the variance of RT.
        "search_practice": Parameter(
            "further fall in the log time for each item", "", REAL, 0, "Normal(0, 0.1)", SHARED
        ),
    },
    "session": {
        "warm_up": Parameter(
            "further fall in every log time as a session's trials double",
            "",
            REAL,
            0,
            "Normal(0, 0.05)",
            "LogNormal(-3.5, 0.7)",
        ),
    },
}

# The prior holds its mean near 0, so that a condition that differs between sessions is left to the formulas.
SESSION_PACE = Parameter(
    "log times in this session, less those in earlier ones",
    "",
    REAL,
    0,
    "Normal(0, 0.02)",
    "LogNormal(-2.7, 0.7)",
)


class TimeAdjustment(NamedTuple):
    """RT = scale (offset + time outside the search + search_scale * time of the search)"""

    offset: Array | float = 0.0
    scale: Array | float = 1.0
    search_scale: Array | float = 1.0


def get_history_parameters(structure: ModelStructure) -> dict[str, Parameter]:
    """Return the parameters of the response, practice and session terms that `structure` has."""
    parameters: dict[str, Parameter] = {}
    for term in structure.history:
        parameters |= HISTORY_PARAMETERS.get(term, {})
    return parameters | dict.fromkeys(_list_session_paces(structure.session_count), SESSION_PACE)


def compute_time_adjustment(history: History, parameters: Parameters) -> TimeAdjustment:
    """Combine the history terms. A model may omit `response_repetition` or `search_practice`.

    offset = response_repetition * leaky sum of response switches
    log scale = -practice log2(trials) - warm_up log2(session's trials) + sum_k session_pace(k) contrast_k
    log search_scale = -search_practice log2(trials)
    """
    adjustment = TimeAdjustment()
    if history.response_switches is not None and "response_repetition" in parameters:
        switches = evaluate_leaky_sum(history.response_switches, parameters["response_change_probability"])
        adjustment = adjustment._replace(offset=parameters["response_repetition"] * switches)

    pace_names = _list_session_paces(len(history.session_contrasts) + 1)
    log_scales = [
        parameters[x] * contrast for x, contrast in zip(pace_names, history.session_contrasts, strict=True)
    ]
    if history.log2_session_trial_count is not None:
        log_scales.append(-parameters["warm_up"] * history.log2_session_trial_count)
    if history.log2_trial_count is not None:
        log_scales.append(-parameters["practice"] * history.log2_trial_count)
        if "search_practice" in parameters:
            log_search_scale = -parameters["search_practice"] * history.log2_trial_count
            adjustment = adjustment._replace(search_scale=jnp.exp(log_search_scale))
    if log_scales:
        adjustment = adjustment._replace(scale=jnp.exp(sum(log_scales)))
    return adjustment


def _list_session_paces(session_count: int) -> list[str]:
    return [f"session_pace({number})" for number in range(2, session_count + 1)]
