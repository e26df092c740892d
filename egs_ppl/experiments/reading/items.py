"""Read each display: the items' features and the count of each kind of distractor."""

import numpy as np
import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.names import canonicalize_name
from egs_ppl.experiments.reading.raw_table import RawTable, format_list
from egs_ppl.utils.errors import UnmappedError


def read_items(raw_table: RawTable) -> dict[str, pd.Series]:
    """Return `set_size`, `target_present`, and every count, feature and spread column."""
    dimensions = table.list_dimensions(raw_table.cells)
    kinds = table.list_distractor_kinds(raw_table.cells)
    _validate_columns(raw_table, dimensions, kinds)
    kinds = kinds or ["distractor"]
    set_size, is_present = _read_set_size_and_presence(raw_table)
    features = {
        item: {f"{item}_{dimension}": _read_feature(raw_table, item, dimension) for dimension in dimensions}
        for item in ("target", *kinds)
    }
    is_missing = {name: pd.isna(values.array) for item in features for name, values in features[item].items()}
    is_described = np.full((len(set_size), len(kinds)), not dimensions)
    for index, kind in enumerate(kinds):
        for name in features[kind]:
            is_described[:, index] |= ~is_missing[name]
    counts = _compute_counts(raw_table, kinds, is_described, set_size - is_present)

    row_labels = raw_table.cells.index
    columns = {
        "set_size": pd.Series(set_size, row_labels),
        "target_present": pd.Series(is_present, row_labels),
    }
    if not dimensions:
        columns["features"] = pd.Series("none", row_labels, dtype="str")
    for name, values in features["target"].items():
        raw_table.validate_cells(is_missing[name] & is_present, name, "but the target is present.")
        columns[name] = values
    for kind, count in zip(kinds, counts.T, strict=True):
        is_shown = count > 0
        columns[f"{kind}_count"] = pd.Series(count, row_labels)
        for name, values in features[kind].items():
            raw_table.validate_cells(is_missing[name] & is_shown, name, "but such distractors are shown.")
            columns[name] = values if is_shown.all() else values.where(is_shown)
        columns |= _read_spreads(raw_table, kind)
    return columns


def _read_set_size_and_presence(raw_table: RawTable) -> tuple[np.ndarray, np.ndarray]:
    set_size = cells.read_integers(raw_table, "set_size", 0, table.MAX_SET_SIZE).to_numpy()
    cause = "but every trial needs one. A design file's [keep] or [drop] removes rows that are not trials."
    raw_table.validate_cells(np.isnan(set_size), "set_size", cause)
    presence = np.ones(len(set_size))
    if "target_present" in raw_table.cells:
        presence = cells.read_booleans(raw_table, "target_present").to_numpy()
        raw_table.validate_cells(np.isnan(presence), "target_present", "but must be true or false.")
    raw_table.validate_cells(set_size < presence, "set_size", "but it counts the target, which is present.")
    return set_size.astype(int), presence.astype(bool)


def _read_spreads(raw_table: RawTable, kind: str) -> dict[str, pd.Series]:
    spreads = {}
    for suffix in table.SPREADS:
        name = f"{kind}_{suffix}"
        if name in raw_table.cells:
            values = cells.read_numbers(raw_table, name)
            raw_table.validate_cells(values < 0, name, "but a spread cannot be negative.")
            spreads[name] = values.fillna(0.0)
    return spreads


def _validate_columns(raw_table: RawTable, dimensions: list[str], kinds: list[str]) -> None:
    properties = table.find_item_properties(map(canonicalize_name, raw_table.cells.columns))
    unpaired = {
        item: [name for name in names if name not in table.NOT_FEATURES and name not in dimensions]
        for item, names in properties.items()
    }
    unpaired_names = [f"{item}_{name}" for item, names in unpaired.items() for name in names]
    # One unpaired name, such as `target_onset`, is no feature. Two items with one suggest a misspelling.
    has_unpaired_feature = any(
        {"color", *table.CONTINUOUS}.intersection(names) for names in unpaired.values()
    )
    if has_unpaired_feature or sum(map(bool, unpaired.values())) > 1:
        raw_table.raise_error(
            f"a feature needs both target_<name> and distractor_<name>, and there is no partner for "
            f"{format_list(unpaired_names)}. Add it, or list what is not a feature under ignore in a design "
            f"file.",
            UnmappedError,
        )
    declares_no_features = (
        "features" in raw_table.cells
        and (cells.normalize_levels(raw_table.cells["features"]) == "none").all()
    )
    if not dimensions and not declares_no_features:
        raw_table.raise_error(
            f"no feature columns, such as target_color and distractor_color. {raw_table.read_description} "
            f"Map them in a "
            'design file or, if they never change, give them there under [constants]: target_color = "red". '
            'If no feature guides this search, write features = "none" at the top of a design file, or add '
            "a column features that holds none.",
            UnmappedError,
        )
    if dimensions and declares_no_features:
        raw_table.raise_error(
            f'features is "none", but there are columns for {format_list(dimensions)}. Remove either.'
        )
    if not dimensions and kinds not in ([], ["distractor"]):
        raw_table.raise_error(
            f"without features there is one kind of distractor, so {kinds[-1]}_count means nothing."
        )
    if len(kinds) > table.MAX_KINDS:
        raw_table.raise_error(f"there are {len(kinds)} kinds of distractor; the limit is {table.MAX_KINDS}.")
    for kind in kinds:
        if missing_names := [f"{kind}_{name}" for name in dimensions if name not in properties[kind]]:
            raw_table.raise_error(
                f"no column {' or '.join(missing_names)}; every kind of distractor needs every feature."
            )
    for item, names in properties.items():
        if "locations" in names and item not in ("target", "distractor", *kinds):
            raw_table.raise_error(
                f"{item}_locations needs that kind of distractor: give {item} every feature."
            )
        for name in table.CONTINUOUS:
            if item != "target" and f"{name}_sd" in names and (name not in dimensions or item not in kinds):
                raw_table.raise_error(f"{item}_{name}_sd needs target_{name} and {item}_{name}.")


def _read_feature(raw_table: RawTable, item: str, dimension: str) -> pd.Series:
    name = f"{item}_{dimension}"
    if dimension in table.CONTINUOUS:
        return cells.read_numbers(raw_table, name)
    return cells.read_levels(raw_table.cells[name], cells.NO_VALUE if dimension == "color" else cells.MISSING)


def _compute_counts(
    raw_table: RawTable, kinds: list[str], is_described: np.ndarray, distractor_count: np.ndarray
) -> np.ndarray:
    """Return the count of each kind, with shape (trials, kinds).

    The distractors that explicit counts leave are divided evenly among the other kinds that have features.
    Earlier kinds get the remainder.
    """
    explicit_counts = np.full(is_described.shape, np.nan)
    for index, kind in enumerate(kinds):
        if (name := f"{kind}_count") in raw_table.cells:
            explicit_counts[:, index] = cells.read_integers(raw_table, name, 0, table.MAX_SET_SIZE)
    is_implicit = np.isnan(explicit_counts) & is_described
    counts = np.nan_to_num(explicit_counts).astype(int)
    remaining = np.maximum(distractor_count - counts.sum(axis=1), 0)
    quotient, remainder = np.divmod(remaining, np.maximum(is_implicit.sum(axis=1), 1))
    gets_remainder = is_implicit.cumsum(axis=1) <= remainder[:, None]
    counts += np.where(is_implicit, quotient[:, None] + gets_remainder, 0)

    is_inconsistent = counts.sum(axis=1) != distractor_count
    if is_inconsistent.any():
        row_index = int(is_inconsistent.argmax())
        parts = ", ".join(
            f"{kind}_count {count}" + ("" if has_features else " (its features are empty)")
            for kind, count, has_features in zip(
                kinds, counts[row_index], is_described[row_index], strict=True
            )
        )
        raw_table.raise_row_error(
            row_index,
            f"the counts do not add up: set_size "
            f"{cells.format_cell(raw_table.cells['set_size'].iloc[row_index])}, which includes any target, "
            f"leaves {distractor_count[row_index]} distractors, but there is {parts}.",
        )
    return counts
