"""Find the columns of a log that could be each of the trial table's, by their names and values."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import cells, roles
from egs_ppl.experiments.reading.lists import select_element, split_list
from egs_ppl.experiments.reading.names import canonicalize_name
from egs_ppl.experiments.reading.roles import ColumnProfile

RT_NAME = re.compile(r"\brts?\b|\b(response|resp|reaction|search) ?times?\b|latenc")
DISTRACTORS_NAME = re.compile(r"\b(n|num|number|nr|no)( of)? ?dist|\bdist\w* (count|n|no|nr|num|number)\b")
MAX_CATEGORY_COUNT = 12
_BOOLEAN_LEVELS = {*cells.TRUE_WORDS, *cells.FALSE_WORDS, "present", "absent", "correct", "incorrect"}
_SUMMARY_NAME = re.compile(r"\b(mean|std|sd|avg|average|total|cumulative|rt time)\b")
_BLOCK_NAME = re.compile(r"^(?!time ).*(\bblock|\bblk\b)")
_ACCURACY_NAME = re.compile(r"\b(corr|correct|acc|accuracy|err|error|hit|mistake)( raw)?$")
_SET_SIZE_NAME = re.compile(
    rf"(set|display|array) ?size|\bitems\b|^(n|ss)$|{DISTRACTORS_NAME.pattern}"
    r"|^(n|num|number of) (shapes|letters|stim\w*|objects|elements)$"
)
# PsychoPy appends these to a component's name, whatever that name is.
_RECORDED_NAME = re.compile(r"\b(keys|rt|corr|pressed|given)$")
_OTHER_CODE_NAME = re.compile(r"\b(resp|key|button|tar|pos|loc|colou?r|ori|block|sess|group|age\b)")
_MIN_ROWS_FOR_VALUE_EVIDENCE = 10


class ColumnSummary:
    """All rows of one column. `levels` are its distinct texts, and `codes` index them, with -1 for none."""

    def __init__(self, name: object, column: pd.Series) -> None:
        self.name = str(name)
        self.words = roles.split_words(name)
        self.profile = ColumnProfile(name, column)
        texts = cells.map_distinct(column, lambda text: None if text.lower() in cells.NO_VALUE else text)
        self.codes, levels = pd.factorize(texts)
        self.levels: list[str] = levels.tolist()
        self.filled_codes = self.codes[self.codes >= 0]
        self.row_count = len(column)
        self.filled_count = len(self.filled_codes)

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The filled cells, if all are numbers. Of a list, the first element."""
        level_numbers = np.empty(len(self.levels))
        for index, level in enumerate(self.levels):
            level_numbers[index] = cells.parse_number(select_element(level, "first"))
            if np.isinf(level_numbers[index]):
                return None
        numbers = level_numbers[self.filled_codes]
        numbers = numbers[~np.isnan(numbers)]
        return numbers if len(numbers) else None

    @cached_property
    def has_lists(self) -> bool:
        """Whether a cell is a list of several elements."""
        return any(len(split_list(level) or ()) > 1 for level in self.levels)

    @property
    def varies(self) -> bool:
        """Whether there are at least two levels."""
        return len(self.levels) > 1

    @property
    def is_unnamed(self) -> bool:
        """Whether the file had no name for this column."""
        return bool(re.fullmatch(r"column \d+", self.words))

    @property
    def is_boolean(self) -> bool:
        """Whether the column varies, and all its levels are spellings of true or false."""
        is_short = 1 < len(self.levels) <= MAX_CATEGORY_COUNT
        return is_short and set(map(cells.normalize_level, self.levels)) <= _BOOLEAN_LEVELS

    @property
    def is_count(self) -> bool:
        """Whether every value is a possible set size."""
        if self.numbers is None or self.has_lists:
            return False
        return bool(np.isin(self.numbers, range(table.MAX_SET_SIZE + 1)).all())

    @property
    def is_counter(self) -> bool:
        """Whether most values exceed the previous one by 1 to 3."""
        if self.numbers is None or len(self.levels) < 3 or len(self.numbers) < 3:
            return False
        return bool(np.isin(np.diff(self.numbers), [1, 2, 3]).mean() > 0.7)

    @property
    def is_stepwise(self) -> bool:
        """Whether it fills most rows and keeps each value for a run of rows, as a block does."""
        change_count = np.count_nonzero(np.diff(self.filled_codes))
        return self.filled_count > self.row_count / 4 and bool(change_count < self.filled_count / 3)

    @property
    def is_status(self) -> bool:
        """Whether it is PsyToolkit's STATUS: mostly 1 (correct), else 2 (error) or 3 (timeout)."""
        if self.numbers is None or not self.varies or not np.isin(self.numbers, [1, 2, 3]).all():
            return False
        return bool((self.numbers == 1).mean() >= 0.7)


class Candidates(NamedTuple):
    """The columns that could be one of the trial table's. Values alone are weak evidence."""

    columns: list[ColumnSummary]
    is_by_name: bool


class _Rule(NamedTuple):
    by_name: Callable[[ColumnSummary], object]
    by_values: Callable[[ColumnSummary], object] = lambda column: False


def _is_rt_by_name(column: ColumnSummary) -> bool:
    if not RT_NAME.search(column.words) or column.words.startswith("count ") or column.numbers is None:
        return False
    is_code = column.filled_count >= _MIN_ROWS_FOR_VALUE_EVIDENCE and len(column.levels) <= 3
    return not is_code or column.numbers.max() >= 100


def _is_rt_by_values(column: ColumnSummary) -> bool:
    numbers = column.numbers
    if numbers is None or len(column.levels) < min(column.filled_count / 2, 50) or len(numbers) < 3:
        return False
    median = np.median(numbers)
    is_in_seconds = 0.2 <= median <= 10 and (numbers % 1 != 0).any()
    is_clock = (np.diff(numbers) > 0).mean() > 0.9
    return bool((is_in_seconds or 200 <= median <= 10_000) and not is_clock and (numbers > 0).mean() > 0.7)


def _is_set_size_by_values(column: ColumnSummary) -> bool:
    if not 1 < len(column.levels) <= MAX_CATEGORY_COUNT or column.is_boolean or column.is_status:
        return False
    return column.is_count and not column.is_counter and not _OTHER_CODE_NAME.search(column.words)


def _is_correct_answer(column: ColumnSummary) -> bool:
    if not roles.CORRECT_ANSWER_NAME.search(column.words) or _RECORDED_NAME.search(column.words):
        return False
    # A boolean `correct_response` that is mostly true says whether the response was correct.
    is_accuracy = column.is_boolean and np.bincount(column.filled_codes).max() > 0.7 * column.filled_count
    return column.varies and not is_accuracy


def _is_presence_by_values(column: ColumnSummary) -> bool:
    is_balanced = column.is_boolean and np.bincount(column.filled_codes).max() < 0.75 * column.filled_count
    return bool(column.is_unnamed and is_balanced) or roles.is_presence_column(column.profile)


def _is_accuracy_by_values(column: ColumnSummary) -> bool:
    if column.is_unnamed and 1 < len(column.levels) <= 4:
        return bool(np.bincount(column.filled_codes).max() >= 0.75 * column.filled_count) or column.is_status
    return column.is_status or roles.is_accuracy_column(column.profile)


def _match_name(pattern: str | re.Pattern[str], attribute: str) -> Callable[[ColumnSummary], bool]:
    return lambda column: bool(re.search(pattern, column.words) and getattr(column, attribute))


_RULES = {
    "participant": _Rule(
        lambda column: roles.has_participant_name(column.profile) and column.is_stepwise,
        lambda column: roles.is_participant_column(column.profile),
    ),
    "session": _Rule(
        _match_name(r"^(session|sess|sitting|day)( ?(id|nr|no|num|number|code))?$", "is_stepwise")
    ),
    "block": _Rule(lambda column: _BLOCK_NAME.search(column.words) and column.varies and column.is_stepwise),
    "trial": _Rule(
        lambda column: (
            ("trial" in column.words or roles.has_counter_name(column.profile)) and column.is_counter
        )
    ),
    "set_size": _Rule(_match_name(_SET_SIZE_NAME, "is_count"), _is_set_size_by_values),
    "target_present": _Rule(
        _match_name(r"^(is )?pres|\bt(ar\w*)? ?pres|^target$", "is_boolean"), _is_presence_by_values
    ),
    "target_location": _Rule(_match_name(r"\bt(ar\w*)? ?(pos|loc|idx|index)", "varies")),
    "distractor_locations": _Rule(_match_name(r"\bdis\w* ?(pos|loc)", "varies")),
    "response": _Rule(_is_correct_answer),
    "rt": _Rule(_is_rt_by_name, _is_rt_by_values),
    "correct": _Rule(
        _match_name(_ACCURACY_NAME, "is_boolean"),
        _is_accuracy_by_values,
    ),
}


def find_candidates(columns: list[ColumnSummary]) -> dict[str, Candidates]:
    """Return the log's candidates for each standard column, in descending order of non-empty cells."""
    usable = [column for column in columns if not _SUMMARY_NAME.search(column.words)]
    usable.sort(key=lambda column: (not column.varies, -column.filled_count))
    by_name = {
        name: _remove_outranked(name, list(filter(rule.by_name, usable))) for name, rule in _RULES.items()
    }
    matched_names = {column.name for matches in by_name.values() for column in matches}
    remaining = [column for column in usable if column.name not in matched_names]
    return {
        name: Candidates(by_name[name] or list(filter(rule.by_values, remaining)), bool(by_name[name]))
        for name, rule in _RULES.items()
    }


def _remove_outranked(name: str, columns: list[ColumnSummary]) -> list[ColumnSummary]:
    """Remove the candidates for the standard column `name` that have clearly weaker evidence than another."""
    if name == "rt":
        # Logs hold `RT` beside an unrelated `rt`, so even the standard name does not decide.
        max_filled_count = max((column.filled_count for column in columns), default=0)
        return [column for column in columns if column.filled_count > max_filled_count / 10]
    columns = [column for column in columns if canonicalize_name(column.name) == name] or columns
    if name == "set_size":  # In PsychoPy's loop summary, `n` counts repetitions.
        return [column for column in columns if column.words != "n" or column.varies] or columns
    if name == "participant" and all(np.array_equal(column.codes, columns[0].codes) for column in columns):
        return columns[:1]
    return columns
