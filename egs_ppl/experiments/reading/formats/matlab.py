"""Read the trials in a MATLAB .mat file, of version 7.2 or earlier."""

import io
import struct
import warnings
import zlib
from pathlib import Path
from typing import Any

import scipy.io

from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.formats import limits
from egs_ppl.experiments.reading.formats.frames import make_typed_table
from egs_ppl.experiments.reading.formats.headers import NO_HEADER, make_default_header
from egs_ppl.experiments.reading.formats.matlab_tables import WORKSPACE, TableFinder
from egs_ppl.experiments.reading.formats.results import add_result_participants
from egs_ppl.experiments.reading.formats.selection import has_rt_evidence, select_table
from egs_ppl.experiments.reading.names import is_table_name, normalize_name
from egs_ppl.experiments.reading.raw_table import RawTable, quote_value
from egs_ppl.utils.errors import InputError

_HEADER_BYTES = 128
_COMPRESSED_TYPE = 15
_PREFIX_BYTES = 4096
_MAX_CAUSE_COUNT = 5
_LAYOUTS = "Save the trials as a struct of column vectors, a struct array, or a matrix with a header."


def read_matlab(path: Path, design: Design) -> RawTable:
    """Read the variable, or set of variables, that `select_table` identifies as the trials."""
    finder = TableFinder(path, design)
    tables = dict(finder.find_tables(WORKSPACE, _load_variables(path), {}))
    causes = " ".join(list(finder.unreadable.values())[:_MAX_CAUSE_COUNT])
    if not tables:
        raise InputError(
            f"{path}: no table of trials can be read from this MATLAB file. {causes or _LAYOUTS}"
        )
    columns = {name: list(table.frame.columns) for name, table in tables.items()}
    if causes and not any(has_rt_evidence(names, design) for names in columns.values()) and len(tables) > 1:
        raise InputError(f"{path}: no table of this MATLAB file has a column of RTs. {causes}")
    name = select_table(path, columns, design)
    table = tables[name]
    required = set(map(normalize_name, design.list_source_names()))
    for field, cause in table.omitted.items():
        is_required = normalize_name(field) in required or is_table_name(field)
        if is_required and normalize_name(field) not in map(normalize_name, design.ignore):
            raise InputError(f"{path}: {cause}")
    format_name = "MATLAB variables" if name == WORKSPACE else f"MATLAB variable {quote_value(name)}"
    raw_table = make_typed_table(path, table.frame, format_name, design)
    notes = [*table.omitted.values(), *finder.unreadable.values()][:_MAX_CAUSE_COUNT]
    if columns[name][:1] == make_default_header(1) and not design.files.header:
        notes.append(NO_HEADER)
    raw_table.read_description = " ".join([raw_table.read_description, *notes])
    if table.result_indices is not None:
        add_result_participants(raw_table, table.result_indices[raw_table.cells.index - 1], design)
    return raw_table


def _load_variables(path: Path) -> dict[str, Any]:
    try:
        major_version, _ = scipy.io.matlab.matfile_version(path, appendmat=False)
        if major_version == 2:
            raise InputError(
                f"{path}: this MATLAB file has version 7.3 (HDF5), which is not read. "
                "In MATLAB, save it again with save(name, '-v7')."
            )
        if major_version == 1:
            limits.validate_decompressed_size(path, _measure_variables(path))
        with warnings.catch_warnings(action="ignore", category=scipy.io.matlab.MatReadWarning):
            variables = scipy.io.loadmat(path, appendmat=False, squeeze_me=True)
    except InputError:
        raise
    except (
        scipy.io.matlab.MatReadError,
        LookupError,
        MemoryError,
        OSError,
        TypeError,
        ValueError,
        struct.error,
        zlib.error,
    ) as error:
        raise InputError(f"{path}: this is not a MATLAB file, or it is damaged ({error}).") from error
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _measure_variables(path: Path) -> int:
    """Return the total decompressed size in bytes, from the tag that each variable starts with."""
    byte_count = 0
    with path.open("rb") as file:
        tag_format = struct.Struct("<II" if file.read(_HEADER_BYTES).endswith(b"IM") else ">II")
        while len(tag := file.read(tag_format.size)) == tag_format.size:
            data_type, stored_size = tag_format.unpack(tag)
            end = file.tell() + stored_size
            if data_type == _COMPRESSED_TYPE:
                tag = zlib.decompressobj().decompress(file.read(_PREFIX_BYTES), tag_format.size)
            byte_count += tag_format.unpack(tag)[1]
            file.seek(end, io.SEEK_SET)
    return byte_count
