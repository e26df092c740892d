"""Classify a column by its name and values as accuracy, presence, participant or trial counter."""

import re
from functools import cached_property

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading import cells

_MIN_ROWS_FOR_VALUE_EVIDENCE = 20
_MAX_CATEGORY_COUNT = 12
_MAX_MINORITY_FRACTION = 0.25

_BOOLEAN_LEVELS = {*cells.TRUE_WORDS, *cells.FALSE_WORDS}
_OUTCOME_VALUE = re.compile(r"(in)?correct|errors?|wrong|hits?|miss(es)?|false.?alarms?|richtig|fehler")
_ACCURACY_NAME = re.compile(
    r"\b(acc|accuracy|accurate|(is|in)?corr?(ect(ness)?)?|err|errors?|hits?|miss|mistakes?|wrong|success"
    r"|score|ok|outcome|status|richtig|korrekt|fehler)\b"
)
_ACCURACY_NAME_ALONE = re.compile(r"acc|accuracy|corr|is ?correct|err|error")
_RESPONSE_NAME = re.compile(r"(original )?(response|resp)")
CORRECT_ANSWER_NAME = re.compile(
    r"\b(corr?(ect)?|expected|right|true) ?(ans|resp|key|button|side|choice)|\bc ?resp\b|\bsolution\b"
)
_KEY_NAME = re.compile(
    r"\b(resp|responses?|keys?|keypress|pressed|press|buttons?|choice|chosen|given|reply)\b"
)
# Words that give a binary column another meaning than this trial's accuracy or target presence.
CONDITION_NAME = re.compile(
    r"\b(cue|valid|invalid|congru|incongru|compat|singleton|dist|dis\b|practi|train|warm|outlier|exclu|includ"
    r"|catch|probe|prime|mask|rep(eat|etition)|switch|swap|same\b|change|prev|last\b|lag\b|reward|flanker"
    r"|load\b|sound|tone|onset|freq|rare|old\b|new\b|novel|oddball)"
)
_PRESENCE_NAME = re.compile(
    r"\b(t|tgt|tar|targ|target) ?(is )?(pres|abs|shown|there|exists)|\b(has|is|no) target\b"
    r"|^(is )?(present|presence|absent|tp|ta|target|targ)$"
)
_ABSENCE_VALUE = re.compile(r"absent|\bno ?target\b|^(abs|ta)$")
_NUMBER_SUFFIX = r"( ?(id|idx|nr|no|num|number|code|name|label|identifier|initials))?"
_PARTICIPANT_NAME = re.compile(
    r"\b(participants?|subjects?|subj|sub|sbj|observer|obs|pp|ppn|ppt|pid|sid|uid|vp|vpn|worker|prolific"
    rf"|user|person|respondent|volunteer|proband|initials|sinit){_NUMBER_SUFFIX}( private id| public id)?$"
    r"|^(id|identifier|(part|p|s|anon|unique|sona|mturk|random) (id|nr|no|num|number|code))$"
)
# These names also label conditions and events, so they count only for a column with one run of each value.
_AMBIGUOUS_PARTICIPANT_NAME = re.compile(
    r"((anon|anonymous|personal|unique) )?(code|name|pseudonym|alias|kennung)"
)
_PARTICIPANT_VALUE = re.compile(
    r"(p|s|pp|vp|sub|subj|subject|participant)[ _-]?\d+|(?=.*\d)(?=.*[a-z])[a-z\d-]{12,40}"
)
_STAGE_NAME = re.compile(
    r"\b(block|blk|sess|sitting|day|visit|run|phase|part\b|stage|cond|group|task|exp|list|loop|rep|epoch|bin"
    r"|round|level|series|set\b|size|type|stim|image|file|date|time|version|order|cycle|target|dist|cue|load)"
)
_COUNTER_WORDS = r"(number|num|nr|no|n|index|idx|count|counter|digit|order|seq|total|overall|in|block|this)"
_COUNTER_NAME = re.compile(
    rf"({_COUNTER_WORDS} )*(trial|trl)( ?{_COUNTER_WORDS})*|t ?(no|nr|num)|i ?trial|count trial \w+"
    r"|.*\bthis (trial )?n|((run|presentation) )?order"
)


def split_words(name: object) -> str:
    """Rewrite `key_resp.rt` as `key resp rt`, and `numDist` as `num dist`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", str(name))).lower()


class ColumnProfile:
    """Lazily computed statistics of one column, which this module's classifiers share."""

    def __init__(self, name: object, column: pd.Series) -> None:
        self.name = name
        self.words = split_words(name)
        self.column = column

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, list[object]]:
        return cells.factorize_cells(self.column)

    @cached_property
    def is_categorical(self) -> bool:
        """Whether there are few distinct cells. The margin is for several spellings of one value."""
        return len(self._factorized[1]) <= 2 * _MAX_CATEGORY_COUNT

    @cached_property
    def is_repetitive(self) -> bool:
        """Whether the column is categorical, or has at most half as many values as rows."""
        return self.is_categorical or len(self._factorized[1]) <= len(self.column) / 2

    @cached_property
    def _encoded(self) -> tuple[np.ndarray, list[str]]:
        cell_codes, values = self._factorized
        texts = [cells.normalize_level(cells.format_cell(value)) for value in values]
        known = pd.Series([None if text in cells.NO_VALUE else text for text in [*texts, ""]], dtype=object)
        level_codes, levels = pd.factorize(known)
        return level_codes[cell_codes], list(levels)

    @property
    def codes(self) -> np.ndarray:
        """Each row's index into `levels`, or -1 where it has no value."""
        return self._encoded[0]

    @property
    def levels(self) -> list[str]:
        """The distinct normalized values, without those that mean missing."""
        return self._encoded[1]

    @cached_property
    def filled_codes(self) -> np.ndarray:
        """`codes` without the missing cells."""
        return self.codes[self.codes >= 0]

    @cached_property
    def run_count(self) -> int:
        """The number of runs of equal values, ignoring empty cells."""
        return int(np.count_nonzero(np.diff(self.filled_codes, prepend=-1)))

    @property
    def is_boolean(self) -> bool:
        """Whether there are exactly two levels, and both are spellings of true or false."""
        return self.is_categorical and len(self.levels) == 2 and set(self.levels) <= _BOOLEAN_LEVELS


def has_key_name(profile: ColumnProfile) -> bool:
    """Whether the name suggests the key that was pressed, rather than the correct one or its accuracy."""
    words = profile.words
    is_other = CORRECT_ANSWER_NAME.search(words) or _ACCURACY_NAME.search(words) or "target" in words
    return bool(_KEY_NAME.search(words)) and not is_other


def has_accuracy_name(profile: ColumnProfile) -> bool:
    """Whether a word of the name suggests accuracy, such as `corr` or `error`."""
    return bool(_ACCURACY_NAME.search(profile.words))


def is_accuracy_column(profile: ColumnProfile) -> bool:
    """Whether the column varies and seems to say which responses were correct."""
    if _ACCURACY_NAME_ALONE.fullmatch(profile.words):
        return len(profile.levels) > 1
    if not profile.is_categorical or not 2 <= len(profile.levels) <= 5:
        return False
    if CONDITION_NAME.search(profile.words) or CORRECT_ANSWER_NAME.search(profile.words):
        return False
    if any(_OUTCOME_VALUE.fullmatch(level) for level in profile.levels):
        return True
    counts = np.bincount(profile.filled_codes)
    minority_count = counts.sum() - counts.max()
    is_skewed = minority_count <= _MAX_MINORITY_FRACTION * counts.sum()
    if has_accuracy_name(profile):
        return profile.is_boolean or bool(is_skewed)
    if not profile.is_boolean or not is_skewed or counts.sum() < _MIN_ROWS_FOR_VALUE_EVIDENCE:
        return False
    # Errors are scattered, whereas a practice flag comes in runs.
    is_scattered = profile.run_count > minority_count
    return bool(is_scattered or _RESPONSE_NAME.fullmatch(profile.words))


def is_presence_column(profile: ColumnProfile) -> bool:
    """Whether the column varies and seems to say which displays had a target."""
    if not profile.is_categorical or len(profile.levels) < 2 or CONDITION_NAME.search(profile.words):
        return False
    if _PRESENCE_NAME.search(profile.words):
        names_only_the_target = profile.words in ("target", "targ")
        if profile.is_boolean or (len(profile.levels) == 2 and not names_only_the_target):
            return True
    values = [split_words(level) for level in profile.levels]
    if any(CONDITION_NAME.search(value) for value in values):
        return False
    return any(_ABSENCE_VALUE.search(value) for value in values)


def has_participant_name(profile: ColumnProfile) -> bool:
    """Whether the name suggests a participant's identifier."""
    return bool(_PARTICIPANT_NAME.search(profile.words))


def is_participant_column(profile: ColumnProfile, counter: np.ndarray | None = None) -> bool:
    """Whether the column varies and seems to identify participants. `counter` is the rows' trial counter."""
    if not profile.is_repetitive or len(profile.levels) < 2:
        return False
    if has_participant_name(profile):
        is_row_id = profile.words == "id" and len(profile.levels) == len(profile.column)
        return not is_row_id
    has_one_run_each = profile.run_count == len(profile.levels)
    has_long_runs = len(profile.filled_codes) >= _MIN_ROWS_FOR_VALUE_EVIDENCE * len(profile.levels)
    if not has_one_run_each or not has_long_runs or _STAGE_NAME.search(profile.words):
        return False
    if _AMBIGUOUS_PARTICIPANT_NAME.fullmatch(profile.words):
        return True
    if all(_PARTICIPANT_VALUE.fullmatch(level) for level in profile.levels):
        return True
    are_identifiers = all(re.fullmatch(r"[a-z]{2,3}|[a-z_-]*\d+", level) for level in profile.levels)
    if counter is None or not are_identifiers or profile.is_boolean:
        return False
    return bool(np.array_equal(np.diff(counter) < 0, np.diff(profile.codes) != 0))


def has_counter_name(profile: ColumnProfile) -> bool:
    """Whether the name suggests a trial counter."""
    return bool(_COUNTER_NAME.fullmatch(profile.words))


def parse_counter(profile: ColumnProfile) -> np.ndarray | None:
    """Return the column as numbers if it could number trials, in any order: many distinct integers."""
    numbers = cells.parse_numbers(profile.column).to_numpy()
    filled = numbers[~np.isnan(numbers)]
    if len(filled) < len(numbers) / 2 or not np.isfinite(filled).all() or (filled % 1 != 0).any():
        return None
    is_constant_in_runs = (np.diff(filled) == 0).sum() > len(filled) / 2
    distinct_count = len(pd.unique(filled))
    if distinct_count < min(5, len(filled)) or (is_constant_in_runs and "trial" not in profile.words):
        return None
    return numbers
