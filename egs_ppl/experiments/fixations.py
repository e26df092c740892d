"""Read a table of fixations, with a photograph's name, x and y in each row."""

import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from egs_ppl.experiments.reading import cells
from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.loading import load_raw_tables
from egs_ppl.experiments.reading.raw_table import RawTable
from egs_ppl.utils.input_files import IMAGE_SUFFIXES, parse_path, read_limited_bytes

Fixations = Float[np.ndarray, "fixations 2"]
"""x and y in pixels from the top left corner. A missing coordinate is NaN."""

MAX_MEGABYTES = 200

_COLUMN_ALIASES = {
    "image": ("image", "photograph", "photo", "stimulus", "imagename", "filename", "file", "stem"),
    "x": ("x", "fixx", "fixationx", "currentfixx", "xpx"),
    "y": ("y", "fixy", "fixationy", "currentfixy", "ypx"),
}
"""The accepted headers, in lower case and without punctuation, in order of preference."""

_NO_PHOTOGRAPH = -1


def read_fixations(path: Path, photographs: Sequence[Path]) -> dict[Path, Fixations]:
    """Read the fixations on `photographs`, and skip the rows that name any other.

    Args:
        path: A table with the columns image, x and y. With one photograph, image is optional.
        photographs: Paths with distinct stems, which the image column is matched against.

    Returns:
        The (fixations, 2) coordinates for each photograph that has at least one row.
    """
    raw_table = _load_table(path)
    optional_columns = ["image"] if len(photographs) == 1 else []
    _select_columns(raw_table, optional_columns)

    photograph_indices = _match_photographs(raw_table, photographs)
    is_matched = photograph_indices != _NO_PHOTOGRAPH
    if not is_matched.any():
        raw_table.raise_error(f"no row names {photographs[0].name} or any other of the photographs.")
    raw_table.cells = raw_table.cells[is_matched]

    fixations = np.column_stack([cells.read_numbers(raw_table, axis) for axis in "xy"])
    if _is_normalized(fixations):
        raw_table.raise_error("x and y look like fractions of the photograph's size. Give them in pixels.")
    rows_by_photograph = raw_table.cells.groupby(photograph_indices[is_matched]).indices
    return {photographs[index]: fixations[rows] for index, rows in rows_by_photograph.items()}


def _load_table(path: Path) -> RawTable:
    # No coordinate has a thousands separator, so a comma is always a decimal mark.
    file_options = {"decimal": ","}
    # Eye trackers write UTF-16 without a byte order mark, which needs an explicit encoding.
    encoding = json.detect_encoding(read_limited_bytes(path, MAX_MEGABYTES))
    if encoding.endswith(("-le", "-be")):
        file_options["encoding"] = encoding
    raw_tables, _ = load_raw_tables(path, Design.model_validate({"files": file_options}))
    return raw_tables[0]


def _select_columns(raw_table: RawTable, optional_columns: Collection[str]) -> None:
    """Reduce `raw_table` to the columns image, x and y, under those names."""
    headers = [re.sub(r"[\W_]", "", str(header).casefold()) for header in raw_table.cells]
    column_indices = {}
    missing_columns = []
    for column, aliases in _COLUMN_ALIASES.items():
        alias = next((alias for alias in aliases if alias in headers), None)
        if alias is not None:
            column_indices[column] = headers.index(alias)
        elif column not in optional_columns:
            missing_columns.append(column)
    if missing_columns:
        missing_names = " or ".join(missing_columns)
        raw_table.raise_error(
            f"the table needs the columns image, x and y, and has no {missing_names}. "
            f"{raw_table.read_description}"
        )
    selected = raw_table.cells.iloc[:, list(column_indices.values())]
    raw_table.cells = selected.set_axis(list(column_indices), axis="columns")


def _match_photographs(raw_table: RawTable, photographs: Sequence[Path]) -> Int[np.ndarray, " rows"]:
    """Return each row's index into `photographs`, or `_NO_PHOTOGRAPH`."""
    if "image" not in raw_table.cells:
        return np.zeros(len(raw_table.cells), int)
    index_by_stem = {photograph.stem.casefold(): index for index, photograph in enumerate(photographs)}

    def find_index(text: str) -> int:
        path = parse_path(text.casefold())
        stem = path.stem if path.suffix in IMAGE_SUFFIXES else path.name
        return index_by_stem.get(stem, _NO_PHOTOGRAPH)

    return cells.map_distinct(raw_table.cells["image"], find_index, int).to_numpy()


def _is_normalized(fixations: Fixations) -> bool:
    """Return whether the coordinates are fractional, and at least 90% have a magnitude of at most 1."""
    magnitudes = np.abs(fixations[np.isfinite(fixations)])
    has_fractions = (magnitudes % 1).any()
    return bool(has_fractions and np.quantile(magnitudes, 0.9) <= 1)
