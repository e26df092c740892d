"""Compute the coordinates of location labels, and validate them against the labels in the data."""

import math
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.design.locations import MAX_COORDINATE_COUNT, Grid, Locations
from egs_ppl.experiments.reading.locations import normalize_label
from egs_ppl.experiments.reading.names import find_column
from egs_ppl.experiments.reading.raw_table import RawTable, format_list, quote_value
from egs_ppl.experiments.table import Coordinates

_DECIMALS = 6


def build_coordinates(
    locations: Locations, coordinate_table: RawTable | None, raw_tables: list[RawTable]
) -> Coordinates:
    """Return the `[x, y]` of each label that a design file's `[locations]` defines.

    Args:
        locations: The design file's `[locations]`.
        coordinate_table: The contents of `locations.file`, if that is set.
        tables: The trials, with normalized location labels.

    Raises:
        InputError: If a label in `raw_tables` has no coordinates, or if two labels have the same ones.
    """
    if not any("target_location" in raw_table.cells for raw_table in raw_tables):
        raw_tables[0].raise_error("the design file has [locations], but there is no column target_location.")
    if coordinate_table is not None:
        coordinates = _read_coordinate_table(coordinate_table, locations.columns)
    elif locations.grid is not None:
        coordinates = _build_grid(locations.grid, locations.first)
    elif isinstance(locations.ring, int):
        coordinates = _build_ring([str(locations.first + index) for index in range(locations.ring)])
    elif locations.ring is not None:
        coordinates = _build_ring(locations.ring)
    elif locations.from_labels:
        coordinates = _parse_point_labels(raw_tables)
    else:
        coordinates = {label: list(point) for label, point in locations.coordinates.items()}
    _validate_distinct_points(coordinates, coordinate_table or raw_tables[0])
    validate_labels(raw_tables, coordinates, "the design file's [locations]")
    return coordinates


def validate_labels(
    raw_tables: list[RawTable], coordinates: Mapping[str, Sequence[float]], origin: str
) -> None:
    """Raise at the first location label without `coordinates`. `origin` names their source."""
    for raw_table, name, cell, label in _iterate_labels(raw_tables):
        if label not in coordinates:
            hint = (
                " If they are numbered from 0, add first = 0." if label == "0" and "1" in coordinates else ""
            )
            raw_table.validate_cells(
                raw_table.cells[name] == cell,
                name,
                f"but {origin} has no location {quote_value(label)}. "
                f"Its labels are {format_list(coordinates, max_count=12)}.{hint}",
            )


def _iterate_labels(raw_tables: list[RawTable]) -> Iterator[tuple[RawTable, str, str, str]]:
    """Yield each distinct label of each location column, after its table, column name and first cell."""
    for raw_table in raw_tables:
        for name in table.list_location_columns(raw_table.cells):
            first_cells: dict[str, str] = {}
            for cell in raw_table.cells[name].dropna().unique().tolist():
                for label in cell.split():
                    first_cells.setdefault(label, cell)
            for label, cell in first_cells.items():
                yield raw_table, name, cell, label


def _build_ring(labels: list[str]) -> Coordinates:
    """Space `labels` evenly, clockwise from the top, at a distance of 1 between neighbours."""
    step = 2 * math.pi / len(labels)
    radius = 0.5 / math.sin(step / 2)
    coordinates = {}
    for index, label in enumerate(labels):
        point = (radius * math.sin(index * step), radius * math.cos(index * step))
        coordinates[label] = [
            round(value, _DECIMALS) + 0.0 for value in point
        ]  # Adding 0.0 turns -0.0 to 0.0.
    return coordinates


def _build_grid(grid: Grid, first: int) -> Coordinates:
    coordinates = {}
    for index in range(grid.rows * grid.columns):
        row, column = divmod(index, grid.columns)
        coordinates[str(first + index)] = [float(column), float(row)]
    return coordinates


def _parse_point_labels(raw_tables: list[RawTable]) -> Coordinates:
    """Read labels such as `0.5_2`, which is how the cell `[0.5, 2.0]` is normalized."""
    coordinates = {}
    for raw_table, name, cell, label in _iterate_labels(raw_tables):
        point = [cells.parse_number(part) for part in label.split("_")]
        if len(point) != 2 or not all(map(math.isfinite, point)):
            cause = "but from_labels under [locations] needs points such as [120, -80]."
            raw_table.validate_cells(raw_table.cells[name] == cell, name, cause)
        coordinates[label] = point
    return coordinates


def _read_coordinate_table(raw_table: RawTable, column_names: list[str] | None) -> Coordinates:
    """Read the columns of label, x and y, which are the first three unless `column_names` is given."""
    if column_names:
        names = [find_column(raw_table, name) for name in column_names]
    else:
        names = list(raw_table.cells.columns[:3])
    if len(names) < 3:
        raw_table.raise_error(
            f"a table of coordinates needs three columns: label, x and y. {raw_table.read_description}"
        )
    labels = cells.map_distinct(raw_table.cells[names[0]], normalize_label)
    raw_table.validate_cells(labels == "", names[0], "but every location needs a label.")
    raw_table.validate_cells(labels.duplicated(), names[0], "but an earlier row has the same label.")
    axes: list[pd.Series] = []
    for name in names[1:]:
        values = cells.read_numbers(raw_table, name)
        raw_table.validate_cells(values.isna(), name, "but every location needs two coordinates.")
        axes.append(values)
    return {label: [x, y] for label, x, y in zip(labels, *axes, strict=True)}


def _validate_distinct_points(coordinates: Coordinates, raw_table: RawTable) -> None:
    if len(coordinates) > MAX_COORDINATE_COUNT:
        raw_table.raise_error(
            f"[locations] gives {len(coordinates):,} locations; the limit is {MAX_COORDINATE_COUNT:,}."
        )
    labels_by_point: dict[tuple[float, ...], str] = {}
    for label, point in coordinates.items():
        first_label = labels_by_point.setdefault(tuple(point), label)
        if first_label != label:
            raw_table.raise_error(
                f"[locations] gives {quote_value(first_label)} and {quote_value(label)} the same point, "
                f"{point}."
            )
