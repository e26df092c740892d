"""Read one file with the reader that its suffix selects."""

from pathlib import Path

from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.formats import limits
from egs_ppl.experiments.reading.formats.frames import read_parquet
from egs_ppl.experiments.reading.formats.text import read_text_file
from egs_ppl.experiments.reading.raw_table import NoTrialsError, RawTable
from egs_ppl.utils.errors import InputError

_UNSUPPORTED = {
    (".xls", ".ods"): "this kind of workbook is not read. Save it as .xlsx or as CSV UTF-8.",
    (".edat", ".edat2", ".edat3", ".emrg", ".emrg2", ".emrg3"): (
        "only E-Prime reads this format. Give the .txt log beside it, or export it as text from E-DataAid."
    ),
    (
        ".psydat",
        ".pkl",
        ".pickle",
    ): "this is a pickle, which can run code and is never read. Give a CSV file.",
    (".zip", ".jrzip", ".gz", ".bz2", ".xz", ".7z"): "this is a compressed archive. Extract it first.",
}


def read_file(path: Path, design: Design) -> RawTable:
    """Read `path` with the reader for its suffix. Any other suffix is read as text."""
    try:
        size = path.stat().st_size
        if size > limits.MAX_BYTES:
            raise InputError(f"{path}: the file is larger than the limit of 1 GiB.")
        if size == 0 and path.is_file():
            raise NoTrialsError(f"{path}: the file is empty.")
        return _read_by_suffix(path, design)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from error


def _read_by_suffix(path: Path, design: Design) -> RawTable:
    suffix = path.suffix.lower()
    for suffixes, cause in _UNSUPPORTED.items():
        if suffix in suffixes:
            raise InputError(f"{path}: {cause}")
    match suffix:
        case ".parquet" | ".pq":
            return read_parquet(path, design)
        case ".xlsx" | ".xlsm":
            from egs_ppl.experiments.reading.formats.workbooks import read_workbook

            return read_workbook(path, design)
        case ".rds" | ".rdata" | ".rda":
            from egs_ppl.experiments.reading.formats.r_data import read_r_data

            return read_r_data(path, design)
        case ".mat":
            from egs_ppl.experiments.reading.formats.matlab import read_matlab

            return read_matlab(path, design)
        case ".sav" | ".zsav":
            from egs_ppl.experiments.reading.formats.spss import read_spss

            return read_spss(path, design)
        case _:
            return read_text_file(path, design)
