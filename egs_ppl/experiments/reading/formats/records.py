"""Collect records, each a dict of one row's values, into columns of text."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import PydanticSerializationError, to_json

from egs_ppl.experiments.reading.formats import limits

type Record = dict[str, Any]
BATCH_SIZE = 250  # Small batches are freed before the garbage collector has to scan them.
# Within each of these sets, equal values have the same text. True and 1 are equal, and do not.
_COMPARABLE_TYPES = ({str, type(None)}, {int, float, type(None)}, {bool, type(None)})


def collect_records(path: Path, records: Iterable[Record]) -> pd.DataFrame:
    """Return a row for each record, indexed from 1. A field `b` of an object `a` is also a column `a.b`."""
    chunks: dict[str, list[tuple[int, np.ndarray]]] = {}
    row_count = 0
    for batch in batched(records, BATCH_SIZE, strict=False):
        for name, texts in _convert_batch(batch):
            chunks.setdefault(name, []).append((row_count, texts))
            limits.validate_shape(path, row_count + len(batch), len(chunks))
        row_count += len(batch)
    grid = np.full((len(chunks), row_count), "", dtype=object)
    for column, column_chunks in zip(grid, chunks.values(), strict=True):
        while column_chunks:
            start, texts = column_chunks.pop()
            column[start : start + len(texts)] = texts
    index = pd.RangeIndex(1, row_count + 1)
    return pd.DataFrame(grid.T, index=index, columns=list(chunks), dtype=object, copy=False)


def convert_values(values: Sequence[object]) -> np.ndarray:
    """Return the text of each value. Equal texts are one object, which keeps a long table small."""
    types = set(map(type, values))
    if any(types <= comparable for comparable in _COMPARABLE_TYPES):
        texts_by_value = {value: _convert_value(value) for value in set(values)}
        return np.array([texts_by_value[value] for value in values], dtype=object)
    interned: dict[str, str] = {}
    return np.array([interned.setdefault(text, text) for text in map(_convert_value, values)], dtype=object)


def _convert_batch(records: Sequence[Record], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for key in dict.fromkeys(chain.from_iterable(records)):
        values = [record.get(key) for record in records]
        name = prefix + _convert_value(key)
        yield name, convert_values(values)
        if dict in map(type, values):
            objects = [value if isinstance(value, dict) else {} for value in values]
            yield from _convert_batch(objects, f"{name}.")


def _convert_value(value: object) -> str:
    match value:
        case str():
            # JavaScript can write half of a surrogate pair, which is not valid Unicode.
            text = value if value.isascii() else value.encode(errors="replace").decode()
            return text.strip()
        case float():
            return repr(value).removesuffix(".0")
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case list() | dict():
            return _encode_json(value)
        case _:
            return str(value)


def _encode_json(value: object) -> str:
    try:
        return to_json(value).decode()  # Several times faster than json.dumps, and stricter.
    except PydanticSerializationError:
        return json.dumps(value)
