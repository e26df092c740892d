"""Encode the history of locations, responses, practice and sessions. Tables must be sorted by session."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from egs_ppl.core.displays import History
from egs_ppl.core.structure import ModelStructure
from egs_ppl.encoding.locations import (
    LOCATION_REQUIREMENT,
    MAX_LOCATION_COUNT,
    compute_occupancy,
    get_target_locations,
    get_text_column,
)
from egs_ppl.encoding.traces import encode_dimension_traces, encode_location_traces
from egs_ppl.equations.learning.locations import fit_location_series
from egs_ppl.equations.learning.series import fit_leaky_series
from egs_ppl.experiments.sessions import find_session_starts
from egs_ppl.experiments.table import MAX_LEVELS
from egs_ppl.utils.errors import InputError, get_option

_MAX_SESSION_COUNT = 8
"""Later sessions share the pace of the last."""

_REQUIREMENTS = {
    "location": LOCATION_REQUIREMENT,
    "response": "a column response that varies, or targets that can be absent",
}

_PRIOR_TRIAL_COUNT = 200
"""The practice assumed before the first trial. Without it, a few RTs would determine the power law."""


def select_history_terms(trials: pd.DataFrame, requested: Iterable[str] | None) -> tuple[str, ...]:
    """Return the requested terms or, by default, all that the table has the columns for."""
    is_possible = {
        "location": 2 <= get_target_locations(trials).nunique() <= MAX_LOCATION_COUNT,
        "response": _get_responses(trials).nunique() >= 2,
        "practice": True,
        "session": count_sessions(trials) > 1,
    }
    if requested is None:
        return tuple(term for term in is_possible if is_possible[term])
    terms = [requested] if isinstance(requested, str) else list(requested)
    for term in terms:
        # With one session, "session" still gives the warm-up term.
        if not get_option(is_possible, term, "history term") and term in _REQUIREMENTS:
            raise InputError(f"The history term {term} needs {_REQUIREMENTS[term]}.")
    return tuple(term for term in is_possible if term in terms)


def encode_history(trials: pd.DataFrame, structure: ModelStructure, fitted: pd.DataFrame) -> History:
    """Return host arrays. Practice is centred on the `fitted` trials, so that `mu0` keeps its meaning."""

    def encode_practice(*groups: str) -> np.ndarray:
        log2_count, fitted_log2_count = (
            np.log2(_PRIOR_TRIAL_COUNT + table.groupby(list(groups)).cumcount()) for table in (trials, fitted)
        )
        return log2_count.to_numpy() - fitted_log2_count.mean()

    arrays: dict[str, Any] = {}
    if "location" in structure.history:
        arrays["location_log_odds"] = fit_location_series(
            compute_occupancy(trials)[0], find_session_starts(trials)
        )
    if "response" in structure.history:
        arrays["response_switches"] = _encode_response_switches(trials)
    if "practice" in structure.history:
        arrays["log2_trial_count"] = encode_practice("participant")
    if "session" in structure.history:
        arrays["log2_session_trial_count"] = encode_practice("participant", "session")
        arrays["session_contrasts"] = _encode_session_contrasts(trials, fitted, structure.session_count)
    if structure.design is not None:
        if structure.design.target_dimension_varies:
            arrays["target_dimensions"] = encode_dimension_traces(trials)
        if "location" in structure.history:
            arrays["location_traces"] = encode_location_traces(trials, structure.design)
    return History(**arrays)


def count_sessions(trials: pd.DataFrame) -> int:
    """Return the number of sessions that get their own pace."""
    return min(int(trials.groupby("participant")["session"].nunique().max()), _MAX_SESSION_COUNT)


def _get_responses(trials: pd.DataFrame) -> pd.Series:
    responses = get_text_column(trials, "response")
    return responses if responses.nunique() >= 2 else trials["target_present"]


def _encode_response_switches(trials: pd.DataFrame) -> np.ndarray:
    responses = _get_responses(trials)
    codes, levels = pd.factorize(responses)
    if len(levels) > MAX_LEVELS:
        # So many values are names, not keys. Only the most frequent can have repeated often.
        codes = responses.value_counts().index[:MAX_LEVELS].get_indexer(responses)
    one_hot = (codes[:, None] == np.arange(codes.max() + 1)).astype(float)
    weights = one_hot.sum(1, keepdims=True) / 2 - one_hot
    return fit_leaky_series(weights, one_hot, find_session_starts(trials))


def _encode_session_contrasts(
    trials: pd.DataFrame, fitted: pd.DataFrame, session_count: int
) -> tuple[np.ndarray, ...]:
    """Helmert contrasts among each participant's fitted sessions, so that `mu0` remains their average."""
    participants = trials["participant"].to_numpy()
    starts = pd.Series(find_session_starts(trials))
    number = starts.groupby(participants).cumsum().clip(upper=session_count).to_numpy()
    fitted_counts = fitted.groupby("participant")["session"].nunique()
    last_number = fitted_counts.reindex(participants, fill_value=session_count).to_numpy()
    return tuple(
        ((number == k) - (number <= k) / k) * (last_number >= k) for k in range(2, session_count + 1)
    )
