"""Encode the race model's traces of the earlier targets' dimensions and of the items' locations."""

import numpy as np
import pandas as pd
from jaxtyping import Float
from scipy.spatial.distance import cdist

from egs_ppl.core.displays import LocationTraces
from egs_ppl.core.items import DisplayDesign
from egs_ppl.encoding.items import compute_relative_uniqueness
from egs_ppl.encoding.locations import compute_occupancy, compute_singleton_occupancy
from egs_ppl.equations.learning.location_map import fit_location_traces
from egs_ppl.equations.learning.series import fit_leaky_series
from egs_ppl.experiments.sessions import find_session_starts
from egs_ppl.experiments.table import get_location_coordinates, list_dimensions

_MAX_NEIGHBOUR_DISTANCE = 1.25
"""Relative to a location's nearest neighbour. It excludes the diagonals of a square grid."""


def encode_dimension_traces(trials: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return, for each dimension, the series of the leaky sum of the earlier targets' uniqueness in it."""
    starts_session = find_session_starts(trials)
    ones = np.ones((len(trials), 1))
    events = zip(list_dimensions(trials), compute_relative_uniqueness(trials), strict=True)
    return {name: fit_leaky_series(ones, event[:, None], starts_session) for name, event in events}


def encode_location_traces(trials: pd.DataFrame, design: DisplayDesign) -> dict[str, LocationTraces]:
    """Return the traces of the target's and any singleton's locations, each read at both."""
    (distractors, target), locations = compute_occupancy(trials)
    events = {"target": target}
    if design.has_singleton_locations:
        events["singleton"] = compute_singleton_occupancy(trials, design.singleton_kind, locations)
        distractors = np.maximum(distractors - events["singleton"], 0)
    plain = distractors / np.maximum(distractors.sum(0), 1e-6)
    readouts = [np.stack([(item - plain) * item.sum(0) * (plain.sum(0) > 0) for item in events.values()])]
    if design.has_neighbours:
        readouts.append(_find_neighbours(trials, locations).T @ readouts[0])
    starts_session = find_session_starts(trials)
    return {
        name: fit_location_traces(event, np.stack(readouts), starts_session) for name, event in events.items()
    }


def _find_neighbours(trials: pd.DataFrame, locations: pd.Index) -> Float[np.ndarray, "locations locations"]:
    """1 where the column is a neighbour of the row. A location without coordinates has none."""
    coordinates = get_location_coordinates(trials) or {}
    points = np.array([coordinates.get(label, [np.nan, np.nan]) for label in locations], float)
    distances = cdist(points, points)
    distances[~(distances > 0)] = np.inf
    nearest = distances.min(1, keepdims=True)
    return (np.isfinite(distances) & (distances <= _MAX_NEIGHBOUR_DISTANCE * nearest)).astype(np.float32)
