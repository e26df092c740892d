"""Find and load the files that a design file refers to: joined tables and a table of coordinates."""

from collections.abc import Sequence
from pathlib import Path

from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.loading import load_raw_tables
from egs_ppl.experiments.reading.raw_table import RawTable
from egs_ppl.utils.errors import InputError


def list_auxiliary_paths(design_path: Path, design: Design, data_paths: Sequence[Path]) -> list[Path]:
    """Return every path at which a file that `design` refers to is looked for. Some may not exist."""
    join_paths = [_get_join_path(design_path, join.file) for join in design.join]
    return join_paths + _list_coordinate_paths(design_path, design, data_paths)


def load_lookup_tables(design_path: Path, design: Design) -> None:
    """Load the `file` of each `[[join]]` into its `lookup`."""
    for join in design.join:
        path = _get_join_path(design_path, join.file)
        if not path.is_file():
            raise InputError(f"{design_path}: join.file: there is no file {path}.")
        join.set_lookup(_load_table(path, design, [*join.on.values(), *join.columns], join.sheet))


def load_coordinate_table(design_path: Path, design: Design, data_paths: Sequence[Path]) -> RawTable | None:
    """Load the `file` of `[locations]`, if there is one. `data_paths` are data files or directories."""
    if design.locations is None or design.locations.file is None:
        return None
    candidates = _list_coordinate_paths(design_path, design, data_paths)
    for path in candidates:
        if path.is_file():
            return _load_table(path, design, design.locations.columns or [])
    searched = " or ".join(map(str, candidates[:2]))
    raise InputError(f"{design_path}: locations.file: there is no file {searched}.")


def _get_join_path(design_path: Path, file: str) -> Path:
    return design_path.expanduser().parent / Path(file).expanduser()


def _list_coordinate_paths(design_path: Path, design: Design, data_paths: Sequence[Path]) -> list[Path]:
    """The design file's directory comes first, and then the directories of the data."""
    if design.locations is None or design.locations.file is None:
        return []
    directories = [design_path.expanduser().parent]
    for path in map(Path.expanduser, data_paths):
        directories.append(path if path.is_dir() else path.parent)
    file = Path(design.locations.file).expanduser()
    return list(dict.fromkeys(directory / file for directory in directories))


def _load_table(path: Path, design: Design, column_names: list[str], sheet: str | None = None) -> RawTable:
    # The loader finds the header by the columns that a design names anywhere, such as in `sort_by`.
    files = {"sheet": sheet, "decimal": design.files.decimal}
    table_design = Design.model_validate({"files": files, "sort_by": column_names})
    raw_tables, _ = load_raw_tables(path, table_design)
    return raw_tables[0]
