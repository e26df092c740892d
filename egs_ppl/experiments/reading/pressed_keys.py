"""Detect a `response` column that holds the key pressed instead of the correct answer.

The two agree on correct trials and differ on errors. So a column that determines `response` on correct trials
but not on errors shows that one of the pair is the pressed key, and their names say which.
"""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import roles
from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.raw_table import RawTable, quote_value
from egs_ppl.experiments.reading.roles import ColumnProfile
from egs_ppl.experiments.sessions import compute_session_indices
from egs_ppl.utils.errors import UnmappedError

_MIN_PURITY = 0.98
_MIN_DEGREES_OF_FREEDOM = 8
_MIN_CORRECT_COUNT = 20


class ResponseOrigin(Enum):
    """The source of the column `response`, which determines how much evidence is needed to replace it."""

    TRIAL_TABLE = auto()
    """A table that has been read before, or an entry of the design file."""
    MAPPED_KEY = auto()
    """An entry of the design file whose source is named like a key press."""
    STANDARD_NAMES = auto()
    """A file that uses the trial table's column names."""
    RAW_LOG = auto()
    """A log in another layout that happens to have a column of this name."""


class _Predictor(NamedTuple):
    profile: ColumnProfile
    expected_codes: np.ndarray
    """For each row, the code of the response that correct trials with this value have, or -1."""
    error_mismatch: float
    describes_display: bool


def classify_response_origin(raw_table: RawTable, design: Design) -> ResponseOrigin:
    """`raw_table` must not have been given its default columns yet."""
    if "response" in design.columns:
        sources = [name for case in design.columns["response"] for name in case.list_source_names()]
        has_key_name = any(roles.has_key_name(ColumnProfile(name, pd.Series())) for name in sources)
        return ResponseOrigin.MAPPED_KEY if has_key_name else ResponseOrigin.TRIAL_TABLE
    if design.keep or design.columns.keys() & {"rt", "correct", "set_size"}:
        return ResponseOrigin.RAW_LOG
    is_complete = {"participant", "session", "target_present", "distractor_count"} <= set(raw_table.cells)
    return ResponseOrigin.TRIAL_TABLE if is_complete else ResponseOrigin.STANDARD_NAMES


def resolve_response(
    trials: pd.DataFrame, raw_table: RawTable, origin: ResponseOrigin, is_mapped: bool
) -> list[str]:
    """Replace or remove `trials["response"]` if it is the pressed key. Returns a note on any change."""
    if "response" not in trials or trials["correct"].all():
        return []
    response = ColumnProfile("response", trials["response"])
    predictors = _find_predictors(trials, response)
    contradicting = [
        predictor
        for predictor in predictors
        if predictor.error_mismatch >= 0.5
        and (predictor.describes_display or origin is not ResponseOrigin.TRIAL_TABLE)
    ]
    if contradicting:
        best = max(contradicting, key=lambda predictor: predictor.describes_display)
        name = quote_value(best.profile.name)
        evidence = f"response agrees with {name} on correct trials and differs from it on errors"
        if is_mapped or (origin is ResponseOrigin.STANDARD_NAMES and not best.describes_display):
            raw_table.raise_error(
                f"{evidence}, so it seems to be the key pressed, but must be the correct answer. In a design "
                f"file, set response = {name} under [columns] or, if {name} is the key pressed, list it "
                "under ignore.",
                UnmappedError,
            )
        answers = np.array([*response.levels, None], dtype=object)[best.expected_codes]
        keys_pressed = _move_to_original_response(trials)
        trials["response"] = keys_pressed.where(trials["correct"] & (response.codes >= 0), answers).astype(
            "str"
        )
        return [f"{evidence}, so it is the key pressed. The correct answer was taken from {name}."]
    is_confirmed = any(predictor.error_mismatch <= 1 - _MIN_PURITY for predictor in predictors)
    if is_mapped or is_confirmed or origin is ResponseOrigin.TRIAL_TABLE:
        return []
    if origin is ResponseOrigin.STANDARD_NAMES and not _has_error_only_values(trials, response):
        return []
    _move_to_original_response(trials)
    return [
        "response may be the key pressed rather than the correct answer, so it is not used. If it is the "
        'correct answer, set response = "response" under [columns] in a design file.'
    ]


def _move_to_original_response(trials: pd.DataFrame) -> pd.Series:
    keys_pressed = trials.pop("response")
    if "original_response" not in trials:
        trials["original_response"] = keys_pressed
    return keys_pressed


def _has_error_only_values(trials: pd.DataFrame, response: ColumnProfile) -> bool:
    """Whether errors have responses that correct trials never have, such as an unassigned key or none."""
    correct = trials["correct"].to_numpy()
    if correct.sum() < max(_MIN_CORRECT_COUNT, 10 * len(response.levels)):
        return False
    return not np.isin(response.codes[~correct], response.codes[correct]).all()


def _find_predictors(trials: pd.DataFrame, response: ColumnProfile) -> list[_Predictor]:
    """Return the columns, other than key presses, that determine each session's correct responses."""
    if not 2 <= len(response.levels) <= table.MAX_LEVELS:
        return []
    sessions = compute_session_indices(trials)
    correct = trials["correct"].to_numpy()
    is_evidence = correct & (response.codes >= 0)
    if _predict_responses(sessions, response, is_evidence)[1] > 0.9:
        return []  # The response hardly varies within a session, so every column would determine it.
    standard_columns = table.list_standard_columns(trials)
    predictors = []
    for name, column in trials.drop(columns=["response", "rt", "correct", "participant", "session"]).items():
        profile = ColumnProfile(name, column)
        if str(name).startswith("original_") or roles.has_key_name(profile) or not profile.is_categorical:
            continue
        has_value = profile.codes >= 0
        groups = pd.factorize(sessions * (len(profile.levels) + 1) + profile.codes + 1)[0]
        is_used = is_evidence & has_value
        degrees_of_freedom = is_used.sum() - len(pd.unique(groups[is_used]))
        if degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM or is_used.sum() < 0.9 * is_evidence.sum():
            continue
        expected_codes, purity = _predict_responses(groups, response, is_used)
        is_tested = ~correct & (expected_codes >= 0)
        if purity >= _MIN_PURITY and is_tested.any():
            mismatch = float((response.codes != expected_codes)[is_tested].mean())
            describes_display = name in standard_columns or bool(
                roles.CORRECT_ANSWER_NAME.search(profile.words)
            )
            predictors.append(_Predictor(profile, expected_codes, mismatch, describes_display))
    return predictors


def _predict_responses(
    groups: np.ndarray, response: ColumnProfile, is_used: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the modal response of each row's group, and the fraction of rows that have it, by `is_used`."""
    shape = (groups.max() + 1, len(response.levels))
    cells = np.ravel_multi_index((groups[is_used], response.codes[is_used]), shape)
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    most_frequent = np.where(counts.any(axis=1), counts.argmax(axis=1), -1)
    return most_frequent[groups], counts.max(axis=1).sum() / max(is_used.sum(), 1)
