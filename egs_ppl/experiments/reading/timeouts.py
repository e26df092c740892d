"""Find the trials that ended without a response, although the log gives them an RT."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading import cells, roles
from egs_ppl.experiments.reading.raw_table import RawTable
from egs_ppl.experiments.reading.roles import ColumnProfile

_TIMEOUT = re.compile(r"timed?.?out|too.?(slow|late)|no.?(resp(onse)?|answer|key)")
_NO_KEY_CODES = ("0", "-1")
_LATE_QUANTILE = 0.9
_MIN_RESPONSE_COUNT = 3


def find_timeouts(raw_table: RawTable, rt: pd.Series, correct: pd.Series) -> np.ndarray:
    """Return whether each row has no key press, and an RT that is the deadline or 0.

    OpenSesame logs such a trial with the response None and the elapsed time, and E-Prime with an RT of 0.
    """
    times = rt.to_numpy()
    is_error = (correct == 0).to_numpy()
    is_timeout = np.zeros(len(rt), bool)
    for has_no_key in _find_missing_keys(raw_table, is_error):
        is_marked = has_no_key & ~np.isnan(times)
        responses = times[~has_no_key & (times > 0)]
        if not is_marked.any() or len(responses) < _MIN_RESPONSE_COUNT:
            continue
        is_at_limit = (times >= np.quantile(responses, _LATE_QUANTILE)) | (times == 0)
        # The key of another screen is empty on ordinary trials too, and their RTs are not at a limit.
        if is_at_limit[is_marked].mean() < 0.8:
            continue
        is_past_every_response = (times >= responses.max()) | (times == 0)
        is_timeout |= is_marked & (is_error | is_past_every_response)
    return is_timeout


def _find_missing_keys(raw_table: RawTable, is_error: np.ndarray) -> Iterator[np.ndarray]:
    """Yield, for each column that could show it, the rows without a key press."""
    for name, column in raw_table.cells.items():
        profile = ColumnProfile(name, column)
        is_flag = bool(_TIMEOUT.search(profile.words))
        is_key = roles.has_key_name(profile)
        is_outcome = roles.has_accuracy_name(profile) or "end" in profile.words
        if not (is_flag or is_key or is_outcome) or not profile.is_categorical:
            continue
        yield _mark_levels(profile, [bool(_TIMEOUT.fullmatch(level)) for level in profile.levels])
        if is_flag:
            yield _mark_levels(profile, [level in cells.TRUE_WORDS for level in profile.levels])
        elif is_key:
            yield _mark_levels(profile, [level == "[]" for level in profile.levels]) | (profile.codes < 0)
            # 0 can also be the key for "absent", whose RTs are long too, but then it is often correct.
            has_code = _mark_levels(profile, [level in _NO_KEY_CODES for level in profile.levels])
            if len(profile.levels) > 2 and is_error[has_code].all():
                yield has_code


def _mark_levels(profile: ColumnProfile, is_selected: list[bool]) -> np.ndarray:
    return np.array([*is_selected, False])[profile.codes]
