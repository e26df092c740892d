"""Expand the paths that a user gives into a list of data files."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from egs_ppl.experiments.reading import directory_layouts
from egs_ppl.experiments.reading.raw_table import quote_value
from egs_ppl.utils.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".iqdat", ".xlsx", ".xlsm", ".parquet", ".pq")
CONTAINER_SUFFIXES = (".json", ".jsonl", ".ndjson", ".rds", ".rdata", ".rda", ".mat", ".sav", ".zsav")
"""Formats in which a directory also holds settings, and second copies of its tables."""
_SUFFIXES = TABLE_SUFFIXES + CONTAINER_SUFFIXES
_DOCUMENT_STEMS = ("readme", "license")


def list_source_paths(source: str | Path | Iterable[str | Path]) -> list[Path]:
    """Return one path or several as a list, or raise an `InputError` if `source` is anything else."""
    entries = list(source) if isinstance(source, Iterable) and not isinstance(source, str) else [source]
    are_paths = all(isinstance(entry, str | os.PathLike) and entry != "" for entry in entries)
    if not entries or not are_paths or isinstance(source, dict):
        raise InputError("Give the trials as a file, several files, a directory or one DataFrame.")
    return [Path(entry) for entry in entries]


def find_files(source: str | Path | Iterable[str | Path], pattern: str | None) -> dict[Path, bool]:
    """Map each file to whether it was found in a directory by its suffix alone."""
    files = []
    for entry in list_source_paths(source):
        try:
            path = entry.expanduser()
            if path.is_dir():
                files += [(found, pattern is None) for found in _list_directory(path, pattern)]
            else:
                files.append((path, False))
        except (OSError, RuntimeError) as error:
            raise InputError(f"{quote_value(entry)}: cannot be read ({error}).") from error
    for name, count in Counter(os.path.realpath(path) for path, _ in files).items():
        if count > 1:
            raise InputError(f"{name}: this file is given twice.")
    return dict(files)


def _list_directory(directory: Path, pattern: str | None) -> list[Path]:
    if pattern:
        files = _find_visible_files(directory, pattern)
    else:
        files = directory_layouts.find_study_files(directory) or _find_data_files(directory, "*")
    if files:
        return directory_layouts.remove_summaries(files)
    if pattern:
        raise InputError(f"{directory}: no file in this directory matches {quote_value(pattern)}.")
    message = f"{directory}: no file in this directory ends in {', '.join(_SUFFIXES)}."
    for depth in (1, 2, 3):
        prefix = "*/" * depth
        if suffixes := Counter(path.suffix for path in _find_data_files(directory, f"{prefix}*")):
            message = (
                f"{directory}: the data files are in subdirectories. In a design file, "
                f'set pattern = "{prefix}*{suffixes.most_common(1)[0][0]}" under [files].'
            )
            break
    raise InputError(message)


def _find_visible_files(directory: Path, pattern: str) -> list[Path]:
    paths = sorted(directory.glob(pattern))
    return [path for path in paths if path.is_file() and not path.name.startswith((".", "~$"))]


def _find_data_files(directory: Path, pattern: str) -> list[Path]:
    files = [
        path
        for path in _find_visible_files(directory, pattern)
        if path.suffix.lower() in _SUFFIXES and path.stem.lower() not in _DOCUMENT_STEMS
    ]
    # PsychoPy can save each run a second time, as a workbook.
    csv_stems = {path.with_suffix("") for path in files if path.suffix.lower() == ".csv"}
    return [path for path in files if path.suffix.lower() != ".xlsx" or path.with_suffix("") not in csv_stems]
