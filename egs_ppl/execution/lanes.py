"""Divide the trials into lanes. Data of similar size get one shape, and so share a compilation."""

import numpy as np
from jaxtyping import Bool, Int

_VECTOR_WIDTH = 16
_MAX_LANE_COUNT = 160
"""A wider row would not fit in the first-level cache. Many participants need more lanes nonetheless."""

_DEPTHS = np.unique(np.outer(2 ** np.arange(19), np.arange(1, 16)))
"""The integers with at most four significant binary digits."""


def assign_lanes(
    participant: Int[np.ndarray, " trials"], starts_session: Bool[np.ndarray, " trials"], whole_sessions: bool
) -> tuple[Int[np.ndarray, "depth lanes"], Bool[np.ndarray, "depth lanes"]]:
    """Give each lane consecutive trials of one participant.

    Args:
        participant: In ascending order.
        starts_session: Whether each trial is the first of its session.
        whole_sessions: Whether a session must not be split between lanes.

    Returns:
        The index of the trial in each cell, and a mask that is False for padding. A lane that ends early
        repeats its last trial.
    """
    if whole_sessions:
        depth, first = _split_between_sessions(participant, starts_session)
    else:
        depth, first = _split_evenly(participant)
    last = np.append(first[1:], len(participant)) - 1
    padding = 0 if whole_sessions and len(first) < _VECTOR_WIDTH / 2 else -len(first) % _VECTOR_WIDTH
    first = np.pad(first, (0, padding), constant_values=len(participant))
    last = np.pad(last, (0, padding), "edge")
    trial_index = first + np.arange(depth)[:, None]
    return np.minimum(trial_index, last), trial_index <= last


def _split_evenly(participant: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the depth with the least cost, and each lane's first trial."""
    trial_counts = np.bincount(participant)
    used_lane_counts = np.ceil(trial_counts / _DEPTHS[:, None]).sum(1)
    lane_counts = np.ceil(used_lane_counts / _VECTOR_WIDTH) * _VECTOR_WIDTH
    costs = _DEPTHS * (lane_counts + _VECTOR_WIDTH) + 2 * lane_counts
    max_lane_count = max(_MAX_LANE_COUNT, 2 * len(trial_counts) + _VECTOR_WIDTH)
    depth = int(_DEPTHS[np.where(lane_counts <= max_lane_count, costs, np.inf).argmin()])
    first_trials = trial_counts.cumsum() - trial_counts
    index_within_participant = np.arange(len(participant)) - first_trials[participant]
    return depth, np.flatnonzero(index_within_participant % depth == 0)


def _split_between_sessions(participant: np.ndarray, starts_session: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the depth, and each lane's first trial. A participant's short sessions share a lane."""
    starts = np.flatnonzero(starts_session)
    ends = np.append(starts[1:], len(participant))
    depth = int(_DEPTHS[np.searchsorted(_DEPTHS, (ends - starts).max())])
    first = [0]
    for start, end in zip(starts, ends, strict=True):
        if end - first[-1] > depth or participant[start] != participant[first[-1]]:
            first.append(int(start))
    return depth, np.array(first)
