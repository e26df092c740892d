"""Read tables whose columns already have types: DataFrames and Parquet files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.formats import limits
from egs_ppl.experiments.reading.raw_table import RawTable, format_list
from egs_ppl.utils.errors import InputError


def read_frame(source: pd.DataFrame, design: Design, path: Path | None = None) -> RawTable:
    """Wrap a DataFrame without modifying it. `path` is the Parquet file that it came from, if any."""
    # Without this, a table indexed by participant would lose its participants.
    index_names = [name for name in source.index.names if name is not None and name not in source.columns]
    frame = (
        (source.reset_index(index_names) if index_names else source).reset_index(drop=True).dropna(how="all")
    )
    frame.attrs = {}
    return RawTable(
        str(path or "DataFrame"),
        frame,
        format_name="Parquet" if path else "DataFrame",
        is_file=path is not None,
        is_text=False,
        decimal=design.files.decimal,
        read_description=f"The columns are {format_list(frame.columns)}." if len(frame.columns) else "",
    )


def make_typed_table(path: Path, frame: pd.DataFrame, format_name: str, design: Design) -> RawTable:
    """Return the table of a file from R, MATLAB or SPSS, all of which number rows from 1."""
    numbered = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
    return RawTable(
        str(path),
        numbered.dropna(how="all"),
        format_name=format_name,
        is_file=True,
        is_text=False,
        decimal=design.files.decimal,
        read_description=f"Read as {format_name}, the columns are {format_list(frame.columns)}.",
    )


def read_parquet(path: Path, design: Design) -> RawTable:
    """Read a Parquet file, after validating its shape from its metadata."""
    try:
        with pq.ParquetFile(path) as file:
            limits.validate_shape(path, file.metadata.num_rows, file.metadata.num_columns)
            frame = file.read().to_pandas()
    except pa.ArrowException as error:
        raise InputError(f"{path}: this is not a Parquet file, or it is damaged ({error}).") from error
    return read_frame(frame, design, path)
