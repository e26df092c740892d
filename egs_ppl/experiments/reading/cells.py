"""Parse a column of cells into numbers, Booleans or labels."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from egs_ppl.experiments.reading.lists import split_list, strip_numpy_wrappers
from egs_ppl.experiments.reading.raw_table import RawTable, quote_value
from egs_ppl.utils.errors import InputError

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null"})
# "none" and "-" can be levels of a feature, but never a number, a Boolean or a colour.
NO_VALUE = MISSING | {"none", "undefined", "missing", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "?"}

TRUE_WORDS = ("1", "true", "t", "yes", "y", "wahr", "vrai")
FALSE_WORDS = ("0", "false", "f", "no", "n", "falsch", "faux")
_BOOLEAN_WORDS_BY_COLUMN = {
    "correct": {"correct": 1.0, "incorrect": 0.0, "error": 0.0, "wrong": 0.0},
    "target_present": {"present": 1.0, "absent": 0.0},
}
_USUAL_MISSING_TEXTS = pa.array(["", "NA", "None"])
_NULL_TEXT = pa.scalar(None, pa.string())
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
# Digit groups that cannot be decimals: split by no-break spaces, or followed by the other mark.
_GROUPED_NUMBER = re.compile(
    r"[+-]?[1-9][0-9]{0,2}(?:(?:([.,])[0-9]{3})(?:\1[0-9]{3})*(?!\1)[.,][0-9]+"
    r"|(?:([\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}])[0-9]{3})+(?:[.,][0-9]+)?)"
)
_FULLWIDTH_TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
_PADDED_INTEGER = re.compile(r"(-?[0-9]+)[.,]0{1,2}")
_IDENTIFIER = re.compile(r"0[0-9]+|[0-9]{16,}")


def factorize_cells(column: pd.Series) -> tuple[np.ndarray, list[object]]:
    """Return each cell's index among the distinct values, or -1 if it is missing, and those values."""
    try:
        codes, values = pd.factorize(column)
    except TypeError, NotImplementedError:  # Lists and dicts cannot be hashed.
        codes, values = pd.factorize(column.astype(object).map(format_cell, na_action="ignore"))
    return codes, values.tolist()


def map_distinct(
    column: pd.Series, convert: Callable[[str], object], dtype: type | Literal["str"] = object
) -> pd.Series:
    """Apply `convert` to each cell's text, calling it once for each distinct value. A gap is ""."""
    codes, values = factorize_cells(column)
    # A missing cell has code -1, which picks the last entry.
    converted = [*(convert(format_cell(value)) for value in values), convert("")]
    typed = pd.array(converted, dtype) if dtype == "str" else np.fromiter(converted, dtype)
    return pd.Series(typed.take(codes), index=column.index, dtype=typed.dtype, copy=False)


def format_cell(value: object) -> str:
    """Return the stripped text of a cell of any type. An integral float has no decimals."""
    if isinstance(value, str):
        return strip_numpy_wrappers(value.strip())
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, np.ndarray):
        return format_cell(value.tolist())
    if isinstance(value, list | tuple):
        elements = (
            repr(str(element)) if isinstance(element, str) else format_cell(element) for element in value
        )
        return f"[{', '.join(elements)}]"
    return str(value).strip()


def normalize_level(text: str) -> str:
    """Return one spelling of a level, in lower case: `1.0` becomes `1`, and `(1.0,-1)` becomes `[1, -1]`."""
    if numeric_list := _format_numeric_list(text):
        return numeric_list
    text = text.translate(_FULLWIDTH_TO_ASCII)
    whole = _PADDED_INTEGER.fullmatch(text)
    return whole[1] if whole else " ".join(unicodedata.normalize("NFC", text).lower().split())


def read_levels(column: pd.Series, missing: frozenset[str] = MISSING) -> pd.Series:
    """Return normalized levels, with NaN for the cells whose lower-case text is in `missing`."""
    return map_distinct(
        column, lambda text: None if text.lower() in missing else normalize_level(text), "str"
    )


def normalize_levels(column: pd.Series) -> pd.Series:
    """Return normalized levels, with an empty string for a missing cell."""
    return map_distinct(column, normalize_level)


def add_synonyms(values_by_code: Mapping[str, object]) -> dict[str, object]:
    """Extend the codes 1, 0 and "" to the other spellings of true, false and missing."""
    extended = dict(values_by_code)
    for spellings in (TRUE_WORDS, FALSE_WORDS, MISSING):
        listed_codes = [
            code for code in values_by_code if code in spellings and code in ("", "0", "1", "true", "false")
        ]
        if listed_codes:
            # Single letters are left out, as they are often keys or levels.
            extended = {
                word: values_by_code[listed_codes[0]] for word in spellings if not _is_letter(word)
            } | extended
    return extended


def match_values(column: pd.Series, expected: Iterable[str]) -> pd.Series:
    """Return whether each cell is one of the normalized values `expected`, or a synonym."""
    spellings = add_synonyms(dict.fromkeys(expected))
    return map_distinct(column, lambda text: normalize_level(text) in spellings, bool)


def read_identifiers(raw_table: RawTable, name: str) -> pd.Series:
    """Read the participant or session names in column `name`, and reject a missing one."""
    texts = map_distinct(raw_table.cells[name], _normalize_identifier, "str")
    distinct = texts.unique().tolist()
    # Among other initials, NA is a participant.
    missing = {""} if all(text.isalpha() for text in distinct) else MISSING
    if missing_texts := [text for text in distinct if text.lower() in missing]:
        raw_table.validate_cells(texts.isin(missing_texts), name, f"but every trial needs its {name}.")
    return texts


def read_booleans(raw_table: RawTable, name: str) -> pd.Series:
    """Read column `name` as 1.0, 0.0 and NaN, and reject any other value."""
    values_by_code = dict.fromkeys(TRUE_WORDS, 1.0) | dict.fromkeys(FALSE_WORDS, 0.0)
    values_by_code |= dict.fromkeys(NO_VALUE, np.nan) | _BOOLEAN_WORDS_BY_COLUMN[name]
    values = map_distinct(
        raw_table.cells[name], lambda text: values_by_code.get(normalize_level(text), np.inf), float
    )
    cause = "which is neither true nor false. Use 1 and 0, or give its codes in a design file."
    raw_table.validate_cells(np.isinf(values.to_numpy()), name, cause)
    return values


def read_numbers(raw_table: RawTable, name: str) -> pd.Series:
    """Read column `name` as finite floats or NaN, and reject any other value."""
    column = raw_table.cells[name]
    if (values := _convert_plain_numbers(column)) is None:
        values = map_distinct(column, lambda text: parse_number(_remove_group_separators(text)), float)
        _validate_commas(raw_table, name)
    is_invalid = np.isinf(values.to_numpy())
    if is_invalid.any():
        cause = "which is not a number."
        if split_list(format_cell(column.iloc[np.argmax(is_invalid)])):
            cause += ' To take one value of a list, add element = "first" or "last" to its design file entry.'
        raw_table.validate_cells(is_invalid, name, cause)
    return values


def parse_numbers(column: pd.Series) -> pd.Series:
    """Return NaN for a missing cell and infinity for any other that is not a number."""
    values = _convert_plain_numbers(column)
    return map_distinct(column, parse_number, float) if values is None else values


def read_integers(raw_table: RawTable, name: str, low: int, high: int) -> pd.Series:
    """Read column `name` as floats or NaN, and reject all but the integers from `low` to `high`."""
    values = read_numbers(raw_table, name)
    array = values.to_numpy()
    is_invalid = (array < low) | (array > high) | (array % 1 > 0)
    raw_table.validate_cells(is_invalid, name, f"but must be a whole number from {low} to {high}.")
    return values


def infer_column_type(raw_table: RawTable, name: str) -> pd.Series:
    """Convert a text column to numbers or Booleans if all its cells are, and otherwise to strings."""
    column = raw_table.cells[name]
    texts = _convert_to_arrow(column)
    if texts is not None and (values := _cast_to_numbers(texts, column.index)) is not None:
        has_identifiers = pc.any(pc.match_substring_regex(texts, f"^({_IDENTIFIER.pattern})$")).as_py()
        if not has_identifiers and not np.isinf(values.to_numpy()).any():
            return _narrow_to_integers(values)
    distinct = {format_cell(value) for value in factorize_cells(column)[1]}
    if {text.lower() for text in distinct} <= {"true", "false"} and column.notna().all():
        return map_distinct(column, lambda text: text.lower() == "true", bool)
    if not any(map(_IDENTIFIER.fullmatch, distinct)):
        try:
            values = read_numbers(raw_table, name)
        except InputError:
            pass
        else:
            return _narrow_to_integers(values)
    return map_distinct(column, lambda text: None if text.lower() in MISSING else text, "str")


def parse_number(text: str) -> float:
    """Return the number in `text`, NaN for a missing value, or infinity for any other text."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if not text.isascii():
        text = text.translate(_FULLWIDTH_TO_ASCII)
    if text[:1] == "[" and text[-1] == "]" and "," not in text:  # PsychoPy's list of one key press, or none.
        text = text[1:-1].strip()
    if _NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    return np.nan if text.lower() in NO_VALUE else np.inf


def _convert_plain_numbers(column: pd.Series) -> pd.Series | None:
    """Convert a column of plain numbers in one vectorized call, or return None if it has other cells."""
    if pd.api.types.is_any_real_numeric_dtype(column):
        return column.astype(float)
    texts = _convert_to_arrow(column)
    return None if texts is None else _cast_to_numbers(texts, column.index)


def _convert_to_arrow(column: pd.Series) -> pa.Array | None:
    """Return the cells with the usual missing values as nulls, or None if some are not text."""
    try:
        texts = pa.array(column, pa.string(), from_pandas=True)
    except pa.ArrowException, TypeError, ValueError, NotImplementedError:
        return None
    return pc.if_else(pc.is_in(texts, _USUAL_MISSING_TEXTS), _NULL_TEXT, texts)


def _cast_to_numbers(texts: pa.Array, index: pd.Index) -> pd.Series | None:
    try:
        texts[:100].cast(pa.float64())  # A cast tries every cell before it fails, and failures are slow.
        return pd.Series(texts.cast(pa.float64()).to_numpy(zero_copy_only=False), index)
    except pa.ArrowException:
        return None


def _remove_group_separators(text: str) -> str:
    match = _GROUPED_NUMBER.fullmatch(text)
    return text.replace(match[1] or match[2], "") if match else text


def _narrow_to_integers(values: pd.Series) -> pd.Series:
    array = values.to_numpy()
    return values.astype(int) if ((array % 1 == 0) & (np.abs(array) < 2**53)).all() else values


def _format_numeric_list(text: str) -> str | None:
    """Return one spelling for a list of numbers, such as an RGB triple, or None for any other text."""
    elements = split_list(f"[{text}]" if text.count(",") > 1 and text[0] not in "[(" else text)
    if not elements or not all(map(_NUMBER.fullmatch, elements)):
        return None
    return format_cell([round(float(element), 6) for element in elements])


def _normalize_identifier(text: str) -> str:
    """Remove the `.0` that an integer column gets when it is saved with a missing value."""
    return text[:-2] if re.fullmatch(r"[0-9]+[.,]0", text) else unicodedata.normalize("NFC", text)


def _is_letter(word: str) -> bool:
    return len(word) == 1 and word.isalpha()


def _validate_commas(raw_table: RawTable, name: str) -> None:
    column = raw_table.cells[name]
    distinct = factorize_cells(column)[1]
    with_comma = [value for value in distinct if _is_number_with(",", value)]
    if not with_comma:
        return
    if with_point := next((value for value in distinct if _is_number_with(".", value)), None):
        cause = f"but another is {quote_value(with_point)}. Use one decimal mark and no thousands separator."
    elif raw_table.decimal == ".":
        cause = "but the design file says that decimals follow a point. Use no thousands separator."
    elif raw_table.decimal is None and all(
        _MAYBE_THOUSANDS.fullmatch(format_cell(element)) for element in with_comma
    ):
        cause = (
            "where the comma could mark decimals or thousands. Remove thousands separators, "
            'or set decimal = "," under [files] in a design file.'
        )
    else:
        return
    raw_table.validate_cells(column.isin(with_comma), name, cause)


def _is_number_with(mark: str, value: object) -> bool:
    return isinstance(value, str) and mark in value and bool(_NUMBER.fullmatch(value.strip()))
