"""Priority in the race model: the log weight with which an item is selected.

    p_x = priority_gain s_x + sum_d weight[d] contrast[x,d] + location[x]
    weight[d] = bottom_up[d] + priority_gain dimension_gain trace[d]
    p_target += target_lead + grouping log(set size / 8) + cardinal_target cos(4 angle)
    p_distractor -= cardinal_distractor cos(4 angle)

trace[d] is a leaky sum of whether earlier targets were unique in dimension d, minus its mean over dimensions.
"""

import jax.numpy as jnp
from jaxtyping import Array, Float

from egs_ppl.core.displays import Trials
from egs_ppl.core.items import DisplayDesign
from egs_ppl.core.parameter import POSITIVE, REAL, SHARED, Parameter, Parameters
from egs_ppl.core.structure import ModelStructure
from egs_ppl.equations.learning.series import evaluate_leaky_sum

REFERENCE_SET_SIZE = 8

TARGET_LEAD = Parameter(
    "the target's log weight, beyond its features",
    "log weight",
    REAL,
    1,
    "Normal(0, 3)",
    "LogNormal(-0.7, 0.5)",
)
_PRIORITY_GAIN = Parameter(
    "log weight for each unit of saliency", "", POSITIVE, 2, "LogNormal(0.7, 1.2)", "0.3"
)
_BOTTOM_UP = Parameter(
    "log weight of an item that differs from all others", "log weight", REAL, 2, "Normal(2, 3)", "0.5"
)
_DIMENSION_GAIN = Parameter(
    "saliency of contrast in the last target's dimension", "", POSITIVE, 0.1, "LogNormal(-1.8, 1)", SHARED
)
_GROUPING = Parameter("n distractors weigh as n^(1 - grouping)", "", REAL, 0, "Normal(0.3, 0.5)", SHARED)
_CARDINAL_PARAMETERS = {
    "cardinal_target": Parameter(
        "gain of a vertical or horizontal target", "log weight", REAL, 0, "Normal(0, 1)", SHARED
    ),
    "cardinal_distractor": Parameter(
        "loss of such a distractor", "log weight", REAL, 0, "Normal(0, 1)", SHARED
    ),
}

type ByVariant = Float[Array, "kinds variants trials"]


def get_priority_parameters(structure: ModelStructure, design: DisplayDesign) -> dict[str, Parameter]:
    """Return the parameters of priority that the displays inform, except `target_lead` and the locations'."""
    parameters = {}
    if structure.is_guided:
        # Where no feature varies, the gain acts only on the first trials of a session.
        spread = _PRIORITY_GAIN.spread if design.features_vary else SHARED
        parameters["priority_gain"] = _PRIORITY_GAIN._replace(spread=spread)
        parameters |= {f"bottom_up({name})": _BOTTOM_UP for name in design.bottom_up_dimensions}
        if design.target_dimension_varies:
            parameters["dimension_gain"] = _DIMENSION_GAIN
        if "orientation" in design.angle_dimensions:
            parameters |= _CARDINAL_PARAMETERS
    if design.set_size_varies:
        parameters["grouping"] = _GROUPING
    return parameters


def compute_feature_priority(
    parameters: Parameters,
    trials: Trials,
    saliency: ByVariant,
    contrast: dict[str, ByVariant],
    cardinality: ByVariant | None,
) -> ByVariant:
    """Return the terms of priority that depend on features.

    Args:
        parameters: From `get_priority_parameters`, with the learner's `change_probability`.
        trials: Their history has the traces of the target's dimension.
        saliency: The talk's s_x.
        contrast: By dimension.
        cardinality: cos(4 angle), if orientation is a continuous dimension.
    """
    priority = parameters["priority_gain"] * saliency
    for name, values in contrast.items():
        weight = parameters.get(f"bottom_up({name})", 0.0)
        if "dimension_gain" in parameters:
            trace = evaluate_leaky_sum(
                trials.history.target_dimensions[name], parameters["change_probability"]
            )
            weight = weight + parameters["priority_gain"] * parameters["dimension_gain"] * trace
        priority += weight * values
    if cardinality is not None:
        target = parameters["cardinal_target"] * cardinality[:1]
        priority += jnp.concatenate([target, -parameters["cardinal_distractor"] * cardinality[1:]])
    return priority


def compute_log_set_size(trials: Trials) -> Float[Array, " trials"]:
    """Return log(set size / `REFERENCE_SET_SIZE`)."""
    return jnp.log(jnp.maximum(trials.set_size, 1) / REFERENCE_SET_SIZE)
