"""The race model's prior over locations: a fast and a slow trace of where items have been.

    event[l] = [target at l] - singleton_suppression [singleton at l]
    trace = (1 - location_slow_weight) leaky(event; location_change_probability)
        + location_slow_weight leaky(event; 0.005)
    location[x] = location_gain (trace[x] + location_spillover sum of trace over the neighbours of x)

Only differences matter, so each is taken relative to the mean over the plain distractors.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from egs_ppl.core.displays import LocationTraces
from egs_ppl.core.items import DisplayDesign
from egs_ppl.core.parameter import POSITIVE, PROBABILITY, REAL, SHARED, Parameter, Parameters
from egs_ppl.equations.learning.locations import LOCATION_PARAMETERS
from egs_ppl.equations.learning.series import compute_leaky_trace, evaluate_leaky_sum, fit_series

SLOW_CHANGE_PROBABILITY = 0.005

LOCATION_MAP_PARAMETERS = {
    "location_gain": Parameter(
        "log weight at the last target's location", "log weight", POSITIVE, 0.4, "LogNormal(-0.9, 1)", "0.4"
    ),
    "location_change_probability": LOCATION_PARAMETERS["location_change_probability"],
    "location_slow_weight": Parameter(
        "the slow trace's share", "", PROBABILITY, 0.05, "Beta(1.5, 20)", SHARED
    ),
    "singleton_suppression": Parameter(
        "loss at a singleton's location, over a target's gain", "", REAL, 1, "Normal(1, 1)", "0.4"
    ),
    "singleton_location_gain": Parameter(
        "a location's effect on a singleton, over that on a target",
        "",
        POSITIVE,
        1.5,
        "LogNormal(0.4, 0.7)",
        SHARED,
    ),
    "location_spillover": Parameter(
        "share that reaches each neighbour", "", REAL, 0.2, "Normal(0.2, 0.4)", SHARED
    ),
}


class LocationPriority(NamedTuple):
    target: Float[Array, " trials"]
    singleton: Float[Array, " trials"] | float = 0.0


def get_location_map_parameters(design: DisplayDesign) -> dict[str, Parameter]:
    """Return the parameters that the known locations can inform."""
    is_informed = {
        "singleton_suppression": design.has_singleton_locations,
        "singleton_location_gain": design.has_singleton_locations,
        "location_spillover": design.has_neighbours,
    }
    return {
        name: parameter for name, parameter in LOCATION_MAP_PARAMETERS.items() if is_informed.get(name, True)
    }


def fit_location_traces(
    events: Float[np.ndarray, "locations trials"],
    readouts: Float[np.ndarray, "reaches items locations trials"],
    starts_session: Bool[np.ndarray, " trials"],
) -> LocationTraces:
    """Precompute the weighted sums `readouts` of the leaky trace of one kind of event."""

    def read_trace(change_probability: float) -> np.ndarray:
        trace = compute_leaky_trace(events.T, starts_session, change_probability)
        return np.einsum("rilt,tl->rit", readouts, trace)

    return LocationTraces(fit_series(lambda x: x * read_trace(x)), read_trace(SLOW_CHANGE_PROBABILITY))


def compute_location_priority(parameters: Parameters, traces: dict[str, LocationTraces]) -> LocationPriority:
    """Return location[x] of the target and of the singleton, from the traces of each kind of event."""
    fast = slow = jnp.zeros((), traces["target"].slow.dtype)
    for event, (fast_series, slow_trace) in traces.items():
        weights = [1.0 if event == "target" else -parameters["singleton_suppression"]]
        if "location_spillover" in parameters:
            weights.append(weights[0] * parameters["location_spillover"])
        for reach, weight in enumerate(weights):
            fast = fast + weight * fast_series[:, reach]
            slow = slow + weight * slow_trace[reach]
    fast = evaluate_leaky_sum(fast, parameters["location_change_probability"])
    priority = parameters["location_gain"] * (fast + parameters["location_slow_weight"] * (slow - fast))
    if "singleton" not in traces:
        return LocationPriority(priority[0])
    return LocationPriority(priority[0], parameters["singleton_location_gain"] * priority[1])
