"""Read files or a DataFrame into a validated trial table."""

import warnings
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.angles import convert_angles
from egs_ppl.experiments.reading.attributes import InheritedSettings, build_attributes
from egs_ppl.experiments.reading.auxiliary_tables import load_coordinate_table, load_lookup_tables
from egs_ppl.experiments.reading.columns import validate_cases_apply
from egs_ppl.experiments.reading.coordinates import build_coordinates, validate_labels
from egs_ppl.experiments.reading.counters import infer_trial_counter, validate_one_trial_per_row
from egs_ppl.experiments.reading.design import Design, load_design, parse_rt_range
from egs_ppl.experiments.reading.duplicates import validate_no_shared_trials
from egs_ppl.experiments.reading.identifiers import assign_participant_and_session, validate_sessions_distinct
from egs_ppl.experiments.reading.items import read_items
from egs_ppl.experiments.reading.lagged_columns import add_lagged_columns
from egs_ppl.experiments.reading.levels import unify_color_spellings, validate_levels
from egs_ppl.experiments.reading.loading import Source, load_mapped_tables
from egs_ppl.experiments.reading.locations import read_locations
from egs_ppl.experiments.reading.names import standardize_names, validate_names
from egs_ppl.experiments.reading.ordered_levels import restore_level_orders
from egs_ppl.experiments.reading.plausibility import validate_error_rates, validate_rt_codes
from egs_ppl.experiments.reading.pressed_keys import classify_response_origin, resolve_response
from egs_ppl.experiments.reading.raw_table import RawTable
from egs_ppl.experiments.reading.responses import read_responses
from egs_ppl.experiments.reading.row_order import validate_order
from egs_ppl.experiments.reading.session_order import sort_sessions
from egs_ppl.experiments.reading.sources import list_source_paths
from egs_ppl.experiments.reading.unmapped import (
    profile_other_columns,
    validate_columns_in_every_file,
    validate_participants_across_files,
    validate_unmapped_columns,
)
from egs_ppl.experiments.sessions import SESSION_KEYS, compute_session_indices
from egs_ppl.utils.errors import InputError, SkippedFileWarning

_MAX_UNCONSOLIDATED_COLUMNS = 90  # Beyond 100 blocks, pandas warns when a column is added.


class ReadResult(NamedTuple):
    """A trial table, and the record of how it was read."""

    trials: pd.DataFrame
    raw_tables: list[RawTable]
    skipped: list[str]
    """The name of each skipped file, with the reason."""
    notes: list[str]
    """Warnings, such as about a column that was not used as its name suggests."""


def read_trials(
    source: Source,
    design: str | Path | None = None,
    *,
    rt_range: tuple[float, float] | None = None,
    require_rt: bool = True,
) -> pd.DataFrame:
    """Read and validate a trial table.

    Args:
        source: A file, several files, a directory or a DataFrame.
        design: A TOML file that maps another layout onto the table's columns.
        rt_range: The range of RTs to fit, in ms. Trials outside it stay in the table, because they update
            the learner. The default is the design file's, then that in a DataFrame's `attrs`, then
            (150, 10000).
        require_rt: False for displays that are to be simulated, which need no RTs.

    Returns:
        One row for each trial, in the order run, with RTs in ms. docs/data.md describes the columns.

    Raises:
        InputError: With the file, the line and the cause.
    """
    result = read_study(source, design, rt_range=rt_range, require_rt=require_rt)
    for reason in result.skipped:
        warnings.warn(f"Skipped {reason}", SkippedFileWarning, stacklevel=2)
    for note in result.notes:
        warnings.warn(f"{result.raw_tables[0].name}: {note}", stacklevel=2)
    return result.trials


def read_study(
    source: Source,
    design_path: str | Path | None = None,
    *,
    rt_range: tuple[float, float] | None = None,
    require_rt: bool = True,
) -> ReadResult:
    """Do the work of `read_trials`, and return its warnings instead of emitting them."""
    if isinstance(source, pd.DataFrame):
        inherited = InheritedSettings.from_frame(source)
        data_paths = []
    else:
        inherited = InheritedSettings()
        data_paths = list_source_paths(source)
        source = data_paths
    design, coordinate_table = _load_design_files(design_path, data_paths)
    design = inherited.apply_to_design(design)

    notes = []
    if rt_range is None:
        rt_range = design.rt_range or inherited.rt_range
    if rt_range is None and inherited.are_lost:
        notes.append(table.MISSING_ATTRIBUTES_NOTE)
    rt_range = parse_rt_range(table.DEFAULT_RT_RANGE if rt_range is None else rt_range)
    named_columns = [*inherited.named_columns, *design.named_columns]

    excluded_paths = [Path(coordinate_table.name)] if coordinate_table else []
    raw_tables, skipped = load_mapped_tables(source, design, excluded_paths)
    validate_cases_apply(raw_tables, design.columns)
    other_columns = _identify_columns(raw_tables, named_columns, require_rt)
    response_origin = classify_response_origin(raw_tables[0], design)
    assign_participant_and_session(raw_tables)
    for raw_table, names in zip(raw_tables, other_columns, strict=True):
        _parse_columns(raw_table, design, names, require_rt)
    validate_no_shared_trials(raw_tables)
    validate_sessions_distinct(raw_tables)
    validate_levels(raw_tables)
    coordinates = inherited.location_coordinates
    if design.locations:
        coordinates = build_coordinates(design.locations, coordinate_table, raw_tables)
    elif coordinates:
        validate_labels(raw_tables, coordinates, 'attrs["location_coordinates"]')

    trials = _concatenate_raw_tables(raw_tables)
    unify_color_spellings(trials)
    convert_angles(trials, raw_tables[0], design, require_rt)
    if require_rt:
        _validate_plausibility(trials, raw_tables, design)
    notes += resolve_response(trials, raw_tables[0], response_origin, is_mapped="response" in design.columns)
    trials = sort_sessions(trials, raw_tables, design.session_order)
    trials = add_lagged_columns(trials, design, raw_tables[0].name)
    standard_columns = table.list_standard_columns(trials)
    trials = trials[[*standard_columns, *(name for name in trials if name not in standard_columns)]]
    trials.attrs = build_attributes(trials, design, rt_range, named_columns, coordinates)
    if require_rt:
        _validate_has_usable_trial(trials, raw_tables)
    return ReadResult(trials, raw_tables, skipped, notes)


def _load_design_files(path: str | Path | None, data_paths: list[Path]) -> tuple[Design, RawTable | None]:
    """Return the design with its joined tables loaded, and its table of coordinates if it has one."""
    if path is None:
        return Design(), None
    design = load_design(path)
    load_lookup_tables(Path(path), design)
    return design, load_coordinate_table(Path(path), design, data_paths)


def _identify_columns(
    raw_tables: list[RawTable], named_columns: list[str], require_rt: bool
) -> list[list[object]]:
    """Standardize and validate the column names. Returns each table's columns that have no known meaning."""
    for raw_table in raw_tables:
        standardize_names(raw_table)
        validate_names(raw_table, required=["set_size", "rt"] if require_rt else ["set_size"])
        for name in SESSION_KEYS:
            if name in raw_table.cells:
                raw_table.cells[name] = cells.read_identifiers(raw_table, name)
    profiles = [profile_other_columns(raw_table, named_columns) for raw_table in raw_tables]
    validate_columns_in_every_file(raw_tables)
    validate_participants_across_files(raw_tables, profiles)
    other_columns = []
    for raw_table in raw_tables:
        table_profiles = profiles.pop(0)  # Releases the profiles' arrays after each table.
        validate_unmapped_columns(raw_table, table_profiles)
        other_columns.append([profile.name for profile in table_profiles])
    return other_columns


def _parse_columns(
    raw_table: RawTable, design: Design, other_columns: list[object], require_rt: bool
) -> None:
    """Replace the cells by typed values, and validate the order of the rows."""
    session_indices = compute_session_indices(raw_table.cells)
    columns = {name: raw_table.cells[name].astype("str") for name in SESSION_KEYS}
    columns |= read_items(raw_table)
    columns |= read_responses(raw_table, design, session_indices, require_rt)
    columns |= read_locations(raw_table, columns)
    for name in raw_table.cells.columns:
        if name not in columns:
            columns[name] = (
                cells.infer_column_type(raw_table, name) if raw_table.is_text else raw_table.cells[name]
            )
    raw_table.cells = pd.DataFrame(columns)
    validate_one_trial_per_row(raw_table)
    validate_order(raw_table, session_indices)
    if "trial" not in raw_table.cells:
        infer_trial_counter(raw_table, other_columns, session_indices)


def _validate_plausibility(trials: pd.DataFrame, raw_tables: list[RawTable], design: Design) -> None:
    """A simulation can have any error rate and few distinct RTs, and predictions repeat validated data."""
    is_generated = table.is_generated(trials)
    if design.repeated_rt == "refuse" and "predicted_rt" not in trials:
        validate_rt_codes(trials, raw_tables, only_nines=is_generated)
    if design.high_error_rate == "refuse" and not is_generated:
        validate_error_rates(trials, raw_tables)


def _concatenate_raw_tables(raw_tables: list[RawTable]) -> pd.DataFrame:
    frames = [raw_table.cells for raw_table in raw_tables]
    trials = pd.concat(frames, ignore_index=True)
    if len(frames) > 1:
        # Files may differ in their kinds of distractor, and in the types of their other columns.
        kinds = table.list_distractor_kinds(trials)
        if len(kinds) > table.MAX_KINDS:
            raise InputError(
                f"The files have {len(kinds)} kinds of distractor; the limit is {table.MAX_KINDS}."
            )
        for kind in kinds:
            trials[f"{kind}_count"] = trials[f"{kind}_count"].fillna(0).astype(int)
        trials = trials.fillna({f"{kind}_{spread}": 0.0 for kind in kinds for spread in table.SPREADS})
        trials = restore_level_orders(trials, frames)
        for name in trials.columns[trials.dtypes == "object"]:
            trials[name] = cells.map_distinct(trials[name], lambda text: text or None, "str")
    return trials.copy() if len(trials.columns) > _MAX_UNCONSOLIDATED_COLUMNS else trials


def _validate_has_usable_trial(trials: pd.DataFrame, raw_tables: list[RawTable]) -> None:
    reasons = table.exclusions(trials)
    if (reasons == "").any():
        return
    low, high = table.get_rt_range(trials)
    other_files = f" and {len(raw_tables) - 1} more" if len(raw_tables) > 1 else ""
    counts = ", ".join(f"{reason}: {count:,}" for reason, count in reasons.value_counts().items())
    raise InputError(
        f"{raw_tables[0].name}{other_files}: no usable trial ({counts}). A fit needs trials "
        f"with an RT from {low:g} to {high:g} ms."
    )
