"""The trial table: its column names, limits and `attrs`, queries on it, and CSV output."""

import re
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from egs_ppl.utils.files import write_atomically

DEFAULT_RT_RANGE = (150.0, 10_000.0)
MAX_ROWS = 2_000_000
MAX_SET_SIZE = 128
MAX_KINDS = 8
MAX_LEVELS = 64

LEADING_COLUMNS = ("participant", "session", "block", "trial", "set_size", "target_present")
TRAILING_COLUMNS = ("target_location", "distractor_locations", "response", "rt", "correct")
ITEM_COLUMN = re.compile(r"(?P<item>target|distractor(?:[2-9]|[1-9]\d{1,2})?)_(?P<property>.+)")
DISTRACTOR_LOCATIONS = re.compile(r"distractor\d*_locations")
CONTINUOUS = ("orientation", "hue")
"""The dimensions that are measured in degrees. A kind of distractor may have a spread on each."""
SPREADS = tuple(f"{name}_sd" for name in CONTINUOUS)
NOT_FEATURES = frozenset({"count", "present", "location", "locations", "position", "positions", *SPREADS})

ENCODING_VERSION = 2
"""In `attrs["encoding_version"]`. It selects how a table becomes the model's arrays, so that a saved fit
keeps its meaning. Version 1, the default, ignores the brightness of saturated colours, and the locations of
every kind of distractor but the first."""

type Coordinates = dict[str, list[float]]
"""The `[x, y]` of each location label."""

MISSING_ATTRIBUTES_NOTE = (
    "this trial table has no attrs, which pandas drops in merge and concat, so the default rt_range of "
    f"{DEFAULT_RT_RANGE[0]:,g} to {DEFAULT_RT_RANGE[1]:,g} ms is used, without location coordinates. Restore "
    f"them with `merged.attrs = trials.attrs`, or set the range with `read_trials(merged, rt_range=...)`."
)

_PREDICTED_PROPERTY = re.compile(r"(advantage|rate_.+?)(_lower|_upper)?")

# Text that already starts with apostrophes gets one more, so that reading can always remove exactly one.
SPREADSHEET_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def find_item_properties(names: Iterable[object]) -> dict[str, list[str]]:
    """Map each item that `names` mention, such as `distractor2`, to the suffixes of its columns."""
    texts = [str(name) for name in names]
    properties: dict[str, list[str]] = {}
    for match in map(ITEM_COLUMN.fullmatch, texts):
        if match and not _is_prediction(match, texts):
            properties.setdefault(match["item"], []).append(match["property"])
    return properties


def _is_prediction(column: re.Match[str], names: list[str]) -> bool:
    """Whether a column such as `target_rate_color_red` is a posterior mean or bound, and so no feature."""
    match = _PREDICTED_PROPERTY.fullmatch(column["property"])
    return match is not None and f"{column['item']}_{match[1]}_lower" in names


def get_rt_range(trials: pd.DataFrame) -> tuple[float, float]:
    """Return the inclusive range of fitted RTs, in ms. Warns if the table has lost its `attrs`."""
    if "rt_range" not in trials.attrs:
        warnings.warn(f"DataFrame: {MISSING_ATTRIBUTES_NOTE}", stacklevel=2)
    return trials.attrs.get("rt_range", DEFAULT_RT_RANGE)


def get_encoding_version(trials: pd.DataFrame) -> int:
    """Return the table's version of the encoding; see `ENCODING_VERSION`."""
    return trials.attrs.get("encoding_version", 1)


def get_location_coordinates(trials: pd.DataFrame) -> Coordinates | None:
    """Return the `[x, y]` of each location label, or None if the design file gave no `[locations]`.

    Every label in the columns of `list_location_columns` has an entry, and no two entries are equal. There
    may be entries for labels that no trial uses. The unit is arbitrary: it is the distance between neighbours
    for a ring or a grid, and otherwise the user's own.
    """
    return trials.attrs.get("location_coordinates")


def list_location_columns(trials: pd.DataFrame) -> list[str]:
    """Return the columns of `trials` that hold location labels, separated by spaces."""
    return [name for name in list_standard_columns(trials) if name.endswith(("_location", "_locations"))]


def is_generated(trials: pd.DataFrame) -> bool:
    """Whether the simulator or `egs predict` wrote this table."""
    return {"simulated", "steps"} <= set(trials) or "predicted_rt_lower" in trials


def list_dimensions(trials: pd.DataFrame) -> list[str]:
    """Return the feature dimensions: those with a column for the target and one for a distractor."""
    properties = find_item_properties(trials.columns.tolist())
    target_properties = set(properties.pop("target", []))
    distractor_properties = {name for names in properties.values() for name in names}
    return sorted((target_properties & distractor_properties) - NOT_FEATURES)


def list_distractor_kinds(trials: pd.DataFrame) -> list[str]:
    """Return the kinds of distractor, such as `["distractor", "distractor2"]`."""
    defining_properties = {"count", *list_dimensions(trials)}
    kinds = [
        item
        for item, names in find_item_properties(trials.columns.tolist()).items()
        if item != "target" and defining_properties.intersection(names)
    ]
    return sorted(kinds, key=lambda kind: (len(kind), kind))


def list_standard_columns(trials: pd.DataFrame) -> list[str]:
    """Return the columns of `trials` that have a meaning in the trial table, in their usual order."""
    features = list_dimensions(trials)
    names = [*LEADING_COLUMNS, *(f"target_{name}" for name in features)]
    if not features:
        names.append("features")  # Its value "none" distinguishes this from misnamed columns.
    kinds = list_distractor_kinds(trials)
    for kind in kinds:
        names += [f"{kind}_{name}" for name in ("count", *features, *SPREADS)]
    further_locations = [f"{kind}_locations" for kind in kinds if kind != "distractor"]
    names += [*TRAILING_COLUMNS[:2], *further_locations, *TRAILING_COLUMNS[2:]]
    return [name for name in names if name in trials]


def is_detection(trials: pd.DataFrame) -> bool:
    """Return whether the target is absent on some trials. Otherwise the task is discrimination."""
    return not trials["target_present"].all()


def exclusions(trials: pd.DataFrame, errors: bool | None = None) -> pd.Series:
    """Return for each trial the first reason why it is not fitted, or "" if it is.

    `errors` says whether errors are fitted. By default they are in a detection task, and only there.
    """
    errors = is_detection(trials) if errors is None else errors
    low, high = get_rt_range(trials)
    masks = {
        "no RT": trials["rt"].isna(),
        "error": ~trials["correct"] & (not errors),
        "RT out of range": ~trials["rt"].between(low, high),
    }
    reason_indices = np.select(list(masks.values()), list(range(len(masks))), default=len(masks))
    reasons = np.array([*masks, ""], dtype=object)[reason_indices]
    return pd.Series(reasons, index=trials.index, dtype="str", name="exclusion")


def write_trials(trials: pd.DataFrame, path: str | Path) -> None:
    """Write a trial table as CSV, atomically. Its `attrs`, such as `rt_range`, are not written.

    Text that a spreadsheet would evaluate gets a leading apostrophe, which `read_trials` removes.

    Args:
        trials: The table.
        path: The file, which is overwritten if it exists.
    """
    escaped = trials.rename(columns=_escape_spreadsheet_formula)
    for name, column in escaped.items():
        if not pd.api.types.is_numeric_dtype(column):
            escaped[name] = column.map(_escape_spreadsheet_formula)
    with write_atomically(path) as temporary_path:
        escaped.to_csv(temporary_path, index=False, lineterminator="\n", compression=None)


def _escape_spreadsheet_formula(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and SPREADSHEET_FORMULA.match(value) else value
