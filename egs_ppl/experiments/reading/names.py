"""Match column names regardless of letter case, separators and spelling."""

import difflib
import re
from collections import Counter
from functools import lru_cache

from egs_ppl.experiments import table
from egs_ppl.experiments.reading.raw_table import RawTable, format_list, quote_value
from egs_ppl.utils.errors import UnmappedError

_FIXED_NAMES = {name.replace("_", ""): name for name in (*table.LEADING_COLUMNS, *table.TRAILING_COLUMNS)}
_UNSEPARATED_NAME = re.compile(r"(target|distractor\d*)(color|orientation|hue|shape|size|count)")


def canonicalize_name(name: object) -> str:
    """Return a name in the trial table's spelling: `Target Colour` becomes `target_color`."""
    return _canonicalize_text(str(name))


@lru_cache(maxsize=4096)
def _canonicalize_text(name: str) -> str:
    words = re.sub(r"[\s_.-]+", "_", name.strip().lower()).replace("colour", "color")
    words = re.sub(r"^distractor_?1(?!\d)", "distractor", words)
    words = re.sub(r"^distractor_(\d+_)", r"distractor\1", words)
    if match := _UNSEPARATED_NAME.fullmatch(words):
        return "_".join(match.groups())
    return _FIXED_NAMES.get(words.replace("_", ""), words)


def normalize_name(name: object) -> str:
    """Return a key for comparing names: `numDist`, `Num Dist` and `num_dist` all give `numdist`."""
    return canonicalize_name(name).replace("_", "")


def is_table_name(name: object) -> bool:
    """Return whether `name` is a spelling of a fixed column or an item column of the trial table."""
    canonical_name = canonicalize_name(name)
    return canonical_name in _FIXED_NAMES.values() or bool(table.ITEM_COLUMN.fullmatch(canonical_name))


def has_column(raw_table: RawTable, name: str) -> bool:
    """Return whether `raw_table` has a column `name`, in any spelling."""
    return normalize_name(name) in map(normalize_name, raw_table.cells.columns)


def find_column(raw_table: RawTable, name: str) -> str:
    """Find a column that a design file names. An exact match comes first, as in a log with `RT` and `rt`."""
    columns = list(raw_table.cells.columns)
    matches = [column for column in columns if column == name]
    matches = matches or [
        column for column in columns if canonicalize_name(column) == canonicalize_name(name)
    ]
    matches = matches or [column for column in columns if normalize_name(column) == normalize_name(name)]
    if not matches:
        close_matches = difflib.get_close_matches(name, map(str, columns), n=1, cutoff=0.8)
        hint = f" Did you mean {quote_value(close_matches[0])}?" if close_matches else ""
        raw_table.raise_error(
            f"no column {quote_value(name)}, which the design file asks for.{hint} "
            f"{raw_table.read_description}"
        )
    if len(matches) > 1:
        raw_table.raise_error(
            f"the design file's {quote_value(name)} could be any of the columns {format_list(matches)}."
        )
    return matches[0]


def standardize_names(raw_table: RawTable) -> None:
    """Rename the standard columns to their canonical names, and number other columns whose names repeat."""
    original_names = list(raw_table.cells.columns)
    canonical_names = [canonicalize_name(name) for name in original_names]
    standard = set(table.list_standard_columns(raw_table.cells.set_axis(canonical_names, axis="columns")))
    name_counts: Counter[object] = Counter()
    names = []
    for original, canonical_name in zip(original_names, canonical_names, strict=True):
        name = canonical_name if canonical_name in standard else original
        name_counts[name] += 1
        if name_counts[name] > 1 and name in standard:
            candidates = format_list(other for other in original_names if canonicalize_name(other) == name)
            cause = f"the columns {candidates} could each be {name}. Rename one, or pick in a design file."
            raw_table.raise_error(cause, UnmappedError)
        if name in standard:
            raw_table.origins.setdefault(name, quote_value(original))
        names.append(name if name_counts[name] == 1 else f"{name} ({name_counts[name]})")
    raw_table.cells = raw_table.cells.set_axis(names, axis="columns")


def validate_names(raw_table: RawTable, required: list[str]) -> None:
    """Reject a table that lacks a required column."""
    if missing := [name for name in required if name not in raw_table.cells]:
        raw_table.raise_error(
            f"no column {' or '.join(missing)}. {raw_table.read_description} "
            "Rename the columns, or map them in a design file.",
            UnmappedError,
        )
