"""The size limits that every file format shares."""

from pathlib import Path

from egs_ppl.experiments import table
from egs_ppl.utils.errors import InputError

MAX_BYTES = 2**30
MAX_CELLS = 200_000_000


def validate_shape(path: Path, row_count: int, column_count: int = 1) -> None:
    """Reject a table of more than `table.MAX_ROWS` rows or `MAX_CELLS` cells."""
    if row_count > table.MAX_ROWS:
        raise InputError(f"{path}: the file has more than the limit of {table.MAX_ROWS:,} rows.")
    if row_count * column_count > MAX_CELLS:
        raise InputError(f"{path}: the file has more than the limit of {MAX_CELLS:,} cells.")


def validate_decompressed_size(path: Path, byte_count: int) -> None:
    """Reject a file that decompresses to more than `MAX_BYTES`."""
    if byte_count > MAX_BYTES:
        raise InputError(f"{path}: decompressed, the file is larger than the limit of 1 GiB.")
