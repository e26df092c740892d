"""Read a data frame from an R file: .rds, .RData or .rda. No other object is converted."""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdata.conversion import convert_char
from rdata.parser import RObject, RObjectType

from egs_ppl.experiments.reading.design import Design
from egs_ppl.experiments.reading.formats import limits
from egs_ppl.experiments.reading.formats.frames import make_typed_table
from egs_ppl.experiments.reading.formats.r_serialization import parse_r_file
from egs_ppl.experiments.reading.formats.results import add_result_participants
from egs_ppl.experiments.reading.formats.selection import select_table
from egs_ppl.experiments.reading.formats.value_labels import apply_value_labels
from egs_ppl.experiments.reading.raw_table import RawTable, format_list, quote_value
from egs_ppl.utils.errors import InputError

_NUMERIC_TYPES = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)
_TIME_UNITS = {"Date": "D", "POSIXct": "s"}
_MAX_LIST_DEPTH = 3


def read_r_data(path: Path, design: Design) -> RawTable:
    """Read the data frame that `select_table` identifies, or all that a `table` pattern matches."""
    parsed = parse_r_file(path)
    # Format version 2 does not record the encoding of R's session.
    converter = _Converter(design.files.encoding or parsed.extra.encoding or "utf-8")
    try:
        return _read_table(path, parsed.object, converter, design)
    except InputError:
        raise
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{path}: this R data file is damaged, or its strings are not {converter.encoding} text "
            f"({error}). For the latter, set encoding under [files] in a design file."
        ) from error


def _read_table(path: Path, root: RObject, converter: _Converter, design: Design) -> RawTable:
    tables = dict(converter.find_tables("", root))
    if not tables:
        raise InputError(f"{path}: the file holds no data frame. In R, save one made with as.data.frame().")
    names = {name: converter.get_column_names(table) for name, table in tables.items()}
    pattern = design.files.table or ""
    if "*" in pattern and (keys := [key for key in tables if fnmatchcase(key, pattern)]):
        frames = [converter.convert_frame(path, tables[key], design) for key in keys]
        return _concatenate_frames(path, dict(zip(keys, frames, strict=True)), design)
    # An .rds file's own object has no name to select it by.
    name = "" if list(tables) == [""] else select_table(path, names, design)
    frame = converter.convert_frame(path, tables[name], design)
    return make_typed_table(
        path, frame, f"R data frame {quote_value(name)}" if name else "R data frame", design
    )


def _concatenate_frames(path: Path, frames: dict[str, pd.DataFrame], design: Design) -> RawTable:
    """Join the elements of a list, such as split() returns, with each one's name in the column `key`."""
    row_counts = [len(frame) for frame in frames.values()]
    limits.validate_shape(path, sum(row_counts))
    (first_name, first), *others = frames.items()
    for name, frame in others:
        if not frame.columns.equals(first.columns):
            raise InputError(f"{path}: the tables {format_list([first_name, name])} have different columns.")
    joined = pd.concat(frames.values(), ignore_index=True)
    if "key" not in joined:
        joined["key"] = np.repeat([name.rpartition(".")[2] for name in frames], row_counts)
    raw_table = make_typed_table(path, joined, f"R data frames {quote_value(design.files.table)}", design)
    result_indices = np.repeat(np.arange(len(frames)), row_counts)
    add_result_participants(raw_table, result_indices[raw_table.cells.index - 1], design)
    return raw_table


class _Converter:
    """Converts R objects whose strings are in `encoding`, unless they are marked otherwise."""

    def __init__(self, encoding: str) -> None:
        self.encoding = encoding

    def find_tables(self, name: str, value: RObject, depth: int = 0) -> Iterator[tuple[str, RObject]]:
        """Yield the data frames and the matrices with column names, also from within plain lists."""
        classes = self._get_strings(value, "class")
        if value.info.type is RObjectType.LIST and depth == 0:
            for variable, element in self._get_pairs(value).items():
                yield from self.find_tables(variable, element, depth + 1)
        elif "data.frame" in classes or self._get_matrix_column_names(value):
            yield name, value
        elif value.info.type is RObjectType.VEC and not classes and depth < _MAX_LIST_DEPTH:
            keys = self._get_strings(value, "names")
            for index, element in enumerate(value.value):
                key = keys[index] if keys and keys[index] else str(index + 1)
                yield from self.find_tables(f"{name}.{key}" if name else key, element, depth + 1)

    def get_column_names(self, table: RObject) -> list[str]:
        return self._get_matrix_column_names(table) or self._get_strings(table, "names")

    def convert_frame(self, path: Path, table: RObject, design: Design) -> pd.DataFrame:
        columns = self._convert_columns(path, table, design)
        if not columns:
            return pd.DataFrame()
        return pd.concat(columns, axis="columns", keys=self.get_column_names(table))

    def _convert_columns(self, path: Path, table: RObject, design: Design) -> list[pd.Series]:
        names = self.get_column_names(table)
        if self._get_matrix_column_names(table):
            row_count = len(table.value) // len(names)
            limits.validate_shape(path, row_count, len(names))
            values = self._convert_vector(table)
            starts = (index * row_count for index in range(len(names)))
            return [values.iloc[start : start + row_count].reset_index(drop=True) for start in starts]
        row_count = self._count_rows(table)
        limits.validate_shape(path, row_count, len(names))
        columns = []
        for name, vector in zip(names, table.value, strict=True):
            column = self._convert_column(vector, row_count)
            if len(column) != row_count:
                raise InputError(f"{path}: column {quote_value(name)} has {len(column)} of {row_count} rows.")
            columns.append(self._apply_labels(name, column, vector, design))
        return columns

    def _count_rows(self, table: RObject) -> int:
        row_names = self._get_attributes(table).get("row.names")
        if row_names is None or row_names.value is None:
            return 0
        # R abbreviates the row names 1:n to c(NA, -n).
        is_abbreviated = len(row_names.value) == 2 and row_names.value[0] is np.ma.masked
        return abs(int(row_names.value[1])) if is_abbreviated else len(row_names.value)

    def _convert_column(self, vector: RObject, row_count: int) -> pd.Series:
        classes = self._get_strings(vector, "class")
        if "data.frame" in classes or "POSIXlt" in classes:  # These are stored as one vector a field.
            fields = [self._convert_column(field, row_count) for field in vector.value]
            frame = pd.concat(fields, axis="columns").iloc[:row_count]
            return pd.Series(frame.to_json(orient="records", lines=True).splitlines(), dtype="str")
        values = self._convert_vector(vector)
        if len(values) > row_count > 0 and len(values) % row_count == 0:  # A matrix, in column-major order.
            rows = values.to_numpy(dtype=object, na_value=None).reshape(-1, row_count).T
            return pd.Series([json.dumps(row) for row in rows.tolist()], dtype="str")
        return values

    def _convert_vector(self, vector: RObject) -> pd.Series:
        if vector.info.type is RObjectType.STR:
            return pd.Series(self._decode_strings(vector), dtype="str")
        if vector.info.type is RObjectType.VEC:
            elements = map(self._convert_element, vector.value)
            texts = [None if element is None else json.dumps(element) for element in elements]
            return pd.Series(texts, dtype="str")
        if vector.info.type not in _NUMERIC_TYPES:
            return pd.Series(vector.value).astype("str")
        classes = self._get_strings(vector, "class")
        if "factor" in classes:
            return self._convert_factor(vector, is_ordered="ordered" in classes)
        if "integer64" in classes:
            integers = pd.Series(vector.value.view(np.int64))
            return integers.astype("str").mask(integers == np.iinfo(np.int64).min)
        has_missing = np.ma.is_masked(vector.value)
        values = pd.Series(vector.value.astype(float).filled(np.nan) if has_missing else vector.value)
        if unit := next((_TIME_UNITS[name] for name in classes if name in _TIME_UNITS), None):
            return pd.to_datetime(values, unit=unit, errors="coerce").astype("str")
        return values.astype(np.int64) if values.dtype == np.int32 else values

    def _convert_factor(self, vector: RObject, is_ordered: bool) -> pd.Series:
        # addNA() makes NA a level, which pandas does not allow.
        levels = pd.Series(self._decode_strings(self._get_attributes(vector)["levels"]), dtype="str")
        level_codes, categories = pd.factorize(levels)
        codes = np.append(-1, level_codes)[np.ma.filled(vector.value, 0).clip(0)]
        values = pd.Categorical.from_codes(codes, categories, ordered=is_ordered)
        # Other files may have the levels that this one does not use, and need their order.
        return pd.Series(values if is_ordered else values.remove_unused_categories())

    def _convert_element(self, element: RObject) -> Any:
        """Convert a cell of a list column to what JSON can hold."""
        if element.info.type is RObjectType.VEC:
            return [self._convert_element(part) for part in element.value]
        if element.info.type is RObjectType.STR:
            return self._decode_strings(element)
        return element.value.tolist() if element.info.type in _NUMERIC_TYPES else None

    def _apply_labels(self, name: str, column: pd.Series, vector: RObject, design: Design) -> pd.Series:
        """Treat a variable that the haven package imported as the SPSS reader does."""
        attributes = self._get_attributes(vector)
        if "na_values" in attributes:
            column = column.mask(column.isin(self._convert_vector(attributes["na_values"])))
        if "na_range" in attributes:
            column = column.mask(column.between(*attributes["na_range"].value))
        labels = attributes.get("labels")
        if labels is None or "haven_labelled" not in self._get_strings(vector, "class"):
            return column
        pairs = zip(self._convert_vector(labels), self._get_strings(labels, "names"), strict=False)
        return apply_value_labels(name, column, dict(pairs), design)

    def _get_matrix_column_names(self, value: RObject) -> list[str]:
        dimension_names = self._get_attributes(value).get("dimnames")
        is_atomic = value.info.type in (*_NUMERIC_TYPES, RObjectType.STR)
        if not is_atomic or dimension_names is None or len(dimension_names.value) != 2:
            return []
        return self._decode_names(dimension_names.value[1])

    def _get_attributes(self, value: RObject) -> dict[str, RObject]:
        return self._get_pairs(value.attributes)

    def _get_pairs(self, node: RObject | None) -> dict[str, RObject]:
        """Return the tagged elements of a pairlist."""
        pairs = {}
        while node is not None and node.info.type is RObjectType.LIST and node.tag is not None:
            symbol = node.tag.referenced_object or node.tag
            element, node = node.value
            pairs[symbol.value.value.decode(self.encoding, errors="replace")] = element
        return pairs

    def _get_strings(self, value: RObject, attribute: str) -> list[str]:
        vector = self._get_attributes(value).get(attribute)
        return [] if vector is None else self._decode_names(vector)

    def _decode_names(self, vector: RObject) -> list[str]:
        if vector.info.type is not RObjectType.STR:
            return []
        return [text or "" for text in self._decode_strings(vector)]

    def _decode_strings(self, vector: RObject) -> list[str | None]:
        distinct = {id(string): string for string in vector.value}
        texts = {key: self._decode_string(string) for key, string in distinct.items()}
        return [texts[id(string)] for string in vector.value]

    def _decode_string(self, string: RObject) -> str | None:
        text = convert_char(string, default_encoding=self.encoding)
        return text.decode(self.encoding) if isinstance(text, bytes) else text
