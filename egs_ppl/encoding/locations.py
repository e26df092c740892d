"""Which locations the items of each trial occupy."""

import numpy as np
import pandas as pd
from jaxtyping import Float

from egs_ppl.experiments.table import get_encoding_version, list_distractor_kinds
from egs_ppl.utils.errors import InputError

MAX_LOCATION_COUNT = 128
LOCATION_REQUIREMENT = f"a column target_location with 2 to {MAX_LOCATION_COUNT} different values"


def get_target_locations(trials: pd.DataFrame) -> pd.Series:
    """Return the target's location, which is missing if it is absent or the table has no such column."""
    return get_text_column(trials, "target_location").where(trials["target_present"])


def get_text_column(trials: pd.DataFrame, name: str) -> pd.Series:
    """Return a column, or missing values if the table has none of that name."""
    return trials[name] if name in trials else pd.Series(np.nan, trials.index, "str")


def compute_occupancy(trials: pd.DataFrame) -> tuple[Float[np.ndarray, "2 locations trials"], pd.Index]:
    """Return the number of distractors (class 0) and targets (class 1) at each location, and the locations.

    Only locations where a target can be are counted. `distractor_locations` applies to every kind that has no
    list of its own. Where it is empty, the distractors of those kinds share the free locations evenly.
    """
    target, locations = pd.factorize(get_target_locations(trials))
    if len(locations) > MAX_LOCATION_COUNT:
        raise InputError(f"The history term location needs {LOCATION_REQUIREMENT}.")
    occupancy = np.zeros((2, max(len(locations), 1), len(trials)), np.float32)
    occupancy[1, target[target >= 0], np.flatnonzero(target >= 0)] = 1

    unlisted_count = (trials["set_size"] - trials["target_present"]).to_numpy()
    further_kinds = list_distractor_kinds(trials)[1:] if get_encoding_version(trials) > 1 else []
    for kind in further_kinds:
        listed = get_text_column(trials, f"{kind}_locations")
        mark_locations(occupancy[0], listed, locations)
        unlisted_count = unlisted_count - (trials[f"{kind}_count"] * listed.notna()).to_numpy()
    free = 1 - occupancy.max(0)

    listed = get_text_column(trials, "distractor_locations")
    mark_locations(occupancy[0], listed, locations)
    share = np.minimum(unlisted_count / np.maximum(free.sum(0), 1), 1) * listed.isna().to_numpy()
    occupancy[0] += free * share
    return occupancy, locations


def mark_locations(
    occupancy: Float[np.ndarray, "locations trials"], listed: pd.Series, locations: pd.Index
) -> None:
    """Set `occupancy[location, trial]` to 1 for each of `locations` that `listed` names on that trial."""
    labels = listed.reset_index(drop=True).dropna().str.split().explode()
    index = locations.get_indexer(labels)
    occupancy[index[index >= 0], labels.index[index >= 0]] = 1


def compute_singleton_occupancy(
    trials: pd.DataFrame, singleton_kind: int | None, locations: pd.Index
) -> Float[np.ndarray, "locations trials"]:
    """Return 1 at the location of the singleton, on the trials that list exactly one for its kind."""
    occupancy = np.zeros((len(locations), len(trials)), np.float32)
    if singleton_kind is None:
        return occupancy
    kind = list_distractor_kinds(trials)[singleton_kind - 1]
    mark_locations(occupancy, get_text_column(trials, f"{kind}_locations"), locations)
    return occupancy * (occupancy.sum(0) == 1) * (trials[f"{kind}_count"] == 1).to_numpy()


def has_singleton_locations(trials: pd.DataFrame, singleton_kind: int | None) -> bool:
    """Return whether any trial gives the singleton's location."""
    locations = pd.factorize(get_target_locations(trials))[1]
    return bool(compute_singleton_occupancy(trials, singleton_kind, locations).any())
