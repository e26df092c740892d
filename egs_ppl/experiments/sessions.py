"""The order in which the model processes the trials."""

import numpy as np
import pandas as pd

SESSION_KEYS = ["participant", "session"]
"""The columns that together identify a session."""


def compute_session_indices(trials: pd.DataFrame) -> np.ndarray:
    """Return the index of each row's session, with sessions numbered in order of first appearance."""
    participant_codes, _ = pd.factorize(trials["participant"])
    session_codes, session_names = pd.factorize(trials["session"])
    return pd.factorize(participant_codes * len(session_names) + session_codes)[0]


def sort_by_session(trials: pd.DataFrame) -> pd.DataFrame:
    """Sort stably by participant and then session, each in order of first appearance. The index is kept."""
    participant_indices, _ = pd.factorize(trials["participant"])
    return trials.iloc[np.lexsort([compute_session_indices(trials), participant_indices])]


def find_session_starts(trials: pd.DataFrame) -> np.ndarray:
    """Return whether each row is the first of its session."""
    return ~trials.duplicated(SESSION_KEYS).to_numpy()
