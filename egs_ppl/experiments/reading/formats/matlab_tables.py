"""Find the tables among MATLAB variables, as `scipy.io.loadmat` returns them with `squeeze_me=True`."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io.matlab import MatlabFunction, MatlabObject, MatlabOpaque

from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.formats import limits
from egs_ppl.experiments.reading.formats.headers import make_default_header
from egs_ppl.experiments.reading.formats.results import BLOCK_LIST_NAME, PARTICIPANT_NAME
from egs_ppl.experiments.reading.formats.selection import has_rt_column, has_rt_evidence
from egs_ppl.experiments.reading.names import canonicalize_name, normalize_name
from egs_ppl.experiments.reading.raw_table import quote_value
from egs_ppl.experiments.reading.roles import split_words

type Fields = dict[str, Any]
WORKSPACE = "."
_OBJECT_TYPES = (MatlabOpaque, MatlabObject, MatlabFunction)
_HEADER_NAME = re.compile(r"head|hdr|col|label|name|field|var", re.IGNORECASE)
_MIN_GROUP_ROW_COUNT = 8
_CONVERSION_FUNCTIONS = {"table": "table2struct() or writetable()", "timetable": "writetimetable()"}


@dataclass
class Table:
    """`omitted` maps each field that could not become a column to the cause."""

    frame: pd.DataFrame
    omitted: dict[str, str] = field(default_factory=dict)
    result_indices: np.ndarray | None = None


class TableFinder:
    """`unreadable` maps each variable that may hold trials, but cannot be read, to the cause."""

    def __init__(self, path: Path, design: Design) -> None:
        self.path = path
        self.design = design
        self.unreadable: dict[str, str] = {}
        self._required = set(map(normalize_name, design.list_source_names()))

    def find_tables(self, name: str, fields: Fields, inherited: Fields) -> Iterator[tuple[str, Table]]:
        """Yield the tables in the workspace or in one struct, with the scalars `inherited` from around it."""
        inherited = inherited | self._get_identifiers(fields)
        # A workspace's other scalars are loop variables, such as the last trial's `correct`.
        scalars = inherited if name == WORKSPACE else inherited | _get_scalars(fields)
        header_keys = set()
        for key, value in fields.items():
            path = key if name == WORKSPACE else f"{name}.{key}"
            if isinstance(value, _OBJECT_TYPES):
                self.unreadable[path] = _describe_object(path, value)
            elif _is_struct(value) and value.ndim == 0:
                yield from self.find_tables(path, _get_fields(value), scalars)
            elif _is_struct(value) and value.ndim > 1:
                self.unreadable[path] = (
                    f"{quote_value(path)} is a {_format_shape(value)} struct array, whose order of trials is "
                    "unknown. In MATLAB, reshape it to one dimension in the order run."
                )
            elif _is_struct(value) or _is_struct_cell_array(value):
                yield from self._read_struct_array(path, value, scalars)
            elif _is_array(value, dimension_count=2):
                header_key = _find_header_key(key, value, fields)
                header_keys.add(header_key)
                header = _get_header(fields[header_key]) if header_key else None
                yield path, self._add_constants(self._read_matrix(path, value, header), scalars)
        columns = {key: value for key, value in fields.items() if key not in header_keys}
        if table := self._read_vectors(columns):
            yield name, self._add_constants(table, scalars)

    def _get_identifiers(self, fields: Fields) -> Fields:
        """Return the scalars, also of structs one level down, that name the run or that the design uses."""
        scalars = _get_scalars(fields)
        for key, value in fields.items():
            if _is_struct(value) and value.ndim == 0:
                scalars |= {
                    f"{key}.{name}": inner for name, inner in _get_scalars(_get_fields(value)).items()
                }
        return {
            name: value
            for name, value in scalars.items()
            if normalize_name(name) in self._required
            or canonicalize_name(name) == "session"
            or PARTICIPANT_NAME.fullmatch(split_words(name.rpartition(".")[2]))
        }

    def _read_vectors(self, fields: Fields) -> Table | None:
        vectors = {key: value for key, value in fields.items() if _is_array(value, dimension_count=1)}
        if not vectors:
            return None
        lengths = Counter(map(len, vectors.values()))
        rt_lengths = [len(value) for key, value in vectors.items() if has_rt_column([key], self.design)]
        row_count = rt_lengths[0] if rt_lengths else max(lengths, key=lambda length: length * lengths[length])
        if lengths[row_count] < 2 and not rt_lengths:
            return None
        limits.validate_shape(self.path, row_count, len(fields))
        columns = {}
        omitted = {}
        for key, value in fields.items():
            if isinstance(value, _OBJECT_TYPES):
                omitted[key] = _describe_object(key, value)
            elif key in vectors and len(value) == row_count:
                columns[key] = _convert_column(value)
            elif key in vectors and len(value) > row_count / 2:
                omitted[key] = (
                    f"{quote_value(key)} has {len(value):,} elements, but there are {row_count:,} trials."
                )
            elif _is_array(value, dimension_count=2) and row_count in value.shape:
                rows = value if len(value) == row_count else value.T
                columns[key] = pd.Series([_convert_cell(row) for row in rows], dtype="str")
        return Table(pd.DataFrame(columns), omitted)

    def _read_matrix(self, name: str, matrix: np.ndarray, header: list[str] | None) -> Table:
        design_header = self.design.files.header
        first_row = _get_header(matrix[0]) if matrix.dtype == object else None
        if first_row and not _get_header(matrix[1]):
            header = first_row
            matrix = matrix[1:]
        if design_header and len(design_header) in matrix.shape:
            header = design_header
        header = header or make_default_header(matrix.shape[1])
        if matrix.shape[1] != len(header):
            matrix = matrix.T
        if matrix.dtype != object:  # A run that ends early leaves the rest of zeros(n, k) as it was.
            matrix = np.trim_zeros(matrix, trim="b", axis=0) if matrix.any() else matrix
        if header[0] == "column_1" and matrix.shape[1] > len(matrix) > 0 and not self.design.files.table:
            header = []
            matrix = matrix[:, :0]
        limits.validate_shape(self.path, *matrix.shape)
        columns = {index: _convert_column(column) for index, column in enumerate(matrix.T)}
        table = Table(pd.DataFrame(columns).set_axis(header, axis="columns"))
        if design_header and header != design_header:
            table.omitted[design_header[0]] = (
                f"{quote_value(name)} is {_format_shape(matrix)}, but header has {len(design_header)} names."
            )
        return table

    def _read_struct_array(
        self, name: str, array: np.ndarray, scalars: Fields
    ) -> Iterator[tuple[str, Table]]:
        fields = _get_element_fields(array)
        limits.validate_shape(self.path, len(array), len(fields))
        if self._has_group_elements(fields):
            yield from self._concatenate_groups(name, fields, scalars)
            return
        columns = {}
        omitted = {}
        pending = list(fields.items())
        for key, values in pending:
            objects = [value for value in values if isinstance(value, _OBJECT_TYPES)]
            if objects:
                omitted[key] = _describe_object(key, objects[0])
            elif _is_struct_cell_array(values):
                pending += [(f"{key}.{inner}", cells) for inner, cells in _get_element_fields(values).items()]
            else:
                columns[key] = _convert_column(values)
        yield name, self._add_constants(Table(pd.DataFrame(columns), omitted), scalars)

    def _has_group_elements(self, fields: Fields) -> bool:
        """Return whether each element of a struct array is a participant or a block, and not a trial."""
        rt_keys = [key for key in fields if has_rt_column([key], self.design)]
        rt_keys = rt_keys or [key for key in fields if has_rt_evidence([key], self.design)]
        sizes = [np.median([np.size(value) for value in fields[key][:100]]) for key in rt_keys or fields]
        return bool(max(sizes, default=0) >= _MIN_GROUP_ROW_COUNT)

    def _concatenate_groups(self, name: str, fields: Fields, scalars: Fields) -> Iterator[tuple[str, Table]]:
        groups: dict[str, list[Table]] = {}
        for values in zip(*fields.values(), strict=True):
            for key, table in self.find_tables(name, dict(zip(fields, values, strict=True)), scalars):
                groups.setdefault(key, []).append(table)
        for key, tables in groups.items():
            row_counts = [len(table.frame) for table in tables]
            limits.validate_shape(self.path, sum(row_counts))
            frames = [table.frame.loc[:, ~table.frame.columns.duplicated()] for table in tables]
            omitted = {column: cause for table in tables for column, cause in table.omitted.items()}
            is_result = not BLOCK_LIST_NAME.search(name.rpartition(".")[2])
            result_indices = np.repeat(np.arange(len(tables)), row_counts) if is_result else None
            yield key, Table(pd.concat(frames, ignore_index=True), omitted, result_indices)

    def _add_constants(self, table: Table, scalars: Fields) -> Table:
        present = set(map(normalize_name, table.frame.columns))
        if not present:
            return table
        constants = {}
        for name in sorted(scalars, key=lambda name: name.count(".")):
            is_requested = "." in name and normalize_name(name) in self._required
            field_name = normalize_name(name.rpartition(".")[2])
            if is_requested or field_name not in present:
                constants[name] = scalars[name]
                present.add(field_name)
        table.frame = pd.concat([table.frame, pd.DataFrame(constants, table.frame.index)], axis="columns")
        return table


def _find_header_key(matrix_key: str, matrix: np.ndarray, fields: Fields) -> str | None:
    """Return the key of the field beside `matrix` that has a name for each of its columns."""
    headers = {key: _get_header(value) for key, value in fields.items() if _HEADER_NAME.search(key)}
    keys = [
        key
        for key, header in headers.items()
        if header and len(header) in matrix.shape and len(set(header)) == len(header)
    ]
    # With several matrices, `dataHeader` belongs to `data`.
    return max(keys, key=lambda key: (matrix_key.lower() in key.lower(), "head" in key.lower()), default=None)


def _get_header(value: Any) -> list[str] | None:
    if isinstance(value, str):
        return [name.strip() for name in re.split(r"[,;\t]" if re.search(r"[,;\t]", value) else r" +", value)]
    if _is_array(value, dimension_count=1) and all(isinstance(name, str) for name in value):
        return [name.strip() for name in value.tolist()]
    return None


def _convert_column(values: np.ndarray) -> pd.Series:
    if values.dtype.kind in "biuf":
        return pd.Series(values.astype(float if values.dtype.kind == "f" else np.int64))
    cells = [cell if isinstance(cell, float | int) else _convert_cell(cell) for cell in values.tolist()]
    if not any(isinstance(cell, str) for cell in cells):
        return pd.Series(cells, dtype=float)
    return pd.Series([cell if cell is None else str(cell) for cell in cells], dtype="str")


def _convert_cell(cell: Any) -> str | None:
    """Return the text of a cell that is not a number: JSON for an array, and None for `[]`."""
    if not isinstance(cell, np.ndarray):
        return str(cell).strip()
    if cell.size == 0:
        return None
    return json.dumps(cell.tolist(), default=lambda part: part.tolist() if hasattr(part, "tolist") else None)


def _get_scalars(fields: Fields) -> Fields:
    return {key: value for key, value in fields.items() if isinstance(value, str | int | float)}


def _get_fields(struct: np.ndarray) -> Fields:
    return dict(zip(struct.dtype.names or (), struct.item(), strict=True))


def _get_element_fields(array: np.ndarray) -> Fields:
    """Return an array of values for each field of a struct array, or of a cell array of structs."""
    if _is_struct(array):
        return {key: array[key] for key in array.dtype.names or ()}
    fields: Fields = {}
    for index, cell in enumerate(array):
        if not _is_struct(cell) or cell.ndim != 0:
            continue
        for key, value in _get_fields(cell).items():
            if key not in fields:
                fields[key] = np.full(len(array), np.nan, dtype=object)
            fields[key][index] = value
    return fields


def _is_struct(value: Any) -> bool:
    return type(value) is np.ndarray and value.dtype.names is not None


def _is_struct_cell_array(value: Any) -> bool:
    is_cell_array = type(value) is np.ndarray and value.dtype == object and value.ndim == 1 and value.size > 0
    return is_cell_array and _is_struct(value[0]) and value[0].ndim == 0


def _is_array(value: Any, dimension_count: int) -> bool:
    """Return whether `value` is a non-empty array of numbers, characters or cells other than structs."""
    is_unambiguous = type(value) is np.ndarray and not _is_struct(value) and not _is_struct_cell_array(value)
    return is_unambiguous and value.ndim == dimension_count and value.size > 0


def _describe_object(name: str, value: Any) -> str:
    class_name = getattr(value, "classname", "function")
    if isinstance(value, MatlabOpaque):
        class_name = str(np.ravel(value["_Class"])[0])
    conversion = _CONVERSION_FUNCTIONS.get(class_name, "cellstr() or struct()")
    return (
        f"{quote_value(name)} is a MATLAB {class_name} object, which only MATLAB reads. Convert it with "
        f"{conversion}."
    )


def _format_shape(array: np.ndarray) -> str:
    return " x ".join(map(str, array.shape))
