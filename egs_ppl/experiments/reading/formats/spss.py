"""Read an SPSS data file: .sav or .zsav."""

from pathlib import Path

import pyreadstat

from egs_ppl.experiments import table
from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.formats import limits
from egs_ppl.experiments.reading.formats.frames import make_typed_table
from egs_ppl.experiments.reading.formats.value_labels import apply_value_labels
from egs_ppl.experiments.reading.raw_table import RawTable
from egs_ppl.utils.errors import InputError


def read_spss(path: Path, design: Design) -> RawTable:
    """Read an SPSS file, with its value labels applied and its user-missing values as NaN."""
    try:
        _, metadata = pyreadstat.read_sav(path, metadataonly=True, encoding=design.files.encoding)
        row_bytes = max(sum(metadata.variable_storage_width.values()), 1)
        # A file need not declare its row count, so reading also stops one row past the limits.
        _validate_size(path, metadata.number_rows or 0, metadata.number_columns or 0, row_bytes)
        row_limit = min(table.MAX_ROWS, limits.MAX_BYTES // row_bytes) + 1
        frame, metadata = pyreadstat.read_sav(path, row_limit=row_limit, encoding=design.files.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"{path}: this is not an SPSS data file, or it is damaged ({error}).") from error
    _validate_size(path, len(frame), len(frame.columns), row_bytes)
    for name, labels in metadata.variable_value_labels.items():
        frame[name] = apply_value_labels(name, frame[name], labels, design)
    for name in frame.columns[frame.dtypes == "object"]:  # Dates and times.
        frame[name] = frame[name].astype("str")
    return make_typed_table(path, frame, "SPSS data", design)


def _validate_size(path: Path, row_count: int, column_count: int, row_bytes: int) -> None:
    limits.validate_shape(path, row_count, column_count)
    limits.validate_decompressed_size(path, row_count * row_bytes)
